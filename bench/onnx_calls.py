"""Large calls through `smalti.onnx`, beside the same programs called through the C API."""

from typing import Any

import numpy as np
from harness import Array, Settings, Table, host_timer, time_in_turn
from layers import GROUP, Layer

import smalti
import smalti.onnx

LAYERS = [
    Layer(512, 1024, 1024, "f32"),
    Layer(128, 4096, 4096, "f32"),
    Layer(128, 4096, 4096, "i4"),
    Layer(128, 4096, 4096, "i4", "i8"),
    Layer(1, 11008, 4096, "i4"),
    Layer(1, 11008, 4096, "i4", "i8"),
]


def _as_model(layer: Layer) -> tuple[Any, dict[str, Array]]:
    """The model, and its initializers."""
    from onnx_models import make_model, node, pack_rows

    product, weights = node("MatMul", "x w"), {"w": layer.parameters[0].T}
    if layer.is_quantized:
        values, scales = layer.parameters
        packed = pack_rows(values.astype(np.int8) + 8, 4).reshape(layer.n, -1, GROUP // 2)
        weights = {"w": packed, "s": scales.astype(np.float32)}
        level = 4 if layer.activations == "i8" else 0
        product = node(
            "MatMulNBits", "x w s", K=layer.k, N=layer.n, block_size=GROUP, accuracy_level=level
        )
    return make_model([product], {"x": layer.x}, weights), weights


def _time(layer: Layer, settings: Settings) -> list[float]:
    model, weights = _as_model(layer)
    session, feeds = smalti.onnx.InferenceSession(model, "cpu", settings.threads), {"x": layer.x}
    module = smalti.compile(session.get_mlir(feeds), "cpu", threads=settings.threads)
    function = module.main.bind(*weights.values())
    if not np.array_equal(session.run(None, feeds)[0], function(layer.x)):
        raise SystemExit(f"{layer.name}: wrong result from\n{session.explain(feeds)}")

    def call(repeats: int) -> None:
        for _ in range(repeats):
            session.run(None, feeds)

    return time_in_turn(settings, layer.timer(function), host_timer(call), turns=15)


def run(settings: Settings) -> None:
    table = Table("Calls through ONNX on the CPU, in µs", "M x N x K", "C API", "ONNX", "Ratio")
    for layer in LAYERS[:1] if settings.small else LAYERS:
        op = "MatMulNBits" if layer.is_quantized else "MatMul"
        name = f"{op} {layer.name} by {layer.activations}"
        if settings.only in name:
            direct, through_onnx = _time(layer, settings)
            table.add(name, direct * 1e6, through_onnx * 1e6, ratio=direct / through_onnx)
    table.finish()
