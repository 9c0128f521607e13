"""ONNX Runtime as a peer, on graphs of one node."""

from collections.abc import Mapping, Sequence
from importlib.util import find_spec

import numpy as np
from harness import Array, Timer, aligned, host_timer
from layers import GROUP, Layer
from products import Product


def is_installed() -> bool:
    return bool(find_spec("onnxruntime") and find_spec("onnx"))


def timer(
    op: str,
    operands: Sequence[Array],
    inputs: Sequence[int],
    result: Array,
    threads: int,
    attributes: Mapping[str, object] | None = None,
) -> Timer:
    """`inputs` number the operands that are no constants. All are bound ahead of the timing."""
    import onnxruntime
    from onnx import helper, numpy_helper

    def describe(name: str, array: Array) -> object:
        element = helper.np_dtype_to_tensor_dtype(array.dtype)
        return helper.make_tensor_value_info(name, element, array.shape)

    names = [f"x{index}" for index in range(len(operands))]
    domain = "" if op in ("MatMul", "MatMulInteger") else "com.microsoft"
    graph = helper.make_graph(
        [helper.make_node(op, names, ["y"], domain=domain, **attributes or {})],
        op,
        [describe(names[index], operands[index]) for index in inputs],
        [describe("y", result)],
        [
            numpy_helper.from_array(array, names[index])
            for index, array in enumerate(operands)
            if index not in inputs
        ],
    )
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Otherwise its threads go on spinning through the other sides' turns.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    binding = session.io_binding()
    for index in inputs:
        binding.bind_cpu_input(names[index], operands[index])
    binding.bind_ortvalue_output("y", onnxruntime.OrtValue.ortvalue_from_numpy(result))

    def run(repeats: int) -> None:
        for _ in range(repeats):
            session.run_with_iobinding(binding)

    run(1)
    return host_timer(run)


def time_product(product: Product, result: Array, threads: int) -> Timer | None:
    if product.element == "bf16":
        return None
    op = "MatMulInteger" if product.sum == "i32" else "MatMul"
    return timer(op, product.operands, [0], result, threads)


def time_layer(layer: Layer, threads: int) -> Timer:
    """MatMulNBits, whose weights are unsigned around 8."""
    values, scales = layer.parameters
    codes = ((values.view(np.uint8) ^ 8) & 15).reshape(layer.n, -1, GROUP)
    operands = [layer.x, codes[..., ::2] | codes[..., 1::2] << 4, scales.astype(np.float32).ravel()]
    attributes = {"K": layer.k, "N": layer.n, "bits": 4, "block_size": GROUP}
    attributes["accuracy_level"] = 4 if layer.activations == "i8" else 1
    result = aligned(np.zeros((layer.m, layer.n), np.float32))
    measure = timer("MatMulNBits", operands, [0], result, threads, attributes)
    if not layer.find_error(result) < 0.1:
        raise SystemExit(f"{layer.name}: wrong result from ONNX Runtime")
    return measure
