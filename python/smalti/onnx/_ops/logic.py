"""Comparisons, the ops on their results, and Where."""

import operator
from collections.abc import Callable

from smalti.onnx._builder import Builder, Value
from smalti.onnx._elements import BOOL, F32, F64, FLOAT8S, FLOATS, NUMBERS, expect
from smalti.onnx._errors import UnsupportedError
from smalti.onnx._folding import fold
from smalti.onnx._maps import Scalar, emit_formula
from smalti.onnx._ops.casts import convert
from smalti.onnx._sizes import Size


def compare(predicate: str, builder: Builder, a: Value, b: Value) -> Value:
    expect(a.element, (*NUMBERS, BOOL) if predicate == "eq" else NUMBERS, "the first input")
    expect(b.element, (a.element,), "like the first, the second input")

    def decide(x: Size, y: Size) -> bool:
        # Asked so that, failing a proof or a call, an open size is above a constant.
        sign = -1 if isinstance(x, int) else 1
        margin = (x - y) * sign
        if predicate == "eq":
            return not builder.at_least(margin, 1) and builder.at_least(margin, 0)
        is_strict = predicate in ("lt", "gt")
        if (predicate in ("gt", "ge")) == (sign > 0):
            return builder.at_least(margin, int(is_strict))
        return not builder.at_least(margin, int(not is_strict))

    order = "" if predicate == "eq" else "s" if a.element.is_signed else "u"
    name = f"{'o' if a.element.is_float else order}{predicate}"
    return fold(builder, decide, BOOL, a, b) or emit_formula(
        builder, [a, b], BOOL, lambda x, y: x.compare(name, y)
    )


def combine(kind: str, builder: Builder, a: Value, b: Value) -> Value:
    expect(a.element, (BOOL,), "the first input")
    expect(b.element, (BOOL,), "the second input")
    function: Callable[[bool, bool], bool] = getattr(operator, f"__{kind}__")
    return fold(builder, function, BOOL, a, b) or emit_formula(
        builder, [a, b], BOOL, lambda x, y: x.apply(f"{kind}i", y)
    )


def not_(builder: Builder, x: Value) -> Value:
    expect(x.element, (BOOL,), "the input")
    return fold(builder, operator.not_, BOOL, x) or emit_formula(
        builder, [x], BOOL, lambda value: value.compare("eq", 0)
    )


def is_nan(builder: Builder, x: Value) -> Value:
    expect(x.element, (*FLOATS, F64, *FLOAT8S), "the input")
    x = convert(builder, x, F32) if x.element in FLOAT8S else x
    return emit_formula(builder, [x], BOOL, lambda value: value.compare("uno", value))


def where(builder: Builder, condition: Value, a: Value, b: Value) -> Value:
    expect(condition.element, (BOOL,), "the condition")
    expect(b.element, (a.element,), "like the first, the second choice")
    if a.element not in (*NUMBERS, BOOL):
        raise UnsupportedError(f"a choice of {a.element}")

    def choose(flag: Scalar, x: Scalar, y: Scalar) -> Scalar:
        return y.replaced_if(flag.compare("ne", 0), x)

    folded = fold(builder, lambda flag, x, y: x if flag else y, a.element, condition, a, b)
    return folded or emit_formula(builder, [condition, a, b], a.element, choose)
