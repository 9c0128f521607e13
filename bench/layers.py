"""A model's linear layer to time: its program, its weights, and a check of its result."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from harness import Array, Timer, aligned

import smalti
from smalti._arrays import DTYPES

GROUP = 32
BITS = {"f32": 32, "f16": 16, "bf16": 16, "i8": 8, "i4": 4}
CHECKED = 48
MAX_COPIES = 64
# N and K of the linear layers of public models.
MODELS = {
    "BERT-base": [(768, 768), (3072, 768), (768, 3072)],
    "BERT-large": [(1024, 1024), (4096, 1024), (1024, 4096)],
    "GPT-2 XL": [(4800, 1600), (6400, 1600), (1600, 6400)],
    "Llama 2 7B": [(12288, 4096), (11008, 4096), (4096, 11008)],
    "Llama 2 13B": [(5120, 5120), (13824, 5120), (5120, 13824)],
    "Llama 3.2 1B": [(2048, 2048), (8192, 2048), (2048, 8192)],
    "Llama 3 8B": [(6144, 4096), (4096, 14336)],
    "Phi-3 mini": [(9216, 3072), (16384, 3072), (3072, 8192)],
    "Qwen2.5 7B": [(3584, 3584), (18944, 3584), (3584, 18944)],
    "Gemma 2 9B": [(14336, 3584), (3584, 14336)],
}


def draw_shapes(seed: int, rows: list[int]) -> list[tuple[int, int, int]]:
    """Ten layers of real models, at each of `rows` in turn."""
    layers = [layer for model in MODELS.values() for layer in model]
    drawn = np.random.default_rng(seed).choice(len(layers), 10, replace=False)
    return [(rows[turn % len(rows)], *layers[index]) for turn, index in enumerate(drawn)]


def _tensor(rows: int | str, columns: int | str, element: str) -> str:
    return f"tensor<{rows}x{columns}x{element}>"


def _repeat(values: Array, *shape: int) -> Array:
    """A stretch of prime length, repeated, is much quicker to make than fresh values."""
    return aligned(np.resize(values, math.prod(shape)).reshape(shape))


@dataclass(frozen=True)
class Layer:
    """f32 in and out. Integer weights have an f16 scale for each 32 along K.

    The activations are multiplied as `activations`: f32, f16, or i8 in groups of 32.
    """

    m: int
    n: int
    k: int
    weights: str
    activations: str = "f32"
    # How many layers a run takes in turn, each with weights of its own.
    copies: int = 1
    # Which of M, N and K are left to run time.
    open_sizes: str = ""

    @property
    def name(self) -> str:
        return f"{self.m}x{self.n}x{self.k} {self.weights}"

    @property
    def is_quantized(self) -> bool:
        return "i" in self.weights

    @property
    def weight_bytes(self) -> int:
        scales = self.n * (self.k // GROUP) * 2 * self.is_quantized
        return self.n * self.k * BITS[self.weights] // 8 + scales

    @property
    def source(self) -> str:
        m, n, k = ("?" if name in self.open_sizes else getattr(self, name) for name in "mnk")
        groups = "?" if k == "?" else self.k // GROUP
        x, a, y = _tensor(m, k, "f32"), _tensor(m, k, self.activations), _tensor(m, n, "f32")
        w, s = _tensor(n, k, self.weights), _tensor(n, groups, "f16")
        arguments, lines = [], []
        for i in range(self.copies):
            arguments += [f"%x{i}: {x}", f"%w{i}: {w} {{smalti.weight}}"]
            lhs, rhs = f"%a{i}", f"%w{i} transposed"
            if self.is_quantized:
                arguments.append(f"%s{i}: {s} {{smalti.weight}}")
                lines.append(f"%q{i} = smalti.quantization scale(%s{i} : {s}) blocks [1, {GROUP}]")
                rhs += f" from %q{i}"
            if self.activations == "i8":
                t = _tensor(m, groups, "f32")
                lines += [
                    f"%a{i}, %t{i} = smalti.dynamic_quantize %x{i} blocks [1, {GROUP}]"
                    f" : {x} -> {a}, {t}",
                    f"%p{i} = smalti.quantization scale(%t{i} : {t}) blocks [1, {GROUP}]",
                ]
                lhs += f" from %p{i}"
            else:
                lines.append(f"%a{i} = smalti.reorder %x{i} : {x} -> {a}")
            lines.append(f"%y{i} = smalti.matmul {lhs}, {rhs} : {a}, {w} -> {y}")
        results = ", ".join([y] * self.copies)
        names = ", ".join(f"%y{i}" for i in range(self.copies))
        header = f"func.func @main({', '.join(arguments)}) -> ({results}) {{"
        return "\n".join([header, *lines, f"return {names} : {results}", "}"])

    @cached_property
    def x(self) -> Array:
        values = np.random.default_rng(0).uniform(-1, 1, 99991)
        return _repeat(values.astype(np.float32), self.m, self.k)

    @cached_property
    def parameters(self) -> list[Array]:
        """The weights, as N x K, and any scales."""
        rng, top = np.random.default_rng(1), 2 ** (BITS[self.weights] - 1)
        if not self.is_quantized:
            return [_repeat(rng.uniform(-1, 1, 99991).astype(DTYPES[self.weights]), self.n, self.k)]
        values = rng.integers(-top, top, 99991).astype(DTYPES[self.weights])
        scales = (rng.uniform(0.5, 1, 9973) / top).astype(np.float16)
        return [_repeat(values, self.n, self.k), _repeat(scales, self.n, self.k // GROUP)]

    def find_error(self, result: Array) -> float:
        """The worst over rows and columns from first to last, in units of a typical sum."""
        rows, columns = (np.linspace(0, size - 1, CHECKED).astype(int) for size in result.shape)
        weights = self.parameters[0][columns].astype(np.float64)
        if self.is_quantized:
            weights *= self.parameters[1][columns].repeat(GROUP, 1)
        exact = self.x[rows].astype(np.float64) @ weights.T
        return float(np.abs(result[np.ix_(rows, columns)] - exact).max() / exact.std())

    @property
    def operations(self) -> int:
        return 2 * self.m * self.n * self.k

    def out_of(self, cache_bytes: int) -> "Layer":
        """With enough copies that the weights cannot stay in a cache of that size."""
        return replace(self, copies=min(-(-3 * cache_bytes // self.weight_bytes), MAX_COPIES))

    def bind(self, module: smalti.Module) -> smalti.Function:
        return module.main.bind(*self.parameters * self.copies)

    def timer(self, function: smalti.Function) -> Timer:
        """For one layer. Stops the run if a timed result is wrong."""
        inputs = [self.x] * self.copies
        allowed = {"f32": 1e-4, "f16": 4e-3, "bf16": 3e-2, "i8": 4e-2}[self.activations]

        def measure(seconds: float) -> float:
            elapsed, results = function.benchmark(*inputs, seconds=seconds)
            if not self.find_error(results[-1] if self.copies > 1 else results) < allowed:
                raise SystemExit(f"{self.name}: wrong result from\n{function.explain(*inputs)}")
            return elapsed / self.copies

        return measure
