"""Cast and CastLike.

Smalti's own conversions to integers round and saturate, where ONNX's truncate and wrap.
"""

from dataclasses import replace

from smalti.onnx._builder import Builder, Value
from smalti.onnx._elements import BOOL, E8M0, F32, F64, FLOAT8S, I32, I64, UI32, Element, from_code
from smalti.onnx._errors import UnsupportedError
from smalti.onnx._folding import fold_cast
from smalti.onnx._maps import Scalar, emit_elementwise, narrow, widen


def cast(
    builder: Builder, x: Value, *, to: int, saturate: int = 1, round_mode: bytes = b"up"
) -> Value:
    """`round_mode` is for float8e8m0 alone."""
    return convert(builder, x, from_code(to), saturate)


def cast_like(
    builder: Builder, x: Value, like: Value, *, saturate: int = 1, round_mode: bytes = b"up"
) -> Value:
    return convert(builder, x, like.element, saturate)


def overflow_option(element: Element, saturate: int) -> str:
    return " overflow" if element in FLOAT8S and not saturate else ""


def convert(builder: Builder, x: Value, to: Element, saturate: int = 1) -> Value:
    if x.element is to:
        return x
    if to is E8M0:
        raise UnsupportedError(f"a cast to {to}")
    if folded := fold_cast(builder, x, to):
        return folded
    if to.is_float:
        return _to_float(builder, x, to, saturate)
    if x.element.is_float and x.element is not F64:
        x = convert(builder, x, F32)
    result = emit_elementwise(builder, [x], to, lambda value: _to_integer(value, x.element, to))
    is_exact = x.element is I32 and to is I64
    return replace(result, input=x.input, span=x.span) if is_exact else result


def _to_float(builder: Builder, x: Value, to: Element, saturate: int) -> Value:
    if x.element is UI32 or (x.element.bits == 64 and not x.element.is_float):
        op, wide = "sitofp" if x.element.is_signed else "uitofp", F64 if to is F64 else F32
        real = emit_elementwise(builder, [x], wide, lambda value: value.convert(op, wide.scalar))
        return convert(builder, real, to, saturate)
    op = f"smalti.reorder {x}{overflow_option(to, saturate)} : {x.type}"
    return builder.emit(op, to, x.shape)


def _to_integer(x: Scalar, source: Element, to: Element) -> Scalar:
    if to is BOOL:
        is_set = x.compare("une", 0) if source.is_float else widen(x, source).compare("ne", 0)
        return narrow(is_set, to)
    if not source.is_float:
        return narrow(widen(x, source, max(to.bits, 32)), to)
    op = "fptosi" if to.is_signed or to.bits < 32 else "fptoui"
    return narrow(x.convert(op, f"i{max(to.bits, 32)}"), to)
