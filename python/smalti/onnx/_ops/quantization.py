"""The ops that quantize and dequantize, products aside."""

from smalti.onnx._builder import Builder, Value
from smalti.onnx._elements import (
    BF16,
    BYTES,
    E8M0,
    F16,
    F32,
    FLOATS,
    I4,
    I32,
    QUANTIZED,
    UI4,
    UI8,
    Element,
    expect,
    from_code,
)
from smalti.onnx._errors import InvalidError, UnsupportedError
from smalti.onnx._ops.casts import convert, overflow_option
from smalti.onnx._ops.indexing import check_indices, emit_gather
from smalti.onnx._ops.parameters import emit_quantization, per_axis, per_tensor
from smalti.onnx._shapes import check_axis, expect_shape


def quantize_linear(
    builder: Builder,
    x: Value,
    scale: Value,
    zero_point: Value | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    precision: int = 0,
    saturate: int = 1,
) -> Value:
    element = from_code(output_dtype) if output_dtype else zero_point.element if zero_point else UI8
    expect(x.element, (*FLOATS, I32), "the input")
    expect(scale.element, (*FLOATS, I32, E8M0), "the scale")
    expect(element, QUANTIZED, "the output")
    granularity = per_axis(builder, x.shape, axis, block_size)

    def quantize(x: Value, scale: Value | None, zero_point: Value | None, to: Element) -> Value:
        parameters = emit_quantization(builder, to, scale, zero_point, granularity, "to")
        if not parameters:
            parameters = f" to {builder.define('smalti.quantization')}"
        op = f"smalti.quantize {x}{parameters}{overflow_option(to, saturate)} : {x.type}"
        return builder.emit(op, to, x.shape)

    division = from_code(precision) if precision else scale.element
    if division in (F16, BF16):
        # Smalti's own quotient is f32, so rounding it to fewer bits is a step of its own.
        x, scale = convert(builder, x, division), convert(builder, scale, division)
        return quantize(quantize(x, scale, None, division), None, zero_point, element)
    if precision and division is not F32:
        raise UnsupportedError(f"the precision {division}")
    if scale.element is I32:
        scale = convert(builder, scale, F32)
    return quantize(x, scale, zero_point, element)


def dequantize_linear(
    builder: Builder,
    x: Value,
    scale: Value,
    zero_point: Value | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> Value:
    element = from_code(output_dtype) if output_dtype else scale.element
    expect(x.element, (*QUANTIZED, I32), "the input")
    expect(element, FLOATS, "the output")
    granularity = per_axis(builder, x.shape, axis, block_size)
    parameters = emit_quantization(builder, x.element, scale, zero_point, granularity)
    return emit_dequantize(builder, x, parameters, element)


def gather_block_quantized(
    builder: Builder,
    table: Value,
    indices: Value,
    scales: Value,
    zero_points: Value | None = None,
    *,
    gather_axis: int = 0,
    quantize_axis: int = 1,
    block_size: int = 128,
    bits: int = 4,
) -> Value:
    if table.element not in (I4, UI4):
        raise UnsupportedError(f"a table of {table.element}")
    if block_size < 16 or block_size.bit_count() != 1:
        raise InvalidError(f"block_size must be a power of two from 16 up, not {block_size}")
    axis, blocked = check_axis(gather_axis, table.rank), check_axis(quantize_axis, table.rank)
    if axis == blocked:
        raise UnsupportedError("a gather along the quantized axis")
    check_indices(builder, indices, table.shape[axis])
    expected = list(table.shape)
    expected[blocked] = (expected[blocked] + block_size - 1) // block_size

    def pick(parameter: Value, role: str) -> Value:
        expect_shape(parameter.shape, tuple(expected), role)
        return emit_gather(builder, parameter, indices, axis)

    return dequantize_linear(
        builder,
        emit_gather(builder, table, indices, axis),
        pick(scales, "the scales"),
        zero_points and pick(zero_points, "the zero points"),
        axis=blocked if blocked < axis else blocked + indices.rank - 1,
        block_size=block_size,
    )


def emit_dequantize(builder: Builder, x: Value, parameters: str, element: Element) -> Value:
    return builder.emit(f"smalti.dequantize {x}{parameters} : {x.type}", element, x.shape)


def dynamic_quantize_linear(builder: Builder, x: Value) -> list[Value]:
    expect(x.element, (F32,), "the input")
    op = f"smalti.dynamic_quantize {x} : {x.type}"
    return builder.emit_several(op, (UI8, x.shape), (F32, ()), (UI8, ()))


def qlinear_binary(
    kind: str,
    builder: Builder,
    a: Value,
    a_scale: Value,
    a_zero_point: Value | None,
    b: Value,
    b_scale: Value,
    b_zero_point: Value | None,
    c_scale: Value,
    c_zero_point: Value | None = None,
) -> Value:
    expect(a.element, BYTES, "A")
    expect(b.element, (a.element,), "like A, B")
    whole = per_tensor(builder)
    from_a = emit_quantization(builder, a.element, a_scale, a_zero_point, whole)
    from_b = emit_quantization(builder, a.element, b_scale, b_zero_point, whole)
    to = emit_quantization(builder, a.element, c_scale, c_zero_point, whole, "to")
    op = f"smalti.binary {kind} {a}{from_a}, {b}{from_b}{to} : {a.type}, {b.type}"
    return builder.emit(op, a.element, builder.broadcast(a.shape, b.shape))
