"""Reorders and binary ops to time: their programs, their inputs, and a check."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from harness import Array, Timer, aligned

import smalti
from smalti._arrays import DTYPES

FOUR_BIT = ("i4", "ui4", "f4E2M1FN")
BLOCKS = (2, 3, 4, 5, 8, 16)


@dataclass(frozen=True)
class Side:
    """A tensor's type, layout and parameters."""

    element: str
    tag: str
    scale: float | None = None
    zero_point: int | None = None
    # The dimension along which scales differ.
    axis: int | None = None

    def __str__(self) -> str:
        per_axis = "" if self.axis is None else f" per {chr(ord('a') + self.axis)}"
        return f"{self.element} {self.tag}{per_axis}"

    def type(self, shape: tuple[int, ...]) -> str:
        sizes = "".join(f"{size}x" for size in shape)
        return f'tensor<{sizes}{self.element}, #smalti.layout<"{self.tag}">>'

    def parameters(self, shape: tuple[int, ...]) -> dict[str, Array]:
        arrays: dict[str, Array] = {}
        if self.scale is not None:
            extents = [size if dim == self.axis else 1 for dim, size in enumerate(shape)]
            spread = np.linspace(1, 1.5, math.prod(extents)).reshape(extents)
            arrays["scale"] = (self.scale * spread).astype(np.float32)
        if self.zero_point is not None:
            arrays["zero_point"] = np.array(self.zero_point, DTYPES[self.element])
        return arrays


@dataclass(frozen=True)
class Elementwise:
    """A reorder if there is one operand, else `smalti.binary`."""

    shape: tuple[int, ...]
    operands: tuple[Side, ...]
    result: Side
    op: str = ""
    is_constant: bool = True
    options: str = ""

    @property
    def name(self) -> str:
        operands = ", ".join(dict.fromkeys(map(str, self.operands)))
        suffix = "" if self.is_constant else " (run-time)"
        return f"{self.op} {operands} to {self.result}{suffix}".strip()

    @cached_property
    def _program(self) -> tuple[str, list[Array]]:
        types = [side.type(self.shape) for side in self.operands]
        arguments = [f"%x{index}: {type_}" for index, type_ in enumerate(types)]
        parameters, lines, clauses = [], [], []
        for index, side in enumerate((*self.operands, self.result)):
            fields = []
            for kind, values in side.parameters(self.shape).items():
                element = "f32" if kind == "scale" else side.element
                type_ = f"tensor<{''.join(f'{size}x' for size in values.shape)}{element}>"
                fields.append(f"{kind}(%{kind}{index} : {type_})")
                if self.is_constant:
                    value = f'dense<"0x{values.tobytes().hex()}">'
                    lines.append(f"%{kind}{index} = arith.constant {value} : {type_}")
                else:
                    arguments.append(f"%{kind}{index}: {type_}")
                    parameters.append(values)
            lines += [f"%q{index} = smalti.quantization {' '.join(fields)}"] if fields else []
            clauses.append(f"{'from' if index < len(types) else 'to'} %q{index}" if fields else "")
        operands = ", ".join(f"%x{index} {clause}" for index, clause in enumerate(clauses[:-1]))
        op = f"smalti.binary {self.op}" if self.op else "smalti.reorder"
        output = self.result.type(self.shape)
        lines.append(
            f"%y = {op} {operands} {clauses[-1]} {self.options} : {', '.join(types)} -> {output}"
        )
        header = f"func.func @main({', '.join(arguments)}) -> {output} {{"
        source = "\n".join([header, *lines, f"return %y : {output}", "}"])
        return source, parameters

    @property
    def source(self) -> str:
        return self._program[0]

    @cached_property
    def inputs(self) -> list[Array]:
        rng = np.random.default_rng(0)
        shapes = smalti.compile(self.source, "reference").main.input_shapes
        arrays = []
        for side, declared in zip(self.operands, shapes, strict=False):
            shape = [size or 0 for size in declared]
            # A stretch of prime length, repeated, is much quicker to make.
            count, dtype = math.prod(shape), DTYPES[side.element]
            values = (
                rng.standard_normal(999983) * 2
                if "f" in side.element
                else rng.integers(-(2**15), 2**15, 999983)
            )
            arrays.append(aligned(np.resize(values.astype(dtype), count).reshape(shape)))
        return arrays + self._program[1]

    def count_bytes(self, result: Array) -> float:
        """Read and written, padding included."""
        arrays = zip(
            (*self.operands, self.result), (*self.inputs[: len(self.operands)], result), strict=True
        )
        return sum(array.nbytes / (2 if side.element in FOUR_BIT else 1) for side, array in arrays)

    def check(self, result: Array) -> None:
        """Compares the first and last slices along dimension 0 with the reference."""
        sides = (*self.operands, self.result)
        step = math.lcm(
            *(math.prod(block for dim, block in _blocks(side.tag) if dim == "a") for side in sides)
        )
        starts = {0, (self.shape[0] - 1) // step * step}
        for start in starts:
            count = min(step, self.shape[0] - start)
            part = replace(self, shape=(count, *self.shape[1:]))
            inputs = [
                _slice(array, side.tag, start, count)
                for side, array in zip(self.operands, self.inputs, strict=False)
            ]
            expected = smalti.compile(part.source, "reference").main(*inputs, *self._program[1])
            if expected.tobytes() != _slice(result, self.result.tag, start, count).tobytes():
                raise SystemExit(f"{self.name}: wrong result from\n{self.source}")

    def prepare(self, device: str, threads: int | None = None) -> tuple[Timer, float]:
        """A timer, which checks the first result that it times, and the bytes of one run."""
        main = smalti.compile(self.source, device, threads=threads).main
        unchecked = [self]

        def measure(seconds: float) -> float:
            elapsed, result = main.benchmark(*self.inputs, seconds=seconds)
            if unchecked:
                unchecked.pop().check(result)
            return elapsed

        return measure, self.count_bytes(main(*self.inputs))


def _blocks(tag: str) -> list[tuple[str, int]]:
    return [(dim, int(size)) for size, dim in re.findall(r"(\d+)([a-z])", tag)]


def _slice(array: Array, tag: str, start: int, count: int) -> Array:
    """The part of a physical array that holds `count` indices of dimension 0."""
    block = math.prod(size for dim, size in _blocks(tag) if dim == "a")
    return array.take(range(start // block, -(-(start + count) // block)), tag.lower().index("a"))


def random_reorders(seed: int, elements: int) -> Iterator[Elementwise]:
    """Twenty pairs of tags and types, on shapes of about `elements` elements."""
    rng = np.random.default_rng(seed)
    types = ["f32", "f16", "bf16", "i32", "i16", "i8", "ui8", "i4", "f8E4M3FN", "f8E5M2"]

    def draw(rank: int) -> Side:
        letters = [chr(ord("a") + dim) for dim in rng.permutation(rank)]
        blocks = [(rng.choice(BLOCKS), rng.choice(letters)) for _ in range(rng.integers(3))]
        outer = [x.upper() if any(x == dim for _, dim in blocks) else x for x in letters]
        return Side(
            rng.choice(types), "".join(outer) + "".join(f"{size}{dim}" for size, dim in blocks)
        )

    for _ in range(20):
        rank = int(rng.integers(2, 5))
        inner = [int(size) for size in rng.integers(32, [0, 0, 4096, 320, 80][rank], rank - 1)]
        yield Elementwise((-(-elements // math.prod(inner)), *inner), (draw(rank),), draw(rank))
