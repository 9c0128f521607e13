"""An array, with how it is quantized and laid out."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np


class Form(NamedTuple):
    """What a program must know of a tensor, beside the types of its arrays."""

    has_scale: bool = False
    has_zero_point: bool = False
    blocks: tuple[int, ...] | None = None
    layout: str | None = None
    shape: tuple[int, ...] | None = None


PLAIN = Form()


@dataclass(frozen=True, eq=False)
class Operand:
    """`array` stands for `(array - zero_point) * scale`. Each may be a number or an array.

    `blocks` gives, for each dimension, how many elements share a parameter; 0 means all.
    With a `layout`, `array` is the physical array of a tensor of `shape`.
    """

    array: Any
    scale: Any = None
    zero_point: Any = None
    blocks: Sequence[int] | None = None
    layout: str | None = None
    shape: Sequence[int] | None = None

    @cached_property
    def parts(self) -> tuple[list[Any], Form]:
        """The arrays that a program takes for it, and their form."""
        if (self.layout is None) != (self.shape is None):
            raise ValueError("an Operand's layout and shape come together")
        parameters, form = split(self.scale, self.zero_point, self.blocks, self.layout, self.shape)
        return [self.array, *parameters], form


def split(
    scale: Any,
    zero_point: Any,
    blocks: Sequence[int] | None,
    layout: str | None,
    shape: Sequence[int] | None = None,
) -> tuple[list[Any], Form]:
    """The parameters that are given, as arrays, and the form."""
    parameters = []
    if scale is not None:
        parameters.append(number_as_f32(scale))
    if zero_point is not None:
        is_int = isinstance(zero_point, (int, np.int64))
        as_number = np.array(int(zero_point), np.int32) if is_int else number_as_f32(zero_point)
        parameters.append(as_number)
    if blocks is not None and not parameters:
        raise ValueError("'blocks' describes a scale or a zero point, and there is neither")
    has_scale, has_zero_point = scale is not None, zero_point is not None
    return parameters, Form(has_scale, has_zero_point, as_ints(blocks), layout, as_ints(shape))


def number_as_f32(value: Any) -> Any:
    """NumPy would make 64 bits of a Python number."""
    return np.array(value, np.float32) if isinstance(value, (float, int)) else value


def as_ints(values: Sequence[int] | None) -> tuple[int, ...] | None:
    return None if values is None else tuple(map(operator.index, values))
