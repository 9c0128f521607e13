"""Steps of Smalti's elementwise ops."""

from dataclasses import replace

import numpy as np

from smalti._arrays import is_float

from .elements import (
    ARITHMETIC,
    COMPUTE_FLOATS,
    CONVERTIBLE,
    EVERY,
    NARROW,
    limits,
    natural_magnitude,
)
from .program import ONE, Quantization, listed, typed
from .quantizing import (
    clause,
    draw_blocks,
    reading,
    real_magnitude,
    rounding,
    spell_blocks,
    varying_dims,
    writing,
)


def copy(b):
    x = b.operand(EVERY, range(1, 6))
    y = b.value(x.shape, x.element, x.magnitude, b.layout(x.shape, x.element) or b.tag(x.shape))
    b.define(replace(y, quantization=x.quantization), f"smalti.reorder {x} : {x.type} -> {y.type}")


def reorder(b):
    x = b.operand((*CONVERTIBLE, "f8E8M0FNU"), range(6))
    source = reading(b, x)
    y = writing(b, x.shape, b.pick(*CONVERTIBLE), real_magnitude(x, source))
    text = f"smalti.reorder {x}{clause('from', source)}{clause('to', y.quantization)}"
    if b.chance(0.25):
        earlier = b.given(b.value(y.shape, y.element, layout=y.layout))
        text += f" sum({typed(earlier)}){clause('from', reading(b, earlier))}"
    if is_float(y.element) and y.element != "f64" and b.chance(0.2):
        seed = b.given(
            b.value((), "i64"), lambda _: b.rng.integers(-(2**63), 2**63, dtype=np.int64)
        )
        text += f" seed({typed(seed)})"
    b.define(y, f"{text}{rounding(b, y.element)} : {x.type} -> {y.type}")


def quantize(b):
    x = b.operand(COMPUTE_FLOATS)
    y = writing(b, x.shape, b.pick(*NARROW), x.magnitude, is_needed=True)
    options = clause("to", y.quantization) + rounding(b, y.element)
    b.define(y, f"smalti.quantize {x}{options} : {x.type} -> {y.type}")


def dequantize(b, x=None, element=None):
    x = x or b.operand(NARROW)
    source = reading(b, x, is_needed=True)
    y = b.laid_out(x.shape, element or b.pick(*COMPUTE_FLOATS), real_magnitude(x, source))
    return b.define(y, f"smalti.dequantize {x}{clause('from', source)} : {x.type} -> {y.type}")


def dynamic_quantize(b, x=None, element=None, blocks=None):
    x = x or b.operand(COMPUTE_FLOATS)
    element, blocks = element or b.pick(*NARROW[:-2]), blocks or draw_blocks(b, x.rank)
    shape, grouping = spell_blocks(b, x.shape, blocks)
    y = b.laid_out(x.shape, element, min(limits(element)[1] / 3, 1e4))
    size = x.magnitude / y.magnitude
    # An infinity gives the type's largest scale. Past f16's, a later sum would overflow in some
    # orders and not in others.
    kinds = ["f16"] if b.may_be_infinite else ["f32", "f32", "f16", "bf16", "f8E8M0FNU"]
    scale = b.value(shape, b.pick(*kinds), size)
    results, text = [y, scale], f"smalti.quantization scale({typed(scale)}){grouping}"
    if element.startswith("u") or (not is_float(element) and b.chance(0.3)):
        results.append(b.value(shape, element, natural_magnitude(element)))
        text += f" zero_point({typed(results[-1])}){grouping}"
    options = f"{grouping}{rounding(b, element)}"
    types = listed(result.type for result in results)
    b.write(results, f"smalti.dynamic_quantize {x}{options} : {x.type} -> {types}")
    y = replace(y, quantization=Quantization(b.let(text, "q"), size, varying_dims(blocks)))
    for result in (*results[1:], y):
        b.offer(result)
    return y


def binary(b):
    x = b.operand(ARITHMETIC)
    shape = list(x.shape)
    for dim, size in enumerate(shape):
        if size == ONE and b.chance(0.3):
            shape[dim] = b.size_beside(shape)
    other = b.narrowed(tuple(shape)) if tuple(shape) == x.shape else shape
    lhs, rhs = b.shuffled([x, b.partner(other, ARITHMETIC)])
    left, right = reading(b, lhs), reading(b, rhs)
    sizes = real_magnitude(lhs, left), real_magnitude(rhs, right)
    # Near a divisor of zero, a small error in either operand changes everything.
    divides = b.is_exact(lhs, rhs) and b.chance(0.15)
    b.may_be_infinite |= divides
    kind = "div" if divides else b.pick("add", "add", "add", "sub", "mul", "mul", "min", "max")
    magnitude = {"mul": sizes[0] * sizes[1], "div": sizes[0] / sizes[1]}.get(kind, max(sizes))
    y = writing(b, shape, b.pick(*ARITHMETIC), magnitude)
    text = f"smalti.binary {kind} {lhs}{clause('from', left)}, {rhs}{clause('from', right)}"
    text += clause("to", y.quantization)
    text += f" alpha {b.pick(2.0, -0.5, 0.3, 0.0)}" * (kind in ("add", "sub") and b.chance(0.25))
    text += f" at_least {b.pick(0.0, 0.0, -1.5)}" * b.chance(0.2)
    text += f" at_most {b.pick(6.0, 0.7)}" * b.chance(0.1)
    b.define(y, f"{text}{rounding(b, y.element)} : {lhs.type}, {rhs.type} -> {y.type}")


def unary(b):
    x = b.operand(ARITHMETIC)
    kind, source = b.pick("relu", "relu", "gelu", "gelu_tanh", "silu", "sigmoid"), reading(b, x)
    magnitude = 0.5 if kind == "sigmoid" else real_magnitude(x, source)
    y = writing(b, x.shape, b.pick(*ARITHMETIC), magnitude)
    options = clause("from", source) + clause("to", y.quantization) + rounding(b, y.element)
    b.define(y, f"smalti.unary {kind} {x}{options} : {x.type} -> {y.type}", kind == "relu")


STEPS = {copy: 2, reorder: 5, quantize: 2, dequantize: 2, dynamic_quantize: 2, binary: 7, unary: 4}
