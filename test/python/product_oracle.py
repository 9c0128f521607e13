"""smalti.matmul in NumPy, and programs that ask for it."""

import math
from dataclasses import dataclass, field

import numpy as np
from oracle import (
    INTEGERS,
    NAMES,
    PLAIN,
    Parameter,
    Program,
    Quantization,
    f32,
    quantize,
    random_values,
    round_to,
)

from smalti._arrays import DTYPES

SIZES = [0, 1, 2, 3, 5, 7, 15, 16, 17, 31, 32, 33, 63, 64, 65, 96, 127, 128, 129, 211]


def exact_values(rng, shape, element):
    """Integers over their whole range, or floats whose sums are exact in any order."""
    if element in INTEGERS:
        return random_values(rng, shape, element)
    return round_to(rng.integers(-4, 5, shape), element)


@dataclass
class Operand:
    """`values` are as the product sees them; the program gets them transposed if asked."""

    values: np.ndarray
    quantization: Quantization = field(default_factory=Quantization)
    is_transposed: bool = False
    source: str = "input"
    tag: str | None = None

    @property
    def element(self):
        return NAMES[self.values.dtype]

    def centred(self):
        return self.values.astype(np.float64) - self.quantization.expand(self.values.shape)[1]

    def scales(self):
        scales = self.quantization.expand(self.values.shape)[0]
        return np.broadcast_to(scales, self.values.shape)

    def parameters(self):
        both = self.quantization.scale, self.quantization.zero_point
        return [parameter for parameter in both if parameter]

    def varies_along(self, dim):
        return any(parameter.blocks and parameter.blocks[dim] for parameter in self.parameters())

    def declare(self, program):
        """Its text in the op, and its type."""

        def turn(parameter):
            if not parameter or not parameter.blocks or not self.is_transposed:
                return parameter
            *batch, rows, columns = parameter.blocks
            values = np.swapaxes(parameter.values, -1, -2)
            return Parameter(values, [*batch, columns, rows], parameter.is_constant)

        first = len(program.inputs)
        values = np.swapaxes(self.values, -1, -2) if self.is_transposed else self.values
        if self.source == "constant" and values.size:
            name, type_ = program.constant(values)
        else:
            name, type_ = program.input(values, self.tag)
        turned = Quantization(turn(self.quantization.scale), turn(self.quantization.zero_point))
        text = f"{name} {'transposed' * self.is_transposed} {program.clause('from', turned)}"
        if self.source == "weight":
            program.mark_weights(first)
        return text, type_


def draw_parameter(rng, shape, blocks, make):
    if not any(blocks):
        return Parameter(make([]), None, rng.random() < 0.5)
    extents = [-(-size // block) if block else 1 for size, block in zip(shape, blocks, strict=True)]
    return Parameter(make(extents), list(blocks), rng.random() < 0.5 and all(extents))


@dataclass
class Matmul:
    lhs: Operand
    rhs: Operand
    element: str
    to: Quantization = field(default_factory=Quantization)
    bias: np.ndarray | None = None
    alpha: float | None = None
    beta: float | None = None
    convention: str = "onnx"
    tag: str | None = None

    @property
    def has_exact_sums(self):
        return (
            self.lhs.element in INTEGERS
            and not self.lhs.varies_along(-1)
            and not self.rhs.varies_along(-2)
        )

    def families(self, target, factor):
        """Those that may run it. `factor` is the type in which the kernel should multiply."""
        if target.device == "cpu" and factor == "bf16" and self.rhs.element != "bf16":
            factor = "f32"
        has_weights = self.rhs.source != "input" and self.rhs.values.shape[-2] != 1
        has_weights &= self.rhs.source == "weight" or self.rhs.values.size > 0
        *batch, rows, _ = self.lhs.values.shape
        # A batch that shares its rhs may become part of M.
        counts = [rows * math.prod(batch[first:]) for first in range(len(batch) + 1)]
        return {target.family(factor, count, has_weights) for count in counts}

    def expected(self):
        bias = None if self.beta == 0 else self.bias
        if self.has_exact_sums:
            sums = (self.lhs.centred() @ self.rhs.centred()).astype(np.int64)
            if bias is not None and bias.dtype == np.int32:
                sums, bias = sums + bias, None
            if self.element == "i32":
                return sums.astype(np.int32)
            sums = f32(sums.astype(np.int32))
            scale = _outer_scale(self.lhs, -1) * _outer_scale(self.rhs, -2)
            if self.element in INTEGERS and self.alpha is None and bias is None:
                multiplier = scale / self.to.expand(sums.shape)[0]
                unscaled = Quantization(None, self.to.zero_point)
                return quantize(sums * multiplier, self.element, unscaled, self.convention)
            sums = sums * scale
        else:
            lhs, rhs = (side.centred() * side.scales() for side in (self.lhs, self.rhs))
            sums = f32(lhs @ rhs)
        if self.alpha is not None:
            sums = sums * f32(self.alpha)
        if bias is not None:
            sums = sums + f32(bias) * f32(1 if self.beta is None else self.beta)
        return quantize(sums, self.element, self.to or PLAIN, self.convention)

    def declare(self, program):
        """The op's text, and its result's type."""
        (lhs, a), (rhs, b) = self.lhs.declare(program), self.rhs.declare(program)
        text = f"smalti.matmul {lhs}, {rhs} {program.clause('to', self.to)}"
        if self.bias is not None:
            text += " bias({} : {})".format(*program.input(self.bias))
        for name, value in (("alpha", self.alpha), ("beta", self.beta)):
            text += "" if value is None else f" {name} {float(value)}"
        shape = (
            *np.broadcast_shapes(self.lhs.values.shape[:-2], self.rhs.values.shape[:-2]),
            self.lhs.values.shape[-2],
            self.rhs.values.shape[-1],
        )
        output = program.type(shape, self.element, self.tag)
        return f"{text} convention {self.convention} : {a}, {b} -> {output}", output

    def run(self, target, is_open=False, **options):
        """The result, with any weights bound, and the dispatches that made it."""
        program = Program(is_open)
        return program.bind_and_run(target, *self.declare(program), **options)


def _outer_scale(operand, depth):
    shape = list(operand.values.shape)
    shape[depth] = 1
    return np.broadcast_to(operand.quantization.expand(shape)[0], shape)


def draw_shapes(rng, sizes=SIZES):
    """Of both operands, with batches that broadcast."""
    m, n, k = rng.choice(sizes, 3)
    batch = tuple(rng.integers(2, 4, rng.choice([0, 0, 0, 1, 2])))
    lhs, rhs = (
        tuple(size if rng.random() < 0.7 else 1 for size in batch)[rng.integers(2) :] for _ in "ab"
    )
    return (*lhs, m, k), (*rhs, k, n)


def draw_quantization(rng, values, scale_blocks, zero_blocks, scales, zero_element=None):
    """Either of the blocks, which are for the last two dimensions, may be None."""
    batch = [0] * (values.ndim - 2)
    scale_type = DTYPES[rng.choice(["f32", "f16", "bf16"])]
    scale = scale_blocks and draw_parameter(
        rng,
        values.shape,
        [*batch, *scale_blocks],
        lambda extents: np.asarray(f32(rng.choice(scales, extents))).astype(scale_type),
    )
    element = NAMES[values.dtype]
    zero = zero_blocks and draw_parameter(
        rng,
        values.shape,
        [*batch, *zero_blocks],
        lambda extents: (
            np.asarray(random_values(rng, extents, element))
            .astype(np.int64)
            .astype(DTYPES[zero_element or element])
        ),
    )
    return Quantization(scale, zero)


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]
