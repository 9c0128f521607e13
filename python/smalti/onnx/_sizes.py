"""Sizes that are left to run time, as polynomials in the sizes of the graph's inputs."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

# The name of a graph's input, and one of its axes.
type InputAxis = tuple[str, int]
type Size = int | OpenSize

# No tensor has more elements.
MAX_SIZE = 2**44
# No product of sizes is taken to pass this, so that it compares with the ends of int64.
_MAX_PRODUCT = 2**56


@dataclass(frozen=True, order=True)
class _Factor:
    """The size of an input's axis, or a quotient that is rounded down."""

    # As an affine expression.
    formula: str
    meaning: "InputAxis | _Quotient" = field(compare=False)
    # In the call that is being translated for, if there is one.
    extent: int | None = field(compare=False)
    name: str | None = field(compare=False, default=None)


@dataclass(frozen=True)
class _Quotient:
    dividend: "OpenSize"
    divisor: int


# Sorted, so that equal polynomials compare equal.
type _Product = tuple[_Factor, ...]
type _Term = tuple[_Product, int]


@dataclass(frozen=True)
class OpenSize:
    """A `?` in MLIR, or an element of a shape. Arithmetic gives an int if the symbols cancel."""

    # Products with their coefficients, the leading one first.
    terms: tuple[_Term, ...]

    def __add__(self, other: Size) -> Size:
        return _collect([*self.terms, *_get_terms(other)])

    def __mul__(self, other: Size) -> Size:
        return _collect(
            (tuple(sorted(left + right)), a * b)
            for left, a in self.terms
            for right, b in _get_terms(other)
        )

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Size:
        return self * -1

    def __sub__(self, other: Size) -> Size:
        return self + -other

    def __rsub__(self, other: Size) -> Size:
        return -self + other

    def __floordiv__(self, divisor: int) -> Size:
        """`divisor` is positive."""
        if all(coefficient % divisor == 0 for product, coefficient in self.terms if product):
            return _collect((product, count // divisor) for product, count in self.terms)
        known = extent(self)
        formula = f"(({self.formula}) floordiv {divisor})"
        factor = _Factor(formula, _Quotient(self, divisor), known and known // divisor)
        return OpenSize((((factor,), 1),))

    @property
    def formula(self) -> str:
        def show(product: _Product, coefficient: int) -> str:
            numbers = [] if product and coefficient == 1 else [str(coefficient)]
            return " * ".join([*(factor.formula for factor in product), *numbers])

        return " + ".join(show(*term) for term in self.terms)

    @property
    def is_unwieldy(self) -> bool:
        """Whether it is too long to compute with, or its numbers are too large for a plan."""
        return len(self.formula) > 1000 or any(abs(count) > MAX_SIZE for _, count in self.terms)

    @property
    def name(self) -> str | None:
        """What the model calls it."""
        match self.terms:
            case [[[factor], 1]]:
                return factor.name
        return None


def open_size(symbol: str, axis: InputAxis, name: str | None, known: int | None) -> OpenSize:
    return OpenSize((((_Factor(symbol, axis, known, name),), 1),))


def _get_terms(size: Size) -> tuple[_Term, ...]:
    return size.terms if isinstance(size, OpenSize) else (((), size),)


def _collect(terms: Iterable[_Term]) -> Size:
    sums: Counter[_Product] = Counter()
    for product, coefficient in terms:
        sums[product] += coefficient
    if not any(product and coefficient for product, coefficient in sums.items()):
        return sums[()]
    kept = [term for term in sums.items() if term[1]]
    return OpenSize(tuple(sorted(kept, key=lambda term: (-len(term[0]), term[0]))))


def multiply(sizes: Iterable[Size]) -> Size:
    result: Size = 1
    for size in sizes:
        result = result * size
    return result


def divide_exactly(dividend: Size, divisor: Size) -> Size | None:
    """The quotient, if the division of the polynomials leaves nothing. `divisor` is not 0."""
    quotient: Size = 0
    factors, scale = _get_terms(divisor)[0]
    while dividend != 0:
        product, coefficient = _get_terms(dividend)[0]
        if coefficient % scale or not Counter(factors) <= Counter(product):
            return None
        rest = tuple((Counter(product) - Counter(factors)).elements())
        step = _collect([(rest, coefficient // scale)])
        quotient, dividend = quotient + step, dividend - step * divisor
    return quotient


def extent(size: Size) -> int | None:
    """Its value in the call that is being translated for, if there is one."""
    total = 0
    for product, coefficient in _get_terms(size):
        known = [factor.extent for factor in product if factor.extent is not None]
        if len(known) < len(product):
            return None
        total += math.prod(known, start=coefficient)
    return total


def evaluate(size: Size, shapes: Mapping[str, tuple[int, ...]]) -> int:
    """Its value for inputs of these shapes."""

    def find(meaning: InputAxis | _Quotient) -> int:
        if isinstance(meaning, _Quotient):
            return evaluate(meaning.dividend, shapes) // meaning.divisor
        return shapes[meaning[0]][meaning[1]]

    return sum(
        math.prod((find(factor.meaning) for factor in product), start=coefficient)
        for product, coefficient in _get_terms(size)
    )


def find_range(size: Size) -> tuple[int, int]:
    """Bounds on its value in any call."""
    least = greatest = 0
    for product, coefficient in _get_terms(size):
        ends = [1]
        for factor in product:
            bounds = [0, MAX_SIZE]
            if isinstance(quotient := factor.meaning, _Quotient):
                bounds = [end // quotient.divisor for end in find_range(quotient.dividend)]
            ends = [end * bound for end in (min(ends), max(ends)) for bound in bounds]
        ends = [coefficient * max(-_MAX_PRODUCT, min(end, _MAX_PRODUCT)) for end in ends]
        least, greatest = least + min(ends), greatest + max(ends)
    return least, greatest


def origins(sizes: Iterable[Size]) -> frozenset[InputAxis]:
    """The axes that they depend on."""
    axes: set[InputAxis] = set()
    for size in sizes:
        for product, _ in _get_terms(size):
            for meaning in (factor.meaning for factor in product):
                axes |= origins([meaning.dividend]) if isinstance(meaning, _Quotient) else {meaning}
    return frozenset(axes)
