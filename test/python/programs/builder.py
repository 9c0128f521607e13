"""What the steps of a program draw and write with."""

import itertools
import math
import random
from dataclasses import replace

import numpy as np
from support import random_tag, to_physical
from test_textures import Texture

from smalti._arrays import is_float

from .elements import ARITHMETIC, draw_values, limits, literal, natural_magnitude
from .program import (
    CALLS,
    ONE,
    Argument,
    Size,
    Statement,
    Value,
    derive,
    fixed,
    listed,
    names_in,
    volume,
)

# Lavapipe's limit on each axis of an image.
IMAGE_SIZE = 4096
MOST_CONSTANT_ELEMENTS = 2048
# ExecuTorch's and oneDNN's, of rank 4.
COMMON_TAGS = ("abcD4d", "acdB4b", "acBd4b", "acDB4d4b", "abCD4c4d", "aBcd16b", "ABcd8b16a2b")


class Builder:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.rng = np.random.default_rng(seed)
        self.arguments, self.statements = [], []
        # The tensors that a step may take, and those of them that statements compute.
        self.pool, self.computed = [], []
        # The names of whatever may differ between devices.
        self.inexact = set()
        self.numbers = itertools.count()
        # A trait of the whole program is tried more thoroughly than one that each step draws.
        self.budget = self.pick(200, 2000, 2000, 6000, 6000, 20000)
        self.open_rate = self.pick(0, 0, 0, 0, 0.3, 0.7)
        self.layout_rate = self.pick(0, 0, 0.3, 0.6)
        self.texture_rate = self.pick(0, 0, 0, 0, 0, 0.6)
        self.has_extremes = self.may_be_infinite = self.chance(0.15)

    def pick(self, *choices):
        return self.random.choice(choices)

    def chance(self, probability):
        return self.random.random() < probability

    def shuffled(self, items):
        return self.random.sample(list(items), len(items))

    # Shapes

    def extent(self, most):
        if self.chance(0.015):
            return 0
        small, ragged = self.random.randint(2, 9), self.random.randint(10, 150)
        even = self.pick(4, 8, 16, 32, 32, 64, 64, 96, 128, 256)
        extent = self.pick(1, small, small, ragged, ragged, even, even, even)
        if self.chance(0.04):
            extent = self.random.randint(150, 5000)
        return extent if extent <= most else self.random.randint(1, most)

    def size(self, most):
        most = max(most, 1)
        if self.chance(self.open_rate):
            return Size(tuple(self.extent(most) for _ in range(CALLS)), is_open=True)
        return fixed(self.extent(most))

    def size_beside(self, shape):
        """A size by which `shape` can be multiplied."""
        return self.size(max(self.budget // volume(shape), 3))

    def shape(self, rank):
        shape = []
        for left in reversed(range(rank)):
            shape.append(self.size(self.budget // volume(shape) >> 2 * left))
        return tuple(self.shuffled(shape) if self.chance(0.5) else reversed(shape))

    def narrowed(self, shape):
        """A shape that broadcasts to `shape`."""
        if self.chance(0.5):
            return shape
        kept = shape[self.random.randint(0, len(shape)) :] if self.chance(0.5) else shape
        return tuple(ONE if self.chance(0.4) else size for size in kept)

    def tag(self, shape):
        while True:
            tag = random_tag(self.rng, len(shape))
            if len(shape) == 4 and self.chance(0.5):
                tag = self.pick(*COMMON_TAGS)
            array = np.broadcast_to(np.int8(0), [max(size.most, 1) for size in shape])
            if to_physical(array, tag).size <= 4 * max(self.budget, array.size):
                return tag

    def layout(self, shape, element):
        extents = sorted(size.most for size in shape)
        fits_image = 1 <= len(shape) <= 4 and (
            extents[-1] * (max(shape[0].most, 1) if len(shape) == 4 else 1) <= IMAGE_SIZE
        )
        if element in ("f32", "f16") and fits_image and self.chance(self.texture_rate):
            return Texture.draw(self.rng, len(shape))
        return self.tag(shape) if shape and self.chance(self.layout_rate) else None

    # Statements

    def name(self, prefix="v"):
        return f"%{prefix}{next(self.numbers)}"

    def value(self, shape, element, magnitude=None, layout=None):
        """A value that is yet to be defined."""
        magnitude = min(max(magnitude or natural_magnitude(element), 1e-3), limits(element)[1])
        return Value(self.name(), tuple(shape), element, layout, magnitude)

    def laid_out(self, shape, element, magnitude=None):
        return self.value(shape, element, magnitude, self.layout(shape, element))

    def like(self, x, shape):
        return self.value(shape, x.element, x.magnitude)

    def write(self, names, text, is_exact=True):
        self.statements.append(Statement(tuple(map(str, names)), text))
        if not is_exact or self.inexact & names_in(text):
            self.inexact.update(map(str, names))

    def define(self, y, text, is_exact=True):
        self.write([y], text, is_exact)
        self.offer(y)
        return y

    def offer(self, y):
        self.pool.append(y)
        self.computed.append(y)

    def let(self, text, prefix="t"):
        """Defines something that no other step takes, and returns its name."""
        name = self.name(prefix)
        self.write([name], text)
        return name

    def is_exact(self, *values):
        return not self.inexact.intersection(map(str, values))

    def index(self, size):
        """The name of an index that holds `size`."""
        if not size.is_open and self.chance(0.9):
            return self.let(f"arith.constant {size} : index", "i")
        holders = [x for x in self.pool if size in x.shape]
        if holders and self.chance(0.85):
            x = self.pick(*holders)
            dim = self.let(f"arith.constant {x.shape.index(size)} : index", "i")
            return self.let(f"tensor.dim {x}, {dim} : {x.type}", "i")
        if self.chance(0.3):
            return self.computed_index(size)
        name = self.name("i")
        self.arguments.append(Argument(name, "index", tuple(map(np.int64, size.values))))
        return name

    def computed_index(self, size):
        op, before = self.pick(
            ("subi", lambda n: n + 3),
            ("divui", lambda n: 3 * n + 2),
            ("ceildivsi", lambda n: max(3 * n - 2, 0)),
        )
        three = self.let("arith.constant 3 : index", "i")
        return self.let(f"arith.{op} {self.index(derive(before, size))}, {three} : index", "i")

    def open_sizes(self, shape):
        return listed(self.index(size) for size in shape if size.is_open)

    def mixed(self, sizes):
        return f"[{listed(self.index(size) if size.is_open else size for size in sizes)}]"

    # Inputs

    def given(self, x, draw=None, kind=None):
        """Defines `x` as an "input", a "weight" or a "constant" of what `draw(shape)` returns."""
        draw = draw or (lambda shape: draw_values(self.rng, shape, x.element, self.has_extremes))
        kind = kind or self.pick("input", "input", "input", "weight", "constant")
        is_open = any(size.is_open for size in x.shape)
        can_be_constant = not (is_open or x.layout) and volume(x.shape) <= MOST_CONSTANT_ELEMENTS
        if kind == "constant" and can_be_constant:
            self.write([x], f"arith.constant dense<{self.dense(x, draw)}> : {x.type}")
            return x
        shapes = [[size.values[call] for size in x.shape] for call in range(CALLS)]
        arrays = tuple(pad_with_poison(np.asarray(draw(shape)), x) for shape in shapes)
        name = self.name() if is_open and x.layout else x.name
        self.arguments.append(Argument(name, x.type, arrays, is_weight=kind != "input"))
        if name != x.name:
            self.write([x], f"smalti.sized {name} [{self.open_sizes(x.shape)}] : {x.type}")
        return x

    def dense(self, x, draw):
        shape = [size.most for size in x.shape]
        if math.prod(shape) == 0:
            return ""
        array = np.asarray(draw(shape))
        is_splat = array.size == 1 or self.chance(0.2)
        if x.element == "i1":
            return str((array.flat[0] if is_splat else array).astype(bool).tolist()).lower()
        if is_splat and np.isfinite(float(array.flat[0])):
            return literal(array.flat[0], x.element)
        return f'"0x{array.tobytes().hex()}"'

    def fresh(self, shape, element, is_plain=False, kind=None):
        x = self.value(shape, element) if is_plain else self.laid_out(shape, element)
        self.pool.append(self.given(x, kind=kind))
        return x

    def operand(self, elements, ranks=range(5), is_plain=False):
        """What a step starts from: mostly the latest value, converted if it does not fit."""
        candidates = [x for x in self.pool if x.rank in ranks]
        if not candidates:
            likely = [rank for rank in (0, 1, 1, 2, 2, 2, 2, 2, 3, 3, 3, 4, 4, 5) if rank in ranks]
            shape = self.shape(self.pick(*likely))
            return self.fresh(
                shape, self.pick(*elements), is_plain, self.pick(*["input"] * 7, None)
            )
        x = candidates[-1] if self.chance(0.85) else self.pick(*candidates)
        if x.element in elements and not (is_plain and x.layout):
            return x
        return self.convert(x, x.element if x.element in elements else self.pick(*elements))

    def partner(self, shape, elements, is_plain=False, kind=None):
        """A step's other operand: one that is there, a new input, or a conversion of one."""
        shape = tuple(shape)
        candidates = [
            x
            for x in self.pool
            if x.shape == shape and x.element in elements and not (is_plain and x.layout)
        ]
        if candidates and self.chance(0.3):
            return self.pick(*candidates)
        element = self.pick(*elements)
        if self.chance(0.1):
            return self.convert(self.fresh(shape, self.pick(*ARITHMETIC), kind=kind), element)
        return self.fresh(shape, element, is_plain, kind)

    def convert(self, x, element):
        """`x` as `element`, without a layout."""
        if x.element == element:
            y = replace(self.like(x, x.shape), quantization=x.quantization)
            return self.define(y, f"smalti.reorder {x} : {x.type} -> {y.type}")
        if element in ("f8E8M0FNU", "i1"):
            return self.fresh(x.shape, element, is_plain=True)
        if x.element in ("i1", "i64"):
            y = self.value(x.shape, "i32", x.magnitude)
            x = self.convert(x, x.element) if x.layout else x
            cast = "extui" if x.element == "i1" else "trunci"
            x = self.define(y, f"arith.{cast} {x} : {x.type} to {y.type}")
        y = self.value(x.shape, "i32" if element == "i64" else element, x.magnitude)
        self.define(y, f"smalti.reorder {x} : {x.type} -> {y.type}")
        if element != "i64":
            return y
        wide = self.value(x.shape, element, y.magnitude)
        return self.define(wide, f"arith.extsi {y} : {y.type} to {wide.type}")


def pad_with_poison(array, x):
    """The physical array, with padding that would show in any result that used it."""
    poison = np.nan if is_float(x.element) else 5
    if isinstance(x.layout, Texture):
        return x.layout.physical(array, poison)
    return to_physical(array, x.layout, poison)
