"""addmm, and products of quantized operands, against NumPy bit for bit."""

import numpy as np
import pytest
from oracle import CONVENTIONS, Parameter, Program, Quantization, assert_same_bits, f32, physical
from product_oracle import (
    Matmul,
    Operand,
    draw_quantization,
    draw_shapes,
    exact_values,
    pick,
)
from support import PRODUCT_TARGETS, random_tag

from smalti._arrays import DTYPES

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
MORE_TARGETS = PRODUCT_TARGETS
FLOATS = ["f32", "f16", "bf16"]


def draw_operands(rng, lhs_element, rhs_element, **shapes):
    lhs, rhs = draw_shapes(rng, **shapes)
    source = pick(rng, "input", "weight", "weight", "constant")
    return (
        Operand(exact_values(rng, lhs, lhs_element), is_transposed=rng.random() < 0.3),
        Operand(exact_values(rng, rhs, rhs_element), Quantization(), rng.random() < 0.5, source),
    )


def add_bias(rng, case, element):
    rows, columns = case.lhs.values.shape[-2], case.rhs.values.shape[-1]
    case.bias = exact_values(rng, pick(rng, (columns,), (rows, 1), (rows, columns), ()), element)


def check(target, case, factor, is_open):
    result, dispatches = case.run(target, is_open)
    assert any(family in dispatches[-1] for family in case.families(target, factor))
    # The order of a sum decides the sign of a zero.
    expected = physical(case.expected(), case.tag)
    assert_same_bits(np.where(result == 0, expected * (expected == 0), result), expected)


@pytest.mark.parametrize("seed", range(15))
def test_addmm(target, seed):
    rng = np.random.default_rng(seed)
    element = FLOATS[seed % 3]
    case = Matmul(*draw_operands(rng, element, element), pick(rng, *FLOATS))
    add_bias(rng, case, pick(rng, *FLOATS))
    case.alpha, case.beta = pick(rng, None, 0.3, -2), pick(rng, None, 0.7, 0)
    if case.beta == 0:
        case.bias = np.full_like(case.bias, np.nan)
    check(target, case, element, is_open=seed % 5 == 4)


@pytest.mark.parametrize("seed", range(24))
def test_integers(target, seed):
    """Any mix of signs, zero points on both sides, and every kind of result."""
    rng = np.random.default_rng(100 + seed)
    lhs, rhs = draw_operands(rng, pick(rng, "i8", "ui8"), pick(rng, "i8", "ui8", "i4", "ui4"))
    element = ["i32", pick(rng, *FLOATS), pick(rng, "i8", "ui8", "i16", "i4")][seed % 3]
    for operand, line in ((lhs, (1, 0)), (rhs, (0, 1))):
        operand.quantization = draw_quantization(
            rng,
            operand.values,
            None if element == "i32" else pick(rng, (0, 0), line),
            pick(rng, None, (0, 0), line),
            [0.02, 0.031, 0.5],
            pick(rng, None, "i32"),
        )
    case = Matmul(lhs, rhs, element, convention=pick(rng, *CONVENTIONS))
    if seed % 3 == 2:
        case.to = Quantization.of(pick(rng, 0.5, 7.3), 3, is_constant=rng.random() < 0.5)
    if rng.random() < 0.6:
        add_bias(rng, case, "i32" if element == "i32" else pick(rng, "i32", "f32"))
    is_open = seed % 4 == 3
    if not is_open and rng.random() < 0.3:
        case.tag = random_tag(rng, max(lhs.values.ndim, rhs.values.ndim))
    check(target, case, "i8", is_open)


@pytest.mark.parametrize("seed", range(28))
def test_quantized_weights(target, seed):
    rng = np.random.default_rng(200 + seed)
    stored = ["i8", "ui8", "i4", "ui4", "f8E4M3FN", "f8E5M2", "f4E2M1FN"][seed % 7]
    element = FLOATS[seed % 3]
    lhs, rhs = draw_operands(rng, element, stored)
    blocks = pick(rng, (32, 1), (32, 1), (16, 1), (128, 1), (24, 1), (0, 1), (64, 16))
    zero_blocks = None if "f" in stored else pick(rng, None, blocks, (0, 0))
    rhs.quantization = draw_quantization(
        rng, rhs.values, blocks, zero_blocks, [0.25, 0.5, -1], pick(rng, None, None, "i32")
    )
    check(target, Matmul(lhs, rhs, pick(rng, "f32", element)), element, is_open=seed % 4 == 3)


@pytest.mark.parametrize("seed", range(16))
def test_integers_in_groups(target, seed):
    rng = np.random.default_rng(300 + seed)
    stored = ["i4", "ui4", "i8", "ui4"][seed % 4]
    is_asymmetric = rng.random() < 0.4
    lhs, rhs = draw_operands(rng, "ui8" if is_asymmetric else "i8", stored)
    group = pick(rng, 32, 32, 64, 128)
    lhs.quantization = draw_quantization(
        rng,
        lhs.values,
        (1, 0) if is_asymmetric else pick(rng, (1, 0), (1, 32), (0, 0)),
        (1, 0) if is_asymmetric else None,
        [0.5, 1],
    )
    zero_blocks = (group, 1) if "4" in stored and rng.random() < 0.6 else None
    rhs.quantization = draw_quantization(rng, rhs.values, (group, 1), zero_blocks, [0.5, 1])
    check(target, Matmul(lhs, rhs, "f32"), "i8", is_open=seed % 5 == 4)


@pytest.mark.parametrize("seed", range(4))
def test_groups_that_integer_sums_cannot_take(target, seed):
    """Bytes with a zero point for each group, or groups of 24, multiply as floats."""
    rng = np.random.default_rng(400 + seed)
    lhs, rhs = draw_operands(rng, "i8", "ui8" if seed % 2 else "i4", sizes=[17, 40, 50])
    blocks = (32 if seed % 2 else 24, 1)
    rhs.quantization = draw_quantization(rng, rhs.values, blocks, blocks, [0.5, 1])
    check(target, Matmul(lhs, rhs, "f32"), "f32", is_open=False)


@pytest.mark.parametrize("stored", ["f16", "ui4", "i8"])
def test_one_copy_of_the_weights_serves_every_size(target, stored):
    rng = np.random.default_rng(5)
    element = "i8" if stored == "i8" else "f16"
    rhs = Operand(exact_values(rng, (160, 125), stored), is_transposed=True, source="weight")
    if stored == "ui4":
        rhs.quantization = draw_quantization(rng, rhs.values, (32, 1), (32, 1), [0.5, 1])
    case = Matmul(Operand(exact_values(rng, (3, 160), element)), rhs, "f32")
    program = Program(open_sizes=[3])
    main = program.bind(target, *case.declare(program))
    kernels = set()
    for rows in (1, 2, 7, 16, 33, 70, 130, 0, 600):
        case.lhs.values = exact_values(rng, (rows, 160), element)
        *packs, dispatch = main.explain(case.lhs.values).splitlines()
        assert len(packs) <= (rows > 16)
        assert any(family in dispatch for family in case.families(target, element))
        kernels.add(dispatch)
        np.testing.assert_array_equal(main(case.lhs.values), case.expected())
    if target.device != "reference":
        assert len(kernels) >= 2
        assert main.kept_bytes <= 1.3 * rhs.values.nbytes


def test_dynamically_quantized_activations(target):
    rng = np.random.default_rng(6)
    x = f32(rng.integers(-127, 128, (19, 96)))
    x[:, ::32] = 127
    rhs = Operand(exact_values(rng, (96, 40), "i4"), source="weight")
    rhs.quantization = draw_quantization(rng, rhs.values, (32, 1), None, [0.5, 1])
    program = Program()
    (name, type_), (weights, weights_type) = program.input(x), rhs.declare(program)
    program.lines += [
        f"%x, %s = smalti.dynamic_quantize {name} blocks [1, 32]"
        f" : {type_} -> tensor<19x96xi8>, tensor<19x3xf32>",
        "%q = smalti.quantization scale(%s : tensor<19x3xf32>) blocks [1, 32]",
    ]
    output = "tensor<19x40xf32>"
    text = f"smalti.matmul %x from %q, {weights} : tensor<19x96xi8>, {weights_type} -> {output}"
    result, dispatches = program.bind_and_run(target, text, output)
    assert target.family("i8", 19) in dispatches[-1]
    np.testing.assert_array_equal(result, x @ (rhs.centred() * rhs.scales()))


def test_half_sums_only_when_asked(target):
    """2048 + 1 is not an f16, so sums in f16 would stop there."""
    ones = np.ones((16, 4096), np.float16)
    program = Program()
    (a, a_type), (b, b_type) = program.input(ones), program.input(ones / 64)
    output = "tensor<16x16xf16>"
    for option in ("", "accumulate f16"):
        text = f"smalti.matmul {a}, {b} transposed {option} : {a_type}, {b_type} -> {output}"
        result, dispatches = program.bind_and_run(target, text, output)
        assert ("f16 sums" in dispatches[-1]) == bool(option and target.has("cooperative"))
        assert np.all(np.abs(result - 64) <= (32 if option else 0))


def whole(values, element):
    return np.asarray(values).astype(DTYPES[element])


ODD_WEIGHTS = (np.arange(23)[:, None] + np.arange(3)) % 16 - 8
TINY = Quantization(Parameter(np.full((1, 1), 2.0**-20, np.float16), [32, 1]))


@pytest.mark.parametrize("source", ["input", "weight"])
@pytest.mark.parametrize("rows", [1, 9])
@pytest.mark.parametrize(
    ("lhs", "rhs", "element", "expected"),
    [
        pytest.param(
            Operand(whole([[255, 255]], "ui8")),
            Operand(whole([[127, -128]] * 2, "i8")),
            "i32",
            [64770, -65280],
            id="16-bit pair sums",
        ),
        pytest.param(
            Operand(np.ones((1, 32), f32)),
            Operand(whole([[7]] * 32, "i4"), TINY),
            "f32",
            [2.13623046875e-4],
            id="subnormal f16 scale",
        ),
        pytest.param(
            Operand(np.ones((1, 23), f32)),
            Operand(whole(ODD_WEIGHTS, "i4")),
            "f32",
            [-43, -36, -29],
            id="odd K with 4 bits",
        ),
        pytest.param(
            Operand(whole([[10] * 5], "ui8"), Quantization(None, Parameter(np.uint8(7)))),
            Operand(whole([[1, 2, 3]] * 5, "i8")),
            "i32",
            [15, 30, 45],
            id="padding meets a zero point",
        ),
    ],
)
def test_cases_that_libraries_get_wrong(target, lhs, rhs, element, expected, rows, source):
    repeated = Operand(lhs.values.repeat(rows, 0), lhs.quantization)
    result, _ = Matmul(repeated, Operand(rhs.values, rhs.quantization, True, source), element).run(
        target
    )
    assert result.tolist() == [expected] * rows


def test_addmm_with_nothing_to_sum(target):
    empty = Operand(np.ones((3, 0), f32)), Operand(np.ones((0, 2), f32), source="weight")
    result, _ = Matmul(*empty, "f32", bias=np.array(5, f32), beta=3).run(target)
    assert result.tolist() == [[15, 15]] * 3
