"""Products against NumPy, on every target."""

import numpy as np
import pytest
from product_oracle import exact_values
from support import (
    assert_same,
    exact_matmul,
    function,
    guarded,
    random_tag,
    tensor,
    to_physical,
    whole_numbers,
)

import smalti

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
SUM = {"f32": "f32", "f16": "f32", "i8": "i32"}
SIZES = [0, 1, 2, 5, 7, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129, 211]
every_type = pytest.mark.parametrize("element", SUM)


def matmul(lhs, rhs, result, element):
    types = [tensor(lhs, element), tensor(rhs, element)]
    output = tensor(result, SUM[element])
    return function(types, output, f"%y = smalti.matmul %0, %1 : {', '.join(types)} -> {output}")


def run(target, source, element, rows, *inputs):
    """Checks the kernel family too, so that a fallback cannot pass for the fast path."""
    main = target.compile(source).main
    inputs = [guarded(array) for array in inputs]
    assert target.family(element, rows) in main.explain(*inputs)
    return main(*inputs)


@every_type
def test_linalg_matmul(target, element):
    a, b = tensor((211, 173), element), tensor((173, 307), element)
    c = tensor((211, 307), SUM[element])
    zero = "0" if element == "i8" else "0.0"
    body = f"""
        %zero = arith.constant {zero} : {SUM[element]}
        %empty = tensor.empty() : {c}
        %init = linalg.fill ins(%zero : {SUM[element]}) outs(%empty : {c}) -> {c}
        %y = linalg.matmul ins(%0, %1 : {a}, {b}) outs(%init : {c}) -> {c}"""
    rng = np.random.default_rng(0)
    lhs, rhs = whole_numbers(rng, (211, 173), element), whole_numbers(rng, (173, 307), element)
    assert_same(
        run(target, function([a, b], c, body), element, 211, lhs, rhs), exact_matmul(lhs, rhs)
    )


@pytest.mark.parametrize("seed", range(24))
def test_any_shape(target, seed):
    """Ragged and empty sizes, transposes, batches, a bias, and sizes left to run time."""
    rng = np.random.default_rng(seed)
    element = list(SUM)[seed % 3]
    m, n, k = rng.choice(SIZES, 3)
    batch = tuple(rng.integers(2, 4, rng.choice([0, 0, 1, 2])))
    broadcast = tuple(size if rng.random() < 0.5 else 1 for size in batch)[rng.integers(2) :]
    lhs = whole_numbers(rng, (*batch, m, k), element)
    rhs = whole_numbers(rng, (*broadcast, k, n), element)
    expected = exact_matmul(lhs, rhs)
    is_open = seed % 4 == 3

    def declare(array, element):
        shape = [
            None if is_open and size != 1 and rng.random() < 0.7 else size for size in array.shape
        ]
        return tensor(shape, element)

    transposed = rng.random(2) < 0.5
    inputs = [x.swapaxes(-1, -2) if t else x for x, t in zip((lhs, rhs), transposed, strict=True)]
    types = [declare(array, element) for array in inputs]
    operands = ", ".join(f"%{i}{' transposed' * int(t)}" for i, t in enumerate(transposed))
    signature = ", ".join(types)
    if rng.random() < 0.5:
        bias = whole_numbers(rng, [(n,), (m, 1), (*batch, m, n)][rng.integers(3)], SUM[element])
        expected = expected + bias
        inputs.append(bias)
        types.append(declare(bias, SUM[element]))
        operands += f" bias(%2 : {types[2]})"
    output = declare(expected, SUM[element])
    source = function(types, output, f"%y = smalti.matmul {operands} : {signature} -> {output}")
    assert_same(run(target, source, element, m, *inputs), expected)


@every_type
def test_one_module_serves_every_size(target, element):
    main = target.compile(matmul((None, None), (None, None), (None, None), element)).main
    rng = np.random.default_rng(1)
    for m, n, k in [*rng.choice(SIZES, (8, 3)), (3, 2, 0), (0, 4, 4), (9, 530, 2100)]:
        lhs, rhs = whole_numbers(rng, (m, k), element), whole_numbers(rng, (k, n), element)
        assert target.family(element, m) in main.explain(lhs, rhs)
        assert_same(main(guarded(lhs), guarded(rhs)), exact_matmul(lhs, rhs))


@pytest.mark.parametrize("element", ["f32", "f16"])
def test_float_error_grows_with_the_root_of_k(target, element):
    m, n, k = 20, 24, 5000
    rng = np.random.default_rng(2)
    dtype = whole_numbers(rng, (), element).dtype
    lhs, rhs = rng.standard_normal((m, k)).astype(dtype), rng.standard_normal((k, n)).astype(dtype)
    main = target.compile(matmul((m, k), (k, n), (m, n), element)).main
    result = main(lhs, rhs)
    size = np.abs(lhs).astype(np.float64) @ np.abs(rhs).astype(np.float64)
    assert np.all(np.abs(result - exact_matmul(lhs, rhs)) <= 2.0**-24 * np.sqrt(k) * size)
    assert_same(main(lhs, rhs), result)


@pytest.mark.parametrize("seed", range(9))
def test_layouts_on_every_tensor(target, seed):
    """Operands' padding is poisoned, and the result's must be zero."""
    rng = np.random.default_rng(100 + seed)
    element = list(SUM)[seed % 3]
    m, n, k = rng.integers(1, 70, 3)
    tags = [random_tag(rng, 2) for _ in range(3)]
    lhs, rhs = whole_numbers(rng, (m, k), element), whole_numbers(rng, (k, n), element)
    a, b = tensor((m, k), element, tags[0]), tensor((k, n), element, tags[1])
    c = tensor((m, n), SUM[element], tags[2])
    source = function([a, b], c, f"%y = smalti.matmul %0, %1 : {a}, {b} -> {c}")
    poison = 127 if element == "i8" else np.nan
    inputs = to_physical(lhs, tags[0], poison), to_physical(rhs, tags[1], poison)
    assert_same(
        run(target, source, element, m, *inputs), to_physical(exact_matmul(lhs, rhs), tags[2])
    )


MMT4D_TYPES = [
    *((element, element, "f32") for element in ("f32", "f16", "bf16")),
    *((element, element, element) for element in ("f16", "bf16")),
    *(
        (*pair.split(), "i32")
        for pair in (
            "i8 i8",
            "i16 i16",
            "i16 i8",
            "i16 ui4",
            "i8 i4",
            "ui8 i8",
            "i8 ui8",
            "ui8 ui8",
        )
    ),
]


@pytest.mark.parametrize("seed", range(2 * len(MMT4D_TYPES)))
def test_mmt4d(target, seed):
    rng = np.random.default_rng(200 + seed)
    elements = MMT4D_TYPES[seed // 2]
    native = [(6, 16, 1), (4, 16, 2), (16, 16, 16)][rng.integers(3)]
    m0, n0, k0 = native if seed % 2 else rng.integers(1, 10, 3)
    m, n, k = rng.integers(1, 6), rng.integers(1, 6), rng.integers(0, 6)
    shapes = (m, k, m0, k0), (n, k, n0, k0), (m, n, m0, n0)
    lhs, rhs, acc = map(exact_values, [rng] * 3, shapes, elements)
    is_open, adds = rng.random(2) < 0.5
    a, b, c = (
        tensor((None, None, *shape[2:]) if is_open else shape, element)
        for shape, element in zip(shapes, elements, strict=True)
    )
    body = f"%y = smalti.mmt4d %0, %1 {f'acc(%2 : {c})' * int(adds)} : {a}, {b} -> {c}"
    sums = np.einsum("mkai,nkbi->mnab", lhs.astype(np.int64), rhs.astype(np.int64))
    expected = (sums + adds * acc.astype(np.int64)).astype(np.int32).astype(acc.dtype)
    factor = {"ui8": "i8"}.get(elements[0], elements[0])
    source = function([a, b, c], c, body)
    assert_same(run(target, source, factor, m * m0, lhs, rhs, acc), expected)


def test_linalg_mmt4d(target):
    rng = np.random.default_rng(5)
    shapes = (3, 4, 6, 2), (2, 4, 16, 2), (3, 2, 6, 16)
    lhs, rhs, acc = map(whole_numbers, [rng] * 3, shapes, ["i8", "i8", "i32"])
    a, b, c = map(tensor, shapes, ["i8", "i8", "i32"])
    body = f"%y = linalg.mmt4d ins(%0, %1 : {a}, {b}) outs(%2 : {c}) -> {c}"
    product = np.einsum("mkai,nkbi->mnab", lhs.astype(np.int32), rhs.astype(np.int32))
    assert_same(run(target, function([a, b, c], c, body), "i8", 18, lhs, rhs, acc), product + acc)


def test_two_layers_with_constant_weights(target):
    rng = np.random.default_rng(3)
    x, weights = whole_numbers(rng, (19, 24), "f32"), whole_numbers(rng, (24, 24), "f32")
    x_type, w_type = tensor(x.shape, "f32"), tensor(weights.shape, "f32")
    body = f"""
        %w = arith.constant dense<"0x{weights.tobytes().hex()}"> : {w_type}
        %h = smalti.matmul %0, %w : {x_type}, {w_type} -> {x_type}
        %y = smalti.matmul %h, %w : {x_type}, {w_type} -> {x_type}"""
    assert_same(run(target, function([x_type], x_type, body), "f32", 19, x), x @ weights @ weights)


@pytest.mark.parametrize(
    ("element", "lhs", "rhs"),
    [
        pytest.param("i8", np.full((16, 32), -1), np.full((32, 16), 2), id="signed matrices"),
        pytest.param("i8", np.full((1, 2), -128), np.full((2, 1), -128), id="pair sums, M = 1"),
        pytest.param("i8", np.full((9, 64), 127), np.full((64, 9), -128), id="pair sums, M > 1"),
        pytest.param("i8", np.full((2, 140000), -128), np.full((140000, 2), -128), id="wraps"),
        pytest.param(
            "f16", np.arange(1, 34)[:, None].repeat(126, 1), np.ones((126, 17)), id="unaligned rows"
        ),
        pytest.param("f16", np.ones((8, 64, 128)), np.ones((8, 128, 45)), id="subgroup size"),
        pytest.param("f32", np.ones((3, 0)), np.ones((0, 2)), id="K = 0"),
        pytest.param("f32", np.ones((0, 3)), np.ones((3, 2)), id="M = 0"),
        pytest.param("f16", np.full((3, 5), np.inf), np.ones((5, 3)), id="infinity meets an edge"),
    ],
)
def test_cases_that_libraries_get_wrong(target, element, lhs, rhs):
    dtype = whole_numbers(np.random.default_rng(0), (), element).dtype
    lhs, rhs = lhs.astype(dtype), rhs.astype(dtype)
    expected = exact_matmul(lhs, rhs)
    source = matmul(lhs.shape, rhs.shape, expected.shape, element)
    assert_same(run(target, source, element, lhs.shape[-2], lhs, rhs), expected)


@pytest.mark.parametrize(
    ("device", "config"),
    [
        ("cpu", "instruction = [4, 8, 2], tile = [12, 16, 10]"),
        ("vulkan", 'family = "register-tile", tile = [4, 8, 4], subtile = [1, 1]'),
        ("vulkan", 'family = "register-tile", tile = [64, 32, 8], subtile = [8, 2]'),
        ("vulkan", 'family = "register-tile", tile = [16, 16, 8], subtile = [2, 8]'),
        ("vulkan", "tile = [32, 64, 32], subtile = [16, 16]"),
        ("vulkan", "tile = [16, 32, 128], subtile = [16, 16], splits = 4"),
        ("vulkan", 'family = "matrix-vector", tile = [4, 8, 64], subtile = [4, 2], splits = 8'),
    ],
)
def test_configured_tiles(device, config):
    rng = np.random.default_rng(4)
    lhs, rhs = whole_numbers(rng, (70, 99), "i8"), whole_numbers(rng, (99, 52), "i8")
    main = smalti.compile(matmul(lhs.shape, rhs.shape, (70, 52), "i8"), device, config=config).main
    assert "as configured" in main.explain(lhs, rhs)
    assert "70x52x99" in main.explain(lhs, rhs)
    assert_same(main(lhs, rhs), exact_matmul(lhs, rhs))
