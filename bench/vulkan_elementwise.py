"""Binary ops and reorders on Vulkan, beside a plain copy kernel."""

from dataclasses import replace

import glsl
import numpy as np
from elementwise import Elementwise, Side, random_reorders
from harness import Settings, Table

import smalti

WORKGROUP_BYTES = 256 * 16


def measure_copy(count: int, seconds: float) -> float:
    """Bytes read and written in a second."""
    buffer = f"memref<{count}xui8>"
    copy = glsl.load("copy.comp", {}, [buffer, buffer], count // WORKGROUP_BYTES)
    source = np.resize(np.arange(251, dtype=np.uint8), count)
    elapsed, result = copy.benchmark(source, seconds=seconds)
    if not np.array_equal(result, source):
        raise SystemExit("the copy kernel is wrong")
    return 2 * count / elapsed


def list_cases(elements: int, seed: int) -> dict[str, list[Elementwise]]:
    images, matrix = (max(elements // (256 * 56 * 56), 1), 256, 56, 56), (elements // 8192, 8192)

    def binary(op: str, element: str, tag: str) -> Elementwise:
        a, b, c = (Side(element, tag, *pair) for pair in ((0.031, 5), (0.047, 9), (0.083, 3)))
        return Elementwise(images, (a, b), c, op)

    def reorder(shape: tuple[int, ...], source: Side, result: Side) -> Elementwise:
        return Elementwise(shape, (source,), result)

    quantized = [
        binary("add", "ui8", "abcd"),
        binary("add", "i8", "acDB4d4b"),
        *(binary(op, "i8", "abcd") for op in ("sub", "mul", "div", "max")),
        reorder(matrix, Side("f32", "ab"), Side("i8", "ab", 0.05, 3)),
        reorder(matrix, Side("f16", "ab"), Side("i4", "ab", 0.7)),
        reorder(matrix, Side("i8", "ab", 0.05, 3), Side("f32", "ab")),
        reorder(matrix, Side("i8", "ab", 0.05, 3), Side("ui8", "ab", 0.07, 120)),
        reorder(matrix, Side("f32", "ab"), Side("f8E4M3FN", "ab", 0.3)),
    ]
    return {
        "Constant parameters": [
            *quantized,
            reorder(matrix, Side("f32", "ab"), Side("bf16", "ab")),
            reorder(matrix, Side("f32", "ab"), Side("f16", "ab")),
        ],
        "Run-time parameters": [replace(case, is_constant=False) for case in quantized],
        "Transposing reorders": [
            reorder(images, Side("f32", "abcd"), Side("f32", "aBcd16b")),
            reorder(images, Side("f32", "abcd"), Side("i8", "acdb", 0.05)),
            reorder(images, Side("i8", "acdb"), Side("i8", "abcd")),
            reorder(images, Side("i8", "acdb", 0.05, axis=1), Side("f32", "abcd")),
            reorder(matrix, Side("f32", "ab"), Side("i8", "BA16a64b4a", 0.05, axis=1)),
            reorder(matrix, Side("f32", "ab"), Side("f32", "ba")),
            reorder(matrix, Side("f16", "ab"), Side("f16", "ba")),
        ],
        "Randomly drawn reorders": list(random_reorders(seed, elements)),
    }


def run(settings: Settings) -> None:
    device = smalti.describe("vulkan")
    # Otherwise, several times any GPU's cache.
    elements = 1 << (20 if settings.small or "software" in device["features"] else 26)
    copy = measure_copy(4 * elements, settings.seconds)
    for title, cases in list_cases(elements, settings.seed).items():
        table = Table(
            f"{title} on {device['model']}, in GB/s read and written.",
            "Op",
            "Smalti",
            "copy",
            "ratio",
        )
        while cases:
            case = cases.pop(0)
            if settings.only in case.name:
                timer, size = case.prepare("vulkan")
                rate = size / timer(settings.seconds)
                table.add(case.name, rate / 1e9, copy / 1e9, ratio=rate / copy)
        table.finish()
