"""A whole sentence encoder on the CPU, in float, int8 and int4, beside ONNX Runtime.

The model comes from the hub, or from a folder of the same layout that $SMALTI_ENCODER names.
"""

import logging
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from harness import Array, Settings, Table, host_timer, time_in_turn

import smalti.onnx

MODEL = "Xenova/all-MiniLM-L6-v2"
PACKAGES = ["huggingface_hub", "onnx", "onnx_ir", "onnxruntime", "transformers"]
# Sentences in a batch, and tokens in each. Peak memory is measured at the last.
BATCHES = [(1, 16), (1, 48), (8, 32), (32, 64), (8, 128), (1, 384), (1, 128)]
SENTENCES = [
    "The ferry left the harbour an hour late because of the fog.",
    "She planted tomatoes, beans and a row of sunflowers along the fence.",
    "A compiler turns source code into instructions that a machine can run.",
    "Prices rose more slowly last month than economists had expected.",
    "The orchestra tuned quietly while the audience found their seats.",
    "Whisk the eggs with the sugar until the mixture is pale and thick.",
    "Glaciers carve valleys over thousands of years as they creep downhill.",
    "He missed the last train and walked home through the empty streets.",
    "The committee will vote on the new library budget next Thursday.",
    "Octopuses can change both the colour and the texture of their skin.",
    "Please return the signed form by the end of the week.",
]

# Each runs in a new process, on a file and a number of threads, and prints one figure.
OPEN_SESSION = """
import onnx, smalti.onnx, time
start = time.perf_counter()
smalti.onnx.InferenceSession(path, threads=threads)
print(time.perf_counter() - start)"""
LOAD_FILE = """
import smalti, time
start = time.perf_counter()
smalti.load(path, threads=threads).main
print(time.perf_counter() - start)"""
RUN_FILE = """
import smalti
smalti.load(path, threads=threads).main(*np.load(feeds).values())"""
RUN_IN_C = """
import resource, subprocess
command = ["run_module", path, "cpu", path + ".out"]
for name, array in np.load(feeds).items():
    array.tofile(path + name)
    command += ["x".join(map(str, array.shape)), path + name]
subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024)"""
RUN_PEER = """
import onnxruntime
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = threads
onnxruntime.InferenceSession(path, options).run(None, dict(np.load(feeds)))"""
# Not getrusage, whose peak a process inherits from its parent.
PRINT_PEAK = """
print(int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024)"""


def find_file(name: str) -> Path:
    if folder := os.environ.get("SMALTI_ENCODER"):
        return Path(folder) / name
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(MODEL, name))


def make_feeds(count: int, length: int) -> dict[str, Array]:
    """Running text, in which every other row is a quarter shorter and padded."""
    from transformers import PreTrainedTokenizerFast

    tokenizer = PreTrainedTokenizerFast(tokenizer_file=str(find_file("tokenizer.json")))
    ids = np.zeros((count, length), np.int64)
    for row in range(count):
        text = " ".join(np.roll(SENTENCES, -row).tolist() * (length // 100 + 1))
        kept = length - row % 2 * (length // 4)
        ids[row, :kept] = tokenizer.encode(text, truncation=True, max_length=kept)
    return {"input_ids": ids, "attention_mask": np.sign(ids), "token_type_ids": ids * 0}


def to_int8(source: Path, target: Path, **options: bool) -> None:
    from onnxruntime.quantization import quantize_dynamic

    quantize_dynamic(source, target, **options)


def to_int4(source: Path, target: Path, accuracy_level: int) -> None:
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    quantizer = MatMulNBitsQuantizer(
        str(source), block_size=32, is_symmetric=True, accuracy_level=accuracy_level
    )
    quantizer.process()
    quantizer.model.save_model_to_file(str(target))


# How each is made, and the least cosine that counts as right. Rounding activations to int8 makes a
# model chaotic: one tie that goes the other way changes thousands of values a few layers on.
FORMS: dict[str, tuple[Callable[[Path, Path], None], float]] = {
    "float": (lambda source, target: target.symlink_to(source.resolve()), 0.9999),
    "int8": (to_int8, 0.98),
    # Without the reduced range, ONNX Runtime's sums saturate on a CPU that lacks VNNI.
    "int8 per channel": (partial(to_int8, per_channel=True, reduce_range=True), 0.98),
    "int4 by f32": (partial(to_int4, accuracy_level=0), 0.9999),
    "int4 by i8": (partial(to_int4, accuracy_level=4), 0.995),
}


def open_peer(path: Path, threads: int, *, optimizes: bool = True) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Its threads spin within a run, but not through Smalti's turns.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    if not optimizes:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(path, options)


def embed(session: Any, feeds: dict[str, Array]) -> Array:
    """For each sentence, the direction of the mean of its tokens' states."""
    sums = (session.run(None, feeds)[0] * feeds["attention_mask"][..., None]).sum(axis=1)
    directions: Array = sums / np.linalg.norm(sums, axis=1, keepdims=True)
    return directions


def make_repeater(session: Any, feeds: dict[str, Array]) -> Callable[[int], None]:
    def repeat(repeats: int) -> None:
        for _ in range(repeats):
            session.run(None, feeds)

    return repeat


def check_cosines(form: str, size: str, cosines: Array) -> None:
    if not cosines.min() >= FORMS[form][1]:
        raise SystemExit(f"{form}, {size}: the cosine is only {cosines.min()}")


def compare_speed(form: str, path: Path, settings: Settings) -> None:
    table = Table(
        f"{MODEL} in {form}: milliseconds on {settings.threads} thread(s). The cosines are with\n"
        "ONNX Runtime's embeddings: Smalti's mean and least, and the least of its own unoptimized.",
        *("Sentences x tokens", "Mean", "Least", "Its own", "Smalti", "ORT", "Ratio"),
    )
    session = smalti.onnx.InferenceSession(path, threads=settings.threads)
    peer, plain = (open_peer(path, settings.threads, optimizes=on) for on in (True, False))
    for count, length in BATCHES[:1] if settings.small else BATCHES:
        feeds = make_feeds(count, length)
        expected = embed(peer, feeds)
        cosines, its_own = (np.vecdot(embed(side, feeds), expected) for side in (session, plain))
        check_cosines(form, f"{count} x {length}", cosines)
        timers = (host_timer(make_repeater(side, feeds)) for side in (session, peer))
        times = time_in_turn(settings, *timers)
        cells = [f"{cosine:.6f}" for cosine in (cosines.mean(), cosines.min(), its_own.min())]
        cells += [f"{time * 1e3:.2f}" for time in times]
        table.add(f"{count} x {length}", *cells, ratio=times[1] / times[0])
    table.finish()


def measure_start(path: Path, settings: Settings) -> list[str]:
    saved, feeds = path.with_suffix(".smalti"), path.with_suffix(".npz")
    session = smalti.onnx.InferenceSession(path, threads=settings.threads)
    session.save(saved)
    arrays: dict[str, Any] = make_feeds(*BATCHES[-1])
    np.savez(feeds, **{port.name: arrays[port.name] for port in session.get_inputs()})

    def measure(script: str, file: Path) -> float:
        prologue = "import sys, numpy as np; _, path, feeds, n = sys.argv; threads = int(n)"
        command = [sys.executable, "-c", prologue + script, file, feeds, str(settings.threads)]
        environment = os.environ | {"SMALTI_CACHE_DIR": str(path.with_suffix(".cache"))}
        return float(subprocess.check_output(list(map(str, command)), env=environment))

    seconds = [measure(OPEN_SESSION, path), measure(OPEN_SESSION, path), measure(LOAD_FILE, saved)]
    peaks = [measure(RUN_IN_C, saved), measure(RUN_FILE + PRINT_PEAK, saved)]
    peaks.append(measure(RUN_PEER + PRINT_PEAK, path))
    return [*(f"{time:.2f}" for time in seconds), *(f"{peak / 1e6:.0f}" for peak in peaks)]


def run(settings: Settings) -> None:
    if missing := [name for name in PACKAGES if not find_spec(name)]:
        print(f"\nThe encoder is left out: it needs {', '.join(missing)}.")
        return
    # The quantizers report on each node.
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        paths = {form: Path(folder) / f"{form}.onnx" for form in FORMS if settings.only in form}
        for form, path in paths.items():
            FORMS[form][0](find_file("onnx/model.onnx"), path)
            compare_speed(form, path, settings)
        table = Table(
            "Seconds to open a session, cold and from the cache, and to load its .smalti file;\n"
            "and the peak MB of a process that runs that file once, or ONNX Runtime in Python.",
            *("Model", "Cold", "Cached", "File", "From C", "From Python", "ORT"),
        )
        for form, path in paths.items():
            table.add(form, *measure_start(path, settings))
