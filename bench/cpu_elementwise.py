"""Reorders and quantized addition on the CPU, beside oneDNN, ONNX Runtime and a copy."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onednn
import ort
from elementwise import Elementwise, Side, random_reorders
from harness import Array, Settings, Table, Timer, aligned, host_timer, time_in_turn

import smalti

IMAGES, MATRIX = (8, 256, 56, 56), (4096, 4096)


def reorder(shape: tuple[int, ...], source: Side, result: Side) -> Elementwise:
    """As oneDNN has it: its rounding, and parameters that come with each call."""
    return Elementwise(shape, (source,), result, is_constant=False, options="convention onednn")


WITH_PEER = [
    reorder(IMAGES, Side("f32", "abcd"), Side("f32", "aBcd16b")),
    reorder(IMAGES, Side("f32", "abcd"), Side("i8", "acdb", 0.05)),
    reorder(IMAGES, Side("i8", "acdb"), Side("i8", "abcd")),
    reorder(IMAGES, Side("i8", "acdb", 0.05, axis=1), Side("f32", "abcd")),
    reorder(MATRIX, Side("f32", "ab"), Side("bf16", "ab")),
    reorder(MATRIX, Side("f32", "ab"), Side("i8", "BA16a64b4a", 0.05, axis=1)),
    reorder(MATRIX, Side("f32", "ab"), Side("f32", "ba")),
]
WITHOUT_FAST_PEER = [
    reorder(MATRIX, Side("f32", "ab"), Side("f8E4M3FN", "ab")),
    reorder(MATRIX, Side("f32", "ab"), Side("i4", "ab", 0.7)),
]


def copy_timer(total_bytes: float, threads: int) -> Timer:
    """memcpy of as many bytes, read and written together, split among the threads."""
    source, result = (aligned(np.ones(int(total_bytes) // 2, np.uint8)) for _ in range(2))
    parts = np.array_split(result, threads), np.array_split(source, threads)
    pool = ThreadPoolExecutor(threads)

    def copy(to: Array, source: Array, repeats: int) -> None:
        for _ in range(repeats):
            np.copyto(to, source)

    def run(repeats: int) -> None:
        list(pool.map(copy, *parts, [repeats] * threads))

    return host_timer(run)


def onednn_timer(case: Elementwise) -> Timer:
    result = smalti.compile(case.source).main(*case.inputs)
    source, target = (
        onednn.Operand(side.element, side.tag, data, side.parameters(case.shape).get("scale"))
        for side, data in ((case.operands[0], case.inputs[0]), (case.result, result))
    )
    return host_timer(onednn.reorder(case.shape, source, target).run)


def against_onednn(settings: Settings, machine: str) -> None:
    onednn.set_threads(settings.threads)
    columns = ("Reorder", "Smalti", "copy", "of copy", f"oneDNN {onednn.version()}", "ratio")
    table, shares = Table(f"Reorders on {machine}", *columns), []
    for case in WITH_PEER:
        if settings.only not in case.name:
            continue
        timer, size = case.prepare("cpu", settings.threads)
        ours, copy, theirs = time_in_turn(
            settings, timer, copy_timer(size, settings.threads), onednn_timer(case)
        )
        shares.append(copy / ours)
        table.add(
            case.name,
            size / ours / 1e9,
            size / copy / 1e9,
            f"{copy / ours:.2f}",
            size / theirs / 1e9,
            ratio=theirs / ours,
        )
    table.finish()
    if shares:
        print(f"Mean share of a copy's bandwidth: {np.mean(shares):.2f}")


def against_copy(settings: Settings, title: str, cases: list[Elementwise]) -> None:
    table = Table(title, "Reorder", "Smalti", "copy", "ratio")
    for case in cases:
        if settings.only in case.name:
            timer, size = case.prepare("cpu", settings.threads)
            ours, copy = time_in_turn(settings, timer, copy_timer(size, settings.threads))
            table.add(case.name, size / ours / 1e9, size / copy / 1e9, ratio=copy / ours)
    table.finish()


def onnxruntime_timer(case: Elementwise, threads: int) -> Timer:
    (a, b), c = case.operands, case.result
    parameters = [
        [values.reshape(()) for values in side.parameters(case.shape).values()]
        for side in (a, b, c)
    ]
    operands = [case.inputs[0], *parameters[0], case.inputs[1], *parameters[1], *parameters[2]]
    return ort.timer("QLinearAdd", operands, [0, 3], aligned(case.inputs[0]), threads)


def against_onnxruntime(settings: Settings, machine: str) -> None:
    table = Table(
        f"Quantized addition on {machine}", "ui8 + ui8", "Smalti", "ONNX Runtime", "ratio"
    )
    rng = np.random.default_rng(settings.seed)
    draws = [((128, 56, 56), rng.uniform(0.02, 0.06, 3) * [1, 1, 2]) for _ in range(4)]
    draws.append(((32, 56, 56), draws[0][1]))
    # Round scales put many sums on a tie, where no cheaper formula is exact.
    draws.append(((128, 56, 56), np.array([0.03, 0.05, 0.04])))
    for shape, scales in draws:
        a, b, c = (Side("ui8", "abc", scale, int(rng.integers(100, 150))) for scale in scales)
        case = Elementwise(shape, (a, b), c, "add")
        name = (
            f"{math.prod(shape)} elements, scales {', '.join(f'{scale:.4f}' for scale in scales)}"
        )
        if settings.only in name:
            timer, size = case.prepare("cpu", settings.threads)
            ours, theirs = time_in_turn(settings, timer, onnxruntime_timer(case, settings.threads))
            table.add(name, size / ours / 1e9, size / theirs / 1e9, ratio=theirs / ours)
    table.finish()


def run(settings: Settings) -> None:
    machine = f"{smalti.devices()['cpu']}, {settings.threads} thread(s), in GB/s read and written."
    if ort.is_installed():
        against_onnxruntime(settings, machine)
    else:
        print("\nSkipped quantized addition: onnx or onnxruntime is not installed.")
    if not onednn.version():
        print("\nSkipped the reorders beside oneDNN: the build found none.")
    elif not settings.small:
        against_onednn(settings, machine)
    if not settings.small:
        against_copy(
            settings, f"Reorders for which oneDNN has no fast path, on {machine}", WITHOUT_FAST_PEER
        )
    drawn = list(random_reorders(settings.seed, 1 << (18 if settings.small else 25)))
    against_copy(settings, f"Randomly drawn reorders on {machine}", drawn)
