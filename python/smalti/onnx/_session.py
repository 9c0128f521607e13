"""The interface of ONNX Runtime, over compiled functions."""

import os
import threading
from collections.abc import Hashable, Mapping, Sequence
from importlib.util import find_spec
from weakref import WeakValueDictionary

import numpy as np

import smalti
from smalti.onnx._builder import Program
from smalti.onnx._elements import Array
from smalti.onnx._graph import NodeArg, Port
from smalti.onnx._translator import Call, find_deciding_inputs, translate

# How many sets of input shapes are remembered, each with the program that serves it.
_MAX_SIGNATURES = 256


class _Executable:
    """A compiled program with its weights bound."""

    def __init__(self, program: Program, source: str, device: str, threads: int | None) -> None:
        self.program, self.source = program, source
        function = smalti.compile(self.source, device, threads=threads)["main"]
        self._function = function.bind(*program.weights.values()) if program.weights else function
        self._inputs = {name: value.element for name, value in program.inputs.items()}
        self._outputs = [value.element for value in program.outputs]

    def explain(self, feeds: Mapping[str, Array]) -> str:
        return self._function.explain(*self._take(feeds))

    def profile(self, feeds: Mapping[str, Array], seconds: float) -> smalti.Profile:
        return self._function.profile(*self._take(feeds), seconds=seconds)

    def accepts(self, feeds: Mapping[str, Array]) -> bool:
        """Whether these are its inputs, and their sizes pass the program's own checks."""
        if feeds.keys() != self._inputs.keys():
            return False
        try:
            self.explain(feeds)
        except smalti.Error:
            return False
        return True

    def _take(self, feeds: Mapping[str, Array]) -> list[Array]:
        return [
            feeds[name].view(element.storage) if element.is_disguised else feeds[name]
            for name, element in self._inputs.items()
        ]

    def run(self, feeds: Mapping[str, Array]) -> list[Array]:
        returned = self._function(*self._take(feeds))
        results = list(returned) if isinstance(returned, tuple) else [returned]
        if self.program.checks:
            results, extremes = results[: len(self._outputs)], results[len(self._outputs) :]
            for check in self.program.checks:
                check.run(feeds, extremes)
        for index, element in enumerate(self._outputs):
            if element.is_disguised:
                results[index] = results[index].view(element.dtype)
        return results


class InferenceSession:
    """An ONNX model, compiled for a device. `model` is a path, bytes or a ModelProto."""

    def __init__(self, model: object, device: str = "cpu", threads: int | None = None) -> None:
        if not find_spec("onnx"):
            raise ModuleNotFoundError("smalti.onnx needs onnx: pip install onnx", name="onnx")
        from smalti.onnx._reader import read_graph

        self._graph = read_graph(model)
        self._device, self._threads = device, threads
        self._lock = threading.Lock()
        self._by_signature: dict[Hashable, _Executable] = {}
        self._by_source: WeakValueDictionary[Hashable, _Executable] = WeakValueDictionary()

        translated = translate(self._graph)
        self._outputs = translated.outputs
        self._deciding_inputs = find_deciding_inputs(self._graph)
        # Most calls run this one, so it is compiled now and never dropped.
        self._general = translated.program and self._compile(translated.program)
        if not self._general:
            # A wrong device is refused now all the same.
            smalti.describe(device)

    def get_inputs(self) -> list[NodeArg]:
        """Those that a call must give. It may also give any that has an initializer."""
        inputs, initializers = self._graph.inputs, self._graph.initializers
        return [port.describe() for name, port in inputs.items() if name not in initializers]

    def get_outputs(self) -> list[NodeArg]:
        """With the types and shapes that the model leaves out inferred."""
        return [port.describe() for port in self._outputs]

    def run(
        self, output_names: Sequence[str] | None, input_feed: Mapping[str, object]
    ) -> list[Array]:
        """The named outputs, or all of them for None."""
        executable, feeds = self._prepare(input_feed)
        results = executable.run(feeds)
        if not output_names:
            return results
        return [results[self._find_output(name)] for name in output_names]

    def explain(self, input_feed: Mapping[str, object]) -> str:
        """A line for each dispatch that these inputs would run."""
        executable, feeds = self._prepare(input_feed)
        return executable.explain(feeds)

    def profile(self, input_feed: Mapping[str, object], seconds: float = 1.0) -> smalti.Profile:
        """The time of each dispatch that these inputs run, measured for about `seconds`."""
        executable, feeds = self._prepare(input_feed)
        return executable.profile(feeds, seconds)

    def get_mlir(self, input_feed: Mapping[str, object]) -> str:
        """The program that these inputs would run."""
        return self._prepare(input_feed)[0].source

    def save(
        self, path: str | os.PathLike[str], input_feed: Mapping[str, object] | None = None
    ) -> None:
        """Writes a .smalti file with the weights in it, which runs without onnx.

        It holds the program that `input_feed` would run, or else the one for any sizes.
        """
        executable = self._general if input_feed is None else self._prepare(input_feed)[0]
        if not executable:
            raise ValueError("a call settles this model's shapes, so save needs an input_feed")
        source = executable.program.write_standalone()
        smalti.compile(source, self._device, threads=self._threads, cache=False).save(path)

    def _find_output(self, name: str) -> int:
        names = [port.name for port in self._outputs]
        if name not in names:
            raise ValueError(f"the model has no output {name!r}; it has {names}")
        return names.index(name)

    def _prepare(self, input_feed: Mapping[str, object]) -> tuple[_Executable, dict[str, Array]]:
        feeds = {}
        signature: tuple[Hashable, ...] = ()
        for name, value in input_feed.items():
            array = feeds[name] = _as_array(value)
            contents = name in self._deciding_inputs and array.tobytes()
            signature += (name, array.dtype, array.shape, contents)
        executable = self._by_signature.get(signature)
        if executable is None:
            with self._lock:
                executable = self._by_signature[signature] = self._specialize(feeds)
                if len(self._by_signature) > _MAX_SIGNATURES:
                    del self._by_signature[next(iter(self._by_signature))]
        return executable, feeds

    def _specialize(self, feeds: dict[str, Array]) -> _Executable:
        for name, array in feeds.items():
            if name not in self._graph.inputs:
                names = [port.name for port in self.get_inputs()]
                raise ValueError(f"the model has no input {name!r}; it has {names}")
            _check_feed(self._graph.inputs[name], array)
        if missing := [port.name for port in self.get_inputs() if port.name not in feeds]:
            raise ValueError(f"the inputs {missing} are missing")
        if self._general and self._general.accepts(feeds):
            return self._general
        call = Call(feeds, lambda program: self._compile(program).run(feeds)[0])
        program = translate(self._graph, call).program
        assert program, "a call settles every shape"
        return self._compile(program)

    def _compile(self, program: Program) -> _Executable:
        source = program.write()
        key = source, *program.inputs, *program.checks
        executable = self._by_source.get(key)
        if executable is None:
            executable = _Executable(program, source, self._device, self._threads)
            self._by_source[key] = executable
        return executable


def _as_array(value: object) -> Array:
    if isinstance(value, np.ndarray):
        array = value
    else:
        array = np.from_dlpack(value) if hasattr(value, "__dlpack__") else np.asarray(value)
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder())


def _check_feed(port: Port, array: Array) -> None:
    if port.element and array.dtype != port.element.dtype:
        raise TypeError(
            f"input {port.name!r} must have the dtype {port.element.dtype}, not {array.dtype}"
        )
    if port.shape is not None and (
        len(port.shape) != array.ndim
        or any(
            isinstance(size, int) and size != extent
            for size, extent in zip(port.shape, array.shape, strict=True)
        )
    ):
        raise ValueError(
            f"input {port.name!r} must have the shape {list(port.shape)}, not {list(array.shape)}"
        )
