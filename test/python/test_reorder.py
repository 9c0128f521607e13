"""Reorders against NumPy and ml_dtypes, bit for bit."""

import ml_dtypes
import numpy as np
import pytest
from oracle import (
    CONVENTIONS,
    FLOATS,
    INTEGERS,
    PLAIN,
    Parameter,
    Program,
    Quantization,
    assert_same_bits,
    bits,
    dequantize,
    every_value,
    f32,
    physical,
    quantize,
    random_quantization,
    random_values,
    reorder,
    round_to,
    width,
)
from support import random_tag, tensor

from smalti._arrays import DTYPES

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
TYPES = INTEGERS + FLOATS


def skip_without_f64(target, *elements):
    if "f64" in elements and target.device == "vulkan" and not target.has("float64"):
        pytest.skip("the target has no f64")


def hard_values(element):
    """Every value of a narrow type. Of a wide one, narrower types' ties and their neighbours."""
    if width(element) <= 16:
        return every_value(element)
    rng, dtype = np.random.default_rng(0), DTYPES[element]
    if element == "i32":
        ties = (rng.integers(256, 512, 200) * 2 + 1) << rng.integers(0, 21, 200)
        ties = np.concatenate([ties, ties * 2, -ties, [2**31 - 2, 1 - 2**31, 65519, 0]])
        return np.concatenate([ties - 1, ties, ties + 1]).astype(dtype)
    ties = [
        np.arange(-300, 300) + 0.5,
        [65535.5, 2**31 - 0.5, -(2**31) - 0.5, 2.0**32, 1e30, 464, 65520],
    ]
    for narrow in FLOATS[2:]:
        values = np.unique(every_value(narrow).astype(np.float64))
        middles = (values[1:] + values[:-1]) / 2
        ties.append(middles[:: 37 if width(narrow) == 16 else 1])
    ties.append(rng.integers(0, 2**31, 300).astype(np.uint32).view(f32) * (1 + 2.0**-24))
    ties.append((np.arange(9) + 0.5) * 2.0**-149)
    centres = np.concatenate(
        [*ties, [0, -0.0, np.inf, -np.inf, np.nan, 3.4028235677973366e38]]
    ).astype(dtype)
    return np.concatenate(
        [
            np.nextafter(centres, dtype.type(-np.inf)),
            centres,
            np.nextafter(centres, dtype.type(np.inf)),
        ]
    )


@pytest.mark.parametrize("source", [*TYPES, "f8E8M0FNU"])
def test_every_value_to_every_type(target, source):
    skip_without_f64(target, source)
    values = hard_values(source)
    has_f64 = target.device != "vulkan" or target.has("float64")
    cases = [(element, "") for element in TYPES if has_f64 or element != "f64"]
    cases += [("f8E4M3FN", "overflow"), ("f8E5M2", "overflow")]
    declared = tensor(values.shape, source)
    outputs = [tensor(values.shape, element) for element, _ in cases]
    body = "".join(
        f"%y{index} = smalti.reorder %x {option} : {declared} -> {output}\n"
        for index, ((_, option), output) in enumerate(zip(cases, outputs, strict=True))
    )
    names, types = ", ".join(f"%y{index}" for index in range(len(cases))), ", ".join(outputs)
    module = target.compile(
        f"func.func @main(%x: {declared}) -> ({types}) {{ {body} return {names} : {types} }}"
    )
    for (element, option), result in zip(cases, module.main(values), strict=True):
        if element == source:
            np.testing.assert_array_equal(bits(result), bits(values))
        else:
            assert_same_bits(
                result, round_to(values.astype(np.float64), element, overflow=bool(option))
            )


def random_shape(rng, rank):
    return tuple(rng.integers(1, [2, 700, 80, 20, 10, 6, 5][rank], rank))


@pytest.mark.parametrize("seed", range(40))
def test_random_tags_shapes_and_types(target, seed):
    rng = np.random.default_rng(seed)
    source, element = rng.choice(TYPES, 2)
    element = source if seed % 4 == 0 else element
    skip_without_f64(target, source, element)
    rank = seed % 7
    array = random_values(rng, random_shape(rng, rank), source)
    tags = [random_tag(rng, rank) if rank else None for _ in range(2)]
    result = reorder(target, array, element, tags=tags, is_open=seed % 5 == 1)
    assert_same_bits(result, physical(round_to(array.astype(np.float64), element), tags[1]))


@pytest.mark.parametrize("seed", range(36))
def test_random_parameters_and_sums(target, seed):
    rng = np.random.default_rng(1000 + seed)
    source, element = rng.choice([name for name in TYPES if name != "f64"], 2)
    rank, convention = rng.integers(1, 5), CONVENTIONS[seed % 3]
    shape = random_shape(rng, rank)
    array, earlier = random_values(rng, shape, source), random_values(rng, shape, element)
    tags = [random_tag(rng, rank, (2, 4, 8)) if rng.random() < 0.5 else None for _ in range(2)]
    quantizations = [random_quantization(rng, shape, name) for name in (source, element, element)]
    has_sum = seed % 2 == 0
    if not quantizations[1]:
        quantizations[1] = Quantization.of(0.7)

    program = Program(is_open=seed % 5 == 1 and rank < 3)
    name, type_ = program.input(array, tags[0])
    output = program.type(shape, element, tags[1])
    clauses = [program.clause(*pair) for pair in zip(("from", "to"), quantizations, strict=False)]
    text = f"{name} {' '.join(clauses)}"
    values = dequantize(array, quantizations[0])
    if has_sum:
        previous, _ = program.input(earlier, tags[1])
        text += f" sum({previous} : {output}) {program.clause('from', quantizations[2])}"
        values = values + dequantize(earlier, quantizations[2])
    result = program.run(
        target, f"smalti.reorder {text} convention {convention} : {type_} -> {output}", output
    )
    assert_same_bits(
        result, physical(quantize(values, element, quantizations[1], convention), tags[1])
    )


@pytest.mark.parametrize("convention", CONVENTIONS)
@pytest.mark.parametrize("element", ["i8", "ui16", "i32", "f8E4M3FN", "f32"])
def test_division_is_exact_beside_every_tie(target, convention, element):
    rng = np.random.default_rng(5)
    scales = f32(rng.uniform(1, 2, (96, 1)) * 2.0 ** rng.integers(-20, 20, (96, 1)))
    ties = np.arange(-130, 130) + 0.5 if element in INTEGERS else rng.integers(16, 32, 260) / 2
    centres = f32(ties * scales)
    values = np.hstack(
        [(bits(centres) + step).view(f32) for step in np.uint32([0, 1, 2, 2**32 - 1, 2**32 - 2])]
    )
    values[:, :5] = [0, np.nan, np.inf, -np.inf, 3e38]
    zero = Parameter(np.int8(3), is_constant=False) if element in INTEGERS else None
    quantization = Quantization(Parameter(scales, is_constant=False), zero)
    result = reorder(
        target, values, element, result=quantization, options=f"convention {convention}"
    )
    assert_same_bits(result, quantize(values, element, quantization, convention))


def test_wide_zero_points_neither_wrap_nor_round(target):
    zeros = Parameter(np.int32([[2**31 - 1], [-(2**31)], [2**24 + 1], [-1000]]), is_constant=False)
    values = np.tile(f32([2**31, 2**31 + 256, -(2**31), -(2**24), 0.5, 2**32, -3e9, 77]), (4, 1))
    for element in ("i32", "i8"):
        quantization = Quantization(None, zeros)
        assert_same_bits(
            reorder(target, values, element, result=quantization),
            quantize(values, element, quantization),
        )
    whole = np.tile(np.int32([2**31 - 1, -(2**31), 2**24 + 2, 0]), (4, 1))
    assert_same_bits(
        reorder(target, whole, "f32", Quantization(None, zeros)),
        dequantize(whole, Quantization(None, zeros)),
    )


@pytest.mark.parametrize(
    ("values", "element", "quantization", "options", "expected"),
    [
        (f32([45.5]), "i8", Quantization.of(7), "", [6]),
        (f32([45.5]), "i8", Quantization.of(7), "convention torch", [7]),
        (f32([0.5]), "i8", Quantization.of(1, 1), "", [1]),
        (f32([0.5]), "i8", Quantization.of(1, 1), "convention onednn", [2]),
        (
            f32([-1.25, -0.25, 0.25, 0.75, 1.25]),
            "i8",
            Quantization.of(0.5, 1),
            "",
            [-1, 1, 1, 3, 3],
        ),
        (f32([0.5, 1.5, 2.5, -2.5]), "i8", PLAIN, "", [0, 2, 2, -2]),
        (f32([1 + 3 * 2**-11]), "f16", PLAIN, "", np.uint16([0x3C02]).view(np.float16)),
        (np.full(67, 2**32, f32), "ui8", Quantization.of(0.5, 1), "", [255] * 67),
        (
            f32([np.nan, -np.inf, 200]),
            "i8",
            Quantization.of(1, 5),
            "range [-127, 100]",
            [5, -127, 100],
        ),
        (np.uint32([0x7F800001, 0x7FFFFFFF]).view(f32), "bf16", PLAIN, "", [np.nan] * 2),
        (
            np.float16([2**-10, 2**-10 + 2**-20, 2.5 * 2**-9 + 2**-18, 464, 465]),
            "f8E4M3FN",
            PLAIN,
            "",
            np.uint8([0, 1, 3, 0x7E, 0x7E]).view(ml_dtypes.float8_e4m3fn),
        ),
        (np.zeros((0, 3), f32), "i8", Quantization.of(2), "", np.zeros((0, 3))),
    ],
)
def test_cases_that_libraries_get_wrong(target, values, element, quantization, options, expected):
    result = reorder(target, values, element, result=quantization, options=options)
    assert_same_bits(result, np.asarray(expected).astype(DTYPES[element]))


def test_one_element_leaves_its_block(target):
    assert_same_bits(reorder(target, f32([7]), "f32", tags=("A4a", None)), f32([7]))


def test_dequantizing_the_zero_point_gives_exact_zeros(target):
    result = reorder(target, np.full(65, 255, np.uint8), "f32", Quantization.of(0.1, 255))
    assert_same_bits(result, np.zeros(65, f32))


@pytest.mark.parametrize(
    ("name", "offset"),
    [
        ("4W", lambda a, b, c, d: ((a * 6 + b) * 5 + c) * 8 + d),
        ("4C", lambda a, b, c, d: ((a * 5 + c) * 7 + d) * 8 + b),
        ("4C1W", lambda a, b, c, d: (((a * 5 + c) * 2 + b // 4) * 7 + d) * 4 + b % 4),
        (
            "4W4C",
            lambda a, b, c, d: (((a * 5 + c) * 2 + d // 4) * 2 + b // 4) * 16 + d % 4 * 4 + b % 4,
        ),
        (
            "4H4W",
            lambda a, b, c, d: (((a * 6 + b) * 2 + c // 4) * 2 + d // 4) * 16 + c % 4 * 4 + d % 4,
        ),
    ],
)
def test_executorch_layouts_by_name(target, name, offset):
    array = random_values(np.random.default_rng(6), (2, 6, 5, 7), "i8")
    result = reorder(target, array, "i8", tags=(None, name)).ravel()
    expected = np.zeros_like(result)
    expected[offset(*np.indices(array.shape))] = array
    assert_same_bits(result, expected)


@pytest.mark.parametrize("is_open", [False, True])
@pytest.mark.parametrize(("element", "tag"), [("i8", "aBc8b"), ("ui4", "cab"), ("f32", None)])
def test_sum_in_place(target, element, tag, is_open):
    rng = np.random.default_rng(7)
    array, earlier = (
        random_values(rng, (3, 37, 45), "f16"),
        random_values(rng, (3, 37, 45), element),
    )
    program = Program(is_open)
    name, type_ = program.input(array)
    position = len(program.inputs)
    previous, output = program.input(earlier, tag)
    halves = Quantization.of(0.5, 1)
    clause = f"sum({previous} : {output}) {program.clause('from', halves)}"
    text = f"smalti.reorder {name} {clause} : {type_} -> {output}"
    memory = program.inputs[position]
    assert program.compile(target, text, output)(*program.inputs, out=memory) is memory
    assert_same_bits(
        memory, physical(quantize(f32(array) + dequantize(earlier, halves), element, PLAIN), tag)
    )


def test_a_chain_is_one_kernel_with_every_rounding(target):
    rng = np.random.default_rng(8)
    x, bias = random_values(rng, (5, 19, 33), "f32"), random_values(rng, (19, 1), "ui8")
    first, second = Quantization.of(0.3, 3), Quantization.of(0.7, -2, is_constant=False)
    program = Program()
    (name, type_), (bias_name, bias_type) = program.input(x), program.input(bias)
    a, b, c = tensor(x.shape, "i8", "aBc4b"), tensor(x.shape, "bf16", "cba"), tensor(x.shape, "f16")
    name = program.define(f"smalti.quantize {name} {program.clause('to', first)} : {type_} -> {a}")
    name = program.define(f"smalti.dequantize {name} {program.clause('from', second)} : {a} -> {b}")
    name = program.define(f"smalti.binary mul {name}, {bias_name} : {b}, {bias_type} -> {c}")
    output = tensor(x.shape, "f8E5M2", "Acb2a")
    result = program.run(target, f"smalti.reorder {name} : {c} -> {output}", output)

    expected = round_to(dequantize(quantize(x, "i8", first), second), "bf16")
    expected = round_to(round_to(f32(expected) * f32(bias), "f16"), "f8E5M2")
    assert_same_bits(result, physical(expected, "Acb2a"))


@pytest.mark.parametrize("is_open", [False, True])
@pytest.mark.parametrize(
    ("element", "shape", "tag"),
    [
        ("i4", (531, 301), "ba"),
        ("i8", (3, 301, 275), "acb"),
        ("f16", (131, 275), "ba"),
        ("ui4", (41, 5001), "AB3a5b"),
        ("i8", (7, 47, 33, 5), "dAbc2a"),
    ],
)
def test_rows_that_share_words(target, element, shape, tag, is_open):
    """Several blocks along each dimension, whose runs start anywhere in a word."""
    array = random_values(np.random.default_rng(0), shape, element)
    result = reorder(target, array, element, tags=(None, tag), is_open=is_open)
    assert_same_bits(result, physical(array, tag))
