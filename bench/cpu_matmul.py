"""Products on the CPU, beside oneDNN, ONNX Runtime, IREE and the machine's limits."""

from collections.abc import Callable
from dataclasses import replace

import iree_peer
import limits
import numpy as np
import onednn
import ort
from harness import Array, Settings, Table, Timer, aligned, time_in_turn
from layers import Layer, draw_shapes
from products import Product

import smalti

LARGE = [(1024, 1024, 1024), (197, 3072, 768)]
NARROW = [(m, 14336, 4096) for m in (1, 2, 4, 8, 16, 32)]
SMALL = [(37, 41, 89), (64, 64, 64)]
CACHE_BYTES = 32 << 20

# Writes the result, and gives no timer for a product that it does not have.
type Peer = Callable[[Product, Array, int], Timer | None]


def find_peers(settings: Settings) -> dict[str, Peer]:
    """Only oneDNN can be held to AVX2."""
    peers: list[tuple[str, object, Peer]] = [
        (f"oneDNN {onednn.version()}", onednn.version(), onednn.time_product),
        ("ONNX Runtime", ort.is_installed() and not settings.avx2, ort.time_product),
        ("IREE", iree_peer.is_installed() and not settings.avx2, iree_peer.time_product),
    ]
    return {name: peer for name, is_present, peer in peers if is_present}


def compile_for(source: str, settings: Settings) -> smalti.Module:
    without = ["avx512", "avxvnni"] * settings.avx2
    return smalti.compile(source, "cpu", threads=settings.threads, without=without)


def prepare(product: Product, settings: Settings) -> Timer:
    return product.timer(product.bind(compile_for(product.source, settings)))


def find_limit(product: Product, threads: int) -> float:
    """The least seconds that the peak allows, and the bandwidth if no cache holds the weights."""
    weights = product.operands[1].nbytes
    reading = weights / limits.bandwidth(threads) if weights > CACHE_BYTES else 0
    return max(product.operations / limits.peak(product.element, threads), reading)


def describe(settings: Settings) -> str:
    held = ", held to AVX2" * settings.avx2
    return f"{smalti.devices()['cpu']}, {settings.threads} thread(s){held}"


def compare(
    title: str, products: list[Product], peers: dict[str, Peer], settings: Settings
) -> None:
    table = Table(
        f"{title} on {describe(settings)}, in GOP/s. The ratio is to the best peer, "
        "and a * marks sums that are wrong.",
        *("M x N x K", "Smalti", "of limit", *peers, "ratio"),
    )
    while products:
        product = products.pop(0)
        if settings.only not in product.name:
            continue
        dtype = np.int32 if product.sum == "i32" else np.float32
        results = {name: aligned(np.zeros(product.result_shape, dtype)) for name in peers}
        offered = {
            name: peer(product, results[name], settings.threads) for name, peer in peers.items()
        }
        timers = {name: timer for name, timer in offered.items() if timer}
        if not timers:
            continue
        ours, *theirs = time_in_turn(settings, prepare(product, settings), *timers.values())
        cells = dict.fromkeys(peers, "")
        for name, seconds in zip(timers, theirs, strict=True):
            mark = "" if product.is_right(results[name]) else "*"
            cells[name] = f"{product.operations / seconds / 1e9:.1f}{mark}"
        share = "" if settings.avx2 else f"{find_limit(product, settings.threads) / ours:.2f}"
        rate = product.operations / ours / 1e9
        table.add(product.name, rate, share, *cells.values(), ratio=min(theirs) / ours)
    table.finish()


def compare_four_bits(settings: Settings) -> None:
    table = Table(
        f"4-bit weights in groups of 32 on {describe(settings)}, in milliseconds.",
        *("M x N x K", "activations", "Smalti", "MatMulNBits", "ratio"),
    )
    for activations in ("f32", "i8"):
        for m in (1, 16, 512):
            layer = Layer(m, 14336, 4096, "i4", activations)
            if settings.only in layer.name:
                timer = layer.timer(layer.bind(compile_for(layer.source, settings)))
                ours, theirs = time_in_turn(
                    settings, timer, ort.time_layer(layer, settings.threads)
                )
                table.add(layer.name, activations, ours * 1e3, theirs * 1e3, ratio=theirs / ours)
    table.finish()


def compare_forms(settings: Settings) -> None:
    """mmt4d at the tiles of the ukernel that matmul takes, and two threads."""
    table = Table(
        f"Other forms of a product on {describe(replace(settings, threads=1))}, in GOP/s.",
        *("M x N x K", "matmul", "mmt4d", "its time", "two threads", "speed-up"),
    )
    one, two = (replace(settings, threads=threads) for threads in (1, 2))
    for element in ("f32", "bf16", "i8"):
        plain = Product(1008, 1024, 1024, element)
        if settings.only not in plain.name:
            continue
        explanation = plain.bind(compile_for(plain.source, one)).explain(plain.operands[0])
        m0, n0, k0 = map(int, explanation.split(", tile")[0].split("_")[-1].split("x"))
        packed = replace(plain, form="mmt4d", tiles=(m0, n0, k0))
        times = time_in_turn(
            settings, prepare(plain, one), prepare(packed, one), prepare(plain, two)
        )
        rates = [plain.operations / seconds / 1e9 for seconds in times]
        shares = f"{times[1] / times[0]:.2f}", f"{times[0] / times[2]:.2f}"
        table.add(plain.name, rates[0], rates[1], shares[0], rates[2], shares[1])


def run(settings: Settings) -> None:
    peers, threads = find_peers(settings), settings.threads
    peaks = ", ".join(f"{limits.peak(t, threads) / 1e9:.0f} {t}" for t in ("f32", "bf16", "i8"))
    print(f"\nThe peak is {peaks} GOP/s, and memory is read at ", end="")
    print(f"{limits.bandwidth(threads) / 1e9:.1f} GB/s.")

    def list_products(shapes: list[tuple[int, int, int]], batch: int = 1) -> list[Product]:
        types = ("f32", "i8") if settings.avx2 else ("f32", "bf16", "i8", "ui8")
        return [Product(*shape, element, batch=batch) for element in types for shape in shapes]

    compare("Large products", list_products(LARGE), peers, settings)
    if settings.avx2:
        return
    compare("Small products", list_products(SMALL) + list_products(SMALL, 32), peers, settings)
    compare_forms(settings)
    if settings.small:
        return
    if "IREE" in peers:
        tiles = {"i8": (16, 16, 2), "f32": (16, 16, 1)}
        packed = [Product(*LARGE[0], element, "mmt4d", own) for element, own in tiles.items()]
        compare("mmt4d at IREE's tiles", packed, {"IREE": peers["IREE"]}, settings)
    compare("Narrow products", list_products(NARROW), peers, settings)
    if ort.is_installed():
        compare_four_bits(settings)
    shapes = draw_shapes(settings.seed, [1, 5, 24, 77, 384])
    drawn = [Product(*shape, element) for shape in shapes for element in ("f32", "i8")]
    compare(
        f"Layers of real models, drawn with the seed {settings.seed:x},", drawn, peers, settings
    )
