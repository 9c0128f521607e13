"""The tuner, its file, and the driver's pipelines on disk."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from support import assert_same, exact_matmul, whole_numbers

import smalti

LAYER = """
func.func @main(%x: tensor<{rows}x64x{element}>, %w: tensor<64x96x{element}> {{smalti.weight}})
    -> tensor<{rows}x96x{sum}> {{
  %y = smalti.matmul %x, %w
      : tensor<{rows}x64x{element}>, tensor<64x96x{element}> -> tensor<{rows}x96x{sum}>
  return %y : tensor<{rows}x96x{sum}>
}}"""


def layer(rows=40, element="i8"):
    return LAYER.format(rows=rows, element=element, sum="i32" if element == "i8" else "f32")


def run(device, tuning, rows=40, element="i8", declared=None):
    rng = np.random.default_rng(0)
    x, w = whole_numbers(rng, (rows, 64), element), whole_numbers(rng, (64, 96), element)
    main = smalti.compile(layer(declared or rows, element), device, tuning=tuning).main.bind(w)
    assert_same(main(x), exact_matmul(x, w))
    return main.explain(x)


@pytest.mark.parametrize("device", ["cpu", "vulkan"])
@pytest.mark.parametrize("element", ["i8", "f16"])
def test_a_later_compile_takes_the_winner(tmp_path, device, element):
    path, trials = tmp_path / "tuning.json", []
    report = smalti.tune(layer(40, element), path, device, trials=3, on_trial=trials.append)
    assert [trial.number for trial in trials] == [0, 1, 2]
    assert all(trial.seconds > 0 and not trial.fault for trial in trials)
    stored = json.loads(path.read_text())
    ((product, config),) = stored["devices"][smalti.describe(device)["model"]].items()
    assert product.startswith("40x96x64")
    assert config in report
    assert config in [trial.config for trial in trials]

    # Whichever won, the file decides.
    stored["devices"][smalti.describe(device)["model"]][product] = trials[-1].config
    path.write_text(json.dumps(stored))
    tile = "x".join(trials[-1].config.split("tile = [")[1].split("]")[0].split(", "))
    explanation = run(device, path, element=element)
    assert "as tuned" in explanation
    assert f"tile {tile}" in explanation
    assert "as tuned" not in run(device, path, rows=41, element=element)


def test_run_time_rows_and_other_entries(tmp_path):
    path = tmp_path / "tuning.json"
    path.write_text('{"version": 1, "devices": {"other": {"product": "splits = 2"}}}')
    smalti.tune(layer("?"), path, "cpu", trials=2, on_trial=lambda _: None)
    devices = json.loads(path.read_text())["devices"]
    assert devices["other"] == {"product": "splits = 2"}
    assert len(devices[smalti.describe("cpu")["model"]]) > 1
    for rows in (1, 7, 100):
        run("cpu", path, rows, declared="?")


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ('{"version": 2, "devices": {}}', "it is of version 2, and this Smalti reads 1"),
        ('{"version": 1, "devices": {"a": {"b": 3}}}', "expected string at file.devices.a.b"),
        ('{"version": 1, "devi', "Unterminated string"),
        ("[" * 100000, "too many brackets"),
    ],
    ids=["version", "type", "cut", "deep"],
)
def test_a_bad_file_is_refused_and_kept(tmp_path, contents, message):
    path = tmp_path / "tuning.json"
    path.write_text(contents)
    with pytest.raises(smalti.Error, match=message):
        smalti.compile(layer(), tuning=path)
    with pytest.raises(smalti.Error, match=message):
        smalti.tune(layer(), path)
    assert path.read_text() == contents


def test_the_tools_tune(tmp_path):
    (tmp_path / "layer.mlir").write_text(layer())

    def call(*flags):
        command = ["smalti-run", "layer.mlir", "--tuning=t.json", *flags]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)

    tuned = call("--tune", "--trials=2")
    assert "x the heuristic" in tuned.stdout
    assert "2 of 2" in tuned.stderr
    assert "as tuned" in call("--explain", "--check").stdout


def test_pipelines_on_disk_survive_rivals_and_damage(tmp_path):
    (tmp_path / "layer.mlir").write_text(layer())
    command = ["smalti-run", tmp_path / "layer.mlir", "--device=vulkan", "--check"]

    def run_at_once(count, folder):
        environment = os.environ | {"SMALTI_CACHE_DIR": str(folder)}
        runs = [
            subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=sys.stderr)
            for _ in range(count)
        ]
        assert [process.wait() for process in runs] == [0] * count
        return {path: path.read_bytes() for path in (folder / "pipelines").glob("*")}

    files = run_at_once(3, tmp_path / "cache")
    assert files
    assert not any(path.suffix for path in files)
    inodes = [path.stat().st_ino for path in files]
    assert run_at_once(1, tmp_path / "cache") == files
    assert [path.stat().st_ino for path in files] == inodes

    damaged = {
        path: contents[:40] if index % 2 else contents[:-1] + b"?"
        for index, (path, contents) in enumerate(files.items())
    }
    for path, contents in damaged.items():
        path.write_bytes(contents)
    mended = run_at_once(1, tmp_path / "cache")
    assert all(mended[path] != contents for path, contents in damaged.items())
    assert not run_at_once(1, tmp_path / "layer.mlir" / "not a folder")
