"""What reaching Smalti costs: the runtime's size, the time to compile, and calls from Python."""

import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from shutil import which

import iree_peer
from harness import Array, Settings, Table, Timer, host_timer, time_in_turn
from products import Product

import smalti

COMPILED = [Product(512, 512, 512, "f32"), Product(512, 512, 512, "i8")]
SMALL = Product(4, 16, 16, "f32")
LARGE = [Product(256, 1024, 1024, "f32"), Product(256, 1024, 1024, "i8")]
TURNS = 15


def report_runtime_size() -> None:
    maps = Path("/proc/self/maps").read_text().splitlines()
    library = next(line.split(maxsplit=5)[5] for line in maps if "libsmalti_runtime" in line)
    if not (strip := which("llvm-strip") or which("strip")):
        print("\nThe runtime's size is left out: there is no strip.")
        return
    with tempfile.TemporaryDirectory() as folder:
        stripped = Path(folder) / "runtime.so"
        subprocess.run([strip, library, "-o", stripped], check=True)
        print(f"\nThe runtime, stripped: {stripped.stat().st_size / 1e6:.2f} MB.")


def time_once(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def run_tool(product: Product) -> None:
    command = ["smalti-compile", "-", "--target=cpu", "-o", "-"]
    subprocess.run(command, input=product.source.encode(), stdout=subprocess.DEVNULL, check=True)


def compare_compilers(settings: Settings) -> None:
    has_peer = iree_peer.is_installed()
    table = Table(
        "Compiling one matmul for the CPU, in milliseconds. The tools include their start-up.",
        *("M x N x K", "cached", "smalti.compile", "smalti-compile"),
        *(("iree-compile", "Ratio") if has_peer else ()),
    )
    for product in (own for own in COMPILED if settings.only in own.name):
        smalti.compile(product.source)
        sides: list[Callable[[], object]] = [
            partial(smalti.compile, product.source),
            partial(smalti.compile, product.source, cache=False),
            partial(run_tool, product),
        ]
        if has_peer:
            sides.append(partial(iree_peer.compile_product, product))
        rounds = [[time_once(side) * 1e3 for side in sides] for _ in range(3)]
        times = [statistics.median(own) for own in zip(*rounds, strict=True)]
        table.add(product.name, *times, ratio=times[3] / times[2] if has_peer else None)
    table.finish()


def python_timer(product: Product, call: Callable[[], Array]) -> Timer:
    if not product.is_right(call()):
        raise SystemExit(f"{product.name}: wrong result")

    def repeat(repeats: int) -> None:
        for _ in range(repeats):
            call()

    return host_timer(repeat)


def compare_calls(product: Product, settings: Settings, table: Table) -> None:
    """On the CPU, `benchmark` times a loop of smalti_call_invoke and nothing else."""
    a, b = product.arguments
    threads = settings.threads
    bound = product.bind(smalti.compile(product.source, threads=threads))
    unbound = smalti.compile(product.source.replace("{smalti.weight}", ""), threads=threads).main
    out = bound(a)
    cases: dict[str, tuple[Callable[[], Array], smalti.Function, list[Array]]] = {
        "function(a, out=y)": (lambda: bound(a, out=out), bound, [a]),
        "function(a)": (lambda: bound(a), bound, [a]),
        "smalti.matmul(a, b)": (lambda: smalti.matmul(a, b, threads=threads), unbound, [a, b]),
    }
    for name, (call, function, inputs) in cases.items():
        timers = python_timer(product, call), partial(time_c_call, function, inputs)
        python, c = time_in_turn(settings, *timers, turns=TURNS)
        cells = f"{c * 1e6:.2f}", f"{python * 1e6:.2f}", f"{(python - c) * 1e6:+.2f}"
        table.add(f"{product.name}, {name}", *cells, f"{python / c:.2f}")


def time_c_call(function: smalti.Function, inputs: list[Array], seconds: float) -> float:
    return function.benchmark(*inputs, seconds=seconds)[0]


def run(settings: Settings) -> None:
    report_runtime_size()
    compare_compilers(settings)
    table = Table(
        "A repeated call on the CPU, in microseconds.",
        *("M x N x K, call", "C", "Python", "added", "of C"),
    )
    for product in [SMALL, *([] if settings.small else LARGE)]:
        if settings.only in product.name:
            compare_calls(product, settings, table)
