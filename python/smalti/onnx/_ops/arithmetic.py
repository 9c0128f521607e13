"""Add, Sub, Mul, Div, Min, Max, Sum, Mean, Relu and Clip."""

from functools import partial, reduce
from typing import Any

import ml_dtypes
import numpy as np

from smalti.onnx._builder import Builder, Value
from smalti.onnx._elements import F64, FLOATS, NUMBERS, Element, expect
from smalti.onnx._folding import fold_arithmetic
from smalti.onnx._maps import Scalar, emit_formula
from smalti.onnx._ops.movement import as_scalar


def binary(kind: str, builder: Builder, a: Value, b: Value) -> Value:
    expect(a.element, NUMBERS, "the first input")
    expect(b.element, (a.element,), "like the first, each input")
    if folded := fold_arithmetic(builder, kind, a, b):
        return folded
    if a.element in FLOATS:
        op = f"smalti.binary {kind} {a}, {b} : {a.type}, {b.type}"
        return builder.emit(op, a.element, builder.broadcast(a.shape, b.shape))
    body = partial(_doubles, kind) if a.element is F64 else partial(_integers, kind, a.element)
    return emit_formula(builder, [a, b], a.element, body)


def variadic(kind: str, builder: Builder, first: Value, *others: Value) -> Value:
    return reduce(partial(binary, kind, builder), others, first)


def mean(builder: Builder, first: Value, *others: Value) -> Value:
    expect(first.element, (*FLOATS, F64), "the first input")
    count = builder.constant(np.array(1 + len(others), first.element.dtype))
    return binary("div", builder, variadic("add", builder, first, *others), count)


def relu(builder: Builder, x: Value) -> Value:
    if x.element in FLOATS:
        return builder.emit(f"smalti.unary relu {x} : {x.type}", x.element, x.shape)
    return binary("max", builder, x, builder.constant(np.zeros((), x.element.dtype)))


def clip(
    builder: Builder,
    x: Value,
    least: Value | None = None,
    greatest: Value | None = None,
    *,
    min: float | None = None,
    max: float | None = None,
) -> Value:
    """The bounds were attributes before opset 11."""
    expect(x.element, NUMBERS, "the input")
    dtype = x.element.dtype
    find_limits: Any = ml_dtypes.finfo if x.element.is_float else np.iinfo
    limits = find_limits(dtype)

    def bound(given: Value | None, attribute: float | None, default: object) -> Value:
        if given:
            return as_scalar(builder, given, "a bound")
        with np.errstate(over="ignore"):
            return builder.constant(np.array(default if attribute is None else attribute, dtype))

    raised = binary("max", builder, x, bound(least, min, limits.min))
    return binary("min", builder, raised, bound(greatest, max, limits.max))


def _doubles(kind: str, a: Scalar, b: Scalar) -> Scalar:
    if kind not in ("min", "max"):
        return a.apply(f"{kind}f", b)
    chosen = a.replaced_if(b.compare("olt" if kind == "min" else "ogt", a), b)
    return chosen.replaced_if(b.compare("uno", b), b)


def _integers(kind: str, element: Element, a: Scalar, b: Scalar) -> Scalar:
    if kind == "div":
        return divide(a, b, element.is_signed)
    sign = "" if kind not in ("min", "max") else "s" if element.is_signed else "u"
    return a.apply(f"{kind}{sign}i", b)


def divide(a: Scalar, b: Scalar, is_signed: bool) -> Scalar:
    """A CPU traps on a divisor of 0, and on -1 under the least integer, so neither gets there."""
    is_zero = b.compare("eq", 0)
    a, b = a.replaced_if(is_zero, 0), b.replaced_if(is_zero, 1)
    if not is_signed:
        return a.apply("divui", b)
    negates = b.compare("eq", -1)
    a = a.replaced_if(negates, -a)
    return a.apply("divsi", b.replaced_if(negates, 1))
