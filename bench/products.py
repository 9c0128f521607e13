"""A matrix product to time: its program, its operands, and a check of its result."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from harness import Array, Timer, aligned

import smalti

DTYPES = {"f32": np.float32, "f16": np.float16, "i8": np.int8}
CHECKED_ROWS = 64


@dataclass(frozen=True)
class Product:
    m: int
    n: int
    k: int
    element: str

    @property
    def name(self) -> str:
        return f"{self.m}x{self.n}x{self.k} {self.element}"

    @property
    def operations(self) -> int:
        return 2 * self.m * self.n * self.k

    @property
    def sum(self) -> str:
        return "i32" if self.element == "i8" else "f32"

    def types(self, kind: str) -> tuple[str, str, str]:
        """Of the operands and the result, as `kind`: tensor or memref."""
        return (
            f"{kind}<{self.m}x{self.k}x{self.element}>",
            f"{kind}<{self.k}x{self.n}x{self.element}>",
            f"{kind}<{self.m}x{self.n}x{self.sum}>",
        )

    @property
    def source(self) -> str:
        a, b, c = self.types("tensor")
        return f"""func.func @main(%a: {a}, %b: {b}) -> {c} {{
          %c = smalti.matmul %a, %b : {a}, {b} -> {c}
          return %c : {c}
        }}"""

    @cached_property
    def operands(self) -> tuple[Array, Array]:
        rng = np.random.default_rng(0)

        def draw(*shape: int) -> Array:
            values = (
                rng.integers(-128, 128, shape) if self.sum == "i32" else rng.uniform(-1, 1, shape)
            )
            return aligned(values.astype(DTYPES[self.element]))

        return draw(self.m, self.k), draw(self.k, self.n)

    def is_right(self, result: Array) -> bool:
        """Checks rows from the first to the last in full, and every row's and column's sum."""
        lhs, rhs = (operand.astype(np.float64) for operand in self.operands)
        rows = np.linspace(0, self.m - 1, CHECKED_ROWS).astype(int)
        slack = 0 if self.sum == "i32" else 2.0**-22 * self.k
        comparisons = [
            (result[rows], lhs[rows] @ rhs, slack),
            (result.sum(1, np.float64), lhs @ rhs.sum(1), slack * self.n**0.5),
            (result.sum(0, np.float64), lhs.sum(0) @ rhs, slack * self.m**0.5),
        ]
        return all(np.all(np.abs(got - wanted) <= bound) for got, wanted, bound in comparisons)

    def timer(self, function: smalti.Function) -> Timer:
        """Stops the run if a timed result is wrong."""

        def measure(seconds: float) -> float:
            elapsed, result = function.benchmark(*self.operands, seconds=seconds)
            if not self.is_right(result):
                raise SystemExit(
                    f"{self.name}: wrong result from\n{function.explain(*self.operands)}"
                )
            return elapsed

        return measure
