"""Softmax and the normalizations: reductions whose results go back over their rows."""

from functools import partial

from smalti.onnx._builder import Builder, Value
from smalti.onnx._elements import BF16, F32, Element, expect, from_code
from smalti.onnx._errors import UnsupportedError
from smalti.onnx._maps import Scalar, emit_formula
from smalti.onnx._ops.arithmetic import variadic
from smalti.onnx._ops.functions import expect_floats
from smalti.onnx._ops.movement import emit_reshape
from smalti.onnx._ops.reductions import Row
from smalti.onnx._shapes import check_axis, expect_broadcast
from smalti.onnx._sizes import multiply


def softmax(builder: Builder, x: Value, *, axis: int | None = None) -> Value:
    first, *others = _find_softmax_axes(builder, x, axis)
    rows = x
    if others:
        rows = emit_reshape(builder, x, (*x.shape[:first], multiply(x.shape[first:])))
    empty = builder.define(f"tensor.empty({builder.list_open(rows.shape)}) : {rows.type}")
    op = f"linalg.softmax dimension({first}) ins({rows.typed}) outs({empty} : {rows.type})"
    return emit_reshape(builder, builder.emit(op, x.element, rows.shape), x.shape)


def log_softmax(builder: Builder, x: Value, *, axis: int | None = None) -> Value:
    row = Row(x, _find_softmax_axes(builder, x, axis))

    def formula(value: Scalar) -> Scalar:
        shifted = value - row.reduce("max", value)
        return shifted - row.sum(shifted.call("math.exp")).call("math.log")

    return emit_formula(builder, [x], x.element, formula, row.axes)


def _find_softmax_axes(builder: Builder, x: Value, axis: int | None) -> range:
    """Before opset 13, a row took in every axis from `axis` on."""
    expect_floats(x.element)
    is_single = builder.opset >= 13
    first = check_axis((-1 if is_single else 1) if axis is None else axis, x.rank)
    return range(first, first + 1 if is_single else x.rank)


def layer_normalization(
    builder: Builder,
    x: Value,
    scale: Value,
    bias: Value | None = None,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: int = 1,
) -> list[Value]:
    expect(scale.element, (x.element,), "like the input, the scale")
    return _normalize(builder, x, scale, bias, axis, epsilon, from_code(stash_type), centers=True)


def rms_normalization(
    builder: Builder,
    x: Value,
    scale: Value,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: int = 1,
) -> list[Value]:
    return _normalize(builder, x, scale, None, axis, epsilon, from_code(stash_type), centers=False)


def skip_layer_normalization(
    builder: Builder,
    x: Value,
    skip: Value,
    gamma: Value,
    beta: Value | None = None,
    bias: Value | None = None,
    *,
    epsilon: float = 1e-12,
) -> list[Value]:
    total = variadic("add", builder, x, *filter(None, [skip, bias]))
    return [*_normalize(builder, total, gamma, beta, -1, epsilon, F32, centers=True), total]


def _normalize(
    builder: Builder,
    x: Value,
    scale: Value,
    bias: Value | None,
    axis: int,
    epsilon: float,
    stash: Element,
    *,
    centers: bool,
) -> list[Value]:
    """The result and, if the node has more outputs, any mean and then the inverse deviation."""
    if stash not in (F32, BF16):
        raise UnsupportedError(f"the stash_type {stash}")
    expect_floats(x.element)
    expect_floats(scale.element, "the scale")
    expect_broadcast(scale.shape, x.shape, "the scale")
    if bias:
        expect(bias.element, (scale.element,), "like the scale, the bias")
        expect_broadcast(bias.shape, x.shape, "the bias")
    row = Row(x, range(check_axis(axis, x.rank), x.rank))

    def center(value: Scalar) -> Scalar:
        return value - row.mean(value) if centers else value

    def invert_deviation(centered: Scalar) -> Scalar:
        return centered.like(1) / (row.mean(centered * centered) + epsilon).call("math.sqrt")

    def formula(value: Scalar, factor: Scalar, term: Scalar | None = None) -> Scalar:
        centered = center(value)
        scaled = centered * invert_deviation(centered) * factor
        return scaled + term if term else scaled

    inputs = [x, scale, *filter(None, [bias])]
    results = [emit_formula(builder, inputs, scale.element, formula, row.axes)]
    if builder.output_count > 1:
        emit_statistic = partial(emit_formula, builder, [x], stash, row=row.axes, collapses=True)
        results += [emit_statistic(row.mean)] if centers else []
        results.append(emit_statistic(lambda value: invert_deviation(center(value))))
    return results
