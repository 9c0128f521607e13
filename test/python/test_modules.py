"""Modules that outlive their process: saved, pickled, or in the cache."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from support import assert_same, function, tensor

import smalti

SQUARE = tensor((32, 32), "f32")
SOURCE = function([SQUARE], SQUARE, f"%y = smalti.matmul %0, %0 : {SQUARE}, {SQUARE} -> {SQUARE}")
ONES = np.ones((32, 32), np.float32)


@pytest.mark.parametrize("device", ["cpu", "vulkan"])
def test_save(device, tmp_path):
    path = tmp_path / "square.smalti"
    smalti.compile(SOURCE, device).save(path)
    assert b"func.func" not in path.read_bytes()
    assert_same(smalti.load(path, device).main(ONES), 32 * ONES)


def test_the_reference_has_nothing_to_save(tmp_path):
    with pytest.raises(smalti.Error, match="no file to save"):
        smalti.compile(SOURCE, "reference").save(tmp_path / "square.smalti")


def test_pickle(device):
    module = smalti.compile(SOURCE, device, threads=1)
    copy = pickle.loads(pickle.dumps(module))
    assert copy.main.explain(ONES) == module.main.explain(ONES)
    assert_same(copy.main(ONES), 32 * ONES)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """The files of an empty cache, with the inode of each, which a rewrite changes."""
    folder = tmp_path / "cache"
    monkeypatch.setenv("SMALTI_CACHE_DIR", str(folder))
    return lambda: {path: path.stat().st_ino for path in folder.glob("modules/*")}


@pytest.fixture
def source(tmp_path):
    """One that this process has not compiled."""
    return f"{SOURCE} // {tmp_path}"


def run_elsewhere(source):
    script = f"""import numpy, smalti
assert (smalti.compile({source!r}).main(numpy.ones((32, 32), "float32")) == 32).all()"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_another_process_reads_the_cache_and_mends_it(cache, source):
    smalti.compile(source)
    files = cache()
    (path,) = files
    run_elsewhere(source)
    assert cache() == files

    contents = path.read_bytes()
    path.write_bytes(contents[:-9])
    run_elsewhere(source)
    assert len(path.read_bytes()) == len(contents)


def test_memory_comes_before_the_disk(cache, source):
    smalti.compile(source)
    (path,) = cache()
    path.unlink()
    assert_same(smalti.compile(source).main(ONES), 32 * ONES)
    assert not cache()


def test_the_cache_can_be_off(cache, source, tmp_path, monkeypatch):
    smalti.compile(source, cache=False)
    assert not cache()
    (tmp_path / "file").touch()
    for folder in ("", tmp_path / "file"):
        monkeypatch.setenv("SMALTI_CACHE_DIR", str(folder))
        assert_same(smalti.compile(f"{source}{folder}").main(ONES), 32 * ONES)


def test_each_input_of_the_compiler_is_in_the_key(cache, source):
    variants = [
        {},
        {"threads": 37},
        {"device": "vulkan"},
        {"without": ["avx"]},
        {"config": 'family = "ukernel"'},
    ]
    for options in variants:
        smalti.compile(source, **options)
    assert len(cache()) == len(variants)


def test_a_tuning_file_counts_by_its_contents(cache, source, tmp_path):
    path = tmp_path / "tuning.json"
    path.write_text('{"version": 1, "devices": {}}')
    assert "as tuned" not in smalti.compile(source, tuning=path).main.explain(ONES)
    smalti.tune(source, path, trials=2, on_trial=lambda _: None)
    assert "as tuned" in smalti.compile(source, tuning=path).main.explain(ONES)
    assert len(cache()) == 2
    path.unlink()
    with pytest.raises(smalti.Error, match="cannot be read"):
        smalti.compile(source, tuning=path)
