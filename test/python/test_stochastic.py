"""Stochastic rounding against Philox4x32-10 in NumPy."""

import ml_dtypes
import numpy as np
import pytest
from oracle import Program, assert_same_bits, f32, physical, random_values, round_to
from support import Target

from smalti._arrays import DTYPES

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
NARROW = ["f16", "bf16", "f8E4M3FN", "f8E5M2", "f4E2M1FN"]


def philox(seed, count):
    low = np.uint64(0xFFFFFFFF)
    words = [np.arange(-(-count // 4), dtype=np.uint64), *np.zeros((3, -(-count // 4)), np.uint64)]
    for step in range(10):
        keys = [(seed + step * 0x9E3779B9) % 2**32, ((seed >> 32) + step * 0xBB67AE85) % 2**32]
        first, second = words[0] * 0xD2511F53, words[2] * 0xCD9E8D57
        words = [
            (second >> 32) ^ words[1] ^ keys[0],
            second & low,
            (first >> 32) ^ words[3] ^ keys[1],
            first & low,
        ]
    return np.stack(words, 1).ravel()[:count]


def test_the_oracle_gives_the_published_bits():
    assert philox(0, 4).tolist() == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]


def run(target, values, element, seed, tags=(None, None), is_open=False):
    program = Program(is_open)
    name, type_ = program.input(values, tags[0])
    key = program.argument("tensor<i64>", np.int64(seed))
    output = program.type(values.shape, element, tags[1])
    return program.run(
        target, f"smalti.reorder {name} seed({key} : tensor<i64>) : {type_} -> {output}", output
    )


@pytest.mark.parametrize(
    ("source", "element", "shape", "tags", "is_open"),
    [
        ("f32", "bf16", (64, 48), (None, None), False),
        ("f32", "f16", (37, 53), (None, "ba"), False),
        ("f32", "f8E4M3FN", (37, 53), ("Ab8a", None), True),
        ("f16", "f8E5M2", (40, 52), ("ba", "AB4a4b"), False),
        ("f32", "f4E2M1FN", (37, 53), (None, None), False),
        ("f64", "f32", (20, 36), (None, None), False),
        ("f64", "f16", (20, 36), (None, None), False),
    ],
)
def test_bits_follow_the_logical_index(target, source, element, shape, tags, is_open):
    if source == "f64" and target.device == "vulkan" and not target.has("float64"):
        pytest.skip("the target has no f64")
    rng, seed = np.random.default_rng(0), 0x123456789ABCDEF
    values = (
        random_values(rng, shape, source) * 2.0 ** rng.choice([0, 0, -12, -30], shape)
    ).astype(DTYPES[source])
    values[0, :5] = [np.inf, np.nan, 0, -0.0, 65500]

    info, exact = ml_dtypes.finfo(DTYPES[element]), values.astype(np.float64)
    if element not in ("f32", "f16", "bf16"):
        exact = np.clip(exact, -float(info.max), float(info.max))
    step = 2.0 ** (np.maximum(np.frexp(exact)[1] - 1, int(info.minexp)) - int(info.nmant))
    fraction, whole = np.modf(np.abs(exact) / step)
    goes_up = philox(seed, values.size).reshape(shape) < np.floor(fraction * 2**32)
    expected = round_to(np.copysign((whole + goes_up) * step, exact), element)
    assert_same_bits(run(target, values, element, seed, tags, is_open), physical(expected, tags[1]))


@pytest.mark.parametrize("element", NARROW)
def test_it_is_unbiased(device, element):
    info, count = ml_dtypes.finfo(DTYPES[element]), 1 << 16
    steps = np.float64([[float(info.eps)], [float(info.eps)], [2.0 ** (info.minexp - info.nmant)]])
    fractions = np.float64([[0.3], [2**-8], [0.7]])
    values = f32([[1], [1], [0]] + steps * fractions).repeat(count, 1)
    means = (
        run(Target(device, device), values, element, 42).astype(np.float64).mean(1, keepdims=True)
    )
    assert np.all(
        np.abs(means - values[:, :1]) < 4 * steps * np.sqrt(fractions * (1 - fractions) / count)
    )
