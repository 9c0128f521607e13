"""Files of format version 1, stored as an earlier build wrote them, still load and run."""

import json
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from support import assert_same, exact_matmul, to_physical, whole_numbers

import smalti

STORED = Path(__file__).parents[1] / "Inputs" / "version1"
CONSTANT = np.float32([[1, 0.5], [-2, 0], [3, -1], [0, 2]])
pytestmark = pytest.mark.parametrize("device", ["cpu", "vulkan"])


@pytest.fixture
def module(device):
    return smalti.load(STORED / f"{device}.smalti", device)


@pytest.mark.parametrize(("m", "k"), [(0, 3), (1, 1), (3, 5), (70, 37)])
def test_weights_constants_and_sizes(module, m, k):
    rng = np.random.default_rng(m)
    x, w = whole_numbers(rng, (m, k), "i8"), whole_numbers(rng, (k, 4), "i8")
    expected = exact_matmul(exact_matmul(x, w).astype(np.float32), CONSTANT)
    assert_same(module.layers(x, w), expected)
    assert_same(module.layers.bind(w)(x), expected)


def test_guards(module):
    with pytest.raises(smalti.Error, match="do not fit together"):
        module.layers(np.ones((2, 3), np.int8), np.ones((5, 4), np.int8))


@pytest.mark.parametrize("rows", [1, 4, 7])
def test_a_size_as_an_argument(module, rows):
    x = np.arange(rows * 3, dtype=np.float16).reshape(rows, 3)
    assert_same(module.unblock(to_physical(x, "Ab4a"), rows), x.astype(np.float32))


def test_tuning(device, tmp_path):
    tuning = STORED / "tuning.json"
    # The file knows the CPU and then the GPU by their models, which these claim to be.
    model, configs = list(json.loads(tuning.read_text())["devices"].items())[device == "vulkan"]
    target = {"kind": device, "model": model, "features": ["x86_64"] * (device == "cpu")}
    flags = [f"--target={json.dumps(target)}", f"--tuning={tuning}", "-o", tmp_path / "tuned"]
    subprocess.run(["smalti-compile", STORED / "tuned.mlir", *flags], check=True)
    module = smalti.load(tmp_path / "tuned", device)

    rng = np.random.default_rng(0)
    a, b = whole_numbers(rng, (70, 96), "i8"), whole_numbers(rng, (96, 40), "i8")
    x, w = whole_numbers(rng, (1, 64), "f16"), whole_numbers(rng, (64, 48), "f16")
    whole, halves = module.plain(a, b, x, w)
    assert_same(whole, exact_matmul(a, b))
    assert_same(halves, exact_matmul(x, w))
    rows, codes = whole_numbers(rng, (20, 64), "f32"), rng.integers(-8, 8, (48, 64))
    scaled = rows, codes.astype(ml_dtypes.int4), np.full((48, 2), 0.5, np.float32)
    assert_same(module.scaled(*scaled), exact_matmul(rows, codes.T / 2))

    explanation = module.plain.explain(a, b, x, w) + module.scaled.explain(*scaled)
    assert explanation.count("as tuned") == len(configs) == 3
    for config in configs.values():
        tile = config.split("tile = [")[1].split("]")[0].replace(", ", "x")
        assert f"tile {tile}" in explanation
