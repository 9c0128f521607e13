"""A model as plain data."""

from dataclasses import dataclass

from smalti.onnx._elements import Array, Element


@dataclass(frozen=True)
class NodeArg:
    """An input or an output, as ONNX Runtime describes one.

    A size is a number, a symbol's name, or None. `shape` is None if the rank is unknown.
    """

    name: str
    type: str
    shape: list[int | str | None] | None


@dataclass(frozen=True)
class Port:
    """What the model declares of an input or an output."""

    name: str
    element: Element | None
    shape: tuple[int | str | None, ...] | None

    def describe(self) -> NodeArg:
        shape = None if self.shape is None else list(self.shape)
        return NodeArg(self.name, f"tensor({self.element or 'undefined'})", shape)


@dataclass(frozen=True)
class Node:
    # How errors refer to it.
    label: str
    # With its domain in front, unless that is ONNX's own.
    op: str
    # An optional one that is left out has the name "".
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    attributes: dict[str, object]


@dataclass(frozen=True)
class Graph:
    inputs: dict[str, Port]
    outputs: list[Port]
    initializers: dict[str, Array]
    nodes: list[Node]
    # What had to be left out for being unsupported, and the names that it would define.
    omissions: list[str]
    omitted_names: set[str]
    opset: int
