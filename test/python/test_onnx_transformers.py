"""Whole transformers, beside ONNX's reference implementation."""

import subprocess
import sys

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator
from onnx_transformers import HEAD, HEADS, POSITIONS, VOCABULARY, make_decoder, make_encoder

import smalti
from smalti.onnx import InferenceSession

# A driver takes seconds over a model's pipelines, so Vulkan runs fewer of these.
FORMS = ["float", "dynamic", "qdq", "int4"]


def make_tokens(batch, length):
    rng = np.random.default_rng([batch, length])
    mask = np.arange(length) < rng.integers(1, length + 1, (batch, 1))
    return {"ids": rng.integers(0, VOCABULARY, (batch, length)), "mask": mask.astype(np.int64)}


def assert_close(results, expected, form):
    for result, wanted in zip(results, expected, strict=True):
        assert (result.dtype, result.shape) == (wanted.dtype, wanted.shape)
        if form in ("dynamic", "qdq"):
            # An activation near a tie may round the other way, and then those after it do.
            assert np.linalg.norm(result - wanted) < 0.03 * np.linalg.norm(wanted)
        else:
            np.testing.assert_allclose(result, wanted, atol=1e-4)


@pytest.mark.parametrize(
    ("device", "form"),
    [*(("cpu", form) for form in FORMS), ("vulkan", "float"), ("vulkan", "dynamic")],
)
def test_encoder(device, form, compiled):
    session = InferenceSession(make_encoder(form), device)
    assert [port.shape for port in session.get_outputs()] == [
        ["batch", "length", 64],
        ["batch", 64],
    ]
    reference = ReferenceEvaluator(make_encoder(form.replace("int4", "rounded")))
    for size in [(1, 1), (1, 17), (3, 8), (2, POSITIONS)]:
        feeds = make_tokens(*size)
        assert_close(session.run(None, feeds), reference.run(None, feeds), form)
    assert len(compiled) == 1


@pytest.mark.parametrize(("device", "form"), [("cpu", "float"), ("vulkan", "int4")])
def test_decoder_with_a_growing_cache(device, form, compiled):
    session = InferenceSession(make_decoder(form), device)
    reference = ReferenceEvaluator(make_decoder(form.replace("int4", "rounded")))
    for batch in [1, 3]:
        keys = values = np.zeros((batch, HEADS // 2, 0, HEAD), np.float32)
        for length in [9, 1, 1, 4]:
            feeds = {"ids": make_tokens(batch, length)["ids"], "keys": keys, "values": values}
            _, keys, values = results = session.run(None, feeds)
            assert_close(results, reference.run(None, feeds), form)
    assert len(compiled) == 1


def test_bad_tokens_are_refused():
    session, feeds = InferenceSession(make_encoder("float", layers=0)), make_tokens(2, 5)
    feeds["ids"][1, 3] = VOCABULARY
    with pytest.raises(ValueError, match="on input 'ids': the index 50 is out of range"):
        session.run(None, feeds)
    with pytest.raises(smalti.Error, match=r"the shapes \[1, 41, 64\] and \[1, 40, 64\] do not"):
        session.run(None, make_tokens(1, POSITIONS + 1))


@pytest.mark.parametrize("device", ["cpu", "vulkan"])
def test_saved_file_runs_without_onnx(device, tmp_path):
    session = InferenceSession(make_encoder("int4", layers=int(device == "cpu")), device)
    session.save(tmp_path / "encoder.smalti")
    assert [path.name for path in tmp_path.iterdir()] == ["encoder.smalti"]
    feeds = make_tokens(2, 11)
    np.savez(tmp_path / "feeds", **feeds)
    script = """
import sys; sys.modules["onnx"] = None
import numpy as np, smalti
module = smalti.load("encoder.smalti", sys.argv[1])
np.savez("results", *module.main(*np.load("feeds.npz").values()))
"""
    subprocess.run([sys.executable, "-c", script, device], cwd=tmp_path, check=True)
    assert_close(np.load(tmp_path / "results.npz").values(), session.run(None, feeds), "int4")
