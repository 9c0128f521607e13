"""Constant, Identity, Transpose and Reshape, which compute nothing."""

import math
from collections.abc import Sequence

import numpy as np

from smalti.onnx._builder import Builder, Value, join
from smalti.onnx._elements import I64, Array, expect
from smalti.onnx._errors import InvalidError
from smalti.onnx._maps import emit_map
from smalti.onnx._shapes import OpenSize, Size, count_elements, holds_one, origins, show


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


def transpose(builder: Builder, x: Value, *, perm: list[int] | None = None) -> Value:
    order = list(range(x.rank))[::-1] if perm is None else perm
    if sorted(order) != list(range(x.rank)):
        raise InvalidError(f"perm {order} is not an order of {x.rank} axes")
    indices = [f"d{order.index(axis)}" for axis in range(x.rank)]
    shape = tuple(x.shape[axis] for axis in order)
    return emit_map(builder, [(x, indices)], x.element, shape, lambda element: element)


def reshape(builder: Builder, x: Value, shape: Value, *, allowzero: int = 0) -> Value:
    expect(shape.element, (I64,), "the shape")
    if shape.rank != 1:
        raise InvalidError(f"the shape must have rank 1, not {shape.rank}")
    asked: list[int] = builder.contents(shape).tolist()
    mismatch = InvalidError(f"cannot reshape {show(x.shape)} to {asked}")
    kept = [axis for axis, size in enumerate(asked) if size == 0 and not allowzero]
    if asked.count(-1) > 1 or min(asked, default=0) < -1 or max(kept, default=-1) >= x.rank:
        raise mismatch

    sizes = {axis: _get_size(builder, x, axis) for axis in kept}
    if -1 in asked:
        divisor = math.prod(n for axis, n in enumerate(asked) if n != -1 and axis not in kept)
        if divisor == 0:
            raise mismatch
        rest = [axis for axis in range(x.rank) if axis not in kept]
        sizes[asked.index(-1)] = _divide_sizes(builder, x, rest, divisor)
    result = [sizes.get(axis, (size, "")) for axis, size in enumerate(asked)]
    counts = {count_elements(x.shape), count_elements(size for size, _ in result)}
    if len(counts - {None}) > 1:
        raise mismatch
    return _emit_reshape(builder, x, result)


def with_axes(builder: Builder, x: Value, axes: Sequence[int | None]) -> Value:
    """`x` with only these axes, in order. The others are 1, and None adds an axis of 1."""
    sizes = [(1, "") if axis is None else _get_size(builder, x, axis) for axis in axes]
    return _emit_reshape(builder, x, sizes)


def with_shape(builder: Builder, x: Value, shape: Sequence[int], role: str) -> Value:
    if count_elements(x.shape) not in (None, math.prod(shape)):
        raise InvalidError(f"{role} must have the shape {show(shape)}, not {show(x.shape)}")
    return _emit_reshape(builder, x, [(size, "") for size in shape])


def as_scalar(builder: Builder, x: Value, role: str) -> Value:
    """Exporters often give a scalar the shape [1]."""
    holds_one(x.shape)
    return with_shape(builder, x, (), role)


# A size, and the name of its `index` if it is open.
type _NamedSize = tuple[Size, str]


def _get_size(builder: Builder, x: Value, axis: int) -> _NamedSize:
    size = x.shape[axis]
    return size, "" if isinstance(size, int) else builder.dim(x, axis)


def _divide_sizes(builder: Builder, x: Value, axes: list[int], divisor: int) -> _NamedSize:
    """The product of the sizes of `axes`, over `divisor`."""
    sizes = [x.shape[axis] for axis in axes]
    factor = math.prod(size for size in sizes if isinstance(size, int))
    open_axes = [axis for axis in axes if isinstance(x.shape[axis], OpenSize)]
    if not open_axes:
        return factor // divisor, ""
    if len(open_axes) == 1 and factor == divisor:
        return _get_size(builder, x, open_axes[0])
    symbols = [f"s{axis}" for axis in open_axes]
    formula = f"()[{join(symbols)}] -> (({' * '.join(symbols)} * {factor}) floordiv {divisor})"
    operands = join([builder.dim(x, axis) for axis in open_axes])
    count = count_elements(sizes)
    size = OpenSize(None, None if count is None else count // divisor, origins(sizes))
    return size, builder.define(f"affine.apply affine_map<{formula}>()[{operands}]")


def _emit_reshape(builder: Builder, x: Value, sizes: Sequence[_NamedSize]) -> Value:
    shape = tuple(size for size, _ in sizes)
    if shape == x.shape:
        return x
    if x.data is not None:
        return builder.constant(x.data.reshape([size for size in shape if isinstance(size, int)]))
    operands = join([name for _, name in sizes if name])
    op = f"smalti.reshape {x}{f' [{operands}]' if operands else ''} : {x.type}"
    return builder.emit(op, x.element, shape)
