"""ONNX's scales and zero points as a `smalti.quantization`."""

from collections.abc import Callable
from functools import partial

import numpy as np

from smalti.onnx._builder import Builder, Value
from smalti.onnx._elements import E8M0, FLOATS, Element, expect
from smalti.onnx._errors import InvalidError
from smalti.onnx._ops.movement import as_scalar, with_axes
from smalti.onnx._shapes import Shape, check_axis, expect_broadcast, expect_shape, holds_one

# Takes a parameter and its role, checks its shape, and gives it back with any `blocks`.
type Granularity = Callable[[Value, str], tuple[Value, list[int] | None]]


def emit_quantization(
    builder: Builder,
    element: Element,
    scale: Value | None,
    zero_point: Value | None,
    granularity: Granularity,
    keyword: str = "from",
) -> str:
    """The clause that names the parameters of a tensor of `element`; nothing if it has none."""
    if scale:
        expect(scale.element, (*FLOATS, E8M0), "a scale")
    if zero_point:
        expect(zero_point.element, (element,), "like its tensor, a zero point")
    clauses = []
    for name, parameter in (("scale", scale), ("zero_point", zero_point)):
        if parameter:
            value, blocks = granularity(parameter, f"a {name.replace('_', ' ')}")
            value = _hide_if_singular(builder, value) if name == "scale" else value
            clauses.append(f"{name}({value.typed})" + (f" blocks {blocks}" if blocks else ""))
    if not clauses:
        return ""
    return f" {keyword} {builder.define(' '.join(['smalti.quantization', *clauses]))}"


def _hide_if_singular(builder: Builder, scale: Value) -> Value:
    """The compiler refuses a constant scale of 0, which a pruned channel may well have."""
    if scale.data is None or not builder.is_inline(scale):
        return scale
    values = scale.data.astype(np.float32)
    is_regular = np.all(np.isfinite(values) & (values != 0))
    return scale if is_regular else builder.constant(scale.data, may_inline=False)


def per_tensor(builder: Builder) -> Granularity:
    return lambda value, role: (as_scalar(builder, value, role), None)


def per_axis(builder: Builder, shape: Shape, axis: int, block_size: int = 0) -> Granularity:
    """Or for the whole tensor, or for blocks along the axis, as in QuantizeLinear."""
    return partial(_along_axis, builder, shape, axis, block_size)


def per_line(builder: Builder, shape: Shape, axis: int) -> Granularity:
    """For the rows (-2) or columns (-1) of a product's operand, in each batch or in all."""

    def take(value: Value, role: str) -> tuple[Value, list[int] | None]:
        if value.rank <= 1:
            return _along_axis(builder, shape, axis, 0, value, role)
        lines = (shape[-2], 1) if axis == -2 else (1, shape[-1])
        expect_broadcast(value.shape, (*shape[:-2], *lines), role)
        axes = [*[None] * (len(shape) - value.rank), *range(value.rank)]
        return with_axes(builder, value, axes), None

    return take


def _along_axis(
    builder: Builder, shape: Shape, axis: int, block_size: int, value: Value, role: str
) -> tuple[Value, list[int] | None]:
    if block_size < 0:
        raise InvalidError(f"block_size must be 0 or more, not {block_size}")
    if holds_one(value.shape):
        return as_scalar(builder, value, role), None
    axis = check_axis(axis, len(shape))
    blocks = [1 if block_size else 0] * len(shape)
    blocks[axis] = block_size or 1
    expected: Shape = (shape[axis],)
    if block_size:
        sizes = list(shape)
        sizes[axis] = (shape[axis] + block_size - 1) // block_size
        expected = tuple(sizes)
    expect_shape(value.shape, expected, role)
    return value, blocks
