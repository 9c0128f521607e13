"""Products on Vulkan, beside plain GLSL kernels."""

import math

import glsl
from harness import Settings, Table, time_in_turn
from products import Product

import smalti

SMALL = [(256, 256, 256), (211, 307, 173)]
LARGE = [(4096, 4096, 4096), (1024, 1024, 1024), (1000, 1000, 1056), (197, 3072, 768)]
GLSL_TYPES = {"f32": "float", "f16": "float16_t", "i8": "int8_t", "i32": "int"}


def feature_values(name: str) -> list[str]:
    features: list[str] = smalti.describe("vulkan")["features"]
    return [feature.removeprefix(name).strip() for feature in features if feature.startswith(name)]


def load_peer(product: Product) -> tuple[str, smalti.Function]:
    """On cooperative matrices where the sizes suit them, else on register tiles."""
    m, n, k = product.m, product.n, product.k
    defines: dict[str, object] = {"M": m, "N": n, "K": k}
    defines |= {"Element": GLSL_TYPES[product.element], "Sum": GLSL_TYPES[product.sum]}
    buffers = product.types("memref")

    types = f" {product.element} {product.element} {product.sum}"
    shapes = [
        [int(size) for size in value.removesuffix(types).split("x")]
        for value in feature_values("cooperative-matrix")
        if value.endswith(types)
    ]
    grid = 2 if feature_values("software") else 4
    for m0, n0, k0 in sorted(shapes, key=math.prod, reverse=True):
        if m % (grid * m0) == n % (grid * n0) == k % k0 == 0:
            subgroup = int(feature_values("subgroup-size")[0])
            defines |= {"M0": m0, "N0": n0, "K0": k0, "GRID": grid, "SUBGROUP": subgroup}
            tiles = m * n // (grid * m0 * grid * n0)
            return "matrices", glsl.load(
                "cooperative_matrix.comp", defines, buffers, tiles, subgroup
            )
    workgroups = math.ceil(math.ceil(m / 4) * math.ceil(n / 4) / 64)
    return "registers", glsl.load("register_tile.comp", defines, buffers, workgroups)


def run(settings: Settings) -> None:
    table = Table(
        f"Products on {smalti.describe('vulkan')['model']}, in GOP/s, with any packing counted.",
        *("M x N x K", "Smalti", "GLSL", "GLSL uses", "ratio"),
    )
    is_small = settings.small or feature_values("software")
    for element in ("f16", "i8", "f32"):
        for shape in SMALL if is_small else LARGE + SMALL:
            product = Product(*shape, element)
            if settings.only not in product.name:
                continue
            main = smalti.compile(product.source, "vulkan").main
            kind, peer = load_peer(product)
            ours, theirs = time_in_turn(settings, product.timer(main), product.timer(peer), turns=1)
            rates = (product.operations / seconds / 1e9 for seconds in (ours, theirs))
            table.add(product.name, *rates, kind, ratio=theirs / ours)
    table.finish()
