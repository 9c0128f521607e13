"""Steps in upstream MLIR's dialects, other than products and plain movement."""

from smalti._arrays import is_float

from .elements import COMPUTE_FLOATS, limits, literal, natural_magnitude
from .maps import draw_inputs, name_loops, prepare_reduction
from .movement import empty
from .products import initial
from .program import fixed, listed, typed, volume
from .scalars import (
    FLOAT_PREDICATES,
    INTEGER_OPS,
    INTEGER_PREDICATES,
    ROUNDINGS,
    SIGNLESS,
    Body,
    Scalar,
    affine_map,
    generic,
)

STORED = (*SIGNLESS, *SIGNLESS, "f64", "f8E4M3FN", "f8E5M2", "i1")
FLOAT_REDUCERS = {"addf": "add", "mulf": "mul"} | dict.fromkeys(
    ("maximumf", "minimumf", "maxnumf", "minnumf"), "max"
)
INTEGER_REDUCERS = {"addi": "add", "muli": "mul"} | dict.fromkeys(("maxsi", "minsi"), "max")


def loop_index(body, x):
    loop = body.b.random.randrange(x.rank)
    index = body.define(f"linalg.index {loop} : index", "index", x.shape[loop].most)
    return body.cast("index_cast", index, body.b.pick("i32", "i64"))


def lookup(body, scalars):
    """An element of a new table, at places that are computed from `scalars`."""
    b, indices = body.b, []
    shape = [fixed(b.random.randint(1, 40)) for _ in range(b.pick(1, 1, 2))]
    table = b.partner(shape, SIGNLESS, is_plain=True)
    for size in shape:
        whole = body.convert(b.pick(*scalars), b.pick("i32", "i64"))
        inside = body.apply("arith.minui", body.apply("arith.andi", whole, 63), size.most - 1)
        indices.append(body.cast("index_cast", inside, "index"))
    text = f"tensor.extract {table}[{listed(indices)}] : {table.type}"
    return body.define(text, table.element, table.magnitude, b.is_exact(table))


def outer_scalar(b, element):
    if b.chance(0.5):
        return Scalar(b.let(Body.constant_text(b.pick(0, 1, -3), element)), element, 2, True)
    x = b.partner((), [element], is_plain=True)
    return Scalar(b.let(f"tensor.extract {x}[] : {x.type}"), element, x.magnitude, b.is_exact(x))


def draw_terms(body, x, scalars):
    """`scalars`, and now and then what else a linalg body can reach."""
    b, terms = body.b, list(scalars)
    if x.rank and b.chance(0.25):
        terms.append(loop_index(body, x))
    if (exact := [s for s in terms if s.is_exact]) and b.chance(0.2):
        terms.append(lookup(body, exact))
    if b.chance(0.15):
        terms.append(outer_scalar(b, b.pick(*SIGNLESS)))
    return terms


def elementwise(b):
    x = b.operand(STORED, range(6), is_plain=True)
    tensors, axes = draw_inputs(b, x, STORED)
    body, loops = Body(b, tensors), name_loops(x)
    terms = draw_terms(body, x, body.arguments)
    scalars, results = [], []
    for _ in range(b.pick(1, 1, 1, 1, 2)):
        scalar = body.mix(b.shuffled(terms))
        scalars.append(body.convert(scalar, b.pick(scalar.type, scalar.type, b.pick(*STORED))))
        order = b.shuffled(range(x.rank)) if b.chance(0.2) else range(x.rank)
        axes.append([loops[loop] for loop in order])
        shape = [x.shape[loop] for loop in order]
        results.append(b.value(shape, scalars[-1].type, scalars[-1].magnitude))
    body.finish(*scalars)
    body.arguments += Body(b, results).arguments
    empties = listed(b.let(f"tensor.empty({b.open_sizes(y.shape)}) : {y.type}") for y in results)
    types = listed(y.type for y in results)
    head = generic([affine_map(loops, own) for own in axes], [False] * x.rank)
    text = f"{head} ins({typed(*tensors)}) outs({empties} : {types}) {body} -> ({types})"
    b.write(results, text, body.is_exact)
    for y in results:
        b.offer(y)


def named(b):
    """An op on whole tensors, from arith, math or linalg."""
    x = b.operand(SIGNLESS if b.is_exact(*b.pool) else COMPUTE_FLOATS, is_plain=True)
    y = b.like(x, x.shape)
    if is_float(x.element) and b.chance(0.4):
        name = b.pick("absf", *ROUNDINGS, "tanh", "erf")
        return b.define(y, f"math.{name} {typed(x)}", name not in ("tanh", "erf"))
    if b.chance(0.2):
        scalar, filled = outer_scalar(b, x.element), b.like(x, x.shape)
        sizes = b.open_sizes(x.shape)
        splat = f"tensor.splat {scalar}{f'[{sizes}]' * bool(sizes)} : {x.type}"
        fill = f"linalg.fill ins({scalar} : {x.element}) {empty(b, x)} -> {x.type}"
        other = b.define(filled, b.pick(splat, fill))
    else:
        other = b.partner(x.shape, [x.element], is_plain=True)
    ops = ("addf", "subf", "mulf", "maximumf", "minnumf") if is_float(x.element) else INTEGER_OPS
    op, kind = b.pick(*ops), b.pick("add", "sub", "mul")
    operands = f"ins({typed(x, other)}) {empty(b, y)}"
    return b.define(
        y,
        b.pick(
            f"arith.{op} {x}, {other} : {x.type}",
            f"linalg.map {{ arith.{op} }} {operands}",
            f"linalg.{kind} {operands} -> {y.type}",
            f"linalg.elementwise kind=#linalg.elementwise_kind<{kind}> {operands} -> {y.type}",
        ),
    )


def mask(b):
    x = b.operand(SIGNLESS, is_plain=True)
    other = b.partner(x.shape, [x.element], is_plain=True)
    if b.is_exact(x, other):
        predicates = FLOAT_PREDICATES if is_float(x.element) else INTEGER_PREDICATES
        comparison = f"arith.cmp{'f' if is_float(x.element) else 'i'} {b.pick(*predicates)}"
        condition = b.define(b.value(x.shape, "i1"), f"{comparison}, {x}, {other} : {x.type}")
    else:
        condition = b.fresh(x.shape, "i1", is_plain=True)
    if b.chance(0.3):
        operands = f"{condition}, {b.partner(x.shape, ['i1'], is_plain=True)} : {condition.type}"
        logic = b.pick("andi", "ori", "xori")
        condition = b.define(b.value(x.shape, "i1"), f"arith.{logic} {operands}")
    if b.chance(0.8):
        text = f"arith.select {condition}, {x}, {other} : {condition.type}, {x.type}"
        b.define(b.like(x, x.shape), text)


def reduce(b):
    x = b.operand(SIGNLESS, range(1, 6), is_plain=True)
    dims = (
        sorted(b.shuffled(range(x.rank))[: b.pick(1, 1, 2, 5)]) if b.chance(0.5) else [x.rank - 1]
    )
    kept = [dim for dim in range(x.rank) if dim not in dims]
    is_generic = b.chance(0.5)
    tensors, axes = draw_inputs(b, x, SIGNLESS) if is_generic else ([x], [])
    body = Body(b, tensors)
    term = body.mix(draw_terms(body, x, body.arguments)) if is_generic else body.arguments[0]
    element = b.pick("f32", "f32", "i32", "i64", term.type) if term.is_exact else "f32"
    reducers = FLOAT_REDUCERS if is_float(element) else INTEGER_REDUCERS
    op = b.pick(*reducers, *[next(iter(reducers))] * 3)
    length = volume([x.shape[dim] for dim in dims])
    term, magnitude, is_exact = prepare_reduction(
        body, body.convert(term, element), reducers[op], length
    )
    kept = b.shuffled(kept) if is_generic and b.chance(0.2) else kept
    y = b.value([x.shape[dim] for dim in kept], element, magnitude)
    body.arguments += Body(b, [y]).arguments
    body.finish(body.apply(f"arith.{op}", *b.shuffled([term, body.arguments[-1]])))
    operands = f"ins({typed(*tensors)}) {initial(b, y, b.pick(0, 1))}"
    if is_generic:
        loops = name_loops(x)
        maps = [affine_map(loops, own) for own in [*axes, [loops[dim] for dim in kept]]]
        text = (
            f"{generic(maps, [dim in dims for dim in range(x.rank)])} {operands} {body} -> {y.type}"
        )
    else:
        region = f"{body.parameters} {{\n{body.statements}}}"
        text = f"linalg.reduce {operands} dimensions = {dims} {region}"
    b.define(y, text, is_exact)


def softmax(b):
    x = b.operand(COMPUTE_FLOATS, range(1, 6), is_plain=True)
    dim = b.pick(x.rank - 1, b.random.randrange(x.rank))
    y = b.value(x.shape, x.element, 2 / max(x.shape[dim].most, 2))
    text = f"linalg.softmax dimension({dim}) ins({typed(x)}) {empty(b, y)} -> {y.type}"
    b.define(y, text, is_exact=False)


def quantized_type(b, x, storage, scale):
    """A tensor of `!quant.uniform`, for the whole of `x` or along an axis."""
    least, greatest = limits(storage)
    bounds = f"<{least + 1}:{greatest}>" * b.chance(0.2)

    def draw_parameters():
        zero = (least + greatest + 1) // 2 + b.random.randint(-5, 5)
        return f"{literal(scale * b.random.uniform(0.5, 2), 'f32')}:{zero}"

    axes = [dim for dim, size in enumerate(x.shape) if not size.is_open and 0 < size.most <= 64]
    parameters = f", {draw_parameters()}"
    if axes and b.chance(0.4):
        axis = b.pick(*axes)
        parameters = f":{axis}, {{{listed(draw_parameters() for _ in range(x.shape[axis].most))}}}"
    element = f"!quant.uniform<{storage.replace('ui', 'u')}{bounds}:f32{parameters}>"
    return b.value(x.shape, "f32").type.replace("f32", element)


def quant_casts(b):
    x = b.operand(("f32", "f32", "i8"), is_plain=True)
    storage = "i8" if x.element == "i8" else b.pick("i8", "ui8", "i4", "i16")
    magnitude = 2 if x.element == "i8" else x.magnitude
    type_ = quantized_type(b, x, storage, magnitude / natural_magnitude(storage))
    stored = b.let(f"quant.{'scast' if x.element == 'i8' else 'qcast'} {typed(x)} to {type_}")
    if x.element == "f32" and b.chance(0.3):
        y = b.value(x.shape, storage.removeprefix("u"))
        b.define(y, f"quant.scast {stored} : {type_} to {y.type}")
    else:
        y = b.value(x.shape, "f32", magnitude)
        b.define(y, f"quant.dcast {stored} : {type_} to {y.type}")


STEPS = {elementwise: 6, named: 3, mask: 2, reduce: 5, softmax: 2, quant_casts: 1.5}
