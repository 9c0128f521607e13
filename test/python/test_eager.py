"""The ops as functions of arrays, and smalti.Linear."""

import pickle

import ml_dtypes
import numpy as np
import oracle
import pytest
from support import assert_same, exact_matmul, to_physical, whole_numbers

import smalti
from smalti import Operand
from smalti._arrays import DTYPES
from smalti._dispatch import find


def draw(shape, element="f32", seed=0):
    return whole_numbers(np.random.default_rng(seed), shape, element)


def uniform(*shape):
    return np.random.default_rng(shape).uniform(-1, 1, shape).astype(np.float32)


@pytest.mark.parametrize("element", ["f32", "i8"])
def test_matmul(device, element):
    a, b = draw((2, 5, 7), element), draw((7, 9), element, 1)
    assert_same(smalti.matmul(a, b, device=device), exact_matmul(a, b))


def test_matmul_options():
    a, b, bias = draw((7, 5)), draw((9, 7), seed=1), draw((9,), seed=2)
    halves = a.astype(np.float16), b.astype(np.float16)
    y = smalti.matmul(*halves, transpose_a=True, transpose_b=True)
    assert_same(y, (a.T @ b.T).astype(np.float16))
    assert_same(smalti.matmul(halves[1], halves[0], dtype=np.float32), b @ a)
    assert_same(smalti.addmm(bias, a.T, b.T, alpha=0.5, beta=2), 0.5 * a.T @ b.T + 2 * bias)


def test_quantized_matmul(device):
    a, b = draw((5, 8), "ui8"), draw((8, 3), "i8", 1)
    scales = np.float32([0.25, 0.5, 1])
    exact = ((a.astype(np.int32) - 7) @ b).astype(np.float32) * 0.5 * scales
    operands = Operand(a, 0.5, 7), Operand(b, scales, blocks=[0, 1])
    assert_same(smalti.matmul(*operands, device=device), exact)
    y = smalti.matmul(*operands, scale=64.0, zero_point=np.uint8(100), device=device)
    assert_same(y, np.clip(np.rint(exact / 64) + 100, 0, 255).astype(np.uint8))


def test_pack_mmt4d_unpack(device):
    a, b = draw((5, 7), "i8"), draw((6, 7), "i8", 1)
    lhs, rhs = smalti.pack(a, "AB4a2b", device=device), smalti.pack(b, "AB8a2b", device=device)
    assert_same(lhs, to_physical(a, "AB4a2b"))
    tiles = smalti.mmt4d(lhs, rhs, device=device)
    assert_same(smalti.unpack(tiles, "AB4a8b", (5, 6), device=device), exact_matmul(a, b.T))
    assert_same(smalti.mmt4d(lhs, rhs, tiles, device=device), 2 * tiles)


@pytest.mark.parametrize(
    ("element", "padding"), [("ui8", 200), ("i8", -3), ("bf16", -np.inf), ("f32", 1.5)]
)
def test_padding(element, padding):
    x = draw((3, 3), element)
    assert_same(smalti.pack(x, "aB4b", padding=padding), to_physical(x, "aB4b", padding))


def test_the_sign_of_a_zero_is_not_lost_to_the_cache():
    x = np.ones(1, np.float32)
    signs = [np.signbit(smalti.pack(x, "A2a", padding=zero)[0, 1]) for zero in (0.0, -0.0, 0.0)]
    assert signs == [False, True, False]


def test_binary(device):
    a, b = draw((3, 1, 4)), draw((5, 1), seed=1)
    y = smalti.binary("sub", a, b, alpha=2, at_least=-3, at_most=np.inf, device=device)
    assert_same(y, np.maximum(a - 2 * b, -3))
    half = a.astype(np.float16)
    assert_same(smalti.binary("mul", 0.5, half, device=device), half / 2)


def test_quantized_binary_between_layouts(device):
    a, b = draw((1, 6, 3, 5), "i8"), draw((6, 1, 1), "ui8", 1)
    packed = Operand(to_physical(a, "acDB4d4b"), 0.5, -3, layout="4W4C", shape=a.shape)
    y = smalti.binary("add", packed, Operand(b, 0.25), scale=2.0, layout="4C1W", device=device)
    exact = np.rint(((a + np.float32(3)) * 0.5 + b * 0.25) / 2).astype(np.int8)
    assert_same(y, to_physical(exact, "acBd4b"))


def test_unary(device):
    x = uniform(4, 9)
    assert_same(smalti.unary("relu", x, device=device), np.maximum(x, 0))
    y = smalti.unary("sigmoid", x, device=device)
    np.testing.assert_allclose(y, 1 / (1 + np.exp(-x)), atol=2**-19)


def test_reorder(device):
    x = uniform(2, 17, 3, 3)
    blocked = smalti.reorder(x, dtype="bf16", layout="nChw16c", device=device)
    assert_same(blocked, to_physical(x.astype(ml_dtypes.bfloat16), "aBcd16b"))
    back = smalti.reorder(Operand(blocked, layout="nChw16c", shape=x.shape), device=device)
    assert_same(back, x.astype(ml_dtypes.bfloat16))
    total = np.ones_like(x)
    assert smalti.reorder(x, sum=total, out=total, device=device) is total
    assert_same(total, x + 1)


def test_a_seed_is_a_run_time_argument():
    x = np.full(4096, 1 + 2**-9, np.float32)
    first, second = (smalti.reorder(x, dtype="bf16", seed=seed) for seed in (1, 2))
    assert (first != second).any()
    assert abs((first > 1).mean() - 0.25) < 0.03


@pytest.mark.parametrize("element", ["i8", "ui4", "f8E4M3FN"])
def test_quantize_and_dequantize(device, element):
    x, scales = 20 * uniform(3, 10), 1 + abs(uniform(3, 3))
    full = scales.repeat(4, 1)[:, :10]
    y = smalti.quantize(x, scales, blocks=(1, 4), dtype=DTYPES[element], device=device)
    oracle.assert_same_bits(y, oracle.round_to(x / full, element))
    back = smalti.dequantize(y, scales, blocks=(1, 4), device=device)
    assert_same(back, y.astype(np.float32) * full)


def test_rounding_options():
    x = np.float32([45.5, -2000])
    assert_same(smalti.quantize(x, 7), np.int8([6, -128]))
    assert_same(smalti.quantize(x, 7, convention="torch", range=[-127, 127]), np.int8([7, -127]))
    assert_same(smalti.quantize(x, 7, np.uint8(3)), np.uint8([9, 0]))
    assert_same(smalti.quantize(x, np.float64(7), np.int64(3)), np.int8([9, -128]))


def test_dynamic_quantize(device):
    x = uniform(3, 70)
    signed = smalti.dynamic_quantize(x, "i4", blocks=(1, 32), device=device)
    assert (signed.array.dtype, signed.zero_point) == (ml_dtypes.int4, None)
    assert_same(signed.scale, np.maximum.reduceat(abs(x), [0, 32, 64], axis=1) / 7)
    unsigned = pickle.loads(pickle.dumps(smalti.dynamic_quantize(x, "ui8", device=device)))
    assert unsigned.zero_point.shape == ()
    for own in (signed, unsigned):
        assert abs(smalti.dequantize(own) - x).max() <= own.scale.max() * 0.501


def test_a_function_is_kept_for_its_types_and_options():
    x = draw((11, 3))
    find.cache_clear()
    smalti.quantize(x, 0.5)
    before = find.cache_info()
    assert_same(smalti.quantize(x[::-1], 0.25), (4 * x[::-1]).astype(np.int8))
    assert find.cache_info().misses == before.misses
    assert_same(smalti.quantize(x.T, 0.25), (4 * x.T).astype(np.int8))
    assert find.cache_info().misses == before.misses + 1


def test_kept_functions_are_bounded_by_their_arrays(monkeypatch):
    monkeypatch.setattr("smalti._dispatch.KEPT_BYTES", 20_000)
    for size in range(1000, 1005):
        smalti.unary("relu", draw((size,)))
        assert 1 <= find.cache_info().currsize <= 2


X = np.ones((2, 3), np.float32)
REFUSED = {
    "op": (lambda: smalti.binary("add %0, %0 //", X, X), ValueError, "must be one of add, sub"),
    "activation": (lambda: smalti.unary("tanh", X), ValueError, "must be one of relu"),
    "convention": (lambda: smalti.quantize(X, 1, convention=""), ValueError, "one of onnx"),
    "tag": (lambda: smalti.reorder(X, layout='ab">> //'), smalti.Error, "in the layout"),
    "tag-rank": (lambda: smalti.pack(X, "abc"), smalti.Error, "has 3 dimensions"),
    "tag-type": (lambda: smalti.pack(X, 3), TypeError, "a layout is a string"),
    "dtype": (lambda: smalti.reorder(X, dtype="f32>"), TypeError, "no dtype 'f32>'"),
    "array": (lambda: smalti.reorder(X > 0), TypeError, "no arrays of the dtype bool"),
    "none": (lambda: smalti.matmul(X, None), TypeError, "no arrays of the dtype object"),
    "blocks": (lambda: smalti.quantize(X, X, blocks=["1", 1]), TypeError, "integer"),
    "lone-blocks": (lambda: smalti.reorder(X, blocks=[1, 1]), ValueError, "there is neither"),
    "block-count": (lambda: smalti.dynamic_quantize(X, blocks=[1]), ValueError, "for each"),
    "alpha": (lambda: smalti.binary("add", X, X, alpha=1e99), ValueError, "fits f32"),
    "padding": (lambda: smalti.pack(np.int8([1]), "A2a", padding=200), ValueError, "of int8"),
    "option": (lambda: smalti.matmul(X, X.T, colour=1), TypeError, "no option named 'colour'"),
    "other-option": (lambda: smalti.pack(X, "ba", scale=1), TypeError, "no option named 'scale'"),
    "rank": (lambda: smalti.matmul(X[0], X), ValueError, "2 or more dimensions"),
    "depth": (lambda: smalti.matmul(X, X), smalti.Error, "C3"),
    "broadcast": (lambda: smalti.binary("add", X, X.T), smalti.Error, "C1"),
    "physical": (lambda: smalti.unpack(X, "aB4b", (2, 3)), ValueError, r"\(2, 1, 4\), not"),
    "size": (lambda: smalti.unpack(X, "ab", (2, -3)), smalti.Error, "the size -3"),
    "shape": (lambda: smalti.reorder(Operand(X, layout="ba")), ValueError, "come together"),
    "parameters": (lambda: smalti.pack(Operand(X, 2.0), "ba"), TypeError, "without parameters"),
    "device": (lambda: smalti.reorder(X, device="abacus"), smalti.Error, "abacus"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_refused(case):
    call, error, message = REFUSED[case]
    with pytest.raises(error, match=message):
        call()


def test_linear_takes_any_rows(device):
    weight, bias = uniform(24, 64), uniform(24)
    layer = smalti.Linear(weight, bias, weight_dtype="i4", activation="relu", device=device)
    rounded = smalti.dynamic_quantize(weight, "i4", blocks=(1, 32), scale_dtype="f16")
    for rows in [(1,), (19,), (2, 3), (), (0,)]:
        x = uniform(*rows, 64)
        exact = np.maximum(x @ smalti.dequantize(rounded).T + bias, 0)
        np.testing.assert_allclose(layer(x), exact, atol=1e-4, strict=True)
    with pytest.raises(smalti.Error, match="input 0"):
        layer(uniform(2, 63))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"compute_dtype": "bf16"},
        {"weight_dtype": "ui8", "group": 0},
        {"weight_dtype": "i8", "compute_dtype": "i8"},
        {"weight_dtype": "i8", "input_dtype": "f16"},
    ],
    ids=str,
)
def test_linear_options(options):
    weight, x = uniform(16, 64), uniform(5, 64).astype(DTYPES[options.get("input_dtype", "f32")])
    y = smalti.Linear(weight, **options)(x)
    assert y.dtype == x.dtype
    np.testing.assert_allclose(y, x @ weight.T, atol=0.08)


def test_linear_keeps_a_quantized_weight_small():
    weight = smalti.dynamic_quantize(uniform(128, 256), "i4", blocks=(1, 32))
    layer, x = smalti.Linear(weight), uniform(3, 256)
    np.testing.assert_allclose(layer(x), x @ smalti.dequantize(weight).T, atol=1e-4)
    assert layer.function.kept_bytes < 128 * 256
    with pytest.raises(TypeError, match="pickle the weight's Operand"):
        pickle.dumps(layer)
    with pytest.raises(ValueError, match="to 8 or 4 bits"):
        smalti.Linear(x, weight_dtype="f16")
    with pytest.raises(ValueError, match="N x K"):
        smalti.Linear(x[0])
