"""Steps that move elements, each in Smalti's op or in upstream's."""

import math

import numpy as np
from support import parse_tag

from .elements import EVERY, dtype_of, literal
from .program import (
    ONE,
    Size,
    count_blocks,
    derive,
    fixed,
    listed,
    multiply,
    typed,
    volume,
)


def empty(b, y):
    """The `outs` clause of a linalg op that does not read it."""
    return f"outs({b.let(f'tensor.empty({b.open_sizes(y.shape)}) : {y.type}')} : {y.type})"


def write_reshape(b, x, shape):
    y = b.like(x, shape)
    if b.chance(0.25):
        listing = f"tensor<{y.rank}xindex>"
        sizes = b.let(f"tensor.from_elements {listed(map(b.index, shape))} : {listing}")
        return b.define(y, f"tensor.reshape {x}({sizes}) : ({x.type}, {listing}) -> {y.type}")
    sizes = b.open_sizes(shape)
    return b.define(y, f"smalti.reshape {x}{f' [{sizes}]' * bool(sizes)} : {x.type} -> {y.type}")


def groups_around(dim, rank):
    """The reassociation that joins `dim` and the next of `rank` dimensions."""
    return [[d] for d in range(dim)] + [[dim, dim + 1]] + [[d] for d in range(dim + 2, rank)]


def collapse(b):
    x = b.operand(EVERY, range(2, 7), is_plain=True)
    dim = b.random.randrange(x.rank - 1)
    shape = (*x.shape[:dim], multiply(x.shape[dim : dim + 2]), *x.shape[dim + 2 :])
    if b.chance(0.5):
        return write_reshape(b, x, shape)
    y = b.like(x, shape)
    groups = groups_around(dim, x.rank)
    return b.define(y, f"tensor.collapse_shape {x} {groups} : {x.type} into {y.type}")


def expand(b):
    x = b.operand(EVERY, range(1, 5), is_plain=True)
    dim = b.random.randrange(x.rank)
    common = math.gcd(*x.shape[dim].values)
    factor = b.pick(*[n for n in range(2, 65) if common % n == 0] or [1])
    parts = b.shuffled([derive(lambda size: size // factor, x.shape[dim]), fixed(factor)])
    shape = (*x.shape[:dim], *parts, *x.shape[dim + 1 :])
    if b.chance(0.5):
        # Any order of the same sizes has as many elements.
        return write_reshape(b, x, b.shuffled(shape) if b.chance(0.3) else shape)
    y = b.like(x, shape)
    shaping = f"{groups_around(dim, y.rank)} output_shape {b.mixed(shape)}"
    return b.define(y, f"tensor.expand_shape {x} {shaping} : {x.type} into {y.type}")


def cast(b):
    x = b.operand(EVERY, range(1, 5), is_plain=True)
    y = b.like(
        x, [Size(size.values, len(set(size.values)) > 1 or b.chance(0.5)) for size in x.shape]
    )
    b.define(y, f"tensor.cast {x} : {x.type} to {y.type}")


def transpose(b):
    x = b.operand(EVERY, range(2, 7), is_plain=True)
    order = b.shuffled(range(x.rank))
    order = order[::-1] if order == sorted(order) else order
    y = b.like(x, [x.shape[dim] for dim in order])
    b.define(y, f"linalg.transpose ins({typed(x)}) {empty(b, y)} permutation = {order}")


def broadcast(b):
    x = b.operand(EVERY, range(4), is_plain=True)
    dim = b.random.randint(0, x.rank)
    y = b.like(x, (*x.shape[:dim], b.size_beside(x.shape), *x.shape[dim:]))
    b.define(y, f"linalg.broadcast ins({typed(x)}) {empty(b, y)} dimensions = [{dim}]")


def packed_shape(shape, tag):
    order, blocks = parse_tag(tag)
    outer = [count_blocks(shape[d], math.prod(n for dim, n in blocks if dim == d)) for d in order]
    return (*outer, *(fixed(n) for _, n in blocks))


def upstream_tiles(b, x, tag):
    """Now and then, the attributes with which linalg says `tag`, if it can."""
    order, blocks = parse_tag(tag)
    dims = [dim for dim, _ in blocks]
    if x.layout or x.element.startswith("u") or len(set(dims)) < len(dims) or b.chance(0.5):
        return None
    return (
        f"outer_dims_perm = {order} inner_dims_pos = {dims} inner_tiles = {[n for _, n in blocks]}"
    )


def write_pack(b, x, tag, padding=None):
    y, scalar = b.like(x, packed_shape(x.shape, tag)), x.element.removeprefix("u")
    number = f"{literal(padding or 0, scalar)} : {scalar}"
    if x.element != "f8E8M0FNU" and (tiles := upstream_tiles(b, x, tag)):
        value = b.let(f"arith.constant {number}")
        into = b.let(f"tensor.empty({b.open_sizes(y.shape)}) : {y.type}")
        text = f"linalg.pack {x} padding_value({value} : {scalar}) {tiles} into {into}"
    else:
        text = f'smalti.pack {x} to <"{tag}">' + f" padding({number})" * bool(padding)
    return b.define(y, f"{text} : {x.type} -> {y.type}")


def write_unpack(b, x, tag, shape):
    y, sizes = b.laid_out(shape, x.element, x.magnitude), b.open_sizes(shape)
    if tiles := upstream_tiles(b, y, tag):
        text = f"linalg.unpack {x} {tiles} into {b.let(f'tensor.empty({sizes}) : {y.type}')}"
    else:
        text = f'smalti.unpack {x} from <"{tag}">' + f" sizes({sizes})" * bool(sizes)
    return b.define(y, f"{text} : {x.type} -> {y.type}")


def pack(b):
    x = b.operand(EVERY, range(1, 4))
    tag = b.tag(x.shape)
    y = write_pack(b, x, tag, b.pick(None, 1, 4))
    if b.chance(0.2):
        write_unpack(b, y, tag, x.shape)


def unpack(b):
    """Takes the last dimension as a block of an earlier one."""
    x = b.operand(EVERY, range(2, 6), is_plain=True)
    *outer, block = x.shape
    if block.is_open or not 2 <= block.most <= 256:
        block = fixed(b.pick(2, 3, 4, 8))
        x = b.fresh((*outer, block), x.element, is_plain=True)
    order, axis = b.shuffled(range(len(outer))), b.random.randrange(len(outer))
    letters = [chr(ord("a") + dim) for dim in order]
    tag = "".join(letters).replace(letters[axis], letters[axis].upper()) + f"{block}{letters[axis]}"
    short = b.random.randrange(block.most)
    outer[axis] = derive(lambda count: max(count * block.most - short, 0), outer[axis])
    write_unpack(b, x, tag, [outer[order.index(dim)] for dim in range(len(outer))])


def draw_range(b, size, steps):
    """The start, count and step of a slice along a dimension of `size`."""
    if b.chance(0.4):
        return fixed(0), size, 1
    step = b.pick(*steps)

    def draw_count(extent):
        most = -(-extent // abs(step))
        return b.pick(
            most,
            -(-most // 2),
            b.random.randint(min(most, 1), most),
            b.extent(most + 1) % (most + 1),
        )

    def draw_start(extent, count):
        span = abs(step) * (count - 1)
        if count == 0:
            return 0
        return b.pick(0, extent - 1 - span, b.random.randint(0, extent - 1 - span)) + span * (
            step < 0
        )

    least = min(size.values)
    count = fixed(draw_count(least))
    if b.chance(0.7 if size.is_open else b.open_rate / 2):
        count = Size(tuple(map(draw_count, size.values)), is_open=True)
    elif b.chance(0.8):
        return fixed(draw_start(least, count.most)), count, step
    starts = tuple(map(draw_start, size.values, count.values))
    return Size(starts, is_open=len(set(starts)) > 1 or b.chance(0.3)), count, step


def slice_(b):
    x = b.operand(EVERY, range(1, 6), is_plain=True)
    # Upstream refuses any offset into a static size of 0.
    is_upstream = b.chance(0.35) and fixed(0) not in x.shape
    choices = (1, 1, 1, 2, 3) if is_upstream else (1, 1, 1, 1, 2, 3, -1, -1, -2)
    starts, counts, steps = zip(*(draw_range(b, size, choices) for size in x.shape), strict=True)
    if is_upstream:
        y = b.like(x, [size for size in counts if size != ONE] if b.chance(0.5) else counts)
        ranges = f"{b.mixed(starts)} {b.mixed(counts)} [{listed(steps)}]"
        return b.define(y, f"tensor.extract_slice {x}{ranges} : {x.type} to {y.type}")
    y = b.like(x, counts)
    ranges = f"starts {b.mixed(starts)} sizes {b.mixed(counts)} steps [{listed(steps)}]"
    return b.define(y, f"smalti.slice {x} {ranges} : {x.type} -> {y.type}")


def gather(b):
    table = b.operand(EVERY, range(1, 5), is_plain=True)
    axes = [axis for axis, size in enumerate(table.shape) if min(size.values) > 0]
    if not axes:
        return
    axis = b.pick(*axes)
    before, reach, after = table.shape[:axis], table.shape[axis].most, table.shape[axis + 1 :]
    computed = [
        x
        for x in b.computed
        if x.element in ("i32", "i64") and not x.layout and x.rank <= 2 and b.is_exact(x)
        if volume((*before, *x.shape, *after)) <= 2 * b.budget
    ]
    if computed and b.chance(0.6):
        indices = b.pick(*computed)
    else:
        shape, element = [], b.pick("i32", "i64")
        for _ in range(b.pick(0, 1, 1, 1, 2)):
            shape.append(b.size_beside((*before, *shape, *after)))

        def draw(extents):
            info = np.iinfo(dtype_of(element))
            far = b.rng.choice([info.min, info.max, info.max // 2 + 1], extents)
            near = b.rng.integers(-reach - 2, reach + 2, extents)
            return np.where(b.rng.random(extents) < 0.05, far, near).astype(dtype_of(element))

        indices = b.given(b.value(shape, element), draw)
    y = b.like(table, (*before, *indices.shape, *after))
    types = f"{table.type}, {indices.type} -> {y.type}"
    b.define(y, f"smalti.gather {table}, {indices} axis {axis} : {types}")


def concat(b):
    x = b.operand(EVERY, range(1, 6), is_plain=True)
    axis = b.random.randrange(x.rank)
    before, after = x.shape[:axis], x.shape[axis + 1 :]
    parts = [x]
    for _ in range(b.pick(0, 1, 1, 1, 1, 1, 2, 2, 4)):
        size = x.shape[axis] if b.chance(0.4) else b.size_beside((*before, *after))
        parts.append(b.partner((*before, size, *after), [x.element], is_plain=True))
    parts = b.shuffled(parts)
    total = derive(lambda *sizes: sum(sizes), *(part.shape[axis] for part in parts))
    y, types = b.like(x, (*before, total, *after)), listed(part.type for part in parts)
    if b.chance(0.3):
        b.define(y, f"tensor.concat dim({axis}) {listed(parts)} : ({types}) -> {y.type}")
    else:
        b.define(y, f"smalti.concat {listed(parts)} axis {axis} : {types} -> {y.type}")


def iota(b):
    size = b.pick(*b.pool[-1].shape or [ONE]) if b.pool else b.size(b.budget)
    y = b.value([size], b.pick("i32", "i64"), size.most)
    b.define(y, f"smalti.iota{f' {b.mixed([size])}' if size.is_open else ''} : {y.type}")


STEPS = {
    collapse: 3,
    expand: 3,
    cast: 0.5,
    transpose: 4,
    broadcast: 1,
    pack: 1,
    unpack: 1,
    slice_: 7,
    gather: 4,
    concat: 5,
    iota: 1.5,
}
