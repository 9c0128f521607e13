"""The node tests that the onnx package stores, for every op that is translated."""

import re
from itertools import product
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
# Any other op must give the stored result exactly.
INEXACT_OPS = re.compile(
    "MatMul|Gemm|Reduce.*|.*Normalization|.*Softmax|Pow|Exp|Log|Erf|Sin|Cos|Tanh?|Gelu|Sigmoid"
)


def find_reason_to_skip(name, graph):
    for value in [*graph.input, *graph.output]:
        if not value.type.HasField("tensor_type"):
            return "sequences and optionals"
        if reason := SKIPPED_TYPES.get(value.type.tensor_type.elem_type):
            return reason
    if any(value.type.tensor_type.elem_type == TensorProto.FLOAT8E8M0 for value in graph.output):
        return "casts to e8m0"
    if "_expanded" in name and ("double" in name or name.startswith("reduce_log_sum_exp")):
        return "MatMul, Exp and Log of doubles"
    if name.startswith("training_dropout") and "zero_ratio" not in name:
        return "random dropout"
    return None


def find_cases():
    """With every input fed, and with all but the first as initializers, as real models have.

    An expanded case spells one op out in others that have their own, so it runs in one way.
    """
    for path in sorted(FOLDER.glob("*/model.onnx")):
        graph, name = onnx.load(path).graph, path.parent.name.removeprefix("test_")
        if not all(node.op_type in OPS for node in graph.node):
            continue
        ways = product(["fed", "initializers"][: max(len(graph.input), 1)], ["cpu", "vulkan"])
        for way, device in [("initializers", "cpu")] if "_expanded" in name else ways:
            yield pytest.param(name, graph, way, device, id=f"{name}-{way}-{device}")


CASES = list(find_cases())


def read_tensors(folder, role, count):
    paths = [folder / f"{role}_{index}.pb" for index in range(count)]
    return [numpy_helper.to_array(onnx.load_tensor(path)) for path in paths]


def test_each_op_has_cases():
    tested = {node.op_type for case in CASES for node in case.values[1].node}
    assert tested == {op for op in OPS if onnx.defs.has(op)}


@pytest.mark.parametrize(("name", "graph", "way", "device"), CASES)
def test_stored(name, graph, way, device):
    folder = FOLDER / f"test_{name}"
    model, data = onnx.load(folder / "model.onnx"), folder / "test_data_set_0"
    # Not is stored in opset 1, and has not changed since.
    if name.startswith("not_"):
        model.opset_import[0].version = 7
    reason = find_reason_to_skip(name, graph)
    names = [value.name for value in graph.input]
    feeds = {}
    if reason != "sequences and optionals":
        feeds = dict(zip(names, read_tensors(data, "input", len(names)), strict=True))
    if reason:
        with pytest.raises(smalti.Error, match="does not support"):
            smalti.onnx.InferenceSession(model, device).run(None, feeds)
        pytest.skip(reason)

    for constant in names[1:] if way == "initializers" else []:
        model.graph.initializer.append(numpy_helper.from_array(feeds.pop(constant), constant))
    results = smalti.onnx.InferenceSession(model, device).run(None, feeds)

    is_inexact = any(INEXACT_OPS.fullmatch(node.op_type) for node in graph.node)
    for result, stored in zip(results, read_tensors(data, "output", len(results)), strict=True):
        assert (result.dtype, result.shape) == (stored.dtype, stored.shape)
        tolerance = 0
        if is_inexact and stored.dtype.kind == "f":
            tolerance = {2: 2e-3, 4: 4e-6, 8: 1e-12}[stored.itemsize]
        np.testing.assert_allclose(
            result.astype(np.float64), stored.astype(np.float64), tolerance, tolerance
        )
