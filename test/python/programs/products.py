"""Steps that multiply matrices."""

import math

from smalti._arrays import is_float

from .elements import CODES, COMPUTE_FLOATS, NARROW, TINY_FLOATS
from .elementwise import dequantize, dynamic_quantize
from .movement import empty, write_pack, write_unpack
from .program import ONE, count_blocks, fixed, listed, typed, volume
from .quantizing import clause, draw_quantization, real_magnitude, rounding, writing
from .scalars import Body, affine_map, generic

# f16 and i8 come most, since matrix instructions take them.
FLOAT_FACTORS = ("f32", "f16", "f16", "f16", "bf16")
INTEGER_FACTORS = ("i8", "i8", "i8", "ui8", "ui8", "i16")


def draw_rhs_element(b, lhs, can_decode=True):
    if not is_float(lhs):
        return b.pick(*CODES, "i8", "i16")
    if can_decode and b.chance(0.45):
        return b.pick(*CODES, "i4", *TINY_FLOATS)
    return lhs if not can_decode or b.chance(0.8) else b.pick(*COMPUTE_FLOATS)


def weight_kind(b):
    return b.pick("weight", "weight", "weight", "input", "input", "constant")


def factor_quantization(b, x, depth_dim, can_vary, has_scale):
    own = x.quantization
    if own and has_scale and (can_vary or depth_dim not in own.varying_dims):
        return own
    if b.chance(0.1 if has_scale else 0.5):
        return None
    dims = [dim for dim in range(x.rank) if can_vary or dim != depth_dim]
    blocks = None
    if can_vary and b.chance(0.7):
        blocks = [int(dim >= x.rank - 2) for dim in range(x.rank)]
        blocks[depth_dim] = b.pick(32, 32, 32, 64, 128, 16)
    return draw_quantization(b, x, 2 / x.magnitude if has_scale else None, dims, blocks)


def draw_factors(b):
    """Each operand with whether it is transposed, then the result's shape and K."""
    is_integer = b.chance(0.4)
    lhs = b.operand(FLOAT_FACTORS + INTEGER_FACTORS * is_integer, range(2, 5))
    flips = b.chance(0.2), b.chance(0.5)
    *batch, m, k = lhs.shape
    m, k = (k, m) if flips[0] else (m, k)
    if is_integer and is_float(lhs.element):
        blocks = [1] * lhs.rank
        blocks[-1 - flips[0]] = b.pick(0, 0, 32, 64)
        lhs = dynamic_quantize(b, lhs, b.pick("i8", "i8", "ui8"), blocks)
    for dim, size in enumerate(batch):
        batch[dim] = b.size(3) if size == ONE and b.chance(0.3) else size
    own = batch if tuple(batch) != lhs.shape[:-2] else b.pick((), b.narrowed(tuple(batch)))
    n = b.size(max(b.budget // volume((*batch, m)), 3))
    n = n if volume((*own, k, n)) <= 4 * b.budget else b.size_beside((*own, k))
    shape = (*own, n, k) if flips[1] else (*own, k, n)
    element = draw_rhs_element(b, lhs.element)
    if b.chance(0.15) and volume((*batch, m, m)) <= 2 * b.budget:
        # As in attention, both sides come from one value.
        rhs = lhs if b.chance(0.5) else b.convert(lhs, element)
        return (lhs, flips[0]), (rhs, not flips[0]), (*lhs.shape[:-2], m, m), k
    rhs = b.partner(shape, [element], kind=weight_kind(b))
    if is_float(lhs.element) and element not in COMPUTE_FLOATS and b.chance(0.25):
        rhs = dequantize(b, rhs, lhs.element)
    return (lhs, flips[0]), (rhs, flips[1]), (*batch, m, n), k


def matmul(b):
    *factors, shape, k = draw_factors(b)
    lhs, rhs = (x for x, _ in factors)
    is_integer = not is_float(lhs.element)
    has_exact_sums = is_integer and b.chance(0.4 if lhs.quantization else 0.75)
    gives_sums = has_exact_sums and b.chance(0.3)
    magnitude, operands = math.sqrt(k.most + 1), []
    for side, (x, is_transposed) in enumerate(factors):
        depth_dim = x.rank - 1 - (side != is_transposed)
        can_vary = not has_exact_sums and (side == 1 or bool(x.quantization) or b.chance(0.4))
        quantization = None
        if x.element not in COMPUTE_FLOATS:
            quantization = factor_quantization(b, x, depth_dim, can_vary, not gives_sums)
        magnitude *= real_magnitude(x, quantization)
        operands.append(f"{x}{' transposed' * is_transposed}{clause('from', quantization)}")

    if gives_sums:
        y = b.laid_out(shape, "i32", magnitude)
    elif b.chance(0.25):
        y = writing(b, shape, b.pick(*NARROW), magnitude, is_needed=True)
    else:
        y = b.laid_out(shape, b.pick(*COMPUTE_FLOATS) if magnitude < 2000 else "f32", magnitude)
    text = f"smalti.matmul {listed(operands)}{clause('to', y.quantization)}"
    if b.chance(0.4):
        adds_integers = gives_sums or (has_exact_sums and b.chance(0.5))
        bias = b.partner(b.narrowed(shape), ["i32"] if adds_integers else COMPUTE_FLOATS)
        beta = b.pick(0.0, 1.0) if adds_integers else b.pick(0.0, 0.5, -3.0)
        text += f" bias({typed(bias)})" + f" beta {beta}" * b.chance(0.25)
    if not gives_sums:
        text += f" alpha {b.pick(0.125, -1.0, 0.7)}" * b.chance(0.2) + rounding(b, y.element)
    text += " accumulate f16" * (lhs.element == "f16" and magnitude < 500 and b.chance(0.1))
    b.define(y, f"{text} : {lhs.type}, {rhs.type} -> {y.type}", has_exact_sums)


def mmt4d(b):
    x = b.operand(FLOAT_FACTORS + INTEGER_FACTORS, [2])
    (m, k), element = x.shape, draw_rhs_element(b, x.element, can_decode=False)
    n = b.size(b.budget // max(m.most, k.most, 1))
    m0, n0, k0 = (b.pick(1, 2, 3, 4, 8, 16) for _ in range(3))

    def tag(rows, columns):
        return (rows[0] + columns[0]).upper() + "".join(
            f"{n}{letter}" for letter, n in (rows, columns)
        )

    lhs = write_pack(b, x, tag(("a", m0), ("b", k0)))
    if b.chance(0.5):
        weights = b.partner((k, n), [element], kind=weight_kind(b))
        rhs = write_pack(b, weights, tag(("b", n0), ("a", k0)))
    else:
        shape = count_blocks(n, n0), lhs.shape[1], fixed(n0), fixed(k0)
        rhs = b.partner(shape, [element], is_plain=True, kind=weight_kind(b))
    magnitude = math.sqrt(k.most + 1) * lhs.magnitude * rhs.magnitude
    result = b.pick(x.element, "f32") if is_float(x.element) else "i32"
    y = b.value((lhs.shape[0], rhs.shape[0], fixed(m0), fixed(n0)), result, magnitude)
    if "u" not in x.element + element and b.chance(0.4):
        text = f"linalg.mmt4d ins({typed(lhs, rhs)}) {initial(b, y)} -> {y.type}"
    else:
        acc = f" acc({typed(b.partner(y.shape, [result], is_plain=True))})" if b.chance(0.4) else ""
        text = f"smalti.mmt4d {lhs}, {rhs}{acc} : {lhs.type}, {rhs.type} -> {y.type}"
    b.define(y, text, is_exact=result == "i32")
    if b.chance(0.6):
        write_unpack(b, y, tag(("a", m0), ("b", n0)), (m, n))


def initial(b, y, number=0):
    """The `outs` clause of a linalg op that adds to it: a fill with `number`, or any tensor."""
    if b.chance(0.35):
        return f"outs({typed(b.partner(y.shape, [y.element], is_plain=True))})"
    scalar = b.let(Body.constant_text(number, y.element))
    filled = b.let(f"linalg.fill ins({scalar} : {y.element}) {empty(b, y)} -> {y.type}")
    return f"outs({filled} : {y.type})"


NAMED_CONTRACTIONS = {
    "dot": ("k", "k", ""),
    "vecmat": ("k", "kn", "n"),
    "matvec": ("mk", "k", "m"),
    "matmul": ("mk", "kn", "mn"),
    "quantized_matmul": ("mk", "kn", "mn"),
    "batch_vecmat": ("bk", "bkn", "bn"),
    "batch_matmul": ("bmk", "bkn", "bmn"),
    "batch_matvec": ("bmk", "bk", "bm"),
    "batch_reduce_matmul": ("bmk", "bkn", "mn"),
    "batch_mmt4d": ("bmkij", "bnklj", "bmnil"),
}


def draw_einsum(b, rank):
    """The loops of the lhs, the rhs and the result."""
    lhs = "abcde"[:rank]
    summed = b.shuffled(lhs)[: b.pick(1, 1, 1, 2)]
    kept = [loop for loop in lhs if loop not in summed]
    batch, columns = [loop for loop in kept if b.chance(0.3)], list("no"[: b.pick(0, 1, 1, 1, 2)])
    arrange = b.pick(list, b.shuffled)
    return lhs, arrange(batch + summed + columns), arrange(kept + columns)


def contraction(b):
    x = b.operand((*FLOAT_FACTORS, "i8", "i8", "i16"), range(1, 6), is_plain=True)
    is_integer = not is_float(x.element)
    names = [name for name, terms in NAMED_CONTRACTIONS.items() if len(terms[0]) == x.rank]
    name = b.pick(*names, "generic", "contract")
    name = "matmul" if name == "quantized_matmul" and not is_integer else name
    terms = NAMED_CONTRACTIONS.get(name) or draw_einsum(b, x.rank)
    sizes = dict(zip(terms[0], x.shape, strict=True))
    for loop in terms[1]:
        if loop not in sizes:
            known = [[sizes[at] for at in term if at in sizes] for term in terms[1:]]
            sizes[loop] = b.size_beside(max(known, key=volume))
    w = b.partner([sizes[at] for at in terms[1]], [x.element], is_plain=True, kind=weight_kind(b))
    depth = volume([size for loop, size in sizes.items() if loop not in terms[2]])
    magnitude = math.sqrt(depth) * x.magnitude * w.magnitude
    element = (
        "i32" if is_integer else b.pick("f32", "f32", x.element if magnitude < 2000 else "f32")
    )
    y = b.value([sizes[at] for at in terms[2]], element, magnitude)
    maps, operands = [affine_map(sizes, term) for term in terms], typed(x, w)
    if name == "generic":
        body = Body(b, [x, w, y])
        *factors, total = body.arguments
        kind = "i" if is_integer else "f"
        if element != x.element:
            signs = ["f"] if kind == "f" else ["si", "ui"] if x.element == "i8" else ["si"]
            factors = [body.cast(f"ext{b.pick(*signs)}", factor, element) for factor in factors]
        product = body.apply(f"arith.mul{kind}", *factors)
        body.finish(body.apply(f"arith.add{kind}", *b.shuffled([total, product])))
        reduced = [loop not in terms[2] for loop in sizes]
        text = f"{generic(maps, reduced)} ins({operands}) {initial(b, y)} {body}"
    else:
        if name == "quantized_matmul":
            zeros = [b.let(Body.constant_text(b.pick(0, 3, -128, 200), "i32")) for _ in range(2)]
            operands = f"{x}, {w}, {listed(zeros)} : {x.type}, {w.type}, i32, i32"
        indexing = f" indexing_maps = [{listed(maps)}]" * (name == "contract")
        text = f"linalg.{name}{indexing} ins({operands}) {initial(b, y)}"
    b.define(y, f"{text} -> {y.type}", is_integer)


STEPS = {matmul: 17, mmt4d: 1.5, contraction: 4}
