"""Plain products on Vulkan, beside the device's limit and cuBLAS."""

import math
from dataclasses import replace

import cublas
import glsl
import numpy as np
from harness import Settings, Table
from products import Product

import smalti

SMALL = [(256, 256, 256), (211, 307, 173)]
LARGE = [(4096, 4096, 4096), (1000, 1000, 1056), (197, 3072, 768)]
GLSL_TYPES = {"f32": "float", "f16": "float16_t", "i8": "int8_t", "i32": "int"}


def feature_values(name: str) -> list[str]:
    features: list[str] = smalti.describe("vulkan")["features"]
    return [feature.removeprefix(name).strip() for feature in features if feature.startswith(name)]


def find_matrix(element: str) -> tuple[int, int, int] | None:
    """M, N and K of the device's largest cooperative matrix of `element`."""
    types = f" {element} {element} {Product(1, 1, 1, element).sum}"
    shapes = [
        [int(size) for size in value.removesuffix(types).split("x")]
        for value in feature_values("cooperative-matrix")
        if value.endswith(types)
    ]
    if not shapes:
        return None
    m, n, k = max(shapes, key=math.prod)
    return m, n, k


def measure_limit(element: str, settings: Settings) -> float | None:
    """Operations in a second, of multiply-adds that touch no memory."""
    if not (shape := find_matrix(element)):
        return None
    one = Product(*shape, element)
    sums, steps = 8, 16 if feature_values("software") else 2048
    subgroup = int(feature_values("subgroup-size")[0])
    tasks = 16 * smalti.describe("vulkan")["limits"].get("cores", 16)
    defines = {"M0": one.m, "N0": one.n, "K0": one.k, "SUMS": sums, "STEPS": steps}
    defines |= {"SUBGROUP": subgroup}
    types = {"Element": GLSL_TYPES[element], "Sum": GLSL_TYPES[one.sum]}
    buffers = [*one.types("memref")[:2], f"memref<{tasks * one.m}x{one.n}x{one.sum}>"]
    kernel = glsl.load("multiply_add.comp", {**defines, **types}, buffers, tasks, subgroup)
    lhs, rhs = (np.sign(operand) for operand in one.operands)
    elapsed, result = kernel.benchmark(lhs, rhs, seconds=settings.seconds)
    expected = sums * steps * (lhs.astype(int) @ rhs.astype(int)) + sum(range(sums))
    if not np.array_equal(result[-one.m :], expected):
        raise SystemExit("the multiply-add kernel is wrong")
    return float(one.operations * sums * steps * tasks / elapsed)


def time_product(product: Product, settings: Settings) -> float:
    return product.timer(product.bind(smalti.compile(product.source, "vulkan")))(settings.seconds)


def compare_rates(settings: Settings, shapes: list[tuple[int, int, int]]) -> None:
    table = Table(
        f"Products on {smalti.describe('vulkan')['model']}, in TOP/s, with the weights bound.",
        *("M x N x K", "Smalti", "limit", "of limit", "cuBLAS", "of cuBLAS"),
    )
    for element in ("f16", "i8", "f32"):
        limit = measure_limit(element, settings)
        products = [Product(*shape, element) for shape in shapes]
        if element == "f32":
            products.insert(1, replace(products[0], form="texture"))
        for product in products:
            if settings.only not in product.name:
                continue
            rate = product.operations / time_product(product, settings)
            is_large = product.m >= LARGE[0][0]
            peer = is_large and cublas.timer(product.m, product.n, product.k, element)
            cells: list[str | float] = [product.name, rate / 1e12]
            for other in (limit, peer and product.operations / peer(settings.seconds)):
                cells += [other / 1e12, f"{rate / other:.2f}"] if other else ["", ""]
            table.add(*cells)


def compare_mmt4d(settings: Settings, shape: tuple[int, int, int]) -> None:
    table = Table(
        "mmt4d at the device's own tiles, in microseconds.", "M x N x K", "mmt4d", "matmul", "ratio"
    )
    for element in ("f16", "i8"):
        plain = Product(*shape, element)
        if (tiles := find_matrix(element)) and settings.only in plain.name:
            packed = replace(plain, form="mmt4d", tiles=tiles)
            ours, theirs = (time_product(product, settings) for product in (packed, plain))
            table.add(plain.name, ours * 1e6, theirs * 1e6, ratio=theirs / ours)


def run(settings: Settings) -> None:
    shapes = SMALL if settings.small or feature_values("software") else LARGE + SMALL[1:]
    compare_rates(settings, shapes)
    compare_mmt4d(settings, shapes[0])
