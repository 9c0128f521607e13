"""A language model through `smalti.torch`, beside PyTorch in f32."""

import copy
import statistics
import time
import timeit
from itertools import pairwise
from types import SimpleNamespace
from typing import Any

from harness import Settings, Table, Timer, time_in_turn

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PREFILL_TOKENS = 128
DECODE_TOKENS = 12
SCHEMES: dict[str, dict[str, Any]] = {
    "8 bits": {"bits": 8},
    "8 bits by i8": {"bits": 8, "quantize_activations": True},
    "4 bits": {"bits": 4},
    "4 bits by i8": {"bits": 4, "quantize_activations": True},
}
# Sums in another order differ by far less, and a wrong code by far more.
TOLERANCE = 1e-3
TEXT = (
    "The ferry left the harbour at six in the morning, before the fog had lifted. Most of the "
    "passengers were workers on their way to the island, where a new school was being built, and "
    "they slept against the windows with their coats pulled over their heads. The captain had "
    "made the crossing for thirty years. She knew that the tide would turn within the hour, and "
    "that the narrow channel between the rocks would then be too shallow for a loaded boat, so "
    "she took the longer way around the lighthouse. Nobody complained. On the island there are no "
    "cars, and everything that people need, from flour and medicine to window glass, arrives on "
    "this boat and is carried up the hill by hand. In winter the storms can cut the place off for "
    "a week at a time. The families who stay have learned to keep a month of food in the cellar, "
    "to repair their own roofs, and to share what they have with their neighbours. Electricity "
    "comes from two wind turbines and a bank of batteries, which store enough energy to last "
    "through three calm days. When the batteries run low, a bell is rung in the square, and "
    "everyone turns off the heaters until the wind returns. Visitors often ask why anyone would "
    "choose to live this way. The usual answer is that the question had never come up."
)


def _perplexity(logits: Any, tokens: Any) -> str:
    surprise = -logits[0, :-1].log_softmax(-1).gather(1, tokens[0, 1:, None])
    return f"{surprise.mean().exp():.2f}"


def _divergence(logits: Any, exact: Any) -> str:
    """Kullback-Leibler's, in nats a token. On a short text it is steadier than perplexity."""
    p, q = exact.log_softmax(-1), logits.log_softmax(-1)
    return f"{(p.exp() * (p - q)).sum(-1).mean():.4f}"


def _check(original: Any, models: dict[str, Any], tokens: Any) -> None:
    import smalti.torch

    table = Table(
        f"{MODEL} on {tokens.shape[1]} tokens. The error is the greatest in any logit, against "
        "PyTorch on the same dequantized weights",
        *("Weights", "Perplexity", "KL from f32", "Error"),
    )
    exact = original(tokens).logits
    table.add("f32", _perplexity(exact, tokens), "", "")
    for name, model in models.items():
        logits = model(tokens).logits
        # One token runs the kernels of decoding.
        logits[:, :1] = model(tokens[:, :1]).logits
        peer = smalti.torch.dequantize(copy.deepcopy(model), progress=False)
        error = (logits - peer(tokens).logits).abs().max()
        if not error < TOLERANCE and not SCHEMES[name].get("quantize_activations"):
            raise SystemExit(f"{name}: the logits differ from PyTorch's by {error}")
        table.add(name, _perplexity(logits, tokens), _divergence(logits, exact), f"{error:.1e}")


def _prefill(model: Any, tokens: Any) -> Timer:
    """One run is long enough for a turn."""
    prompt = tokens[:, :PREFILL_TOKENS]
    return lambda _: timeit.timeit(lambda: model(prompt, logits_to_keep=1), number=1)


def _decode(model: Any, tokens: Any) -> Timer:
    """The time from one token of `generate` to the next."""

    def measure(_: float) -> float:
        times: list[float] = []
        clock = SimpleNamespace(put=lambda _: times.append(time.perf_counter()), end=lambda: None)
        length = {"min_new_tokens": DECODE_TOKENS, "max_new_tokens": DECODE_TOKENS}
        model.generate(tokens[:, :DECODE_TOKENS], streamer=clock, do_sample=False, **length)
        # The prompt comes first.
        return statistics.median(later - own for own, later in pairwise(times[1:]))

    return measure


def run(settings: Settings) -> None:
    schemes = {name: options for name, options in SCHEMES.items() if settings.only in name}
    if settings.small or not schemes:
        return
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    import smalti.torch

    torch.set_num_threads(settings.threads)
    tokens = AutoTokenizer.from_pretrained(MODEL)(TEXT, return_tensors="pt").input_ids
    original = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    models = {
        name: smalti.torch.quantize(copy.deepcopy(original), **options, progress=False)
        for name, options in schemes.items()
    }
    with torch.inference_mode():
        _check(original, models, tokens)
        for title, make_timer, count in [
            (f"Decoding {DECODE_TOKENS} tokens after as many", _decode, 1),
            (f"Prefill of {PREFILL_TOKENS} tokens", _prefill, PREFILL_TOKENS),
        ]:
            table = Table(f"{title}, in tokens/s", "Weights", "PyTorch f32", "Smalti", "Ratio")
            timers = [make_timer(model, tokens) for model in (original, *models.values())]
            peer, *times = time_in_turn(settings, *timers, turns=5)
            for name, own in zip(models, times, strict=True):
                table.add(name, count / peer, count / own, ratio=peer / own)
            table.finish()
