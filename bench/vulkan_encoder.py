"""The sentence encoder on Vulkan, beside PyTorch's eager CUDA run of the float model."""

import importlib
import logging
import os
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import encoder
import numpy as np
from harness import Array, Settings, Table, Timer, time_in_turn, warmed

import smalti
import smalti.onnx

SHAPES = {
    "hidden_size": 384,
    "intermediate_size": 1536,
    "num_attention_heads": 12,
    "num_hidden_layers": 6,
}

# Prints the seconds to open a session, and those of its first call, which makes the pipelines.
START = """
import sys, time, numpy as np, onnx, smalti.onnx
smalti.describe("vulkan")
feeds = dict(np.load(sys.argv[2]))
start = time.perf_counter()
session = smalti.onnx.InferenceSession(sys.argv[1], "vulkan")
opened = time.perf_counter()
session.run(None, feeds)
print(opened - start, time.perf_counter() - opened)"""


def time_torch(feeds: dict[str, Array]) -> Timer:
    """With random weights. Like a session, it takes and returns arrays on the host."""
    torch, transformers = map(importlib.import_module, ["torch", "transformers"])
    config = transformers.BertConfig(**SHAPES)
    model = transformers.BertModel(config, add_pooling_layer=False).eval().cuda()

    def repeat(repeats: int) -> None:
        with torch.inference_mode():
            for _ in range(repeats):
                inputs = {name: torch.from_numpy(ids).cuda() for name, ids in feeds.items()}
                model(**inputs).last_hidden_state.cpu()

    return warmed(repeat)


def compare_speed(form: str, path: Path, settings: Settings) -> None:
    table = Table(
        f"{encoder.MODEL} in {form} on {smalti.describe('vulkan')['model']}, in milliseconds.\n"
        "The cosines are with ONNX Runtime's embeddings.",
        *("Sentences x tokens", "Mean", "Least", "Smalti", "PyTorch", "Ratio"),
    )
    session = smalti.onnx.InferenceSession(path, "vulkan")
    peer = encoder.open_peer(path, settings.threads)
    for count, length in encoder.BATCHES[-1:] if settings.small else encoder.BATCHES:
        feeds = encoder.make_feeds(count, length)
        cosines = np.vecdot(encoder.embed(session, feeds), encoder.embed(peer, feeds))
        encoder.check_cosines(form, f"{count} x {length}", cosines)
        own, other = time_in_turn(
            settings, warmed(encoder.make_repeater(session, feeds)), time_torch(feeds), turns=1
        )
        cells = (
            f"{cosines.mean():.6f}",
            f"{cosines.min():.6f}",
            f"{own * 1e3:.2f}",
            f"{other * 1e3:.2f}",
        )
        table.add(f"{count} x {length}", *cells, ratio=other / own)
    table.finish()


def measure_start(path: Path) -> list[str]:
    feeds = path.with_suffix(".npz")
    arrays: dict[str, Any] = encoder.make_feeds(1, 128)
    np.savez(feeds, **arrays)
    # NVIDIA's driver has a cache of its own.
    caches = {"SMALTI_CACHE_DIR": str(path.with_suffix(".cache")), "__GL_SHADER_DISK_CACHE": "0"}
    command = [sys.executable, "-c", START, str(path), str(feeds)]
    runs = [subprocess.check_output(command, env=os.environ | caches) for _ in range(2)]
    return [f"{float(seconds):.2f}" for run in runs for seconds in run.split()]


def run(settings: Settings) -> None:
    missing = [name for name in [*encoder.PACKAGES, "torch"] if not find_spec(name)]
    if missing or not importlib.import_module("torch").cuda.is_available():
        print(f"\nThe encoder is left out on Vulkan: it needs {', '.join(missing) or 'CUDA'}.")
        return
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as folder:
        forms = [form for form in encoder.FORMS if settings.only in form]
        paths = {form: Path(folder) / f"{form}.onnx" for form in forms}
        for form, path in paths.items():
            encoder.FORMS[form][0](encoder.find_file("onnx/model.onnx"), path)
            compare_speed(form, path, settings)
        table = Table(
            "Seconds to open a session and for its first call, cold and then from the cache.",
            *("Model", "Open", "First call", "Cached open", "Cached call"),
        )
        for form, path in paths.items():
            table.add(form, *measure_start(path))
