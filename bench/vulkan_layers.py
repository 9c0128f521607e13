"""Linear layers on Vulkan, beside ggml."""

from dataclasses import replace

import cublas
import ggml
from harness import Settings, Table, warmed
from layers import Layer, draw_shapes

import smalti

SHAPES = [
    (1, 4096, 4096),
    *((m, 14336, 4096) for m in (1, 8, 16, 64, 512)),
    (4096, 4096, 4096),
    (1000, 1000, 1056),
    (197, 3072, 768),
]
WEIGHTS = ["f16", "i8", "i4"]
CACHE_BYTES = 60 << 20
# With more rows than this, a product reads each weight often enough to hide a cold cache.
FEW_ROWS = 64


def like_ggml(shape: tuple[int, int, int], weights: str) -> Layer:
    """In f16 wherever ggml narrows the activations, whether to f16 or to 8 bits."""
    narrows = shape[0] > (8 if weights == "f16" else 1)
    layer = Layer(*shape, weights, "f16" if narrows else "f32")
    return layer.out_of(CACHE_BYTES) if layer.m <= FEW_ROWS else layer


def time_smalti(layer: Layer, seconds: float) -> float:
    return layer.timer(layer.bind(smalti.compile(layer.source, "vulkan")))(seconds)


def time_ggml(layer: Layer, seconds: float) -> float:
    graph = ggml.Graph(layer)
    graph.run(1)
    elapsed = warmed(graph.run)(seconds) / graph.products
    error = layer.find_error(graph.read_result())
    graph.close()
    if not error < 0.1:
        raise SystemExit(f"{layer.name}: wrong result from ggml")
    return elapsed


def compare(title: str, layers: list[Layer], settings: Settings, has_cublas: bool = False) -> None:
    table = Table(
        f"{title} on {smalti.describe('vulkan')['model']}, in microseconds.",
        *("M x N x K, weights", "activations", "Smalti", f"ggml {ggml.version()}"),
        *["cuBLAS f16"] * has_cublas,
        "ratio",
    )
    for layer in layers:
        if settings.only not in layer.name:
            continue
        ours, theirs = (time(layer, settings.seconds) for time in (time_smalti, time_ggml))
        cells: list[str | float] = [layer.name, layer.activations, ours * 1e6, theirs * 1e6]
        if has_cublas:
            shape = layer.m, layer.n, layer.k
            timer = layer.weights == "f16" and cublas.timer(*shape, "f16", layer.copies)
            cells.append(timer(settings.seconds) * 1e6 if timer else "")
        table.add(*cells, ratio=theirs / ours)
    table.finish()


def run(settings: Settings) -> None:
    if not ggml.version():
        print("\nSkipped the layers on Vulkan: ggml is not installed, or has no GPU to run on.")
        return
    layers = [like_ggml(shape, weights) for shape in SHAPES for weights in WEIGHTS]
    compare("Layers", layers, settings, has_cublas=True)
    if settings.small:
        return
    drawn = draw_shapes(settings.seed, [m for m, _, _ in SHAPES])
    layers = [like_ggml(shape, weights) for shape in drawn for weights in WEIGHTS]
    compare(f"Layers of real models, drawn with the seed {settings.seed:x},", layers, settings)
    layers = [replace(like_ggml((m, 14336, 4096), "i4"), activations="i8") for m in (1, 8, 512)]
    compare("Layers that quantize their activations", layers, settings)
