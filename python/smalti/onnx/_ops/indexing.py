"""The ops that pick elements out of tensors, or join them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate

import numpy as np

from smalti.onnx._builder import Builder, Value
from smalti.onnx._elements import I64, INDICES, expect
from smalti.onnx._errors import InvalidError
from smalti.onnx._folding import (
    emit_concat,
    emit_iota,
    emit_slice,
    greatest_of,
    is_foldable,
    least_of,
    make_known,
    make_sizes,
    read_ints,
    read_sizes,
)
from smalti.onnx._index_checks import describe_stray
from smalti.onnx._maps import Scalar, emit_formula
from smalti.onnx._ops.arithmetic import binary
from smalti.onnx._ops.casts import convert
from smalti.onnx._ops.logic import compare, where
from smalti.onnx._ops.movement import as_scalar, emit_reshape
from smalti.onnx._ops.reductions import emit_reduction
from smalti.onnx._ops.sizes import count_steps
from smalti.onnx._shapes import check_axes, check_axis, differ, show
from smalti.onnx._sizes import MAX_SIZE, Size, multiply

# A start, a size and a step.
type _Window = tuple[Size, Size, int]

_LIKELY_UNBOUNDED = 2**24


def gather(builder: Builder, table: Value, indices: Value, *, axis: int = 0) -> Value:
    axis = check_axis(axis, table.rank)
    check_indices(builder, indices, table.shape[axis])
    return emit_gather(builder, table, indices, axis)


def emit_gather(builder: Builder, table: Value, indices: Value, axis: int) -> Value:
    shape = (*table.shape[:axis], *indices.shape, *table.shape[axis + 1 :])
    if indices.span and indices.data is not None and is_foldable(table, indices, shape=shape):
        return make_known(builder, builder.contents(table).take(indices.data, axis), table.element)
    op = f"smalti.gather {table}, {indices} axis {axis} : {table.type}, {indices.type}"
    return replace(builder.emit(op, table.element, shape), span=table.span)


def check_indices(builder: Builder, indices: Value, limit: Size) -> None:
    """Sees that an index out of range is an error, at the least cost to a call."""
    expect(indices.element, INDICES, "the indices")
    if 0 in indices.shape:
        return
    if indices.span:
        least, greatest = indices.span
        if builder.at_least(least, -limit) and builder.at_least(limit - 1, greatest):
            return
        if indices.data is not None and isinstance(limit, int):
            ends = int(indices.data.min()), int(indices.data.max())
            raise InvalidError(describe_stray(*ends, limit))
    if indices.input is not None:
        builder.check_indices(limit, indices.input)
        return
    find = partial(emit_reduction, builder, indices, range(indices.rank), keepdims=False)
    builder.check_indices(limit, [find("Min"), find("Max")])


def gather_elements(builder: Builder, table: Value, indices: Value, *, axis: int = 0) -> Value:
    axis = check_axis(axis, table.rank)
    if indices.rank != table.rank or not all(
        other == axis or builder.at_least(table.shape[other], size)
        for other, size in enumerate(indices.shape)
    ):
        raise InvalidError(f"indices of shape {show(indices.shape)} do not fit {show(table.shape)}")
    check_indices(builder, indices, table.shape[axis])

    def count_from_front(index: Scalar, size: Scalar) -> Scalar:
        return index.replaced_if(index.compare("slt", 0), index + size)

    places = make_sizes(builder, 0)
    for other, size in enumerate(table.shape):
        length = make_sizes(builder, size)
        if other == axis:
            wide = convert(builder, indices, I64)
            coordinates = emit_formula(builder, [wide, length], I64, count_from_front)
        else:
            coordinates = _count_along(builder, indices, other)
        places = binary("add", builder, binary("mul", builder, places, length), coordinates)
    return emit_gather(builder, emit_reshape(builder, table, [multiply(table.shape)]), places, 0)


def _count_along(builder: Builder, x: Value, axis: int) -> Value:
    """The coordinate along `axis`, in a shape that broadcasts to that of `x`."""
    shape = [x.shape[axis], *[1] * (x.rank - axis - 1)]
    return emit_reshape(builder, emit_iota(builder, x.shape[axis], I64), shape)


def trilu(builder: Builder, x: Value, k: Value | None = None, *, upper: int = 1) -> Value:
    if x.rank < 2:
        raise InvalidError(f"the input must have rank 2 or more, not {x.rank}")
    diagonal = as_scalar(builder, k, "k") if k else make_sizes(builder, 0)
    expect(diagonal.element, (I64,), "k")
    rows, columns = (_count_along(builder, x, axis) for axis in (x.rank - 2, x.rank - 1))
    offsets = binary("sub", builder, columns, rows)
    is_kept = compare("ge" if upper else "le", builder, offsets, diagonal)
    return where(builder, is_kept, x, builder.constant(np.zeros((), x.element.dtype)))


def slice_(
    builder: Builder,
    x: Value,
    starts_input: Value | None = None,
    ends_input: Value | None = None,
    axes_input: Value | None = None,
    steps_input: Value | None = None,
    *,
    starts: list[int] | None = None,
    ends: list[int] | None = None,
    axes: list[int] | None = None,
) -> Value:
    """The bounds and axes were attributes before opset 10."""
    firsts = read_sizes(builder, starts_input, "the starts") if starts_input else starts
    lasts = read_sizes(builder, ends_input, "the ends") if ends_input else ends
    if firsts is None or lasts is None:
        raise InvalidError("it needs both starts and ends")
    axes = read_ints(builder, axes_input, "the axes") if axes_input else axes
    axes = check_axes(range(len(firsts)) if axes is None else axes, x.rank)
    steps = read_ints(builder, steps_input, "the steps") if steps_input else [1] * len(axes)
    if not len(firsts) == len(lasts) == len(axes) == len(steps):
        raise InvalidError("it needs as many starts as ends, axes and steps")
    if 0 in steps:
        raise InvalidError("a step cannot be 0")
    windows = {
        axis: _find_window(builder, x.shape[axis], firsts[index], lasts[index], steps[index])
        for index, axis in enumerate(axes)
    }
    return _take_windows(builder, x, windows)


def _find_window(builder: Builder, size: Size, start: Size, end: Size, step: int) -> _Window:
    def clamp(bound: Size, least: int, greatest: Size) -> Size:
        if isinstance(bound, int) and abs(bound) > MAX_SIZE:
            return greatest if bound > 0 else least
        if not builder.at_least(bound, 0):
            bound = greatest_of(builder, bound + size, least)
        # Exporters write a huge end for none; any other bound is likely to lie inside.
        if isinstance(bound, int) and bound >= _LIKELY_UNBOUNDED:
            return least_of(builder, greatest, bound)
        return bound if builder.at_least(greatest, bound) else greatest

    step = max(-MAX_SIZE, min(step, MAX_SIZE))
    if step > 0:
        start, end = clamp(start, 0, size), clamp(end, 0, size)
    else:
        start, end = clamp(start, 0, size - 1), clamp(end, -1, size - 1)
    count = count_steps(builder, start, end, step)
    return (0, 0, 1) if count == 0 else (start, count, 1 if count == 1 else step)


def _take_windows(builder: Builder, x: Value, windows: dict[int, _Window]) -> Value:
    whole = [(0, size, 1) for size in x.shape]
    chosen = [windows.get(axis, window) for axis, window in enumerate(whole)]
    if chosen == whole:
        return x
    starts, sizes, steps = zip(*chosen, strict=True)
    if is_foldable(x) and all(isinstance(size, int) for size in starts + sizes):
        axes = [start + np.arange(size) * step for start, size, step in np.array(chosen)]
        return make_known(builder, builder.contents(x)[np.ix_(*axes)], x.element)
    return emit_slice(builder, x, starts, sizes, steps)


def split(
    builder: Builder,
    x: Value,
    split_input: Value | None = None,
    *,
    axis: int = 0,
    split: list[int] | None = None,
    num_outputs: int | None = None,
) -> list[Value]:
    """The sizes were an attribute before opset 13."""
    axis, count = check_axis(axis, x.rank), builder.output_count
    total = x.shape[axis]
    sizes: Sequence[Size] | None = split
    if split_input:
        sizes = read_sizes(builder, split_input, "the split")
    if num_outputs not in (None, count) or count == 0:
        raise InvalidError(f"it has {count} outputs, and num_outputs is {num_outputs}")
    if sizes is None:
        each = (total + count - 1) // count
        sizes = [each] * (count - 1) + [total - each * (count - 1) if num_outputs else each]
    starts: list[Size] = list(accumulate([0, *sizes]))
    margins = [*sizes, total - starts[-1], starts[-1] - total]
    if len(sizes) != count or not all(builder.at_least(margin, 0) for margin in margins):
        raise InvalidError(f"cannot split {show([total])} into {count} parts of {show(sizes)}")
    return [
        _take_windows(builder, x, {axis: (start, size, 1)})
        for start, size in zip(starts, sizes, strict=False)
    ]


def concat(builder: Builder, first: Value, *others: Value, axis: int) -> Value:
    axis, parts = check_axis(axis, first.rank), [first, *others]
    shape = list(first.shape)
    for part in others:
        expect(part.element, (first.element,), "like the first, each input")
        if part.rank != first.rank or any(
            other != axis and differ(size, shape[other]) for other, size in enumerate(part.shape)
        ):
            raise InvalidError(f"cannot join {show(first.shape)} and {show(part.shape)}")
        for other, size in enumerate(part.shape):
            if other == axis:
                shape[other] += size
            elif isinstance(size, int):
                shape[other] = size
    if is_foldable(*parts, shape=tuple(shape)):
        joined = np.concatenate([builder.contents(part) for part in parts], axis)
        return make_known(builder, joined, first.element)
    return emit_concat(builder, parts, axis, tuple(shape))
