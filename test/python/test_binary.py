"""Quantized binary ops against NumPy, bit for bit."""

import numpy as np
import pytest
from oracle import (
    CONVENTIONS,
    PLAIN,
    Program,
    Quantization,
    assert_same_bits,
    dequantize,
    every_value,
    f32,
    physical,
    quantize,
    random_quantization,
    random_values,
)
from support import random_tag

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
OPS = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "min": np.minimum,
    "max": np.maximum,
}


def check(
    target,
    op,
    lhs,
    rhs,
    element,
    quantizations,
    *,
    convention="onnx",
    alpha=None,
    clamp=None,
    tags=(None,) * 3,
    is_open=False,
):
    """Runs the op, compares it with the oracle, and returns the oracle's logical result."""
    program = Program(is_open)
    (a, a_type), (b, b_type) = program.input(lhs, tags[0]), program.input(rhs, tags[1])
    clauses = [
        program.clause(*pair) for pair in zip(("from", "from", "to"), quantizations, strict=True)
    ]
    options = f"convention {convention}" + (f" alpha {alpha}" if alpha else "")
    options += f" at_least {clamp[0]} at_most {clamp[1]}" if clamp else ""

    values = OPS[op](
        dequantize(lhs, quantizations[0]), f32(alpha or 1) * dequantize(rhs, quantizations[1])
    )
    values = np.clip(values, *f32(clamp)) if clamp else values
    expected = quantize(values, element, quantizations[2], convention)
    output = program.type(expected.shape, element, tags[2])
    operands = f"{a} {clauses[0]}, {b} {clauses[1]} {clauses[2]}"
    text = f"smalti.binary {op} {operands} {options} : {a_type}, {b_type} -> {output}"
    assert_same_bits(program.run(target, text, output), physical(expected, tags[2]))
    return expected


@pytest.mark.parametrize("is_constant", [True, False], ids=["constant", "run-time"])
@pytest.mark.parametrize("convention", CONVENTIONS)
@pytest.mark.parametrize("op", OPS)
def test_all_pairs_with_many_ties(target, op, convention, is_constant):
    """An output scale twice the inputs' and an odd zero point put half the sums on a tie."""
    elements = {
        "onnx": ("ui8", "ui8", "ui8"),
        "torch": ("i8", "i8", "i8"),
        "onednn": ("ui8", "i8", "i8"),
    }[convention]
    lhs, rhs = np.meshgrid(every_value(elements[0]), every_value(elements[1]))
    scale = f32(0.1 if op in ("add", "min", "div") else 0.25)
    scales = (scale, scale, 2 * scale)
    quantizations = [
        Quantization.of(s, z, is_constant) for s, z in zip(scales, (3, 10, 101), strict=True)
    ]
    check(target, op, lhs, rhs, elements[2], quantizations, convention=convention)


@pytest.mark.parametrize("seed", range(8))
def test_all_pairs_with_any_constants(target, seed):
    """These are the ones that get a cheaper formula."""
    rng = np.random.default_rng(seed)
    element = ["i8", "ui8"][seed % 2]
    lhs, rhs = np.meshgrid(every_value(element), every_value(element))
    quantizations = [
        Quantization.of(rng.uniform(0.01, 0.1), rng.integers(0, 128)) for _ in range(3)
    ]
    op = ["add", "sub", "add", "mul"][seed % 4]
    check(
        target,
        op,
        lhs,
        rhs,
        element,
        quantizations,
        alpha=0.75 if seed == 1 else None,
        clamp=(0.0, 6.0) if seed > 5 else None,
    )


@pytest.mark.parametrize("seed", range(6))
def test_all_pairs_with_decimal_scales(target, seed):
    """Their ratios put a few sums so near a tie that fixed point needs exceptions, or fails."""
    rng = np.random.default_rng(seed)
    lhs, rhs = np.meshgrid(every_value("i8"), every_value("ui8"))
    scales = np.round(rng.uniform(0.01, 0.1, 3), 3 + seed % 3)
    quantizations = [Quantization.of(scale, rng.integers(0, 128)) for scale in scales]
    check(target, "add", lhs, rhs, ["i8", "ui8"][seed % 2], quantizations)


@pytest.mark.parametrize("seed", range(24))
def test_layouts_broadcasts_and_parameters(target, seed):
    rng = np.random.default_rng(100 + seed)
    is_open = seed % 6 == 5
    shape = tuple(rng.integers(1, 12, 2 if is_open else 4))
    elements = rng.choice(["i8", "ui8", "i8", "ui8", "i4", "i16", "f16", "f32"], 3)
    shapes = [tuple(size if rng.random() < 0.8 else 1 for size in shape) for _ in range(2)]
    shapes[1] = shapes[1][rng.choice([0, 0, 1]) :]
    shapes.append(np.broadcast_shapes(*shapes))
    packed = ["abcD4d", "acdB4b", "acBd4b", "acDB4d4b", "abCD4c4d"]
    tags = [
        rng.choice(packed) if len(own) == 4 and seed % 2 else random_tag(rng, len(own), (2, 4))
        for own in shapes
    ]
    lhs, rhs = (
        random_values(rng, own, element) for own, element in zip(shapes[:2], elements, strict=False)
    )
    quantizations = [
        random_quantization(rng, own, element)
        for own, element in zip(shapes, elements, strict=True)
    ]
    op = list(OPS)[seed % 4]
    check(
        target,
        op,
        lhs,
        rhs,
        elements[2],
        quantizations,
        convention=CONVENTIONS[seed % 3],
        tags=tags,
        alpha=-1.5 if op == "add" else None,
        clamp=(0.25, 90.5) if seed % 5 == 0 else None,
        is_open=is_open,
    )


def test_float_division_is_exact(target):
    rng = np.random.default_rng(9)
    lhs, rhs = (
        f32(rng.uniform(1, 2, 1 << 16) * 2.0 ** rng.integers(-60, 60, 1 << 16)) for _ in range(2)
    )
    special = f32([0, -0.0, np.inf, -np.inf, np.nan, 3e38, 1, -1.9999999])
    lhs[:64], rhs[:64] = (grid.ravel() for grid in np.meshgrid(special, special))
    # Devices may differ over subnormals.
    rhs[np.abs(lhs / rhs) < np.where(lhs / rhs == 0, 0, 2.0**-126)] = 1
    check(target, "div", lhs, rhs, "f32", [PLAIN] * 3)


def scale_bits(pattern, zero_point):
    return Quantization.of(np.uint32(pattern).view(f32), zero_point)


@pytest.mark.parametrize("count", [1, 1 << 14])
@pytest.mark.parametrize(
    ("lhs", "rhs", "quantizations", "expected"),
    [
        pytest.param(
            158,
            136,
            [scale_bits(0x3D2624F1, 112), scale_bits(0x3DB5E52E, 126), scale_bits(0x3DB8ED4C, 124)],
            154,
            id="near a tie",
        ),
        pytest.param(
            255,
            7,
            [Quantization.of(2**-17), Quantization.of(1), Quantization.of(1)],
            7,
            id="extreme ratio of scales",
        ),
    ],
)
def test_cases_that_libraries_get_wrong(target, lhs, rhs, quantizations, expected, count):
    operands = np.full(count, lhs, np.uint8), np.full(count, rhs, np.uint8)
    assert np.all(check(target, "add", *operands, "ui8", quantizations) == expected)


def test_both_sides_broadcast(target):
    row, column = np.int8([[1, 2]]), np.int8([[10], [20]])
    for operands in ((row, column), (column, row)):
        assert check(target, "add", *operands, "i8", [PLAIN] * 3).tolist() == [[11, 12], [21, 22]]
