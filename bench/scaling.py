"""How the time and memory of compiling grow with a program's length and its tensors' size."""

import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from harness import Settings, Table

import smalti


def write_main(lines: list[str], first: str, last: str, others: list[str]) -> str:
    """From %v0 and `others` to the value of the last line, where line n defines %v(n + 1)."""
    arguments, body = ", ".join([f"%v0: {first}", *others]), "\n".join(lines)
    return f"func.func @main({arguments}) -> {last} {{\n{body}\nreturn %v{len(lines)} : {last}\n}}"


def list_weights(types: list[str]) -> list[str]:
    return [f"%w{n}: {type_} {{smalti.weight}}" for n, type_ in enumerate(types)]


def write_elementwise(ops: int) -> str:
    """One chain, all of which could fuse."""
    t, kinds = "tensor<64x64xf32>", ("add", "mul", "max", "sub")
    lines = [
        f"%v{n + 1} = smalti.binary {kinds[n % 4]} %v{n}, %x : {t}, {t} -> {t}" for n in range(ops)
    ]
    return write_main(lines, t, t, [f"%x: {t}"])


def write_layers(ops: int, size: int = 64) -> str:
    """Layers of ten ops, of run-time M: a product, and elementwise ops with a residual."""
    t, w = f"tensor<?x{size}xf32>", f"tensor<{size}x{size}xf32>"

    def write_op(n: int) -> str:
        layer, place = divmod(n, 10)
        if place == 0:
            return f"smalti.matmul %v{n}, %w{layer} : {t}, {w}"
        if place % 2:
            return f"smalti.unary relu %v{n} : {t}"
        return f"smalti.binary sub %v{n}, %v{10 * layer} : {t}, {t}"

    lines = [f"%v{n + 1} = {write_op(n)} -> {t}" for n in range(ops)]
    return write_main(lines, t, t, list_weights([w] * (ops // 10)))


def write_products(ops: int) -> str:
    """Each has its own shape, so no kernel serves two, but all are about as much work."""
    types = [f"tensor<16x{1024 + n}xf32>" for n in range(ops + 1)]
    weights = [f"tensor<{1024 + n}x{1025 + n}xf32>" for n in range(ops)]
    lines = [
        f"%v{n + 1} = smalti.matmul %v{n}, %w{n} : {types[n]}, {weight} -> {types[n + 1]}"
        for n, weight in enumerate(weights)
    ]
    return write_main(lines, types[0], types[-1], list_weights(weights))


def write_constant(elements: int) -> str:
    """A product whose weights are in the program."""
    k, n = 1000, elements // 1000
    data = np.random.default_rng(0).bytes(elements).hex()
    x, w, y = f"tensor<16x{k}xi8>", f"tensor<{k}x{n}xi8>", f"tensor<16x{n}xi32>"
    return (
        f'func.func @main(%x: {x}) -> {y} {{\n%w = arith.constant dense<"0x{data}"> : {w}\n'
        f"%y = smalti.matmul %x, %w : {x}, {w} -> {y}\nreturn %y : {y}\n}}"
    )


@dataclass(frozen=True)
class Series:
    name: str
    write: Callable[[int], str]
    sizes: tuple[int, int, int]


SERIES = [
    Series("elementwise chain, {} ops", write_elementwise, (100, 1000, 10_000)),
    Series("layers, {} ops", write_layers, (100, 1000, 10_000)),
    Series("{} different products", write_products, (10, 100, 1000)),
    Series("20 ops, weights of side {}", lambda size: write_layers(20, size), (400, 4000, 40_000)),
    Series("a constant of {} bytes", write_constant, (10**6, 10**7, 10**8)),
]


def read_mebibytes(field: str) -> float:
    status = Path("/proc/self/status").read_text()
    return int(status.split(f"{field}:")[1].split()[0]) / 1024


def compile_and_load(source: str, device: str) -> tuple[float, float]:
    """The CPU seconds that it takes, and the most MiB that it adds."""
    smalti.compile(write_elementwise(1), device, threads=1, cache=False)
    start, resident = time.process_time(), read_mebibytes("VmRSS")
    smalti.compile(source, device, threads=1, cache=False)
    return time.process_time() - start, read_mebibytes("VmHWM") - resident


def measure(source: str, device: str) -> tuple[float, float]:
    """In a new process, since peak memory never falls."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(compile_and_load, source, device).result()


def run(settings: Settings) -> None:
    for device in ("cpu", "vulkan"):
        table = Table(
            f"Compiling and loading on {smalti.describe(device)['model']}. Each row is ten times "
            "the one before, so a growth of 10 is linear.",
            *("program", "CPU ms", "growth", "added MiB", "growth"),
        )
        for series in (series for series in SERIES if settings.only in series.name):
            costs = []
            for size in series.sizes[: 2 if settings.small else 3]:
                seconds, memory = measure(series.write(size), device)
                # Less than this is the allocator's noise.
                costs.append(np.array([seconds, max(memory, 1)]))
                growth = list(costs[-1] / costs[-2]) if costs[1:] else ["", ""]
                table.add(series.name.format(size), seconds * 1e3, growth[0], memory, growth[1])
