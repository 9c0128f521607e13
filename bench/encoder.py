"""A whole sentence encoder on the CPU, in float, int8 and int4, beside ONNX Runtime.

The model comes from the hub, or from a folder of the same layout that $SMALTI_ENCODER names.
"""

import logging
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from harness import Array, Settings, Table, Timer, host_timer, time_in_turn

import smalti.onnx

MODEL = "Xenova/all-MiniLM-L6-v2"
PACKAGES = ["huggingface_hub", "onnx", "onnx_ir", "onnxruntime", "tokenizers"]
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
    from tokenizers import Tokenizer, Truncation

    tokenizer = Tokenizer.from_file(str(find_file("tokenizer.json"))).compile()
    ids = np.zeros((count, length), np.int64)
    for row in range(count):
        text = " ".join(np.roll(SENTENCES, -row).tolist() * (length // 100 + 1))
        kept = length - row % 2 * (length // 4)
        ids[row, :kept] = tokenizer.encode(text, padding=None, truncation=Truncation(kept)).ids
    return {"input_ids": ids, "attention_mask": np.sign(ids), "token_type_ids": ids * 0}


def to_int8(source: Path, target: Path) -> None:
    from onnxruntime.quantization import quantize_dynamic

    quantize_dynamic(source, target)


def to_int4(accuracy_level: int) -> Callable[[Path, Path], None]:
    def convert(source: Path, target: Path) -> None:
        from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

        quantizer = MatMulNBitsQuantizer(
            str(source), block_size=32, is_symmetric=True, accuracy_level=accuracy_level
        )
        quantizer.process()
        quantizer.model.save_model_to_file(str(target))

    return convert


FORMS: dict[str, Callable[[Path, Path], None]] = {
    "float": lambda source, target: target.symlink_to(source.resolve()),
    "int8": to_int8,
    "int4 by f32": to_int4(0),
    "int4 by i8": to_int4(4),
}


def open_peer(path: Path, threads: int) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Its threads spin within a run, but not through Smalti's turns.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(path, options)


def find_least_cosine(sessions: list[Any], feeds: dict[str, Array]) -> float:
    """Between the two sides' embeddings of a sentence: the means of its tokens' states."""
    mask = feeds["attention_mask"][..., None]
    a, b = ((session.run(None, feeds)[0] * mask).sum(axis=1) for session in sessions)
    return float(np.min((a * b).sum(1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)))


def make_timer(session: Any, feeds: dict[str, Array]) -> Timer:
    def repeat(repeats: int) -> None:
        for _ in range(repeats):
            session.run(None, feeds)

    return host_timer(repeat)


def compare_speed(form: str, path: Path, settings: Settings) -> None:
    table = Table(
        f"{MODEL} in {form}, in milliseconds, on {settings.threads} thread(s).",
        *("Sentences x tokens", "Cosine", "Smalti", "ORT", "Ratio"),
    )
    session = smalti.onnx.InferenceSession(path, threads=settings.threads)
    sessions = [session, open_peer(path, settings.threads)]
    for count, length in BATCHES[:1] if settings.small else BATCHES:
        feeds = make_feeds(count, length)
        cosine = find_least_cosine(sessions, feeds)
        if not cosine >= (0.9999 if form == "float" else 0.995):
            raise SystemExit(f"{form}, {count} x {length}: the cosine is only {cosine}")
        own, peer = time_in_turn(settings, *(make_timer(side, feeds) for side in sessions))
        cells = f"{cosine:.6f}", f"{own * 1e3:.2f}", f"{peer * 1e3:.2f}"
        table.add(f"{count} x {length}", *cells, ratio=peer / own)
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
    peaks = [measure(RUN_FILE + PRINT_PEAK, saved), measure(RUN_PEER + PRINT_PEAK, path)]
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
            FORMS[form](find_file("onnx/model.onnx"), path)
            compare_speed(form, path, settings)
        table = Table(
            "Seconds to open a session, cold and from the cache, and to load its .smalti file;\n"
            "and the peak MB of a Python process that runs that file, or ONNX Runtime, once.",
            *("Model", "Cold", "Cached", "File", "Smalti MB", "ORT MB"),
        )
        for form, path in paths.items():
            table.add(form, *measure_start(path, settings))
