"""What ONNX's stored cases leave out of functions and reductions: types, old opsets and edges."""

import math

import ml_dtypes
import numpy as np
import pytest
from onnx_models import make_model, node
from support import assert_same

from smalti.onnx import InferenceSession

pytestmark = pytest.mark.parametrize("device", ["cpu", "vulkan"])

X = np.random.default_rng(0).standard_normal((2, 3, 8), np.float32)
SCALE, BIAS = X[0, 0] + 2, X[1, 1]


def run(device, op, *inputs, opset=23, outputs="y", **attributes):
    """The first input is fed, and the others are initializers."""
    names = [f"x{index}" for index in range(len(inputs))]
    feeds, constants = {"x0": inputs[0]}, dict(zip(names[1:], inputs[1:], strict=True))
    nodes = [node(op, " ".join(names), outputs, **attributes)]
    results = InferenceSession(make_model(nodes, feeds, constants, outputs, opset), device).run(
        None, feeds
    )
    return results[0] if outputs == "y" else results


def assert_close(result, expected, tolerance=4e-6):
    assert result.shape == expected.shape
    np.testing.assert_allclose(result.astype(np.float64), expected, tolerance, tolerance)


def softmax(x, axes):
    powers = np.exp(x.astype(np.float64))
    return powers / powers.sum(axes, keepdims=True)


def standardize(x):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)


def test_softmax_before_opset_13_flattens(device):
    assert_close(run(device, "Softmax", X, opset=11), softmax(X, (1, 2)))
    assert_close(run(device, "LogSoftmax", X, opset=11, axis=0), np.log(softmax(X, (0, 1, 2))))
    assert_close(run(device, "Softmax", X, opset=13, axis=1), softmax(X, 1))


def test_attributes_of_old_opsets(device):
    def old(op, x=X, **attributes):
        return run(device, op, x, opset=9, **attributes)

    assert_same(old("Slice", starts=[1, -3], ends=[9, -1], axes=[1, 2]), X[:, 1:, -3:-1])
    assert_same(old("Unsqueeze", axes=[3, 0]), X[None, :, :, None])
    assert_same(old("Squeeze", X[:1, :1], axes=[1]), X[:1, 0])
    assert_same(old("ReduceMax", axes=[0, 2], keepdims=0), X.max((0, 2)))
    assert_same(old("Split", outputs="a b", axis=2, split=[3, 5])[1], X[..., 3:])
    assert_same(old("Dropout", outputs="a b", ratio=0.3)[1], np.ones_like(X))


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float16, 1e-3), (ml_dtypes.bfloat16, 8e-3)])
def test_narrow_floats_round_once(device, dtype, tolerance):
    x, scale = X.astype(dtype), SCALE.astype(dtype)
    wide = x.astype(np.float64)
    for result, expected in [
        (run(device, "Softmax", x), softmax(wide, -1)),
        (run(device, "LayerNormalization", x, scale), standardize(wide) * scale.astype(float)),
        (run(device, "Tanh", x), np.tanh(wide)),
        (run(device, "Where", X > 0, x, scale), np.where(X > 0, wide, scale.astype(float))),
        # A sum in the narrow type would stall or overflow.
        (run(device, "ReduceMean", np.full(5000, 100, dtype)), np.float64([100])),
    ]:
        assert result.dtype == dtype
        assert_close(result, expected, tolerance)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32, np.uint32, np.int64, np.uint64])
def test_integers_keep_their_order(device, dtype):
    limits = np.iinfo(dtype)
    x = np.array([[limits.max, 1, 0], [3, limits.min, limits.max - 1]], dtype)
    assert_same(run(device, "ReduceMax", x, [1], keepdims=0), x.max(1))
    assert_same(run(device, "ReduceMin", x, [0], keepdims=0), x.min(0))
    assert_same(run(device, "ReduceMin", x[:, :0], [1]), np.full((2, 1), limits.max, dtype))
    assert_same(run(device, "Less", x, dtype(2)), x < 2)
    assert_same(run(device, "Sign", x), np.sign(x))


def test_powers_of_integers_are_exact(device):
    bases, exponents = np.int64([3, -1, -1, 2, 1, 0, 7]), [39, 101, -3, -1, -8, 0, 2]
    expected = np.int64([3**39, -1, -1, 0, 1, 1, 49])
    assert_same(run(device, "Pow", bases, np.int64(exponents)), expected)
    assert_same(run(device, "Pow", bases, np.float32(exponents)), expected)
    assert_same(run(device, "Pow", np.int32([10, 99]), np.float32(0.5)), np.int32([3, 9]))


def test_log_sum_exp_of_doubles(device):
    x = np.random.default_rng(1).standard_normal((6, 300)) * np.c_[[0, 0.1, 3, 500, 1, 1]]
    x[4], x[5, 7] = -np.inf, np.inf
    assert_close(run(device, "ReduceLogSumExp", x, [1]), np.logaddexp.reduce(x, 1)[:, None], 1e-13)


def test_reducing_no_axes_still_applies_the_formula(device):
    assert_same(run(device, "ReduceSumSquare", X, noop_with_empty_axes=1), X * X)


def test_fused_ops_of_onnx_runtime(device):
    h = (X + BIAS).astype(np.float64)
    assert_close(run(device, "BiasGelu", X, BIAS), h / 2 * (1 + np.vectorize(math.erf)(h / 2**0.5)))
    curve = np.tanh((2 / np.pi) ** 0.5 * (h + 0.044715 * h**3))
    assert_close(run(device, "FastGelu", X, BIAS), h / 2 * (1 + curve))

    inputs = X, X[0], SCALE, SCALE, BIAS
    y, _, _, total = run(device, "SkipLayerNormalization", *inputs, outputs="a b c d", epsilon=1e-5)
    assert_close(total, h + X[0])
    assert_close(y, standardize(h + X[0]) * SCALE + SCALE)
    mean_square = (X * X).mean(-1, keepdims=True)
    assert_close(
        run(device, "SimplifiedLayerNormalization", X, SCALE),
        X / (mean_square + 1e-5) ** 0.5 * SCALE,
    )


@pytest.mark.parametrize("dtype", [ml_dtypes.int4, ml_dtypes.uint4])
def test_gather_block_quantized(device, dtype):
    rng, limits = np.random.default_rng(2), ml_dtypes.iinfo(dtype)
    table, zeros = (rng.integers(limits.min, limits.max + 1, (9, n)) for n in (40, 3))
    scales, feeds = rng.random((9, 3), np.float32), {"i": np.int64([[8, 0, -2], [3, 3, 1]])}
    constants = {"t": table.astype(dtype), "s": scales, "z": zeros.astype(dtype)}
    model = make_model([node("GatherBlockQuantized", "t i s z", block_size=16)], feeds, constants)
    real = np.float32(table - zeros.repeat(16, 1)[:, :40]) * scales.repeat(16, 1)[:, :40]
    assert_same(InferenceSession(model, device).run(None, feeds)[0], real[feeds["i"]])
