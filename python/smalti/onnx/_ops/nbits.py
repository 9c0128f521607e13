"""ONNX Runtime's MatMulNBits: a product with weights in packed groups."""

from dataclasses import replace

import numpy as np

from smalti.onnx._builder import Builder, Value
from smalti.onnx._elements import F32, FLOATS, I4, I8, UI4, UI8, Element, expect
from smalti.onnx._errors import InvalidError, UnsupportedError
from smalti.onnx._maps import Scalar, emit_map, narrow, widen
from smalti.onnx._ops.casts import convert
from smalti.onnx._ops.movement import with_shape
from smalti.onnx._ops.parameters import emit_quantization, per_axis
from smalti.onnx._ops.products import Operand, as_operand, emit_product
from smalti.onnx._ops.quantization import emit_dequantize
from smalti.onnx._shapes import expect_shape

# The accuracy level that lets the activations be quantized to int8.
_INT8_ACCURACY = 4
# Smaller groups get no integer instructions, so quantizing for them would only lose precision.
_INTEGER_GROUP = 32


def matmul_nbits(
    builder: Builder,
    a: Value,
    b: Value,
    scales: Value,
    zero_points: Value | None = None,
    g_idx: Value | None = None,
    bias: Value | None = None,
    *,
    k: int,
    n: int,
    block_size: int,
    bits: int = 4,
    accuracy_level: int = 0,
) -> Value:
    if g_idx:
        raise UnsupportedError("the deprecated input g_idx")
    if bits not in (2, 4, 8):
        raise UnsupportedError(f"weights of {bits} bits")
    if block_size < 16 or block_size.bit_count() != 1:
        raise InvalidError(f"block_size must be a power of two from 16 up, not {block_size}")
    if min(k, n) < 1:
        raise InvalidError(f"K and N must be 1 or more, not {k} and {n}")
    expect(a.element, FLOATS, "A")
    expect(b.element, (UI8,), "B")
    expect(scales.element, (a.element,), "like A, the scales")
    if bias:
        expect_shape(bias.shape, (n,), "the bias")

    groups = -(-k // block_size)
    signed, unsigned = (I8, UI8) if bits == 8 else (I4, UI4)
    element = unsigned if zero_points else signed
    weights = _unpack(builder, b, (n, k), block_size, bits, element, "B")
    scales = with_shape(builder, scales, (n, groups), "the scales")
    role = "the zero points"
    if zero_points and zero_points.element is UI8:
        zero_points = _unpack(builder, zero_points, (n, groups), 8 // bits, bits, unsigned, role)
    elif zero_points:
        expect(zero_points.element, (UI8, a.element), role)
        zero_points = with_shape(builder, zero_points, (n, groups), role)
        # An integer tensor cannot have a fractional zero point.
        weights = convert(builder, weights, a.element)
    granularity = per_axis(builder, weights.shape, 1, block_size)
    parameters = emit_quantization(builder, weights.element, scales, zero_points, granularity)

    lhs = as_operand(builder, a)
    if weights.element.is_float:
        weights, parameters = emit_dequantize(builder, weights, parameters, a.element), ""
    elif accuracy_level == _INT8_ACCURACY and block_size >= _INTEGER_GROUP:
        lhs = _quantize_in_groups(builder, lhs, block_size)
    rhs = Operand(weights, parameters, is_transposed=True)
    return emit_product(builder, lhs, rhs, a.element, bias=bias)


def _unpack(
    builder: Builder,
    packed: Value,
    shape: tuple[int, int],
    block: int,
    bits: int,
    element: Element,
    role: str,
) -> Value:
    """A matrix of fields, whose rows are padded to whole blocks.

    If `element` is signed, the default zero point is subtracted from them.
    """
    rows, columns = shape
    per_byte = 8 // bits
    block_bytes = block // per_byte
    packed = with_shape(builder, packed, (rows, -(-columns // block), block_bytes), role)
    shifts = builder.constant(np.arange(0, 8, bits, dtype=np.int32))

    def extract(byte: Scalar, shift: Scalar) -> Scalar:
        field = widen(byte, UI8).apply("shrui", shift).apply("andi", 2**bits - 1)
        return narrow(field.apply("subi", 2 ** (bits - 1)) if element.is_signed else field, element)

    place = ["d0", f"d1 floordiv {block}", f"(d1 floordiv {per_byte}) mod {block_bytes}"]
    reads = [(packed, place), (shifts, [f"d1 mod {per_byte}"])]
    return emit_map(builder, reads, element, shape, extract)


def _quantize_in_groups(builder: Builder, a: Operand, block_size: int) -> Operand:
    *rows, depth = a.value.shape
    groups = (depth + block_size - 1) // block_size
    blocks = [*[1] * len(rows), block_size]
    op = f"smalti.dynamic_quantize {a.value} blocks {blocks} : {a.value.type}"
    values, scales = builder.emit_several(op, (I8, a.value.shape), (F32, (*rows, groups)))
    parameters = emit_quantization(builder, I8, scales, None, lambda value, _: (value, blocks))
    return replace(a, value=values, parameters=parameters)
