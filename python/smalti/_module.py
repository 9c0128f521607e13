"""Compiled modules and their functions."""

import json
import os
import threading
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from smalti import _native
from smalti._arrays import DTYPES, Array, as_bits, empty, is_writable, to_dense


class Function:
    """A function of a module. Calls from several threads take turns."""

    def __init__(self, name: str, native: _native.Function) -> None:
        self._name = name
        self._native = native
        self._dtypes = [DTYPES[dtype] for dtype, _ in native.inputs]
        self._lock = threading.Lock()

    def __call__(self, *inputs: object, out: Array | Sequence[Array] | None = None) -> Any:
        """Returns the result as a NumPy array, or a tuple of several.

        `out` gives the arrays to write. One may be an input that the last op reads
        element for element, such as a reorder's sum.
        """
        with self._lock:
            arrays = self._take_inputs(inputs)
            outputs = self._make_outputs(arrays) if out is None else self._take_outputs(out)
            self._native.invoke(arrays, as_bits(outputs))
        return _unwrap(outputs)

    def bind(self, *weights: object) -> "Function":
        """The function of the other inputs, given those marked `smalti.weight`.

        They are packed once, into memory of its own, so the arrays can be dropped.
        """
        dtypes = [DTYPES[dtype] for dtype, _ in self._native.weights]
        return Function(self._name, self._native.bind(self._take(weights, dtypes, "weight")))

    @property
    def kept_bytes(self) -> int:
        """The device memory that holds its constants and bound weights."""
        return self._native.kept_bytes

    @property
    def input_shapes(self) -> list[tuple[int | None, ...]]:
        """Of the physical arrays, with None for a size left to run time."""
        return [
            tuple(size if size >= 0 else None for size in shape) for _, shape in self._native.inputs
        ]

    def explain(self, *inputs: object) -> str:
        """A line for each dispatch that these inputs would run."""
        with self._lock:
            self._native.infer(self._take_inputs(inputs))
            return self._native.explain()

    def benchmark(self, *inputs: object, seconds: float = 1.0) -> tuple[float, Any]:
        """The median seconds of one run on the device, and the result of the last."""
        with self._lock:
            arrays = self._take_inputs(inputs)
            outputs = self._make_outputs(arrays)
            return self._native.benchmark(arrays, as_bits(outputs), seconds), _unwrap(outputs)

    def _take_inputs(self, inputs: Sequence[object]) -> list[Array]:
        return self._take(inputs, self._dtypes, "input")

    def _take(
        self, values: Sequence[object], dtypes: list[np.dtype[Any]], role: str
    ) -> list[Array]:
        if len(values) != len(dtypes):
            raise TypeError(f"'{self._name}' takes {len(dtypes)} {role}s, not {len(values)}")
        return as_bits(
            [
                to_dense(value, dtype, f"{role} {index} of '{self._name}'")
                for index, (value, dtype) in enumerate(zip(values, dtypes, strict=True))
            ]
        )

    def _make_outputs(self, arrays: list[Array]) -> list[Array]:
        return [empty(shape, DTYPES[dtype]) for dtype, shape in self._native.infer(arrays)]

    def _take_outputs(self, out: Array | Sequence[Array]) -> list[Array]:
        outputs = list(out) if isinstance(out, Sequence) else [out]
        dtypes = [DTYPES[dtype] for dtype, _ in self._native.outputs]
        if len(outputs) != len(dtypes) or not all(map(is_writable, outputs, dtypes)):
            names = ", ".join(map(str, dtypes))
            raise TypeError(f"'out' must be writable row-major NumPy arrays of {names}")
        return outputs


def _unwrap(outputs: list[Array]) -> Any:
    return outputs[0] if len(outputs) == 1 else tuple(outputs)


class Module:
    """A program on a device. Its functions are `module.name` or `module["name"]`."""

    def __init__(self, program: _native.Program) -> None:
        self._program = program
        self._functions: dict[str, Function] = {}

    def __getitem__(self, name: str) -> Function:
        if name not in self._functions:
            try:
                self._functions[name] = Function(name, self._program.function(name))
            except _native.Error as error:
                if name in self._program.function_names:
                    raise
                raise KeyError(str(error)) from None
        return self._functions[name]

    def __getattr__(self, name: str) -> Function:
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            return self[name]
        except KeyError as error:
            raise AttributeError(*error.args) from None

    def __dir__(self) -> list[str]:
        return self._program.function_names


@cache
def _open(device: str, threads: int | None) -> _native.Device:
    if threads is not None and threads < 1:
        raise ValueError(f"threads must be at least 1, not {threads}")
    return _native.Device(device, threads or 0)


def compile(
    source: str | bytes,
    device: str = "cpu",
    *,
    threads: int | None = None,
    config: str = "",
    without: Sequence[str] = (),
    tuning: str | os.PathLike[str] = "",
) -> Module:
    """Compiles MLIR, from any stage of the pipeline, and loads it on `device`.

    `device` is "cpu", "vulkan", "vulkan:N" or "reference". `config` overrides the
    heuristic, as in "tile = [64, 64, 32]". `without` compiles as if the device
    lacked the features that start with any of its strings. `tuning` is a file that
    `tune` has written.
    """
    options = _as_list(without), config, os.fspath(tuning)
    return Module(_open(device, threads).load("<source>", _as_bytes(source), *options))


def tune(
    source: str | bytes,
    tuning: str | os.PathLike[str],
    device: str = "cpu",
    *,
    threads: int | None = None,
    config: str = "",
    without: Sequence[str] = (),
    trials: int = 32,
    on_trial: Callable[[_native.Trial], object] = _native.show_progress,
) -> str:
    """Times up to `trials` configs of each product, and adds the fastest to the file `tuning`.

    Only those that agree with `config` are tried. Returns a line for each product.
    """
    options = _as_list(without), config, os.fspath(tuning)
    return _open(device, threads).tune(_as_bytes(source), *options, max(trials, 0), on_trial)


def _as_bytes(source: str | bytes) -> bytes:
    return source.encode() if isinstance(source, str) else source


def _as_list(names: Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def load(
    path: str | os.PathLike[str], device: str = "cpu", *, threads: int | None = None
) -> Module:
    """Loads a .smalti file, or compiles a file of MLIR."""
    contents = Path(path).read_bytes()
    return Module(_open(device, threads).load(os.fspath(path), contents, [], "", ""))


def devices() -> dict[str, str]:
    """The model of each device, by its name."""
    return dict(_native.devices())


def describe(device: str) -> dict[str, Any]:
    """The features and limits for which `device` is compiled."""
    description: dict[str, Any] = json.loads(_open(device, None).description)
    return description
