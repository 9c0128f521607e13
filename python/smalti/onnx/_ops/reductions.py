"""The Reduce ops."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from smalti.onnx._builder import Builder, Value
from smalti.onnx._elements import BOOL, NUMBERS, Element, expect
from smalti.onnx._errors import UnsupportedError
from smalti.onnx._folding import is_foldable, make_known, read_ints
from smalti.onnx._maps import Scalar, emit_formula
from smalti.onnx._ops.arithmetic import divide
from smalti.onnx._ops.functions import expect_floats
from smalti.onnx._ops.movement import with_axes
from smalti.onnx._shapes import check_axes
from smalti.onnx._sizes import multiply


@dataclass(frozen=True)
class Row:
    """The axes of `value` that a map's body reduces over."""

    value: Value
    axes: Collection[int]

    @property
    def element(self) -> Element:
        return self.value.element

    def reduce(self, kind: str, x: Scalar) -> Scalar:
        return x.call(f"smalti.reduce {kind}") if self.axes else x

    def sum(self, x: Scalar) -> Scalar:
        return self.reduce("add", x)

    def mean(self, x: Scalar) -> Scalar:
        size = multiply(self.value.shape[axis] for axis in self.axes)
        count = x.like(size) if isinstance(size, int) else self.sum(x.like(1))
        total = self.sum(x)
        return total / count if x.is_float else divide(total, count, self.element.is_signed)

    def extreme(self, kind: str, x: Scalar) -> Scalar:
        if x.is_float:
            return self.reduce(kind, x)
        if self.element.bits < 32:
            # An empty row gives an end of the element's range, not of an i32's.
            limits = np.iinfo(self.element.dtype) if self.element is not BOOL else None
            least, greatest = (limits.min, limits.max) if limits else (0, 1)
            return self.reduce(kind, x).apply("maxsi", least).apply("minsi", greatest)
        if self.element.is_signed:
            return self.reduce(kind, x)
        # With its top bit flipped, an unsigned number sorts as a signed one.
        top = -(2 ** (self.element.bits - 1))
        return self.reduce(kind, x.apply("xori", top)).apply("xori", top)

    def log_sum_exp(self, x: Scalar) -> Scalar:
        greatest = self.reduce("max", x)
        shift = greatest.replaced_if(abs(greatest).compare("oeq", math.inf), 0)
        return _log_of_sum(self.sum(_exp(x - shift))) + shift


def _exp(x: Scalar) -> Scalar:
    """Smalti has none for doubles. This one's error is small beside 1, which the sum reaches."""
    if x.type != "f64":
        return x.call("math.exp")
    small = x.replaced_if(x.compare("olt", -746), -746) * 2**-10
    # A series, squared ten times. It is kept less 1, whose rounding the squares would magnify.
    excess = x.like(0)
    for power in range(17, 0, -1):
        excess = (excess + 1) * small * (1 / power)
    for _ in range(10):
        excess = excess * (excess + 2)
    return excess + 1


def _log_of_sum(total: Scalar) -> Scalar:
    """For a double, a step of Newton's method refines the logarithm in float."""
    if total.type != "f64":
        return total.call("math.log")
    guess = total.convert("truncf", "f32").call("math.log").convert("extf", "f64")
    error = total / _exp(guess) - 1
    return guess.replaced_if(error.compare("ord", error), guess + error - error * error * 0.5)


FORMULAS: dict[str, Callable[[Row, Scalar], Scalar]] = {
    "L1": lambda row, x: row.sum(abs(x) if x.is_float or row.element.is_signed else x),
    "L2": lambda row, x: row.sum(x * x).call("math.sqrt"),
    "LogSum": lambda row, x: row.sum(x).call("math.log"),
    "LogSumExp": Row.log_sum_exp,
    "Max": lambda row, x: row.extreme("max", x),
    "Mean": Row.mean,
    "Min": lambda row, x: row.extreme("min", x),
    "Prod": lambda row, x: row.reduce("mul", x),
    "Sum": Row.sum,
    "SumSquare": lambda row, x: row.sum(x * x),
}


def reduce(
    kind: str,
    builder: Builder,
    x: Value,
    axes_input: Value | None = None,
    *,
    axes: list[int] | None = None,
    keepdims: int = 1,
    noop_with_empty_axes: int = 0,
) -> Value:
    """The axes were an attribute before opset 18, or 13 for ReduceSum."""
    expect(x.element, (*NUMBERS, BOOL) if kind in ("Min", "Max") else NUMBERS, "the input")
    if kind in ("L2", "LogSum", "LogSumExp"):
        if not x.element.is_float:
            raise UnsupportedError(f"the op on {x.element}")
        if kind != "LogSumExp":
            expect_floats(x.element)
    axes = read_ints(builder, axes_input, "the axes") if axes_input else axes
    chosen = check_axes(axes or ([] if noop_with_empty_axes else range(x.rank)), x.rank)
    if kind in ("Sum", "Prod") and is_foldable(x):
        combine = np.add if kind == "Sum" else np.multiply
        data = builder.contents(x).astype(object)
        for axis in chosen:
            data = combine.reduce(data, axis, keepdims=True)
        return make_known(builder, data if keepdims else data.squeeze(tuple(chosen)), x.element)
    return emit_reduction(builder, x, chosen, kind, keepdims=bool(keepdims))


def emit_reduction(
    builder: Builder, x: Value, axes: Collection[int], kind: str, *, keepdims: bool
) -> Value:
    row, formula = Row(x, axes), FORMULAS[kind]
    result = emit_formula(builder, [x], x.element, lambda v: formula(row, v), axes, collapses=True)
    kept = [axis for axis in range(x.rank) if keepdims or axis not in axes]
    return with_axes(builder, result, kept)
