"""Shapes, some of whose sizes are left to run time."""

from collections.abc import Iterable
from itertools import zip_longest
from typing import NoReturn

from smalti.onnx._errors import InvalidError, UndecidedError
from smalti.onnx._sizes import InputAxis, Size, extent, multiply, origins

type Shape = tuple[Size, ...]


class StaticSizeNeededError(Exception):
    """Asks for another translation, in which these axes have static sizes."""

    def __init__(self, axes: frozenset[InputAxis]) -> None:
        super().__init__(axes)
        self.axes = axes


def need_static(*sizes: Size) -> NoReturn:
    """Gives up on keeping these sizes open."""
    if None in map(extent, sizes):
        raise UndecidedError
    raise StaticSizeNeededError(origins(sizes))


def count_elements(sizes: Iterable[Size]) -> int | None:
    return extent(multiply(sizes))


def check_axis(axis: int, rank: int) -> int:
    """Returns it counted from the front."""
    if not -rank <= axis < rank:
        raise InvalidError(f"axis {axis} is out of range for a tensor of rank {rank}")
    return axis % rank


def check_axes(axes: Iterable[int], rank: int) -> list[int]:
    checked = [check_axis(axis, rank) for axis in axes]
    if len(set(checked)) < len(checked):
        raise InvalidError(f"the axes {checked} name one twice")
    return checked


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
        return right if isinstance(right, int) else left

    return tuple(combine(*pair) for pair in zip_longest(a[::-1], b[::-1], fillvalue=1))[::-1]


def expect_broadcast(shape: Shape, target: Shape, role: str) -> None:
    """For a broadcast that must leave `target` as it is."""
    if len(shape) > len(target) or any(
        differ(size, wanted) and not _stretches(size, wanted)
        for size, wanted in zip(shape[::-1], target[::-1], strict=False)
    ):
        raise InvalidError(f"{role}, of shape {show(shape)}, does not broadcast to {show(target)}")
