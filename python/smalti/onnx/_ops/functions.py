"""Elementwise functions of one number, and Pow."""

from collections.abc import Callable

from smalti.onnx._builder import Builder, Value
from smalti.onnx._elements import F32, F64, FLOATS, I32, I64, NUMBERS, Element, expect
from smalti.onnx._errors import InvalidError, UnsupportedError
from smalti.onnx._folding import fold, greatest_of
from smalti.onnx._maps import Scalar, emit_formula
from smalti.onnx._ops.arithmetic import binary
from smalti.onnx._ops.casts import convert
from smalti.onnx._shapes import expect_shape

# The ops that are one op of MLIR's math dialect.
MATH = {
    "Ceil": "ceil",
    "Cos": "cos",
    "Erf": "erf",
    "Exp": "exp",
    "Floor": "floor",
    "Log": "log",
    "Round": "roundeven",
    "Sin": "sin",
    "Sqrt": "sqrt",
    "Tan": "tan",
    "Tanh": "tanh",
}


def expect_floats(element: Element, role: str = "the input") -> None:
    """Functions are computed in f32, which would cheat a double."""
    if element is F64:
        raise UnsupportedError("the op on double")
    expect(element, FLOATS, role)


def math(name: str, builder: Builder, x: Value) -> Value:
    expect_floats(x.element)
    return emit_formula(builder, [x], x.element, lambda value: value.call(f"math.{name}"))


def activate(kind: str, builder: Builder, x: Value) -> Value:
    expect_floats(x.element)
    return builder.emit(f"smalti.unary {kind} {x} : {x.type}", x.element, x.shape)


def gelu(builder: Builder, x: Value, *, approximate: bytes = b"none") -> Value:
    if approximate not in (b"none", b"tanh"):
        raise InvalidError(f"approximate must be 'none' or 'tanh', not {approximate!r}")
    return activate("gelu" if approximate == b"none" else "gelu_tanh", builder, x)


def bias_gelu(kind: str, builder: Builder, x: Value, bias: Value | None = None) -> Value:
    if bias:
        expect_shape(bias.shape, x.shape[-1:], "the bias")
    return activate(kind, builder, binary("add", builder, x, bias) if bias else x)


def reciprocal(builder: Builder, x: Value) -> Value:
    expect(x.element, (*FLOATS, F64), "the input")
    return emit_formula(builder, [x], x.element, lambda value: value.like(1) / value)


def neg(builder: Builder, x: Value) -> Value:
    return fold(builder, lambda size: -size, _expect_number(x), x) or emit_formula(
        builder, [x], x.element, lambda value: -value
    )


def abs_(builder: Builder, x: Value) -> Value:
    element = _expect_number(x)
    if not (element.is_float or element.is_signed):
        return x
    folded = fold(builder, lambda size: greatest_of(builder, size, -size), element, x)
    return folded or emit_formula(builder, [x], element, abs)


def sign(builder: Builder, x: Value) -> Value:
    element = _expect_number(x)

    def formula(value: Scalar) -> Scalar:
        if element.is_float:
            is_positive, is_negative = value.compare("ogt", 0), value.compare("olt", 0)
            return value.replaced_if(is_positive, 1).replaced_if(is_negative, -1)
        if element.is_signed:
            return value.apply("minsi", 1).apply("maxsi", -1)
        return value.apply("minui", 1)

    return emit_formula(builder, [x], element, formula)


def _expect_number(x: Value) -> Element:
    expect(x.element, NUMBERS, "the input")
    return x.element


def pow_(builder: Builder, base: Value, exponent: Value) -> Value:
    expect(exponent.element, NUMBERS, "the exponent")
    if base.element in (I32, I64):
        wide = convert(builder, exponent, F32 if exponent.element.is_float else I64)
        return emit_formula(builder, [base, wide], base.element, _raise_integer)
    expect_floats(base.element, "the base")
    data, inputs = exponent.data, [base]
    formula: Callable[..., Scalar]
    if data is not None and data.size == 1 and data.dtype != object and data.ndim <= base.rank:
        # The compiler multiplies out a whole exponent that it finds in the body.
        number = float(data.astype(F32.dtype).item())
        formula = lambda x: x.call("math.powf", number)  # noqa: E731
    else:
        inputs.append(convert(builder, exponent, F32))
        formula = lambda x, y: x.call("math.powf", y)  # noqa: E731
    return emit_formula(builder, inputs, base.element, formula)


def _raise_integer(base: Scalar, exponent: Scalar) -> Scalar:
    """Exact for a whole exponent, unless the result overflows."""
    if exponent.is_float:
        whole = _raise_integer(base, exponent.convert("fptosi", "i64"))
        real = base.convert("sitofp", "f32").call("math.powf", exponent)
        has_fraction = exponent.compare("une", exponent.call("math.floor"))
        return whole.replaced_if(has_fraction, real.convert("fptosi", base.type))
    # Past 63 only a base of -1, 0 or 1 has a result, which depends on the lowest bit alone.
    is_huge = exponent.compare("ugt", 63)
    bits = exponent.replaced_if(is_huge, exponent.apply("andi", 1) + 62)
    result, square = base.like(1), base
    for bit in range(6):
        result = result.replaced_if(bits.apply("andi", 1 << bit).compare("ne", 0), result * square)
        square = square * square
    fraction = result.replaced_if(abs(base).compare("ne", 1), 0)
    return result.replaced_if(exponent.compare("slt", 0), fraction)
