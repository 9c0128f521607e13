"""Products on the CPU, beside oneDNN."""

import numpy as np
import onednn
from harness import Settings, Table, aligned, host_timer, time_in_turn
from products import Product

import smalti

SMALL = [(211, 307, 173), (64, 64, 64), (37, 41, 89)]
LARGE = [(1024, 1024, 1024), (197, 3072, 768), (16, 4096, 4096), (1, 4096, 4096)]


def run(settings: Settings) -> None:
    if not (version := onednn.version()):
        print("\nSkipped the CPU's products: the build found no oneDNN.")
        return
    onednn.set_threads(settings.threads)
    table = Table(
        f"Products on {smalti.devices()['cpu']}, {settings.threads} thread(s), in GOP/s. "
        f"oneDNN {version} has its weights packed ahead; Smalti packs them in each call.",
        *("M x N x K", "Smalti", "oneDNN", "oneDNN's sums", "ratio"),
    )
    for element in ("f32", "i8"):
        for shape in SMALL if settings.small else LARGE + SMALL:
            product = Product(*shape, element)
            if settings.only not in product.name:
                continue
            main = smalti.compile(product.source, "cpu", threads=settings.threads).main
            result = aligned(np.zeros(shape[:2], np.int32 if element == "i8" else np.float32))
            peer = onednn.matmul(*product.operands, result)
            ours, theirs = time_in_turn(settings, product.timer(main), host_timer(peer.run))
            table.add(
                product.name,
                *(product.operations / seconds / 1e9 for seconds in (ours, theirs)),
                # Without VNNI, its 8-bit products saturate at 16 bits.
                "right" if product.is_right(result) else "wrong",
                ratio=theirs / ours,
            )
    table.finish()
