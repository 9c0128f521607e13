"""Shape, Size and Range, which turn sizes into elements."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from smalti.onnx._builder import Builder, Value
from smalti.onnx._elements import F32, F64, FLOATS, I16, I32, I64, expect
from smalti.onnx._errors import InvalidError
from smalti.onnx._folding import emit_iota, greatest_of, is_foldable, make_known, make_sizes
from smalti.onnx._ops.arithmetic import binary
from smalti.onnx._ops.casts import convert
from smalti.onnx._ops.movement import as_scalar
from smalti.onnx._shapes import need_static
from smalti.onnx._sizes import MAX_SIZE, Size, extent, multiply


def shape(builder: Builder, x: Value, *, start: int = 0, end: int | None = None) -> Value:
    return make_sizes(builder, x.shape[start:end])


def size(builder: Builder, x: Value) -> Value:
    return make_sizes(builder, multiply(x.shape))


def count_steps(builder: Builder, start: Size, end: Size, step: int) -> Size:
    """How many of `start`, `start + step` and so on come before `end`."""
    distance = greatest_of(builder, end - start if step > 0 else start - end, 0)
    return (distance + abs(step) - 1) // abs(step)


def range_(
    builder: Builder, start: Value, limit: Value, delta: Value, *, stash_type: int = 1
) -> Value:
    """Floats of 16 bits are worked out in float, whatever `stash_type` allows."""
    element = start.element
    expect(element, (*FLOATS, F64, I16, I32, I64), "the start")

    def read(value: Value, role: str) -> Any:
        expect(value.element, (element,), f"like the start, {role}")
        return builder.contents(as_scalar(builder, value, role)).item()

    first, end, step = read(start, "the start"), read(limit, "the limit"), read(delta, "the delta")
    if step == 0:
        raise InvalidError("the delta cannot be 0")
    count: Size
    if not element.is_float:
        count = count_steps(
            builder, first, end, step if isinstance(step, int) else need_static(step)
        )
    elif math.isfinite(steps := (end - first) / step):
        count = max(math.ceil(steps), 0)
    else:
        raise InvalidError(f"cannot count from {first} to {end} by {step}")
    if (extent(count) or 0) > MAX_SIZE:
        raise InvalidError("it has more than 2^44 elements")

    if element.is_index and isinstance(count, int) and is_foldable(shape=(count,)):
        return make_known(builder, np.arange(count).astype(object) * step + first, element)
    wide = F32 if element in FLOATS else element
    result = convert(builder, emit_iota(builder, count, I32 if element is I32 else I64), wide)
    for kind, operand, neutral in (("mul", step, 1), ("add", first, 0)):
        if operand != neutral:
            result = binary(kind, builder, result, make_known(builder, operand, wide))
    if element.is_index:
        last = first + (count - 1) * step
        return replace(result, span=(first, last) if step > 0 else (last, first))
    return convert(builder, result, element)
