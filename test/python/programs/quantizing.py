"""Scales, zero points and rounding options that suit a tensor."""

from dataclasses import replace

import numpy as np

from smalti._arrays import is_float

from .elements import draw_values, dtype_of, limits, natural_magnitude
from .program import ONE, Quantization, count_blocks, listed, typed


def draw_blocks(b, rank, dims=None):
    """For each dimension, how many elements share a value. Only `dims` vary."""
    dims = range(rank) if dims is None else dims
    blocks = [0] * rank
    for dim in b.shuffled(dims)[: b.pick(0, 0, 1, 1, 2, rank)]:
        blocks[dim] = b.pick(1, 1, 1, 1, 2, 3, 8, 16, 32, 32, 64)
    return blocks


def spell_blocks(b, shape, blocks):
    """The shape of a parameter and its `blocks` clause, in any way that they may be written."""
    full = [count_blocks(size, n) if n else ONE for size, n in zip(shape, blocks, strict=True)]
    short = [size for size, n in zip(full, blocks, strict=True) if n]
    if not any(blocks) and b.chance(0.8):
        return [], ""
    if max(blocks, default=0) <= 1 and b.chance(0.6):
        return full, ""
    return b.pick(full, short), f" blocks [{listed(blocks)}]"


def varying_dims(blocks):
    return frozenset(dim for dim, block in enumerate(blocks) if block)


def write_scale(b, shape, blocks, size, kind):
    element = b.pick(
        "f32", "f32", "f32", "f16" if 1e-4 < size < 1e4 else "f32", "bf16", "f8E8M0FNU"
    )
    is_dyadic = element == "f8E8M0FNU" or b.chance(0.25)
    sign = -1 if element != "f8E8M0FNU" and b.chance(0.05) else 1

    def draw(extents):
        exponents = np.log2(size) + b.rng.uniform(-1, 1, extents)
        scales = sign * 2.0 ** (np.rint(exponents) if is_dyadic else exponents)
        return np.asarray(scales).astype(dtype_of(element))

    own, clause = spell_blocks(b, shape, blocks)
    return f" scale({typed(b.given(b.value(own, element), draw, kind))}){clause}"


def write_zero_point(b, x, blocks, kind):
    least, greatest = limits(x.element)
    element = b.pick(x.element, x.element, x.element, "f32" if is_float(x.element) else "i32")
    if element in ("f64", "f8E8M0FNU"):
        element = "f32"
    middle = 0 if is_float(x.element) else (least + greatest + 1) // 2
    style = b.pick("any", "near", "near", "middle")

    def draw(extents):
        if style == "any":
            own = element if is_float(element) else x.element
            return draw_values(b.rng, extents, own).astype(dtype_of(element))
        offsets = b.rng.integers(-3, 4, extents) * (style == "near")
        return np.asarray(middle + offsets).astype(dtype_of(element))

    own, clause = spell_blocks(b, x.shape, blocks)
    return f" zero_point({typed(b.given(b.value(own, element), draw, kind))}){clause}"


def draw_quantization(b, x, scale, dims=None, blocks=None):
    """With scales of about `scale`, unless that is None."""
    kind = b.pick("constant", "constant", "weight", "input", None)
    blocks = blocks or draw_blocks(b, x.rank, dims)
    text, varying = "smalti.quantization", frozenset()
    if scale is not None:
        text += write_scale(b, x.shape, blocks, scale, kind)
        varying = varying_dims(blocks)
    if scale is None or b.chance(0.1 if is_float(x.element) else 0.55):
        blocks = blocks if b.chance(0.7) else draw_blocks(b, x.rank, dims)
        text += write_zero_point(b, x, blocks, kind)
        varying |= varying_dims(blocks)
    return Quantization(b.let(text, "q"), scale, varying)


def reading(b, x, is_needed=False):
    """The quantization with which to read `x`, or None."""
    if x.quantization and b.chance(0.85):
        return x.quantization
    if is_needed or b.chance(0.15 if is_float(x.element) else 0.9):
        return draw_quantization(b, x, None if b.chance(0.05) else 2 / x.magnitude)
    return None


def real_magnitude(x, quantization):
    return x.magnitude * ((quantization and quantization.scale) or 1)


def writing(b, shape, element, magnitude, is_needed=False):
    """A result for numbers of about `magnitude`, with its quantization if it has one."""
    y = b.laid_out(shape, element, magnitude)
    if not (is_needed or b.chance(0.15 if is_float(element) else 0.9)):
        return y
    stored = natural_magnitude(element) * b.pick(0.25, 0.5, 1)
    quantization = draw_quantization(b, y, max(magnitude, 1e-3) / stored)
    return replace(y, magnitude=stored, quantization=quantization)


def clause(keyword, quantization):
    return f" {keyword} {quantization.name}" if quantization else ""


def rounding(b, element):
    text = b.pick("", "", " convention onnx", " convention torch", " convention onednn")
    if not is_float(element) and b.chance(0.15):
        least, greatest = limits(element)
        text += f" range [{b.pick(least, least + 1, least // 2)}, {greatest // b.pick(1, 2)}]"
    if element in ("f8E4M3FN", "f8E5M2") and b.chance(0.3):
        b.may_be_infinite = True
        text += " overflow"
    return text
