"""Whole models: run-time sizes, weights, fusion and the interface."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from onnx_models import make_model, node
from support import assert_same

import smalti
from smalti.onnx import InferenceSession, NodeArg

on_devices = pytest.mark.parametrize("device", ["cpu", "vulkan"])


def whole(*shape):
    return np.random.default_rng(shape).integers(-8, 9, shape).astype(np.float32)


def count_dispatches(session, feeds):
    return len(session.explain(feeds).splitlines())


def make_layer(shape):
    nodes = [node("MatMul", "x w", "h"), node("Add", "h bias", "g"), node("Relu", "g")]
    return make_model(nodes, {"x": (np.float32, shape)}, {"w": whole(64, 48), "bias": whole(48)})


def apply_layer(x):
    return np.maximum(x @ whole(64, 48) + whole(48), 0)


@on_devices
def test_one_program_serves_every_size(device, compiled):
    session = InferenceSession(make_layer(["batch", None, 64]), device)
    for rows in [(1, 1), (2, 19), (3, 0), (1, 70)]:
        x = whole(*rows, 64)
        assert_same(session.run(None, {"x": x})[0], apply_layer(x))
    assert len(compiled) == 1
    assert count_dispatches(session, {"x": whole(2, 19, 64)}) == 1


def test_inputs_and_inferred_outputs():
    session = InferenceSession(make_layer(["batch", None, 64]))
    assert session.get_inputs() == [NodeArg("x", "tensor(float)", ["batch", None, 64])]
    assert session.get_outputs() == [NodeArg("y", "tensor(float)", ["batch", None, 48])]


def test_unknown_rank(compiled):
    session = InferenceSession(make_layer(None))
    assert session.get_inputs()[0].shape is None
    for x in [whole(3, 64), whole(2, 3, 64), whole(5, 64), whole(64)]:
        assert_same(session.run(None, {"x": x})[0], apply_layer(x))
    assert len(compiled) == 3


@on_devices
@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_open_size_of_one_broadcasts(device, dtype, compiled):
    inputs = {"a": (dtype, ["m", "n"]), "b": (dtype, ["m", "n"])}
    session = InferenceSession(make_model([node("Sub", "a b")], inputs), device)
    for left, right, programs in [
        ((4, 5), (4, 5), 1),
        ((1, 1), (1, 1), 1),
        ((4, 5), (1, 5), 2),
        ((9, 2), (1, 2), 2),
        ((4, 1), (1, 5), 3),
    ]:
        a, b = whole(*left).astype(dtype), whole(*right).astype(dtype) * 3
        assert_same(session.run(None, {"a": a, "b": b})[0], a - b)
        assert len(compiled) == programs


@on_devices
@pytest.mark.parametrize(
    ("asked", "inferred"),
    [
        ([0, 0, 3, 4], ["n", "t", 3, 4]),
        ([-1, 12], [None, 12]),
        ([0, -1, 12], ["n", "t", 12]),
        ([0, -1], ["n", None]),
        ([3, -1, 2], [3, None, 2]),
        ([0, 0, -1, 2], ["n", "t", 6, 2]),
    ],
)
def test_reshape_keeps_sizes_open(device, asked, inferred, compiled):
    nodes = [node("Reshape", "x shape", "h"), node("Transpose", "h")]
    model = make_model(nodes, {"x": (np.float32, ["n", "t", 12])}, {"shape": np.int64(asked)})
    session = InferenceSession(model, device)
    assert session.get_outputs()[0].shape == inferred[::-1]
    for x in [whole(2, 5, 12), whole(1, 3, 12)]:
        shape = [size or x.shape[axis] for axis, size in enumerate(asked)]
        assert_same(session.run(None, {"x": x})[0], x.reshape(shape).T)
    assert len(compiled) == 1


def test_reshaped_size_of_one_broadcasts():
    nodes = [node("Reshape", "x shape", "h"), node("Add", "h c")]
    constants = {"shape": np.int64([-1, 4]), "c": whole(3, 4)}
    session = InferenceSession(make_model(nodes, {"x": (np.float32, ["n"])}, constants))
    for x in [whole(12), whole(4)]:
        assert_same(session.run(None, {"x": x})[0], x.reshape(-1, 4) + whole(3, 4))


@pytest.mark.parametrize("is_computed", [False, True])
def test_fed_shape_is_cached_by_value(is_computed, compiled):
    first = node("Cast", "s", "shape", to=7) if is_computed else node("Identity", "s", "shape")
    dtype, x = np.int32 if is_computed else np.int64, whole(24)
    model = make_model([first, node("Reshape", "x shape")], {"x": x, "s": (dtype, [2])})
    session = InferenceSession(model)
    for shape in [(4, 6), (2, -1), (4, 6)]:
        (y,) = session.run(None, {"x": x, "s": np.array(shape, dtype)})
        assert_same(y, x.reshape(shape))
    assert sum("smalti.reshape" in source for source in compiled) == 2


@on_devices
def test_qdq_chain_is_one_kernel(device):
    nodes = [
        node("DequantizeLinear", "a s z", "fa"),
        node("DequantizeLinear", "b s z", "fb"),
        node("Add", "fa fb", "sum"),
        node("Clip", "sum low high", "clipped"),
        node("Transpose", "clipped", "turned"),
        node("QuantizeLinear", "turned t z"),
    ]
    s, t, z = np.float32(0.05), np.float32(0.1), np.int8(3)
    constants = {"s": s, "t": t, "z": z, "low": np.float32(0), "high": np.float32(6)}
    a, b = np.random.default_rng(1).integers(-128, 128, (2, 33, 40), np.int8)
    inputs = dict.fromkeys("ab", (np.int8, ["n", 40]))
    session = InferenceSession(make_model(nodes, inputs, constants), device)
    total = (a.astype(np.float32) - z) * s + (b.astype(np.float32) - z) * s
    expected = (np.rint(total.clip(0, 6) / t) + z).astype(np.int8).T
    assert_same(session.run(None, {"a": a, "b": b})[0], expected)
    assert count_dispatches(session, {"a": a, "b": b}) == 1


@on_devices
def test_qdq_product_is_one_kernel(device):
    nodes = [
        node("DequantizeLinear", "x s z", "fx"),
        node("DequantizeLinear", "w ws", "fw"),
        node("MatMul", "fx fw", "h"),
        node("QuantizeLinear", "h t z"),
    ]
    x, w = whole(20, 64).astype(np.int8), whole(64, 96).astype(np.int8)
    # Powers of two, so that integer and float sums agree.
    ws = np.float32(2) ** -(np.arange(96, dtype=np.float32) % 3)
    constants = {"w": w, "ws": ws, "s": np.float32(0.5), "t": np.float32(4), "z": np.int8(3)}
    session = InferenceSession(make_model(nodes, {"x": x}, constants), device)
    expected = (np.rint((x - 3.0) * 0.5 @ (w * ws) / 4) + 3).clip(-128, 127).astype(np.int8)
    assert_same(session.run(None, {"x": x})[0], expected)
    assert count_dispatches(session, {"x": x}) == 1


@on_devices
def test_packed_weights_are_unpacked_once(device):
    constants = {"w": np.full((64, 4, 16), 0x9A, np.uint8), "s": np.ones((64, 4), np.float32)}
    nodes, feeds = [node("MatMulNBits", "x w s", K=128, N=64, block_size=32)], {"x": whole(3, 128)}
    session = InferenceSession(make_model(nodes, feeds, constants), device)
    assert_same(session.run(None, feeds)[0], feeds["x"] @ np.tile(np.float32([2, 1]), (64, 64)).T)
    assert count_dispatches(session, feeds) == 1


def test_only_small_initializers_are_text():
    source = InferenceSession(make_layer([2, 64])).get_mlir({"x": whole(2, 64)})
    assert "tensor<64x48xf32> {smalti.weight}" in source
    assert source.count("smalti.weight") == 1
    assert len(source) < 2000


@on_devices
def test_outputs_that_compute_nothing(device):
    x, large = whole(3), whole(100)
    nodes = [node("Identity", "x"), node("Constant", "", "c", value_ints=[4, 5])]
    model = make_model(nodes, {"x": x, "unused": x}, {"large": large}, outputs="y x c large")
    session, feeds = InferenceSession(model, device), {"x": x, "unused": x}
    for _ in range(2):
        results = session.run(None, feeds)
        for result, expected in zip(results, [x, x, np.int64([4, 5]), large], strict=True):
            assert_same(result, expected)
        for result in results:
            result[...] = 0
    assert [result.shape for result in session.run(["large", "c"], feeds)] == [(100,), (2,)]


def test_initializer_that_is_an_input_can_be_overridden():
    x, other = whole(4), whole(4) + 1
    session = InferenceSession(make_model([node("Mul", "x c")], {"x": x, "c": x}, {"c": x}))
    assert [value.name for value in session.get_inputs()] == ["x"]
    assert_same(session.run(None, {"x": x})[0], x * x)
    assert_same(session.run(None, {"c": other, "x": x})[0], x * other)


def test_any_names():
    name = 'a") %0 = \\\n\0 é {'
    model = make_model([node("Relu", "x", name=name)], {"x": whole(3)})
    model.graph.input[0].name = model.graph.node[0].input[0] = name
    assert_same(InferenceSession(model).run(None, {name: whole(3)})[0], whole(3).clip(0))


class OnlyDlpack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def test_any_strides_byte_order_or_library():
    session, x = InferenceSession(make_layer([5, 64])), whole(5, 64)
    for same in [np.asfortranarray(x), x.repeat(2, 1)[:, ::2], x.astype(">f4"), OnlyDlpack(x)]:
        assert_same(session.run(None, {"x": same})[0], apply_layer(x))


def test_path_bytes_and_external_data(tmp_path):
    model, x = make_layer([5, 64]), whole(5, 64)
    contents, path = model.SerializeToString(), tmp_path / "model.onnx"
    onnx.save(model, path, save_as_external_data=True, location="weights", size_threshold=0)
    for source in [contents, path, str(path)]:
        assert_same(InferenceSession(source, threads=2).run(None, {"x": x})[0], apply_layer(x))


def test_model_and_data_that_are_links(tmp_path):
    """As in a model hub's cache."""
    blobs, snapshot, x = tmp_path / "blobs", tmp_path / "snapshot", whole(5, 64)
    blobs.mkdir()
    snapshot.mkdir()
    onnx.save(make_layer([5, 64]), snapshot / "m.onnx", save_as_external_data=True, location="w")
    for name, blob in [("m.onnx", "1f"), ("w", "2e")]:
        (snapshot / name).symlink_to((snapshot / name).rename(blobs / blob))
    assert_same(InferenceSession(snapshot / "m.onnx").run(None, {"x": x})[0], apply_layer(x))

    (snapshot / "w").unlink()
    (snapshot / "w").symlink_to((blobs / "2e").rename(tmp_path / "elsewhere"))
    with pytest.raises(smalti.Error, match="lies outside the model's folder"):
        InferenceSession(snapshot / "m.onnx")


def test_saving_the_program_of_a_call(tmp_path):
    session, x = InferenceSession(make_layer(None)), whole(2, 3, 64)
    with pytest.raises(ValueError, match="save needs an input_feed"):
        session.save(tmp_path / "layer.smalti")
    session.save(tmp_path / "layer.smalti", {"x": whole(1, 1, 64)})
    assert_same(smalti.load(tmp_path / "layer.smalti").main(x), apply_layer(x))


def test_profile():
    session = InferenceSession(make_layer(["n", 64]))
    (dispatch,) = session.profile({"x": whole(5, 64)}, seconds=0.01).dispatches
    assert dispatch.operations == 2 * 5 * 64 * 48


def test_calls_from_threads():
    session = InferenceSession(make_layer(["n", 64]))
    inputs = [whole(rows % 300, 64) for rows in range(600)]
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda x: session.run(None, {"x": x})[0], inputs)
    for x, y in zip(inputs, results, strict=True):
        assert_same(y, apply_layer(x))


def test_onnx_is_optional():
    script = (
        "import sys; sys.modules['onnx'] = None; import smalti.onnx as o; o.InferenceSession(b'')"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
    assert b"smalti.onnx needs onnx: pip install onnx" in run.stderr
