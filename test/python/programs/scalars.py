"""Random arithmetic on elements, for the bodies of maps and of linalg ops."""

import math
from dataclasses import dataclass, replace

import ml_dtypes

from smalti._arrays import DTYPES, is_float

from .elements import limits, literal
from .program import listed

ROUNDINGS = ("floor", "ceil", "trunc", "round", "roundeven")
FLOAT_PREDICATES = (
    "oeq",
    "one",
    "olt",
    "ole",
    "ogt",
    "oge",
    "ueq",
    "une",
    "ult",
    "uge",
    "ord",
    "uno",
)
INTEGER_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
INTEGER_OPS = ("addi", "subi", "muli", "andi", "ori", "xori", "minsi", "maxsi", "minui", "maxui")
SIGNLESS = ("f32", "f32", "f32", "f32", "f16", "f16", "bf16", "i8", "i16", "i32", "i32", "i64")
# Functions for any argument, for moderate ones, and for positive ones.
BOUNDED = ("erf", "tanh", "sin", "cos")
GROWING = ("exp", "exp", "exp2", "expm1")
POSITIVE = ("log", "log2", "log1p", "sqrt", "rsqrt", "powf")


def affine_map(loops, axes):
    return f"affine_map<({listed(loops)}) -> ({listed(axes)})>"


def generic(maps, reduced):
    kinds = listed('"reduction"' if is_reduced else '"parallel"' for is_reduced in reduced)
    return f"linalg.generic {{indexing_maps = [{listed(maps)}], iterator_types = [{kinds}]}}"


def width(element):
    return ml_dtypes.finfo(DTYPES[element]).bits if is_float(element) else int(element[1:])


@dataclass(frozen=True)
class Scalar:
    name: str
    type: str
    magnitude: float
    is_exact: bool

    def __str__(self):
        return self.name


class Body:
    """Writes only ops whose results are defined for every operand that they can meet.

    What may differ between devices is kept from ops at which a small error becomes a large
    one: comparisons, integer arithmetic, and functions at their poles.
    """

    def __init__(self, b, tensors, dialect="linalg"):
        self.b, self.dialect, self.lines, self.is_exact = b, dialect, [], True
        self.arguments = [
            Scalar(b.name("s"), x.element.removeprefix("u"), x.magnitude, b.is_exact(x))
            for x in tensors
        ]

    @property
    def parameters(self):
        return f"({listed(f'{s}: {s.type}' for s in self.arguments)})"

    @property
    def statements(self):
        return "".join(f"  {line}\n" for line in self.lines)

    def __str__(self):
        return f"{{\n^bb0{self.parameters}:\n{self.statements}}}"

    def finish(self, *scalars):
        self.is_exact = all(s.is_exact for s in scalars)
        types = listed(s.type for s in scalars)
        self.lines.append(f"{self.dialect}.yield {listed(scalars)} : {types}")

    def define(self, text, type_, magnitude=1, is_exact=True):
        magnitude = magnitude if type_ == "index" else min(magnitude, limits(type_)[1], 1e18)
        s = Scalar(self.b.name("s"), type_, max(magnitude, 1e-3), is_exact)
        self.lines.append(f"{s} = {text}")
        return s

    @staticmethod
    def constant_text(number, type_):
        return f"arith.constant {literal(number, type_)} : {type_}"

    def constant(self, number, type_):
        return self.define(self.constant_text(number, type_), type_, abs(number))

    def apply(self, op, *operands, magnitude=None, is_exact=True):
        """A number among the operands becomes a constant of the others' type."""
        type_ = next(s.type for s in operands if isinstance(s, Scalar))
        scalars = [s if isinstance(s, Scalar) else self.constant(s, type_) for s in operands]
        combine = math.prod if op.startswith("arith.mul") else max
        return self.define(
            f"{op} {listed(scalars)} : {type_}",
            type_,
            magnitude or combine(s.magnitude for s in scalars),
            is_exact and all(s.is_exact for s in scalars),
        )

    def compare(self, predicate, x, y):
        y = y if isinstance(y, Scalar) else self.constant(y, x.type)
        kind = "f" if is_float(x.type) else "i"
        return self.define(f"arith.cmp{kind} {predicate}, {x}, {y} : {x.type}", "i1")

    def select(self, condition, x, y):
        text = f"arith.select {condition}, {x}, {y} : {x.type}"
        return self.define(text, x.type, max(x.magnitude, y.magnitude), x.is_exact and y.is_exact)

    def clamp(self, x, least, greatest):
        """Takes an f32. NaN gives `least`."""
        above = self.apply("arith.maxnumf", x, least)
        return self.apply("arith.minnumf", above, greatest, magnitude=min(x.magnitude, greatest))

    def cast(self, op, x, type_):
        return self.define(f"arith.{op} {x} : {x.type} to {type_}", type_, x.magnitude, x.is_exact)

    def convert(self, x, type_):
        if x.type == type_:
            return x
        if type_ == "i1":
            return self.condition(x, x)
        sign = "u" if x.type == "i1" or (x.is_exact and self.b.chance(0.25)) else "s"
        if sign == "u":
            x = replace(x, magnitude=2.0 ** width(x.type))
        widens = width(type_) > width(x.type)
        if not is_float(x.type) and not is_float(type_) and (widens or x.is_exact):
            return self.cast(f"ext{sign}i" if widens else "trunci", x, type_)
        if not is_float(x.type):
            x = self.cast(f"{sign}itofp", x, "f32")
        elif x.type != "f32":
            x = self.cast("truncf" if x.type == "f64" else "extf", x, "f32")
        if is_float(type_):
            op = "extf" if type_ == "f64" else "truncf"
            fitting = self.moderate(x, limits(type_)[1] / 30)
            return fitting if type_ == "f32" else self.cast(op, fitting, type_)
        most = min(limits(type_)[1], 2**24 if type_ == "i32" else 2**40)
        if self.b.chance(0.25):
            return self.cast("fptoui", self.clamp(x, 0.5, most), type_)
        return self.cast("fptosi", self.clamp(x, -most, most), type_)

    def moderate(self, x, most=4):
        if x.magnitude <= most:
            return x
        factor = 2.0 ** -math.ceil(math.log2(x.magnitude / most))
        if x.type != "f32":
            return self.convert(self.moderate(self.convert(x, "f32"), most), x.type)
        return self.apply("arith.mulf", x, factor, magnitude=x.magnitude * factor)

    def positive(self, x):
        """Mostly, and always if it is inexact, `x` away from zero and below."""
        if x.is_exact and self.b.chance(0.25):
            self.b.may_be_infinite = True
            return x
        return self.apply("arith.addf", self.apply("math.absf", x), self.b.pick(0.125, 1))

    def condition(self, x, y):
        if not (x.is_exact and y.is_exact):
            return self.compare("eq", self.constant(1, "i32"), self.b.pick(0, 1))
        x = self.convert(x, self.working_type(x))
        predicate = self.b.pick(*FLOAT_PREDICATES if is_float(x.type) else INTEGER_PREDICATES)
        return self.compare(predicate, x, self.b.pick(0, 1) if y is x else self.convert(y, x.type))

    def function(self, x):
        name = self.b.pick(*BOUNDED, *GROWING, *POSITIVE, "tan")
        operands, magnitude = [self.moderate(x, 2)], 1
        if name in GROWING:
            # No result is subnormal, which a GPU may take as zero.
            bounded = self.clamp(self.convert(operands[0], "f32"), -20, 8)
            operands, magnitude = [self.convert(bounded, x.type)], 8
        elif name in POSITIVE:
            operands = [self.positive(operands[0] if name == "powf" else x)]
            magnitude = math.sqrt(x.magnitude) + 1 if name == "sqrt" else 2
            operands += [self.b.pick(2, 3, 0.5, -1, 1.7, 0)] * (name == "powf")
        elif name == "tan" and not x.is_exact:
            name = "sin"
        return self.apply(f"math.{name}", *operands, magnitude=magnitude, is_exact=False)

    def transform(self, x):
        """A float function of `x` alone."""
        type_ = self.working_type(x)
        x = self.convert(x, type_ if is_float(type_) else "f32")
        if self.b.chance(0.7):
            return self.function(x)
        return self.apply(
            self.b.pick("arith.negf", "math.absf", *(f"math.{r}" for r in ROUNDINGS)), x
        )

    def float_op(self, x, y):
        b = self.b
        match b.pick("add", "add", "add", "mul", "mul", "div", "extreme"):
            case "add":
                return self.apply(b.pick("arith.addf", "arith.subf"), x, y)
            case "mul":
                return self.apply("arith.mulf", self.moderate(x, 16), self.moderate(y, 16))
            case "div":
                divisor = self.positive(replace(y, is_exact=x.is_exact and y.is_exact))
                return self.apply("arith.divf", x, divisor, magnitude=x.magnitude)
            case _:
                return self.apply(f"arith.{b.pick('min', 'max')}{b.pick('num', 'imum')}f", x, y)

    def integer_op(self, x, y):
        b, bits, most = self.b, width(x.type), limits(x.type)[1]
        match b.pick("plain", "plain", "plain", "shift", "divide"):
            case "plain":
                return self.apply(f"arith.{b.pick(*INTEGER_OPS)}", x, y)
            case "shift":
                count = self.apply("arith.andi", y, bits - 1)
                op = f"arith.{b.pick('shli', 'shrsi', 'shrui')}"
                return self.apply(op, x, count, magnitude=most)
            case _:
                op = b.pick("divsi", "divui", "shli", "shrsi", "shrui")
                by = b.pick(1, 2, 3, 7, 16, 100) if "div" in op else b.random.randrange(bits)
                part = self.apply(
                    f"arith.{op}", x, by, magnitude=x.magnitude if "si" in op else most
                )
                return self.apply("arith.addi", part, y)

    def working_type(self, x):
        """Mostly that of `x`, if the dialect has arithmetic on it."""
        types = SIGNLESS if self.dialect == "linalg" else ("f32", "f32", "f32", "i32", "i64")
        return x.type if x.type in types and self.b.chance(0.8) else self.b.pick(*types)

    def combine(self, x, y):
        type_ = self.working_type(x)
        if not (is_float(type_) or (x.is_exact and y.is_exact)):
            type_ = "f32"
        x, y = self.convert(x, type_), self.convert(y, type_)
        if x.is_exact and y.is_exact and self.b.chance(0.12):
            return self.select(self.condition(x, self.b.pick(x, y)), x, y)
        return self.float_op(x, y) if is_float(type_) else self.integer_op(x, y)

    def mix(self, scalars):
        """A function of `scalars`, that may use each of its steps again."""
        b, known, x = self.b, list(scalars), scalars[0]
        for y in b.shuffled([*scalars[1:], *[None] * b.pick(0, 1, 1, 2)]):
            if y or b.chance(0.2):
                x = self.combine(x, y or b.pick(*known))
            elif b.chance(0.3):
                type_ = x.type if x.type in ("i32", "i64") else "f32"
                x = self.combine(x, self.constant(b.pick(1, 2, 3, -5, 0.3, 100), type_))
            else:
                x = self.transform(x)
            known.append(x)
        return x
