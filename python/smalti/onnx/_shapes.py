"""Shapes, some of whose sizes are left to run time."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import zip_longest

from smalti.onnx._errors import InvalidError

# The name of a graph's input, and one of its axes.
type InputAxis = tuple[str, int]


@dataclass(frozen=True)
class OpenSize:
    """A `?` in MLIR."""

    name: str | None
    # In the call that is being translated for, if there is one.
    extent: int | None
    origins: frozenset[InputAxis]


type Size = int | OpenSize
type Shape = tuple[Size, ...]


class StaticSizeNeededError(Exception):
    """Asks for another translation, in which these axes have static sizes."""

    def __init__(self, axes: frozenset[InputAxis]) -> None:
        super().__init__(axes)
        self.axes = axes


def extent(size: Size) -> int | None:
    return size if isinstance(size, int) else size.extent


def origins(sizes: Iterable[Size]) -> frozenset[InputAxis]:
    return frozenset().union(*(size.origins for size in sizes if isinstance(size, OpenSize)))


def count_elements(sizes: Iterable[Size]) -> int | None:
    count = 1
    for known in map(extent, sizes):
        if known is None:
            return None
        count *= known
    return count


def show(shape: Iterable[Size]) -> str:
    return f"[{', '.join('?' if known is None else str(known) for known in map(extent, shape))}]"


def differ(a: Size, b: Size) -> bool:
    return None not in (extent(a), extent(b)) and extent(a) != extent(b)


def expect_shape(shape: Shape, expected: Shape, role: str) -> None:
    if len(shape) != len(expected) or any(map(differ, shape, expected)):
        raise InvalidError(f"{role} must have the shape {show(expected)}, not {show(shape)}")


def holds_one(shape: Shape) -> bool:
    """Whether it has one element, and does in every call of this translation."""
    if count_elements(shape) != 1:
        return False
    if axes := origins(shape):
        raise StaticSizeNeededError(axes)
    return True


def _stretches(size: Size, target: Size) -> bool:
    """Only a static 1 broadcasts in a compiled program."""
    return size == 1 or (differ(size, target) and holds_one((size,)))


def broadcast(a: Shape, b: Shape) -> Shape:
    def combine(left: Size, right: Size) -> Size:
        if _stretches(left, right):
            return right
        if _stretches(right, left):
            return left
        if differ(left, right):
            raise InvalidError(f"the shapes {show(a)} and {show(b)} do not broadcast")
        if isinstance(left, int) or isinstance(right, int):
            return left if isinstance(left, int) else right
        name = left.name if left.name == right.name else None
        return replace(left, name=name, origins=left.origins | right.origins)

    return tuple(combine(*pair) for pair in zip_longest(a[::-1], b[::-1], fillvalue=1))[::-1]


def expect_broadcast(shape: Shape, target: Shape, role: str) -> None:
    """For a broadcast that must leave `target` as it is."""
    if len(shape) > len(target) or any(
        differ(size, wanted) and not _stretches(size, wanted)
        for size, wanted in zip(shape[::-1], target[::-1], strict=False)
    ):
        raise InvalidError(f"{role}, of shape {show(shape)}, does not broadcast to {show(target)}")
