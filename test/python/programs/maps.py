"""Steps of `smalti.map`, with and without rows."""

import math

from smalti._arrays import is_float

from .program import ONE, count_blocks, listed, typed
from .scalars import SIGNLESS, Body, affine_map

INPUTS = (*SIGNLESS, "ui8", "f8E4M3FN")


def draw_access(b, sizes, has_blocks=False):
    """The axes by which loops of `sizes` index some tensor, and the shape of that."""
    pairs = [(f"d{loop}", size) for loop, size in enumerate(sizes)]
    if b.chance(0.5):
        pairs = [pair if b.chance(0.7) else ("0", ONE) for pair in pairs if b.chance(0.7)]
    if has_blocks and pairs and pairs[-1][0] != "0" and b.chance(0.15):
        block = b.pick(2, 3, 8, 32)
        pairs[-1] = f"{pairs[-1][0]} floordiv {block}", count_blocks(pairs[-1][1], block)
    pairs = b.shuffled(pairs) if b.chance(0.25) else pairs
    return [axis for axis, _ in pairs], [size for _, size in pairs]


def draw_inputs(b, x, elements, has_blocks=False):
    """`x` and a few more tensors for the loops over it, with their axes."""
    tensors, axes = [x], [name_loops(x)]
    for _ in range(b.pick(0, 0, 1, 1, 2)):
        own, shape = draw_access(b, x.shape, has_blocks)
        tensors.append(b.partner(shape, (*elements, *[x.element] * 12), is_plain=True))
        axes.append(own)
    return tensors, axes


def name_loops(x):
    return [f"d{loop}" for loop in range(x.rank)]


def write_map(b, tensors, axes, body, scalar, result, rows=""):
    """`result` pairs each axis of the result with its size."""
    scalar = body.convert(scalar, scalar.type if b.chance(0.6) else b.pick(*SIGNLESS))
    body.finish(scalar)
    result = b.shuffled(result) if b.chance(0.2) else result
    y, x = b.value([size for _, size in result], scalar.type, scalar.magnitude), tensors[0]
    maps = listed(affine_map(name_loops(x), own) for own in [*axes, [axis for axis, _ in result]])
    text = f"smalti.map {b.mixed(x.shape)} ins({typed(*tensors)}) indexing [{maps}]{rows}"
    b.define(y, f"{text} {body} -> {y.type}", body.is_exact)


def map_(b):
    x = b.operand(INPUTS, is_plain=True)
    tensors, axes = draw_inputs(b, x, INPUTS, has_blocks=True)
    body = Body(b, tensors, "smalti")
    result = list(zip(name_loops(x), x.shape, strict=True))
    write_map(b, tensors, axes, body, body.mix(body.arguments), result)


def prepare_reduction(body, x, kind, length):
    """`x` as a term of a reduction, how large that comes out, and whether it is exact."""
    is_ordered = is_float(x.type) and kind in ("add", "mul")
    if is_float(x.type) and kind == "mul":
        # Factors near 1 neither overflow nor vanish in any order.
        step = body.apply(
            "arith.mulf", body.clamp(body.convert(x, "f32"), -4, 4), 0.2 / length**0.8
        )
        return body.convert(body.apply("arith.addf", step, 1), x.type), 1, False
    if kind == "mul":
        x = body.apply("arith.ori", x, 1)
    growth = {"add": math.sqrt(length), "mul": 1e18}.get(kind, 2)
    return x, x.magnitude * growth, x.is_exact and not is_ordered


def reduce_row(body, x, length):
    type_ = body.b.pick("f32", "f32", "f32", "i32", "i64") if x.is_exact else "f32"
    kinds = ("add", "add", "add", "mul", "min", "max", *["minnum", "maxnum"] * (type_ == "f32"))
    kind = body.b.pick(*kinds)
    term, magnitude, is_exact = prepare_reduction(body, body.convert(x, type_), kind, length)
    return body.define(f"smalti.reduce {kind} {term} : {type_}", type_, magnitude, is_exact)


def rows(b):
    x = b.operand(INPUTS, range(1, 6), is_plain=True)
    blocks = [1] * x.rank
    for loop in [x.rank - 1] if b.chance(0.55) else b.shuffled(range(x.rank))[: b.pick(1, 1, 2, 5)]:
        blocks[loop] = b.pick(0, 0, 0, 0, 0, 0, 2, 3, 8, 32)
    length = math.prod(n or max(size.most, 1) for n, size in zip(blocks, x.shape, strict=True))
    tensors, axes = draw_inputs(b, x, INPUTS, has_blocks=True)
    body = Body(b, tensors, "smalti")
    elements = body.arguments
    totals = [reduce_row(body, body.mix(elements) if b.chance(0.6) else elements[0], length)]
    for _ in range(b.pick(0, 0, 1, 1, 2)):
        # As in a softmax or a variance, the next pass may need the one before.
        term = body.mix([b.pick(*elements), totals[-1]]) if b.chance(0.7) else b.pick(*elements)
        totals.append(reduce_row(body, term, length))
    loops = list(zip(name_loops(x), x.shape, blocks, strict=True))
    if b.chance(0.5):
        scalar = body.mix(b.shuffled([*totals, *elements]))
        result = [(loop, size) for loop, size, _ in loops]
    else:
        scalar = body.mix(totals[::-1])
        result = [
            (f"{loop} floordiv {n}" if n > 1 else loop, count_blocks(size, n)) if n else ("0", ONE)
            for loop, size, n in loops
            if n or b.chance(0.4)
        ]
    write_map(b, tensors, axes, body, scalar, result, f" rows {blocks}")


STEPS = {map_: 5, rows: 10}
