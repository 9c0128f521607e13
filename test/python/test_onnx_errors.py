"""A bad model or a bad call gets an error that names the cause and the place."""

import re

import ml_dtypes
import numpy as np
import onnx
import pytest
from google.protobuf.message import DecodeError
from onnx_models import make_model, node

import smalti
from smalti.onnx import InferenceSession
from smalti.onnx._parser import parse_model

X = np.ones((2, 3), np.float32)
CONSTANTS = {
    "s": np.float32(1),
    "four": np.ones(4, np.float32),
    "q": np.ones((2, 3), np.int8),
    "z": np.uint8(0),
    "five": np.int64([5, -1]),
    "twice": np.int64([-1, -1]),
    "zeros": np.int64([0, 0]),
    "nought": np.float32(0),
    "huge": np.float32(1e30),
    "packed": np.ones((4, 1, 8), np.uint8),
}


def refuses(message, kind=smalti.Error):
    return pytest.raises(kind, match=re.escape(message))


def test_everything_unsupported_is_listed_at_once():
    nodes = [
        node("Hardmax", "x", "a", name="first"),
        node("Relu", "a", "b"),
        node("Conv", "b x", "c"),
        node("Cast", "x", "d", to=onnx.TensorProto.STRING),
        node("MatMul", "long long", "e"),
        node("Relu", "c", "f", slope=2),
        node("Add", "f odd"),
    ]
    constants = {"odd": np.ones(3, ml_dtypes.float8_e4m3fnuz), "long": np.ones((2, 2), np.int64)}
    with pytest.raises(smalti.Error) as caught:
        InferenceSession(make_model(nodes, {"x": X}, constants))
    assert str(caught.value).splitlines() == [
        "Smalti does not support:",
        "  initializer 'odd': the type float8e4m3fnuz",
        "  node 'first' (Hardmax): the op",
        "  node 2 (Conv): the op",
        "  node 3 (Cast): the type string",
        "  node 4 (MatMul): a product of int64",
        "  node 5 (Relu): the attribute 'slope'",
    ]


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (node("Add", "x"), "input 1 is missing"),
        (node("Max", "x _ x"), "input 1 is missing"),
        (node("Relu", "x x"), "it has 2 inputs, and takes 1"),
        (node("Relu", "x", "y w"), "it has 2 outputs, and gives 1"),
        (node("Relu", "nothing"), "no input, initializer or earlier node gives 'nothing'"),
        (node("Relu", "x", "x"), "its output 'x' is already defined"),
        (node("Cast", "x"), "the attribute 'to' is missing"),
        (node("Cast", "x", to=999), "999 is not the number of an element type"),
        (node("Gemm", "x x", alpha="2"), "the attribute 'alpha' has the wrong type"),
        (node("Transpose", "x", perm=[1.0, 0.0]), "the attribute 'perm' has the wrong type"),
        (node("Transpose", "x", perm=[1, 1]), "perm [1, 1] is not an order of 2 axes"),
        (node("Constant", ""), "it must have one value, not 0"),
        (node("Add", "x four"), "the shapes [2, 3] and [4] do not broadcast"),
        (node("Add", "x q"), "like the first, each input must be float, not int8"),
        (node("Clip", "x four"), "a bound must have the shape [], not [4]"),
        (node("MatMul", "x x"), "cannot multiply [2, 3] by [2, 3]"),
        (node("MatMul", "x s"), "an operand must have rank 1 or more"),
        (
            node("Gemm", "x x four", transB=1),
            "the bias, of shape [4], does not broadcast to [2, 2]",
        ),
        (node("Reshape", "x five"), "cannot reshape [2, 3] to [5, -1]"),
        (node("Reshape", "x twice"), "cannot reshape [2, 3] to [-1, -1]"),
        (node("Softmax", "x", axis=2), "axis 2 is out of range for a tensor of rank 2"),
        (node("Unsqueeze", "x twice"), "the axes [3, 3] name one twice"),
        (node("Squeeze", "x", axes=[1]), "cannot squeeze the axes [1] of [2, 3]"),
        (node("Expand", "x five"), "the shape cannot be negative, as in [5, -1]"),
        (node("Slice", "x five"), "it needs both starts and ends"),
        (node("Slice", "x five five _ zeros"), "a step cannot be 0"),
        (node("Split", "x", "y w", axis=1), "cannot split [3] into 2 parts of [2, 2]"),
        (node("Split", "five", "y w", split=[2, 1]), "cannot split [2] into 2 parts of [2, 1]"),
        (node("Concat", "x four", axis=0), "cannot join [2, 3] and [4]"),
        (node("Gather", "x four"), "the indices must be int32 or int64, not float"),
        (node("GatherElements", "x five"), "indices of shape [2] do not fit [2, 3]"),
        (node("Range", "s s nought"), "the delta cannot be 0"),
        (node("Range", "nought huge s"), "it has more than 2^44 elements"),
        (node("Where", "x x x"), "the condition must be bool, not float"),
        (node("Gelu", "x", approximate="no"), "approximate must be 'none' or 'tanh', not b'no'"),
        (node("RMSNormalization", "x four"), "the scale, of shape [4], does not broadcast to"),
        (node("QuantizeLinear", "x four"), "a scale must have the shape [3], not [4]"),
        (node("QuantizeLinear", "x four", axis=2), "axis 2 is out of range for a tensor of rank 2"),
        (node("QuantizeLinear", "x x", block_size=2), "a scale must have the shape [2, 2], not"),
        (
            node("DequantizeLinear", "q s z"),
            "like its tensor, a zero point must be int8, not uint8",
        ),
        (
            node("MatMulNBits", "x packed four", K=3, N=4, block_size=24),
            "block_size must be a power of two from 16 up, not 24",
        ),
        (
            node("MatMulNBits", "x packed four", K=3, N=5, block_size=16),
            "B must have the shape [5, 1, 8], not [4, 1, 8]",
        ),
    ],
    ids=lambda value: getattr(value, "op_type", ""),
)
def test_invalid_nodes(bad, message):
    with refuses(f"node 0 ({bad.domain}{'.' * bool(bad.domain)}{bad.op_type}): {message}"):
        InferenceSession(make_model([bad], {"x": X}, CONSTANTS))


def test_invalid_models():
    def relu(**options):
        return make_model([node("Relu", "x")], {"x": X}, CONSTANTS, **options)

    mistyped, truncated = relu(), relu()
    mistyped.graph.output[0].type.tensor_type.elem_type = onnx.TensorProto.INT8
    truncated.graph.initializer[1].raw_data = b"1234"
    garbled = make_model([node("Relu", "x", AB=1)], {"x": X}).SerializeToString()
    for model, message in [
        (garbled.replace(b"AB", b"A\xff"), "the name of the attribute b'A\\xff' is not UTF-8"),
        (b"not a model", "the data is not an ONNX model"),
        (b"", "the model has no graph with outputs"),
        (relu(opset=6), "the model has opset 6, and the oldest supported is 7"),
        (relu(outputs="w"), "the graph's outputs: no input, initializer or earlier node gives 'w'"),
        (mistyped, "output 'y' is declared as int8, but is float"),
        (truncated, "initializer 'four': its data does not fit its shape [4]"),
    ]:
        with refuses(message):
            InferenceSession(model)
    with refuses("a model is a path, bytes or a ModelProto, not int", TypeError):
        InferenceSession(3)


def test_damaged_files_are_read_as_protobuf_reads_them():
    contents = make_model([node("Add", "x four")], {"x": X}, CONSTANTS).SerializeToString()
    rng, readable = np.random.default_rng(0), 0
    for place in range(len(contents)):
        for damaged in contents[:place], contents[:place] + rng.bytes(1) + contents[place + 1 :]:
            try:
                expected = onnx.ModelProto.FromString(damaged)
            except DecodeError:
                with refuses("the data is not an ONNX model"):
                    parse_model(damaged, "the data")
                continue
            model, raw_data = parse_model(damaged, "the data")
            for index, data in raw_data.items():
                model.graph.initializer[index].raw_data = bytes(data)
            assert model == expected
            readable += 1
    assert readable > 100


@pytest.mark.parametrize("shape", [[2, 3], None])
def test_invalid_device(shape):
    with refuses("abacus"):
        InferenceSession(make_model([node("Relu", "x")], {"x": (np.float32, shape)}), "abacus")


def test_invalid_calls():
    inputs = {"a": (np.float32, ["n", 3]), "b": (np.float32, ["m", 3])}
    session = InferenceSession(make_model([node("Add", "a b", name="sum")], inputs))
    for b, kind, message in [
        (X.astype(np.float64), TypeError, "input 'b' must have the dtype float32, not float64"),
        (X.T, ValueError, "input 'b' must have the shape ['m', 3], not [3, 2]"),
        (X[0], ValueError, "input 'b' must have the shape ['m', 3], not [3]"),
        (X.repeat(2, 0), smalti.Error, "node 'sum' (Add): the shapes [2, 3] and [4, 3] do not"),
    ]:
        with refuses(message, kind):
            session.run(None, {"a": X, "b": b})
    with refuses("the inputs ['b'] are missing", ValueError):
        session.run(None, {"a": X})
    with refuses("the model has no input 'c'; it has ['a', 'b']", ValueError):
        session.run(None, {"a": X, "b": X, "c": X})
    with refuses("the model has no output 'w'; it has ['y']", ValueError):
        session.run(["w"], {"a": X, "b": X})


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"location": "../outside"}, "lies outside the model's folder"),
        ({"location": "{parent}/outside"}, "lies outside the model's folder"),
        ({"location": "link"}, "lies outside the model's folder"),
        ({"location": "absent"}, "is not a file"),
        ({"location": "in\0side"}, "cannot be read"),
        ({"location": "inside", "offset": "8", "length": "24"}, "has 24 bytes, and needs 32"),
        ({"location": "inside", "offset": "-1"}, "needs whole numbers as its offset and length"),
        ({"location": "inside", "length": "8"}, "does not fit its shape [2, 3]"),
    ],
)
def test_external_data_stays_in_the_folder(tmp_path, fields, message):
    folder = tmp_path / "model"
    folder.mkdir()
    X.tofile(tmp_path / "outside")
    X.tofile(folder / "inside")
    (folder / "link").symlink_to(tmp_path / "outside")
    model = make_model([node("Add", "x w")], {"x": X}, {"w": X})
    weight = model.graph.initializer[0]
    weight.ClearField("raw_data")
    weight.data_location = onnx.TensorProto.EXTERNAL
    for key, value in fields.items():
        weight.external_data.add(key=key, value=value.format(parent=tmp_path))
    (folder / "model.onnx").write_bytes(model.SerializeToString())

    with pytest.raises(smalti.Error, match=f"initializer 'w': .*{re.escape(message)}"):
        InferenceSession(folder / "model.onnx")
    with refuses("can be found only if the model is given by its path"):
        InferenceSession(model)
