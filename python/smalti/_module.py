"""Compiling, tuning, saving and loading modules."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from smalti import _native
from smalti._devices import get_arguments, open_device
from smalti._held_file import HeldFile
from smalti._native import Function

# A smaller file is kept in memory, since a process can hold only so many open.
_LARGE_FILE_BYTES = 1 << 20


class Module:
    """A program on a device. Its functions are `module.name` or `module["name"]`."""

    def __init__(
        self, device: _native.Device, program: _native.Program, file: bytes | HeldFile
    ) -> None:
        self._device = device
        self._program = program
        self._file = file
        self._functions: dict[str, Function] = {}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a .smalti file, for `load`, `smalti-run` or the C API."""
        if self._device.name == "reference":
            raise _native.Error("the reference compiles nothing, so it has no file to save")
        _native.write_file(path, bytes(self._file))

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (bytes(self._file), *get_arguments(self._device))

    def __getitem__(self, name: str) -> Function:
        if name not in self._functions:
            try:
                self._functions[name] = self._program.function(name)
            except _native.Error as error:
                if name in self._program.function_names:
                    raise
                raise KeyError(str(error)) from None
        return self._functions[name]

    def __getattr__(self, name: str) -> Function:
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            function = self[name]
        except KeyError as error:
            raise AttributeError(*error.args) from None
        # A plain attribute is found a microsecond sooner.
        setattr(self, name, function)
        return function

    def __dir__(self) -> list[str]:
        return self._program.function_names


def _from_bytes(device: _native.Device, name: str, contents: bytes) -> Module:
    return Module(device, device.load(name, contents), contents)


def _unpickle(contents: bytes, device: str, threads: int | None) -> Module:
    return _from_bytes(open_device(device, threads), "<pickle>", contents)


def _build(
    device: _native.Device,
    name: str,
    source: bytes,
    options: tuple[list[str], str, str],
    cache: bool,
) -> Module:
    return _from_bytes(device, name, device.prepare(name, source, *options, cache))


def compile(
    source: str | bytes,
    device: str = "cpu",
    *,
    threads: int | None = None,
    config: str = "",
    without: Sequence[str] = (),
    tuning: str | os.PathLike[str] = "",
    cache: bool = True,
) -> Module:
    """Compiles MLIR, from any stage of the pipeline, and loads it on `device`.

    `device` is "cpu", "vulkan", "vulkan:N" or "reference". `config` overrides the
    heuristic, as in "tile = [64, 64, 32]". `without` compiles as if the device
    lacked the features that start with any of its strings. `tuning` is a file that
    `tune` has written. Without `cache`, it neither looks for nor keeps the result.
    """
    options = _as_list(without), config, os.fspath(tuning)
    return _build(open_device(device, threads), "<source>", _as_bytes(source), options, cache)


def load(
    path: str | os.PathLike[str], device: str = "cpu", *, threads: int | None = None
) -> Module:
    """Loads a .smalti file, or compiles a file of MLIR."""
    name = os.fsencode(path).decode(errors="replace")
    with Path(path).open("rb") as file:
        opened = open_device(device, threads)
        if os.fstat(file.fileno()).st_size >= _LARGE_FILE_BYTES:
            held = HeldFile(name, file.fileno())
            if program := opened.load_module_file(name, held.path):
                return Module(opened, program, held)
        return _build(opened, name, file.read(), ([], "", ""), True)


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
    return open_device(device, threads).tune(_as_bytes(source), *options, max(trials, 0), on_trial)


def _as_bytes(source: str | bytes) -> bytes:
    return source.encode() if isinstance(source, str) else source


def _as_list(names: Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
