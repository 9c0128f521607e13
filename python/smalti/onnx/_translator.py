"""Translates a graph to MLIR, a node at a time. The compiler does all matching and fusing."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import smalti
from smalti.onnx._builder import Builder, Program, Value
from smalti.onnx._elements import Array
from smalti.onnx._errors import InvalidError, UndecidedError, UnsupportedError
from smalti.onnx._graph import Graph, Node, Port
from smalti.onnx._ops import DECIDING_INPUTS, OPS
from smalti.onnx._schema import check_node
from smalti.onnx._shapes import StaticSizeNeededError
from smalti.onnx._sizes import InputAxis, Size, extent


@dataclass(frozen=True)
class Call:
    """The inputs to translate for, and a way to run a program of one result on them."""

    feeds: Mapping[str, Array]
    evaluate: Callable[[Program], Array]


@dataclass(frozen=True)
class Translated:
    # None if it takes a call to settle some shape.
    program: Program | None
    outputs: list[Port]


def translate(graph: Graph, call: Call | None = None) -> Translated:
    """Leaves every size open that the call allows, so that other calls get the same text."""
    static_axes: set[InputAxis] = set()
    while True:
        try:
            return _Translator(graph, call, static_axes).run()
        except StaticSizeNeededError as needed:
            static_axes |= needed.axes


def find_deciding_inputs(graph: Graph) -> set[str]:
    """The graph's inputs on whose elements a translation depends."""
    names: set[str] = set()
    for node in reversed(graph.nodes):
        if node.op not in ("Shape", "Size") and names.intersection(node.outputs):
            names.update(node.inputs)
        if node.op in DECIDING_INPUTS:
            names.update(filter(None, node.inputs[DECIDING_INPUTS[node.op] :]))
    return names & graph.inputs.keys()


class _Translator:
    def __init__(self, graph: Graph, call: Call | None, static_axes: set[InputAxis]) -> None:
        self._graph = graph
        self._feeds = call.feeds if call else {}
        self._static_axes = static_axes
        self._builder = Builder(graph.opset, call.evaluate if call else None)
        self._named_sizes: dict[str, Size] = {}
        # None stands for a value that could not be translated, so that the rest still are.
        self._values: dict[str, Value | None] = dict.fromkeys(graph.omitted_names)
        self._unsupported = list(graph.omissions)

    def run(self) -> Translated:
        for name, port in self._graph.inputs.items():
            if name in self._feeds or name not in self._graph.initializers:
                self._values[name] = self._add_input(port)
        for node in self._graph.nodes:
            self._add_node(node)
        if self._unsupported:
            raise smalti.Error("\n  ".join(["Smalti does not support:", *self._unsupported]))

        results = [self._find(port.name, "the graph's outputs") for port in self._graph.outputs]
        known = [result for result in results if result]
        program = self._builder.finish(known) if len(known) == len(results) else None
        return Translated(program, list(map(_infer_port, self._graph.outputs, results)))

    def _add_input(self, port: Port) -> Value | None:
        fed = self._feeds.get(port.name)
        declared = (None,) * fed.ndim if port.shape is None and fed is not None else port.shape
        if declared is None or port.element is None:
            return None

        def get_size(axis: int, size: int | str | None) -> Size:
            if isinstance(size, int):
                return size
            known = None if fed is None else fed.shape[axis]
            if size in self._named_sizes and extent(self._named_sizes[size]) == known:
                return self._named_sizes[size]
            if known is not None and (port.name, axis) in self._static_axes:
                made: Size = known
            else:
                made = self._builder.symbol((port.name, axis), size, known)
            if size:
                self._named_sizes.setdefault(size, made)
            return made

        shape = tuple(get_size(axis, size) for axis, size in enumerate(declared))
        return self._builder.input(port.name, port.element, shape, fed)

    def _find(self, name: str, user: str) -> Value | None:
        if name not in self._values:
            if name not in self._graph.initializers:
                raise smalti.Error(f"{user}: no input, initializer or earlier node gives {name!r}")
            self._values[name] = self._builder.constant(self._graph.initializers[name])
        return self._values[name]

    def _add_node(self, node: Node) -> None:
        self._builder.location, self._builder.output_count = node.label, len(node.outputs)
        results: list[Value] = []
        try:
            results = self._translate(node)
        except UnsupportedError as error:
            self._unsupported.append(f"{node.label}: {error}")
        except InvalidError as error:
            raise smalti.Error(f"{node.label}: {error}") from None
        except UndecidedError:
            pass
        for index, name in enumerate(node.outputs):
            if name and (name in self._values or name in self._graph.initializers):
                raise smalti.Error(f"{node.label}: its output {name!r} is already defined")
            self._values[name] = results[index] if results else None

    def _translate(self, node: Node) -> list[Value]:
        keywords = check_node(node)
        inputs = {name: self._find(name, node.label) for name in node.inputs if name}
        if not all(inputs.values()):
            raise UndecidedError
        result = OPS[node.op](self._builder, *map(inputs.get, node.inputs), **keywords)
        results = result if isinstance(result, list) else [result]
        if len(node.outputs) > len(results):
            raise InvalidError(f"it has {len(node.outputs)} outputs, and gives {len(results)}")
        return results


def _infer_port(declared: Port, value: Value | None) -> Port:
    if value is None:
        return declared
    if declared.element not in (None, value.element):
        raise smalti.Error(
            f"output {declared.name!r} is declared as {declared.element}, but is {value.element}"
        )
    names = declared.shape if declared.shape and len(declared.shape) == value.rank else None
    shape = tuple(
        size if isinstance(size, int) else (names and names[axis]) or size.name
        for axis, size in enumerate(value.shape)
    )
    return Port(declared.name, value.element, shape)
