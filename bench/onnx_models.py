"""Small ONNX models, for benchmarks and tests."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import helper, numpy_helper

MICROSOFT_OPS = (
    "BiasGelu",
    "FastGelu",
    "GatherBlockQuantized",
    "MatMulNBits",
    "QLinearAdd",
    "QLinearMul",
    "SkipLayerNormalization",
)


def node(op: str, inputs: str, outputs: str = "y", **attributes: Any) -> Any:
    """Names are separated by spaces, with "_" for one that is left out."""
    names = ["" if name == "_" else name for name in inputs.split()]
    domain = "com.microsoft" if op in MICROSOFT_OPS else ""
    return helper.make_node(op, names, outputs.split(), domain=domain, **attributes)


def make_model(
    nodes: Sequence[Any],
    inputs: Mapping[str, Any],
    initializers: Mapping[str, Any] | None = None,
    outputs: str = "y",
    opset: int = 23,
) -> Any:
    """An input is given by an example, or as a dtype and a shape. Outputs get no types."""

    def describe(name: str, example: Any) -> Any:
        dtype, shape = example if isinstance(example, tuple) else (example.dtype, example.shape)
        element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return helper.make_tensor_value_info(name, element, shape)

    graph = helper.make_graph(
        nodes,
        "graph",
        [describe(name, example) for name, example in inputs.items()],
        [helper.make_empty_tensor_value_info(name) for name in outputs.split()],
        [
            numpy_helper.from_array(np.asarray(array), name)
            for name, array in (initializers or {}).items()
        ],
    )
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=11)


def pack_rows(codes: Any, bits: int) -> Any:
    """As MatMulNBits takes them: low bits first, and each row padded to whole bytes."""
    per_byte = 8 // bits
    padded = np.pad(codes.astype(np.uint8), [(0, 0), (0, -codes.shape[1] % per_byte)])
    fields = padded.reshape(len(codes), -1, per_byte) << np.arange(0, 8, bits, dtype=np.uint8)
    return np.bitwise_or.reduce(fields, axis=2)
