"""What run-time sizes cost: a 4-bit layer compiled once, beside one compiled for each size."""

import time
from dataclasses import replace
from functools import partial

import numpy as np
from harness import Settings, Table, host_timer
from layers import Layer

import smalti

SWEPT = [1, 2, 3, 4, 7, 8, 9, 15, 16, 17, 24, 32, 33, 48, 64, 65, 96, 128, 129]
SWEPT += [160, 192, 193, 256, 257, 320, 384, 385, 448, 512, 513]


def prepare(layer: Layer, device: str, settings: Settings) -> tuple[smalti.Function, float]:
    """The bound layer, and the seconds that compiling it took."""
    start = time.perf_counter()
    smalti.compile(replace(layer, copies=1).source, device, threads=settings.threads, cache=False)
    elapsed = time.perf_counter() - start
    return layer.bind(smalti.compile(layer.source, device, threads=settings.threads)), elapsed


def compare_with_static(layer: Layer, device: str, settings: Settings) -> smalti.Function:
    """Returns the function of run-time M."""
    opened = {}
    for sizes in ("m", "mnk"):
        function, elapsed = prepare(replace(layer, open_sizes=sizes), device, settings)
        kept = function.kept_bytes / layer.copies / layer.weight_bytes
        print(f"\nWith run-time {sizes.upper()}: compiled in {elapsed:.2f} s, ", end="")
        print(f"and holds {kept:.3f} of the weights' size.", end="")
        opened[sizes] = function
    table = Table(
        f"\nOn {smalti.describe(device)['model']}, in microseconds.",
        *("M x N x K", "static", "run-time M", "of static", "run-time M, N, K", "of static"),
    )
    for m in (1, 16, 64, 512):
        own = replace(layer, m=m)
        static = own.timer(prepare(own, device, settings)[0])(settings.seconds)
        cells: list[str | float] = [own.name, static * 1e6]
        for function in opened.values():
            elapsed = own.timer(function)(settings.seconds)
            cells += [elapsed * 1e6, f"{elapsed / static:.2f}"]
        table.add(*cells)
    return opened["m"]


def sweep_rows(layer: Layer, function: smalti.Function, settings: Settings) -> None:
    times = [replace(layer, m=m).timer(function)(settings.seconds) for m in SWEPT]
    print("\nOne module at each M, in microseconds:")
    print(", ".join(f"{m}: {elapsed * 1e6:.1f}" for m, elapsed in zip(SWEPT, times, strict=True)))
    excess = [elapsed / min(times[index:]) - 1 for index, elapsed in enumerate(times)]
    print(f"At worst, M = {SWEPT[np.argmax(excess)]} is {max(excess):.0%} slower than a larger M.")


def time_small_call(device: str, settings: Settings) -> None:
    layer = Layer(1, 256, 256, "i4")
    function, _ = prepare(layer, device, settings)
    result = function(layer.x)

    def call(repeats: int) -> None:
        for _ in range(repeats):
            function(layer.x, out=result)

    elapsed = host_timer(call)(settings.seconds)
    if not layer.find_error(result) < 1e-4:
        raise SystemExit(f"{layer.name}: wrong result")
    print(f"\nA repeated {layer.name} call from Python, host to host: {elapsed * 1e6:.1f} us.")


def run(device: str, settings: Settings) -> None:
    is_small = settings.small or "software" in smalti.describe(device)["features"]
    n, k = (512, 256) if is_small else (14336, 4096)
    activations, copies = ("f16", 4) if device == "vulkan" else ("f32", 1)
    layer = Layer(1, n, k, "i4", activations, copies)
    function = compare_with_static(layer, device, settings)
    if device == "vulkan":
        sweep_rows(layer, function, settings)
    time_small_call(device, settings)


run_cpu, run_vulkan = partial(run, "cpu"), partial(run, "vulkan")
