"""Loading a .smalti file by its path: the memory it takes, and what becomes of the file."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import assert_same, function, tensor

import smalti

DEVICES = pytest.mark.parametrize("device", ["cpu", "vulkan"])
# Each weight is a little over a huge page.
WIDTH, LAYERS, TABLE_ROWS = 768, 6, 4096


def constant(name, array):
    type_ = tensor(array.shape, "f32")
    return f'%{name} = arith.constant dense<"0x{array.tobytes().hex()}"> : {type_}\n'


def make_model(layers, table_rows):
    """@main packs its weights, which reorder a row. @shift reads a table as it is."""
    rng = np.random.default_rng(0)
    row, square = tensor((1, WIDTH), "f32"), tensor((WIDTH, WIDTH), "f32")
    body, last, order = "", "%0", np.arange(WIDTH)
    for layer in range(layers):
        shuffle = rng.permutation(WIDTH)
        order = order[shuffle]
        result = "%y" if layer + 1 == layers else f"%h{layer}"
        body += constant(f"w{layer}", np.eye(WIDTH, dtype=np.float32)[:, shuffle])
        body += f"{result} = smalti.matmul {last}, %w{layer} : {row}, {square} -> {row}\n"
        last = result
    table = rng.random((table_rows, WIDTH), np.float32)
    whole = tensor(table.shape, "f32")
    add = constant("t", table) + f"%y = smalti.binary add %t, %0 : {whole}, {row} -> {whole}"
    shift = function([row], whole, add).replace("@main", "@shift")
    return function([row], row, body) + shift, order, table


@pytest.fixture(scope="module")
def model():
    source, order, table = make_model(layers=1, table_rows=1000)
    # A second function has the same constants, after the first has packed them.
    source += source.replace("@main", "@main2").replace("@shift", "@shift2")

    def check(module):
        x = np.arange(WIDTH, dtype=np.float32)[None]
        for suffix in "", "2":
            assert_same(module["main" + suffix](x), x[:, order])
            assert_same(module["shift" + suffix](x), table + x)

    return source, check


@DEVICES
def test_a_module_outlives_its_file(device, model, tmp_path):
    source, check = model
    path = tmp_path / "model.smalti"
    smalti.compile(source, device).save(path)
    contents = path.read_bytes()

    replaced = smalti.load(path, device)
    replaced.save(path)
    overwritten = smalti.load(path, device)
    path.write_bytes(b"short")
    check(overwritten)
    with pytest.raises(smalti.Error, match=r"model\.smalti has been overwritten"):
        overwritten.save(tmp_path / "copy.smalti")

    path.unlink()
    replaced.save(path)
    assert path.read_bytes() == contents
    check(replaced)
    check(pickle.loads(pickle.dumps(replaced)))


def test_a_large_file_is_verified_whole_and_closed(model, tmp_path):
    path = tmp_path / os.fsdecode(b"mod\xe8le.smalti")
    smalti.compile(model[0]).save(path)
    contents = path.read_bytes()
    descriptors = list(Path("/proc/self/fd").iterdir())
    smalti.load(path)
    assert list(Path("/proc/self/fd").iterdir()) == descriptors
    for damaged, words in (contents[:-1], "cut short"), (contents[:-1] + b"\xff", "checksum"):
        path.write_bytes(damaged)
        with pytest.raises(smalti.Error, match=rf"le\.smalti: .*{words}"):
            smalti.load(path)


def test_a_file_and_its_copies_are_not_held_at_once(tmp_path):
    path = tmp_path / "model.smalti"
    smalti.compile(make_model(LAYERS, TABLE_ROWS)[0], cache=False).save(path)
    script = """
import re, sys, pathlib, smalti
def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
before = peak()
smalti.load(sys.argv[1])
print(1024 * (peak() - before))
"""
    grown = int(subprocess.check_output([sys.executable, "-c", script, path]))
    assert grown < 1.4 * path.stat().st_size
