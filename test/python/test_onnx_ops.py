"""ONNX's and ONNX Runtime's ops against NumPy, where the stored node tests do not reach."""

import ml_dtypes
import numpy as np
import pytest
from onnx import helper
from onnx_models import make_model, node, pack_rows
from support import assert_same

from smalti.onnx import InferenceSession

pytestmark = pytest.mark.parametrize("device", ["cpu", "vulkan"])

INTEGERS = [np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64]
FLOATS = [np.float16, ml_dtypes.bfloat16, np.float32, np.float64]


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def run(device, nodes, feeds, initializers=None, **options):
    model = make_model(nodes, feeds, initializers, **options)
    return InferenceSession(model, device).run(None, feeds)


def run_each(device, nodes, feeds):
    """For nodes that stand alone, so that they take one compilation."""
    return run(device, nodes, feeds, outputs=" ".join(item.output[0] for item in nodes))


def draw_integers(rng, shape, dtype):
    limits = np.iinfo(dtype)
    return rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def quantize(x, scale, zero_point):
    limits = np.iinfo(zero_point.dtype)
    whole = np.rint(x / scale).astype(np.float64) + zero_point
    return whole.clip(limits.min, limits.max).astype(zero_point.dtype)


def dequantize(x, scale, zero_point):
    return (x.astype(np.int32) - zero_point).astype(np.float32) * scale


def cast_node(dtype, output):
    return node("Cast", "x", output, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_wrap_and_truncate(device, rng, dtype):
    a = draw_integers(rng, (5, 37), dtype)
    b = draw_integers(rng, 37, dtype) >> rng.integers(0, 8 * a.itemsize, 37).astype(dtype)
    # The two divisions that trap on a CPU.
    a[:, 0], b[:2] = np.iinfo(dtype).min, np.int64([-1, 0]).astype(dtype)
    with np.errstate(all="ignore"):
        quotient = (a - np.fmod(a, b)) // b
    expected = {"Add": a + b, "Sub": a - b, "Mul": a * b, "Div": quotient}
    expected |= {"Min": np.minimum(a, b), "Max": np.maximum(a, b)}
    results = run_each(device, [node(op, "a b", op) for op in expected], {"a": a, "b": b})
    for result, wanted in zip(results, expected.values(), strict=True):
        assert_same(result, wanted)


@pytest.mark.parametrize("dtype", FLOATS)
def test_floats_round_once_and_keep_nan(device, rng, dtype):
    a, b = (rng.uniform(-4, 4, shape).astype(dtype) for shape in [(3, 1, 19), (5, 19)])
    a[..., 0] = b[..., 1] = np.nan
    with np.errstate(invalid="ignore"):
        expected = {"Add": a + b, "Sub": a - b, "Mul": a * b, "Div": a / b}
        expected |= {"Min": np.minimum(a, b), "Max": np.maximum(a, b)}
        nodes = [*(node(op, "a b", op) for op in expected), node("Relu", "a")]
        expected["Relu"] = np.maximum(a, dtype(0))
    results = run_each(device, nodes, {"a": a, "b": b})
    for result, wanted in zip(results, expected.values(), strict=True):
        assert result.dtype == dtype
        assert_same(result.astype(np.float64), wanted.astype(np.float64))


@pytest.mark.parametrize("dtype", [*INTEGERS, np.bool_, ml_dtypes.int4, ml_dtypes.uint4])
def test_casts_from_integers(device, rng, dtype):
    x = (draw_integers(rng, 67, np.int64) >> rng.integers(0, 64, 67)).astype(dtype)
    x[0] = 0
    types = [*INTEGERS, np.bool_, ml_dtypes.int4, np.float16, np.float32, np.float64]
    nodes = [cast_node(to, f"y{index}") for index, to in enumerate(types)]
    for result, to in zip(run_each(device, nodes, {"x": x}), types, strict=True):
        with np.errstate(over="ignore"):
            assert_same(result, (x if x.itemsize > 1 else x.astype(np.int32)).astype(to))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("to", [*INTEGERS, np.bool_])
def test_casts_from_floats_truncate(device, rng, dtype, to):
    limits = np.iinfo(np.int8 if to is np.bool_ else to)
    spread = rng.uniform(max(limits.min, -6e4), min(limits.max, 6e4), 60) * 0.98
    large = [limits.max * 0.75] * (dtype is not np.float16)
    x = np.array([0, -0.0, 0.5, 1.5, 2.75, *spread, *large]).astype(dtype)
    (y,) = run_each(device, [cast_node(to, "y")], {"x": x})
    assert_same(y, x.astype(np.float64).astype(to))


def test_clip_has_attributes_in_old_opsets(device):
    x = np.float32([-np.inf, -2, 0.25, 7, np.nan])
    (y,) = run(device, [node("Clip", "x", max=6.0)], {"x": x}, opset=10)
    assert_same(y, np.float32([np.finfo(np.float32).min, -2, 0.25, 6, np.nan]))


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_quantize_divides_in_the_scales_type(device, rng, dtype):
    x, scale, zero = rng.uniform(-9, 9, 999).astype(dtype), dtype(0.073), np.int8(3)
    nodes = [node("QuantizeLinear", "x s z"), node("QuantizeLinear", "x s z", "w", precision=1)]
    narrow, wide = run(device, nodes, {"x": x}, {"s": scale, "z": zero}, outputs="y w")
    assert_same(narrow, quantize(x, scale, zero))
    assert_same(wide, quantize(x.astype(np.float32), np.float32(scale), zero))
    assert (narrow != wide).any()


def test_constant_scale_of_zero(device, rng):
    x, scale = draw_integers(rng, (4, 3), np.int8), np.float32([0.5, 0, 2])
    (y,) = run(device, [node("DequantizeLinear", "x s")], {"x": x}, {"s": scale})
    assert_same(y, x * scale)


@pytest.mark.parametrize("dtype", [ml_dtypes.int4, ml_dtypes.uint4])
@pytest.mark.parametrize("columns", [5, 70], ids=["inline", "bound"])
def test_four_bit_initializers_in_ragged_blocks(device, rng, dtype, columns):
    blocks = (3, -(-columns // 4))
    w, zero = (rng.integers(0, 16, shape).astype(dtype) for shape in [(3, columns), blocks])
    scale = rng.uniform(0.1, 1, blocks).astype(np.float32)
    nodes = [node("DequantizeLinear", "w s z", block_size=4)]
    (y,) = run(device, nodes, {"s": scale}, {"w": w, "z": zero})
    spread = (array.repeat(4, 1)[:, :columns] for array in (scale, zero.astype(np.int32)))
    assert_same(y, dequantize(w, *spread))


@pytest.mark.parametrize("batch", [(), (2,)])
def test_integer_products_with_parameters_by_row_and_column(device, rng, batch):
    a, b = draw_integers(rng, (*batch, 9, 40), np.uint8), draw_integers(rng, (40, 11), np.int8)
    rows = (*batch, 9, 1)
    az, bz = draw_integers(rng, rows, np.uint8), draw_integers(rng, 11, np.int8)
    sa, sb = (rng.uniform(0.01, 0.02, shape).astype(np.float32) for shape in (rows, 11))
    constants = {"b": b, "bz": bz, "sb": sb, "sy": np.float32(0.3), "yz": np.int8(-5)}
    constants |= {"az": az, "sa": sa} if batch else {"az": az.ravel(), "sa": sa.ravel()}
    nodes = [
        node("MatMulInteger", "a b az bz"),
        node("QLinearMatMul", "a sa az b sb bz sy yz", "q"),
    ]
    y, q = run(device, nodes, {"a": a}, constants, outputs="y q")
    sums = (a.astype(np.int32) - az) @ (b.astype(np.int32) - bz)
    assert_same(y, sums)
    scaled = sums.astype(np.float32) * (sa * sb / constants["sy"])
    assert_same(q, quantize(scaled, np.float32(1), constants["yz"]))


@pytest.mark.parametrize("lhs", [ml_dtypes.float8_e4m3fn, np.int8])
def test_qlinear_matmul_of_fp8(device, rng, lhs):
    rhs = ml_dtypes.float8_e5m2
    a, b = rng.integers(-4, 5, (5, 24)).astype(lhs), rng.integers(-4, 5, (24, 7)).astype(rhs)
    constants = {"b": b, "s": np.float32(0.5), "az": lhs(0), "bz": rhs(0), "yz": np.int8(1)}
    (y,) = run(device, [node("QLinearMatMul", "a s az b s bz s yz")], {"a": a}, constants)
    exact = a.astype(np.float32) @ b.astype(np.float32) / 4
    assert_same(y, quantize(exact, constants["s"], constants["yz"]))


@pytest.mark.parametrize(("op", "combine"), [("QLinearAdd", np.add), ("QLinearMul", np.multiply)])
@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
@pytest.mark.parametrize("has_zero_points", [True, False])
def test_qlinear_binary(device, rng, op, combine, dtype, has_zero_points):
    feeds = {"a": draw_integers(rng, (3, 17, 40), dtype), "b": draw_integers(rng, (17, 1), dtype)}
    # With these scales and an odd zero point, half of the sums are ties.
    scales = np.float32([0.03, 0.03, 0.06])
    zeros = np.array([5, 9, 3] if has_zero_points else [0, 0, 0], dtype)
    constants = dict(zip(["sa", "sb", "sy", "za", "zb", "zy"], [*scales, *zeros], strict=True))
    inputs = "a sa za b sb zb sy zy" if has_zero_points else "a sa _ b sb _ sy"
    (y,) = run(device, [node(op, inputs)], feeds, constants)
    real = combine(*map(dequantize, feeds.values(), scales, zeros))
    assert_same(y, quantize(real, scales[2], zeros[2]))


def make_nbits(rng, dtype, n, k, bits, block_size, zero_points):
    """The initializers, and the weights that they stand for. All sums of those are exact."""
    groups = -(-k // block_size)
    codes = rng.integers(0, 2**bits, (n, groups * block_size))
    scales = 2.0 ** rng.integers(-2, 1, (n, groups))
    scales[0, 0] = 0
    zeros = np.full((n, groups), 2 ** (bits - 1))
    constants = {"w": pack_rows(codes, bits).reshape(n, groups, -1), "s": scales.astype(dtype)}
    if zero_points == "packed":
        zeros = rng.integers(0, 2**bits, zeros.shape)
        constants["z"] = pack_rows(zeros, bits)
    elif zero_points == "float":
        zeros = rng.integers(0, 2 * 2**bits, zeros.shape) / 2
        constants["z"] = zeros.astype(dtype)
    weights = (codes - zeros.repeat(block_size, 1)) * scales.repeat(block_size, 1)
    return constants, weights[:, :k]


@pytest.mark.parametrize("bits", [2, 4, 8])
@pytest.mark.parametrize("zero_points", [None, "packed", "float"])
@pytest.mark.parametrize(
    ("dtype", "rows", "k", "block_size"),
    [(np.float32, (2, 9), 96, 32), (np.float16, (1,), 75, 16), (np.float32, (), 130, 128)],
)
def test_matmul_nbits(device, rng, bits, zero_points, dtype, rows, k, block_size):
    constants, weights = make_nbits(rng, dtype, 21, k, bits, block_size, zero_points)
    constants["bias"] = rng.integers(-9, 9, 21).astype(dtype)
    x = rng.integers(-3, 4, (*rows, k)).astype(dtype)
    inputs = f"x w s {'z' if zero_points else '_'} _ bias"
    nodes = [node("MatMulNBits", inputs, K=k, N=21, bits=bits, block_size=block_size)]
    (y,) = run(device, nodes, {"x": x}, constants)
    assert_same(y, (x @ weights.T + constants["bias"]).astype(dtype))


@pytest.mark.parametrize("are_fed", [False, True])
def test_matmul_nbits_with_flat_parameters(device, rng, are_fed):
    constants, weights = make_nbits(rng, np.float32, 24, 96, 4, 32, "packed")
    constants |= {name: constants[name].ravel() for name in "sz"}
    x = rng.integers(-3, 4, (5, 96)).astype(np.float32)
    nodes = [node("MatMulNBits", "x w s z", K=96, N=24, block_size=32)]
    feeds, constants = ({"x": x} | constants, {}) if are_fed else ({"x": x}, constants)
    assert_same(run(device, nodes, feeds, constants)[0], (x @ weights.T).astype(np.float32))


@pytest.mark.parametrize("zero_points", [None, "packed"])
def test_matmul_nbits_quantizes_activations_at_level_4(device, rng, zero_points):
    constants, weights = make_nbits(rng, np.float32, 40, 128, 4, 32, zero_points)
    inputs = "x w s z" if zero_points else "x w s"
    nodes = [node("MatMulNBits", inputs, K=128, N=40, block_size=32, accuracy_level=4)]
    model = make_model(nodes, {"x": (np.float32, ["batch", "length", "depth"])}, constants)
    groups = rng.uniform(-1, 1, (2, 7, 4, 32)).astype(np.float32)
    (y,) = InferenceSession(model, device).run(None, {"x": groups.reshape(2, 7, 128)})
    steps = np.abs(groups).max(-1, keepdims=True) / np.float32(127)
    rounded = (np.rint(groups / steps) * steps).reshape(2, 7, 128)
    np.testing.assert_allclose(y, rounded @ weights.T, atol=1e-4)
