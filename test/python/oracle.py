"""The elementwise arithmetic in NumPy and ml_dtypes, and programs that ask for it."""

from dataclasses import dataclass
from fractions import Fraction

import ml_dtypes
import numpy as np
from support import function, guarded, tensor, to_physical

from smalti._arrays import DTYPES

INTEGERS = ["i32", "i16", "ui16", "i8", "ui8", "i4", "ui4"]
SATURATING = ["f8E4M3FN", "f8E5M2", "f4E2M1FN"]
FLOATS = ["f64", "f32", "f16", "bf16", *SATURATING]
CONVENTIONS = ["onnx", "torch", "onednn"]
NAMES = {dtype: name for name, dtype in DTYPES.items()}
f32 = np.float32


def bits(array):
    return np.asarray(array).view(f"u{np.asarray(array).itemsize}")


def width(element):
    return 4 if element in ("i4", "ui4", "f4E2M1FN") else 8 * DTYPES[element].itemsize


def every_value(element):
    return (
        np.arange(1 << width(element)).astype(f"u{DTYPES[element].itemsize}").view(DTYPES[element])
    )


def random_values(rng, shape, element):
    """Integers over their whole range; floats of many sizes, ties among them."""
    if element in INTEGERS:
        limits = ml_dtypes.iinfo(DTYPES[element])
        return rng.integers(limits.min, limits.max + 1, shape).astype(DTYPES[element])
    scaled = rng.standard_normal(shape) * 2.0 ** rng.integers(-6, 9, shape)
    return round_to(np.where(rng.random(shape) < 0.3, np.rint(scaled * 4) / 4, scaled), element)


def assert_same_bits(actual, expected):
    """A NaN may have any payload."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    wrong = bits(actual) != bits(expected)
    if NAMES[actual.dtype] not in INTEGERS:
        wrong &= ~(np.isnan(actual) & np.isnan(expected))
    where = np.argwhere(wrong)[:5].tolist()
    assert not wrong.any(), (
        f"{wrong.sum()} differ, at {where}: {actual[wrong][:5]}, not {expected[wrong][:5]}"
    )


def round_exactly(value, element):
    """One float to a narrower type, by rationals: ml_dtypes would round an f64 twice."""
    if not np.isfinite(value) or value == 0:
        return value
    info = ml_dtypes.finfo(DTYPES[element])
    step = Fraction(2) ** (max(int(np.frexp(value)[1]) - 1, int(info.minexp)) - int(info.nmant))
    rounded = round(Fraction(value) / step) * step
    return np.copysign(float(min(abs(rounded), Fraction(2) ** 200)), value)


def round_to(values, element, offset=0, limits=None, overflow=False):
    values, dtype = np.asarray(values, np.float64), DTYPES[element]
    if element in INTEGERS:
        least, greatest = limits or (ml_dtypes.iinfo(dtype).min, ml_dtypes.iinfo(dtype).max)
        whole = np.rint(np.where(np.isnan(values), 0, values)) + offset
        return np.clip(whole, least, greatest).astype(np.int64).astype(dtype)
    if element == "f4E2M1FN":
        values = np.where(np.isnan(values), 0, values)
    if element in SATURATING and not overflow:
        largest = float(ml_dtypes.finfo(dtype).max)
        values = np.clip(values, -largest, largest)
    if element in ("f64", "f32"):
        return np.asarray(values.astype(dtype))
    values = np.array(values)
    inexact = values.astype(f32) != values
    values[inexact] = [round_exactly(value, element) for value in values[inexact]]
    return np.asarray(values.astype(f32).astype(dtype))


@dataclass
class Parameter:
    values: np.ndarray
    blocks: list[int] | None = None
    is_constant: bool = True

    def expand(self, shape):
        """A value for each element, as an f64."""
        values = np.asarray(self.values).astype(np.float64)
        if self.blocks is None:
            return values
        extents = [
            -(-size // block) if block else 1
            for size, block in zip(shape, self.blocks, strict=True)
        ]
        indices = [
            np.arange(size) // (block or max(size, 1))
            for size, block in zip(shape, self.blocks, strict=True)
        ]
        return values.reshape(extents)[np.ix_(*indices)]


@dataclass
class Quantization:
    scale: Parameter | None = None
    zero_point: Parameter | None = None

    @staticmethod
    def of(scale, zero_point=None, is_constant=True):
        """For a whole tensor."""
        zero = None if zero_point is None else Parameter(np.int32(zero_point), None, is_constant)
        return Quantization(Parameter(f32(scale), None, is_constant), zero)

    def __bool__(self):
        return bool(self.scale or self.zero_point)

    def expand(self, shape):
        return (
            f32(self.scale.expand(shape) if self.scale else 1),
            self.zero_point.expand(shape) if self.zero_point else np.float64(0),
        )


PLAIN = Quantization()


def dequantize(array, quantization):
    scale, zero = quantization.expand(array.shape)
    values = array.astype(np.float64)
    return (
        f32(values - zero) if NAMES[array.dtype] in INTEGERS else f32(values) - f32(zero)
    ) * scale


def quantize(values, element, quantization, convention="onnx", **rounding):
    scale, zero = quantization.expand(np.shape(values))
    scaled = values * (f32(1) / scale) if convention == "torch" else values / scale
    if not quantization.zero_point or (element in INTEGERS and convention != "onednn"):
        return round_to(scaled, element, zero, **rounding)
    if element in INTEGERS:
        scaled = np.where(np.isnan(scaled), f32(0), scaled)
    return round_to(scaled + f32(zero), element, **rounding)


class Program:
    """Collects a function's inputs and lines, and runs it."""

    def __init__(self, is_open=False, open_sizes=()):
        """Every size but 1 is left to run time with `is_open`, and so is any of `open_sizes`."""
        self.is_open, self.open_sizes = is_open, open_sizes
        self.types, self.inputs, self.lines, self.weights = [], [], [], []

    def type(self, shape, element, tag=None):
        sizes = [
            None if (self.is_open and size != 1) or size in self.open_sizes else size
            for size in shape
        ]
        return tensor(sizes, element, tag)

    def constant(self, values):
        type_ = tensor(values.shape, NAMES[values.dtype])
        return self.define(f'arith.constant dense<"0x{values.tobytes().hex()}"> : {type_}'), type_

    def mark_weights(self, first):
        """The tensors among the arguments from that one on."""
        self.weights += [i for i in range(first, len(self.types)) if self.types[i] != "index"]

    def define(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def argument(self, type_, value):
        self.types.append(type_)
        self.inputs.append(guarded(np.asarray(value)))
        return f"%{len(self.types) - 1}"

    def input(self, array, tag=None):
        """Returns its name and type. Its padding is poisoned."""
        type_ = self.type(array.shape, NAMES[array.dtype], tag)
        poison = np.array(0x7 if array.itemsize == 1 else -1).astype(f"u{array.itemsize}")
        name = self.argument(type_, to_physical(bits(array), tag, poison).view(array.dtype))
        if self.is_open and tag:
            sizes = [self.argument("index", np.int64(size)) for size in array.shape if size != 1]
            name = self.define(f"smalti.sized {name} [{', '.join(sizes)}] : {type_}")
        return name, type_

    def _parameter(self, keyword, parameter):
        if parameter is None:
            return ""
        values = np.asarray(parameter.values)
        name, type_ = self.constant(values) if parameter.is_constant else self.input(values)
        blocks = "" if parameter.blocks is None else f"blocks {[int(b) for b in parameter.blocks]}"
        return f"{keyword}({name} : {type_}) {blocks}"

    def clause(self, keyword, quantization):
        if not quantization:
            return ""
        scale = self._parameter("scale", quantization.scale)
        zero = self._parameter("zero_point", quantization.zero_point)
        return f"{keyword} {self.define(f'smalti.quantization {scale} {zero}')}"

    def compile(self, target, last, output, **options):
        body = "\n".join([*self.lines, f"%y = {last}"])
        return target.compile(function(self.types, output, body, self.weights), **options).main

    def bind(self, target, last, output, **options):
        """The arrays are overwritten afterwards, as a caller is free to do."""
        weights = [guarded(self.inputs[index]) for index in self.weights]
        main = self.compile(target, last, output, **options).bind(*weights)
        for array in weights:
            bits(array)[...] = 0x55
        return main

    def bind_and_run(self, target, last, output, **options):
        """The result, and a line for each dispatch."""
        main = self.bind(target, last, output, **options)
        inputs = [array for index, array in enumerate(self.inputs) if index not in self.weights]
        return main(*inputs), main.explain(*inputs).splitlines()

    def run(self, target, last, output, dispatches=1):
        main = self.compile(target, last, output)
        if target.device != "reference":
            assert len(main.explain(*self.inputs).splitlines()) == dispatches
        return main(*self.inputs)


def reorder(
    target, array, element, source=PLAIN, result=PLAIN, options="", tags=(None, None), is_open=False
):
    program = Program(is_open)
    name, type_ = program.input(array, tags[0])
    output = program.type(array.shape, element, tags[1])
    clauses = f"{program.clause('from', source)} {program.clause('to', result)}"
    return program.run(
        target, f"smalti.reorder {name} {clauses} {options} : {type_} -> {output}", output
    )


def physical(array, tag):
    return to_physical(bits(array), tag).view(array.dtype)


def random_quantization(rng, shape, element):
    """Per tensor, per axis or per group, each parameter with blocks of its own."""

    def draw(make):
        blocks = [rng.choice([0, 0, 1, 2, 3, 16]) for _ in shape] if rng.random() < 0.7 else None
        extents = [
            -(-size // block) if block else 1
            for size, block in zip(shape, blocks or [], strict=False)
        ]
        if blocks and rng.random() < 0.3:
            extents = [extent for extent, block in zip(extents, blocks, strict=True) if block]
        return Parameter(make(extents), blocks, rng.random() < 0.5)

    scale_type = DTYPES[rng.choice(["f32", "f32", "f16", "bf16", "f8E8M0FNU"])]
    scale = draw(
        lambda extents: np.asarray(f32(rng.choice([0.5, 0.1, 0.3, 3], extents))).astype(scale_type)
    )
    zero_type = rng.choice([element, "i32"]) if element in INTEGERS else "i32"
    small = "i4" if zero_type == "i32" else zero_type
    zero = draw(
        lambda extents: (
            random_values(rng, extents, small).astype(np.int64).astype(DTYPES[zero_type])
        )
    )
    return Quantization(scale if rng.random() < 0.9 else None, zero if rng.random() < 0.6 else None)
