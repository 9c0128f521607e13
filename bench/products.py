"""A matrix product to time: its program, its operands, and a check of its result."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from harness import Array, Timer, aligned

import smalti
from smalti._arrays import DTYPES

CHECKED_ROWS = 64


@dataclass(frozen=True)
class Product:
    """The rhs is a weight. With ui8, it is i8."""

    m: int
    n: int
    k: int
    element: str
    # "texture", or "mmt4d" with `tiles` that divide the sizes.
    form: str = ""
    tiles: tuple[int, int, int] = (1, 1, 1)
    batch: int = 1

    @property
    def name(self) -> str:
        batch = f"{self.batch} of " * (self.batch > 1)
        return f"{batch}{self.m}x{self.n}x{self.k} {self.element} {self.form}".strip()

    @property
    def operations(self) -> int:
        return 2 * self.batch * self.m * self.n * self.k

    @property
    def sum(self) -> str:
        return "i32" if "i" in self.element else "f32"

    @property
    def elements(self) -> tuple[str, str, str]:
        return self.element, self.element.removeprefix("u"), self.sum

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        """Of the operands and the result."""
        batch = (self.batch,) * (self.batch > 1)
        return [(*batch, self.m, self.k), (*batch, self.k, self.n), (*batch, self.m, self.n)]

    @property
    def result_shape(self) -> tuple[int, ...]:
        m0, n0, _ = self.tiles
        return (self.m // m0, self.n // n0, m0, n0) if self.form == "mmt4d" else self.shapes[2]

    def types(self, kind: str) -> list[str]:
        """The same as `kind`: tensor or memref."""
        shapes, encoding = self.shapes, ', #smalti.texture<"W">' * (self.form == "texture")
        if self.form == "mmt4d":
            m0, n0, k0 = self.tiles
            m, n, k = self.m // m0, self.n // n0, self.k // k0
            shapes = [(m, k, m0, k0), (n, k, n0, k0), (m, n, m0, n0)]
        return [
            f"{kind}<{'x'.join(map(str, shape))}x{element}{encoding}>"
            for shape, element in zip(shapes, self.elements, strict=True)
        ]

    @property
    def source(self) -> str:
        a, b, c = self.types("tensor")
        op = "mmt4d" if self.form == "mmt4d" else "matmul"
        return f"""func.func @main(%a: {a}, %b: {b} {{smalti.weight}}) -> {c} {{
          %c = smalti.{op} %a, %b : {a}, {b} -> {c}
          return %c : {c}
        }}"""

    @cached_property
    def operands(self) -> tuple[Array, Array]:
        rng = np.random.default_rng(0)
        # A stretch of prime length, repeated, is much quicker to make than fresh values.
        lhs, rhs = (
            aligned(np.resize(_draw(rng, element), math.prod(shape)).reshape(shape))
            for shape, element in zip(self.shapes[:2], self.elements[:2], strict=True)
        )
        return lhs, rhs

    @cached_property
    def arguments(self) -> tuple[Array, Array]:
        """The operands as the program takes them."""
        lhs, rhs = self.operands
        if self.form == "mmt4d":
            m0, n0, k0 = self.tiles
            return _pack(lhs, m0, k0), _pack(rhs.T, n0, k0)
        if self.form == "texture":
            return lhs.reshape(self.m, -1, 4), rhs.reshape(self.k, -1, 4)
        return lhs, rhs

    def is_right(self, result: Array) -> bool:
        """Checks rows from the first to the last in full, and every row's and column's sum."""
        if self.form == "mmt4d":
            result = result.transpose(0, 2, 1, 3)
        result = result.reshape(self.shapes[2])
        rows, *expected = self._expected
        slack = 0 if self.sum == "i32" else 2.0**-22 * self.k
        comparisons = zip(
            (result[..., rows, :], result.sum(-1, np.float64), result.sum(-2, np.float64)),
            expected,
            (slack, slack * self.n**0.5, slack * self.m**0.5),
            strict=True,
        )
        return all(np.all(np.abs(got - wanted) <= bound) for got, wanted, bound in comparisons)

    @cached_property
    def _expected(self) -> tuple[Array, Array, Array, Array]:
        lhs, rhs = (operand.astype(np.float64) for operand in self.operands)
        rows = np.linspace(0, self.m - 1, min(CHECKED_ROWS, self.m)).astype(int)
        row_sums = (lhs @ rhs.sum(-1, keepdims=True))[..., 0]
        column_sums = (lhs.sum(-2, keepdims=True) @ rhs)[..., 0, :]
        return rows, lhs[..., rows, :] @ rhs, row_sums, column_sums

    def bind(self, module: smalti.Module) -> smalti.Function:
        return module.main.bind(self.arguments[1])

    def timer(self, function: smalti.Function) -> Timer:
        """For a bound function. Stops the run if a timed result is wrong."""

        def measure(seconds: float) -> float:
            elapsed, result = function.benchmark(self.arguments[0], seconds=seconds)
            if not self.is_right(result):
                explanation = function.explain(self.arguments[0])
                raise SystemExit(f"{self.name}: wrong result from\n{explanation}")
            return elapsed

        return measure


def _draw(rng: np.random.Generator, element: str) -> Array:
    count = 999983
    values = rng.integers(256, size=count) if "i" in element else rng.uniform(-1, 1, count)
    return values.astype(DTYPES[element])


def _pack(matrix: Array, rows: int, depth: int) -> Array:
    return aligned(matrix.reshape(-1, rows, matrix.shape[1] // depth, depth).transpose(0, 2, 1, 3))
