"""The node tests that the onnx package stores, for every op that is translated."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, numpy_helper

import smalti.onnx
from smalti.onnx._ops import OPS

FOLDER = Path(onnx.__file__).parent / "backend" / "test" / "data" / "node"
SKIPPED_TYPES = {
    TensorProto.FLOAT8E4M3FNUZ: "FNUZ",
    TensorProto.FLOAT8E5M2FNUZ: "FNUZ",
    TensorProto.INT2: "2-bit integers",
    TensorProto.UINT2: "2-bit integers",
    TensorProto.STRING: "strings",
}


def find_reason_to_skip(graph):
    for value in [*graph.input, *graph.output]:
        if not value.type.HasField("tensor_type"):
            return "sequences and optionals"
        if reason := SKIPPED_TYPES.get(value.type.tensor_type.elem_type):
            return reason
    if any(value.type.tensor_type.elem_type == TensorProto.FLOAT8E8M0 for value in graph.output):
        return "casts to e8m0"
    return None


def find_cases():
    for path in sorted(FOLDER.glob("*/model.onnx")):
        graph = onnx.load(path).graph
        if all(node.op_type in OPS for node in graph.node):
            yield pytest.param(path, graph, id=path.parent.name.removeprefix("test_"))


CASES = list(find_cases())


def read_tensors(folder, role, count):
    paths = [folder / f"{role}_{index}.pb" for index in range(count)]
    return [numpy_helper.to_array(onnx.load_tensor(path)) for path in paths]


def test_each_op_has_cases():
    tested = {node.op_type for case in CASES for node in case.values[1].node}
    assert tested == {op for op in OPS if "." not in op}


@pytest.mark.parametrize("device", ["cpu", "vulkan"])
@pytest.mark.parametrize("are_constant", [False, True], ids=["fed", "initializers"])
@pytest.mark.parametrize(("path", "graph"), CASES)
def test_stored(path, graph, are_constant, device):
    """With every input fed, and with all but the first as initializers, as real models have."""
    if reason := find_reason_to_skip(graph):
        with pytest.raises(smalti.Error, match="does not support"):
            smalti.onnx.InferenceSession(path, device)
        pytest.skip(reason)

    data = path.parent / "test_data_set_0"
    names = [value.name for value in graph.input]
    feeds = dict(zip(names, read_tensors(data, "input", len(names)), strict=True))
    model = onnx.load(path)
    for name in names[1:] if are_constant else []:
        model.graph.initializer.append(numpy_helper.from_array(feeds.pop(name), name))
    results = smalti.onnx.InferenceSession(model, device).run(None, feeds)

    # Only the order of a float sum may differ.
    has_sums = any(node.op_type in ("MatMul", "Gemm") for node in graph.node)
    tolerance = 1e-6 if has_sums else 0
    for result, stored in zip(results, read_tensors(data, "output", len(results)), strict=True):
        assert (result.dtype, result.shape) == (stored.dtype, stored.shape)
        np.testing.assert_allclose(
            result.astype(np.float64), stored.astype(np.float64), tolerance, tolerance
        )
