"""Constants, and the ops that only give elements another shape or order."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from smalti.onnx._builder import Builder, Value
from smalti.onnx._elements import BOOL, Array, expect
from smalti.onnx._errors import InvalidError, UnsupportedError
from smalti.onnx._folding import is_foldable, make_known, read_ints, read_sizes
from smalti.onnx._maps import emit_map, read_broadcast
from smalti.onnx._shapes import (
    Shape,
    check_axes,
    check_axis,
    count_elements,
    differ,
    holds_one,
    need_static,
    show,
)
from smalti.onnx._sizes import Size, divide_exactly, multiply


def constant(
    builder: Builder,
    *,
    value: Array | None = None,
    value_float: float | None = None,
    value_floats: list[float] | None = None,
    value_int: int | None = None,
    value_ints: list[int] | None = None,
) -> Value:
    forms = [(value, None), (value_float, np.float32), (value_floats, np.float32)]
    given = [
        np.asarray(data, dtype)
        for data, dtype in [*forms, (value_int, np.int64), (value_ints, np.int64)]
        if data is not None
    ]
    if len(given) != 1:
        raise InvalidError(f"it must have one value, not {len(given)}")
    return builder.constant(given[0])


def identity(builder: Builder, x: Value) -> Value:
    return x


def dropout(
    builder: Builder,
    x: Value,
    ratio_input: Value | None = None,
    training_mode: Value | None = None,
    *,
    ratio: float = 0.5,
    seed: int = 0,
) -> list[Value]:
    if training_mode:
        expect(training_mode.element, (BOOL,), "training_mode")
        is_training = builder.contents(training_mode).any()
        if is_training and (not ratio_input or builder.contents(ratio_input).any()):
            raise UnsupportedError("random dropout, as in training")
    if builder.output_count < 2:
        return [x]
    kept = np.ones((), BOOL.dtype if builder.opset >= 10 else x.element.dtype)
    return [x, broadcast_to(builder, builder.constant(kept), x.shape)]


def transpose(builder: Builder, x: Value, *, perm: list[int] | None = None) -> Value:
    order = list(range(x.rank))[::-1] if perm is None else perm
    if sorted(order) != list(range(x.rank)):
        raise InvalidError(f"perm {order} is not an order of {x.rank} axes")
    if is_foldable(x):
        return make_known(builder, builder.contents(x).transpose(order), x.element)
    indices = [f"d{order.index(axis)}" for axis in range(x.rank)]
    shape = tuple(x.shape[axis] for axis in order)
    result = emit_map(builder, [(x, indices)], x.element, shape, lambda element: element)
    return replace(result, input=x.input, span=x.span)


def reshape(builder: Builder, x: Value, shape: Value, *, allowzero: int = 0) -> Value:
    asked = read_sizes(builder, shape, "the shape")
    mismatch = InvalidError(f"cannot reshape {show(x.shape)} to {show(asked)}")

    def interpret(axis: int, size: Size) -> Size:
        own = x.shape[axis] if axis < x.rank else None
        if size == own or builder.at_least(size, 0 if allowzero else 1):
            return size
        if not isinstance(size, int):
            need_static(size)
        if size == 0 and own is not None:
            return own
        if size != -1:
            raise mismatch
        return size

    sizes = [interpret(*item) for item in enumerate(asked)]
    if -1 in sizes:
        axis = sizes.index(-1)
        others = sizes[:axis] + sizes[axis + 1 :]
        if -1 in others or (rest := _find_rest(x.shape, others)) is None:
            raise mismatch
        sizes[axis] = rest
    if differ(multiply(x.shape), multiply(sizes)):
        raise mismatch
    return emit_reshape(builder, x, sizes)


def _find_rest(shape: Shape, others: list[Size]) -> Size | None:
    """The size that gives `others` as many elements as `shape` has."""
    left, divisors = list(shape), []
    for size in others:
        # Cancelled one by one, so that an empty axis that stays is no division by 0.
        if size in left:
            left.remove(size)
        else:
            divisors.append(size)
    count, divisor = multiply(left), multiply(divisors)
    if isinstance(divisor, int):
        return count // divisor if divisor else None
    quotient = divide_exactly(count, divisor)
    return need_static(divisor) if quotient is None else quotient


def flatten(builder: Builder, x: Value, *, axis: int = 1) -> Value:
    cut = axis if axis == x.rank else check_axis(axis, x.rank)
    return emit_reshape(builder, x, [multiply(x.shape[:cut]), multiply(x.shape[cut:])])


def squeeze(
    builder: Builder, x: Value, axes_input: Value | None = None, *, axes: list[int] | None = None
) -> Value:
    """The axes were an attribute before opset 13, as were Unsqueeze's."""
    axes = read_ints(builder, axes_input, "the axes") if axes_input else axes
    if axes is None:
        axes = [
            axis
            for axis, size in enumerate(x.shape)
            if not builder.at_least(size, 2) and builder.at_least(size, 1)
        ]
    dropped = check_axes(axes, x.rank)
    if any(differ(x.shape[axis], 1) for axis in dropped):
        raise InvalidError(f"cannot squeeze the axes {axes} of {show(x.shape)}")
    return with_axes(builder, x, [axis for axis in range(x.rank) if axis not in dropped])


def unsqueeze(
    builder: Builder, x: Value, axes_input: Value | None = None, *, axes: list[int] | None = None
) -> Value:
    axes = read_ints(builder, axes_input, "the axes") if axes_input else axes
    if axes is None:
        raise InvalidError("the axes are missing")
    sizes = list(x.shape)
    for axis in sorted(check_axes(axes, x.rank + len(axes))):
        sizes.insert(axis, 1)
    return emit_reshape(builder, x, sizes)


def expand(builder: Builder, x: Value, shape: Value) -> Value:
    return broadcast_to(builder, x, builder.broadcast(x.shape, _read_shape(builder, shape)))


def constant_of_shape(builder: Builder, shape: Value, *, value: Array | None = None) -> Value:
    filling = builder.constant(np.zeros((), np.float32) if value is None else value)
    scalar = as_scalar(builder, filling, "the value")
    return broadcast_to(builder, scalar, _read_shape(builder, shape))


def tile(builder: Builder, x: Value, repeats: Value) -> Value:
    counts = _read_shape(builder, repeats, "the repeats")
    if len(counts) != x.rank:
        raise InvalidError(f"it needs {x.rank} repeats, not {len(counts)}")
    for axis, count in enumerate(counts):
        if count != 1:
            before, size, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
            spaced = emit_reshape(builder, x, (*before, 1, size, *after))
            copies = broadcast_to(builder, spaced, (*before, count, size, *after))
            x = emit_reshape(builder, copies, (*before, count * size, *after))
    return x


def _read_shape(builder: Builder, value: Value, role: str = "the shape") -> Shape:
    sizes = read_sizes(builder, value, role)
    if not all(builder.at_least(size, 0) for size in sizes):
        raise InvalidError(f"{role} cannot be negative, as in {show(sizes)}")
    return tuple(sizes)


def broadcast_to(builder: Builder, x: Value, shape: Shape) -> Value:
    if shape == x.shape:
        return x
    if is_foldable(x, shape=shape):
        static = [size for size in shape if isinstance(size, int)]
        return make_known(builder, np.broadcast_to(builder.contents(x), static), x.element)
    result = emit_map(builder, [read_broadcast(x, shape)], x.element, shape, lambda value: value)
    return replace(result, span=x.span)


def with_axes(builder: Builder, x: Value, axes: Sequence[int | None]) -> Value:
    """`x` with only these axes, in order. The others are 1, and None adds an axis of 1."""
    return emit_reshape(builder, x, [1 if axis is None else x.shape[axis] for axis in axes])


def with_shape(builder: Builder, x: Value, shape: Sequence[int], role: str) -> Value:
    if count_elements(x.shape) not in (None, math.prod(shape)):
        raise InvalidError(f"{role} must have the shape {show(shape)}, not {show(x.shape)}")
    return emit_reshape(builder, x, shape)


def as_scalar(builder: Builder, x: Value, role: str) -> Value:
    """Exporters often give a scalar the shape [1]."""
    holds_one(x.shape)
    return with_shape(builder, x, (), role)


def emit_reshape(builder: Builder, x: Value, sizes: Sequence[Size]) -> Value:
    shape = tuple(sizes)
    if shape == x.shape:
        return x
    static = [size for size in shape if isinstance(size, int)]
    if x.data is not None and len(static) == len(shape):
        return make_known(builder, x.data.reshape(static), x.element)
    operands = builder.list_open(shape)
    op = f"smalti.reshape {x}{f' [{operands}]' if operands else ''} : {x.type}"
    return replace(builder.emit(op, x.element, shape), input=x.input, span=x.span)
