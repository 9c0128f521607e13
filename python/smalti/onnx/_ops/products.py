"""MatMul, Gemm, MatMulInteger and QLinearMatMul."""

import struct
from dataclasses import dataclass, replace

from smalti.onnx._builder import Builder, Value
from smalti.onnx._elements import BYTES, F32, FLOAT8S, FLOATS, I32, NUMBERS, Element, expect
from smalti.onnx._errors import InvalidError, UnsupportedError
from smalti.onnx._ops.movement import with_axes
from smalti.onnx._ops.parameters import emit_quantization, per_line, per_tensor
from smalti.onnx._ops.quantization import emit_dequantize
from smalti.onnx._shapes import Shape, differ, expect_broadcast, show

_ROWS, _COLUMNS = -2, -1


@dataclass(frozen=True)
class Operand:
    """A matrix, or a batch of them, with its `from` clause."""

    value: Value
    parameters: str = ""
    is_transposed: bool = False
    # If it was a vector, the result loses the axis that made it a matrix.
    was_vector: bool = False

    def __str__(self) -> str:
        return f"{self.value}{' transposed' * self.is_transposed}{self.parameters}"

    @property
    def shape(self) -> Shape:
        *batch, rows, columns = self.value.shape
        return (*batch, columns, rows) if self.is_transposed else self.value.shape


def as_operand(
    builder: Builder,
    x: Value,
    axis: int = _ROWS,
    scale: Value | None = None,
    zero_point: Value | None = None,
) -> Operand:
    """`axis` is the one that the result keeps, along which the parameters may vary."""
    if x.rank == 0:
        raise InvalidError("an operand must have rank 1 or more")
    matrix = with_axes(builder, x, [None, 0] if axis == _ROWS else [0, None]) if x.rank == 1 else x
    granularity = per_line(builder, matrix.shape, axis)
    parameters = emit_quantization(builder, x.element, scale, zero_point, granularity)
    return Operand(matrix, parameters, was_vector=x.rank == 1)


def emit_product(
    builder: Builder,
    a: Operand,
    b: Operand,
    element: Element,
    to: str = "",
    bias: Value | None = None,
    factors: str = "",
) -> Value:
    if differ(a.shape[-1], b.shape[-2]):
        raise InvalidError(f"cannot multiply {show(a.shape)} by {show(b.shape)}")
    shape = (*builder.broadcast(a.shape[:-2], b.shape[:-2]), a.shape[-2], b.shape[-1])
    if bias:
        expect(bias.element, (element,), "like the result, the bias")
        expect_broadcast(bias.shape, shape, "the bias")
    options = f"{to}{f' bias({bias.typed})' if bias else ''}{factors}"
    op = f"smalti.matmul {a}, {b}{options} : {a.value.type}, {b.value.type}"
    result = builder.emit(op, element, shape)
    is_kept = [True] * (len(shape) - 2) + [not a.was_vector, not b.was_vector]
    if all(is_kept):
        return result
    return with_axes(builder, result, [axis for axis, kept in enumerate(is_kept) if kept])


def matmul(builder: Builder, a: Value, b: Value) -> Value:
    _expect_floats(a, b)
    lhs, rhs = as_operand(builder, a), as_operand(builder, b, _COLUMNS)
    return emit_product(builder, lhs, rhs, a.element)


def gemm(
    builder: Builder,
    a: Value,
    b: Value,
    c: Value | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    trans_a: int = 0,
    trans_b: int = 0,
) -> Value:
    _expect_floats(a, b)
    if a.rank != 2 or b.rank != 2:
        raise InvalidError(f"A and B must have rank 2, not {a.rank} and {b.rank}")
    factors = _factor("alpha", alpha) + (_factor("beta", beta) if c else "")
    lhs, rhs = Operand(a, is_transposed=bool(trans_a)), Operand(b, is_transposed=bool(trans_b))
    return emit_product(builder, lhs, rhs, a.element, bias=c, factors=factors)


def matmul_integer(
    builder: Builder,
    a: Value,
    b: Value,
    a_zero_point: Value | None = None,
    b_zero_point: Value | None = None,
) -> Value:
    expect(a.element, BYTES, "A")
    expect(b.element, BYTES, "B")
    lhs = as_operand(builder, a, _ROWS, None, a_zero_point)
    rhs = as_operand(builder, b, _COLUMNS, None, b_zero_point)
    return emit_product(builder, lhs, rhs, I32)


def qlinear_matmul(
    builder: Builder,
    a: Value,
    a_scale: Value,
    a_zero_point: Value,
    b: Value,
    b_scale: Value,
    b_zero_point: Value,
    y_scale: Value,
    y_zero_point: Value,
) -> Value:
    for value, role in ((a, "a"), (b, "b"), (y_zero_point, "y_zero_point")):
        expect(value.element, (*BYTES, *FLOAT8S), role)
    lhs = as_operand(builder, a, _ROWS, a_scale, a_zero_point)
    rhs = as_operand(builder, b, _COLUMNS, b_scale, b_zero_point)
    if a.element.is_float or b.element.is_float:
        # `smalti.matmul` takes 8-bit floats only on the right of wider ones.
        real = emit_dequantize(builder, lhs.value, lhs.parameters, F32)
        lhs = replace(lhs, value=real, parameters="")
    element = y_zero_point.element
    to = emit_quantization(builder, element, y_scale, y_zero_point, per_tensor(builder), "to")
    return emit_product(builder, lhs, rhs, element, to)


def _expect_floats(a: Value, b: Value) -> None:
    expect(a.element, NUMBERS, "A")
    expect(b.element, (a.element,), "like A, B")
    if a.element not in FLOATS:
        raise UnsupportedError(f"a product of {a.element}")


def _factor(name: str, number: float) -> str:
    return "" if number == 1 else f" {name} 0x{struct.pack('>f', number).hex()}"
