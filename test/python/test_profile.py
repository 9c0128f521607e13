"""Profiles: their figures, their table and their trace."""

import json
import subprocess
from itertools import pairwise

import numpy as np
import pytest

import smalti

DEVICES = pytest.mark.parametrize("device", ["cpu", "vulkan"])
LAYERS = """
!x = tensor<?x64xf32>
!w = tensor<64x64xf32>
func.func @main(%x: !x, %v: !w {smalti.weight}, %w: !w {smalti.weight}) -> !x {
  %h = smalti.matmul %x, %v : !x, !w -> !x
  %y = smalti.matmul %h, %w : !x, !w -> !x
  return %y : !x
}"""
SQUARE = """
func.func @NAME(%x: tensor<?xf16>) -> tensor<?xf16> {
  %y = smalti.binary mul %x, %x : tensor<?xf16>, tensor<?xf16> -> tensor<?xf16>
  return %y : tensor<?xf16>
}"""
X, W = np.ones((48, 64), np.float32), np.ones((64, 64), np.float32)


def get_slices(path):
    return [event for event in json.loads(path.read_text())["traceEvents"] if event["ph"] == "X"]


@DEVICES
def test_dispatches_are_those_that_run(device):
    unbound = smalti.compile(LAYERS, device).main
    for function, inputs in (unbound, (X, W, W)), (unbound.bind(W, W), (X,)):
        dispatches = function.profile(*inputs, seconds=0).dispatches
        lines = [f"{own.kernel}: {own.explanation}" for own in dispatches]
        assert lines == function.explain(*inputs).splitlines()
        products = [own for own in dispatches if own.operations]
        assert [own.operations for own in products] == [2 * 48 * 64 * 64] * 2
        assert all(own.bytes >= 2 * X.nbytes + W.nbytes for own in products)
        assert all(0 < own.seconds < 60 for own in dispatches)
        assert (function(*inputs) == 64 * 64).all()


@DEVICES
def test_bytes_follow_the_shapes(device):
    main = smalti.compile(SQUARE.replace("NAME", "main"), device).main
    for size in 1000, 10:
        x = smalti.to_device(np.ones(size, np.float16), device)
        (dispatch,) = main.profile(x, seconds=0).dispatches
        assert (dispatch.bytes, dispatch.operations) == (4 * size, 0)
    empty = main.profile(np.ones(0, np.float16), seconds=0)
    assert empty.dispatches == []
    assert "nan" not in str(empty)


@DEVICES
def test_the_table_and_the_trace_agree_with_the_dispatches(device, tmp_path):
    profile = smalti.compile(LAYERS, device).main.profile(X, W, W, seconds=0)
    title, each, by_kernel = (part.splitlines() for part in str(profile).split("\n\n"))
    assert title == [f"main on {smalti.describe(device)['model']}, medians of 3 runs"]
    for line, own in zip(each[1:], profile.dispatches, strict=True):
        _, time, _, size, moved, computed, kernel = line.split()
        per_nanosecond = 1e-9 / own.seconds
        assert kernel == own.kernel
        assert [float(time), float(size), float(moved)] == pytest.approx(
            [own.seconds * 1e6, own.bytes / 1e3, own.bytes * per_nanosecond], abs=0.051
        )
        assert computed == (f"{own.operations * per_nanosecond:.1f}" if own.operations else "-")

    *kernels, total = (line.split() for line in by_kernel[1:])
    names = [own.kernel for own in profile.dispatches]
    assert {row[6]: int(row[0]) for row in kernels} == {f"{n}:": names.count(n) for n in names}
    assert kernels == sorted(kernels, key=lambda row: -float(row[1]))
    assert (int(total[0]), total[2], total[6]) == (len(names), "100.0", "total")

    profile.save(tmp_path / "trace.json")
    slices = get_slices(tmp_path / "trace.json")
    for event, own in zip(slices, profile.dispatches, strict=True):
        assert (event["name"], event["args"]["bytes"]) == (own.kernel, own.bytes)
        assert event["dur"] == pytest.approx(own.seconds * 1e6, abs=0.001)
    assert all(one["ts"] + one["dur"] < after["ts"] for one, after in pairwise(slices))


def test_any_name_stays_text_in_the_trace(tmp_path):
    source = SQUARE.replace("NAME", r'"a\22}\\\0A\01é\F0\9F\99\82\FF\E2"')
    trace = tmp_path / "trace.json"
    subprocess.run(
        ["smalti-run", "-", "--input=8xf16", f"--profile={trace}"],
        input=source.encode(),
        stdout=subprocess.DEVNULL,
        check=True,
    )
    title = json.loads(trace.read_text())["traceEvents"][0]["args"]["name"]
    assert title.startswith('a"}\\\n\x01é\U0001f642\ufffd\ufffd on ')
    assert len(get_slices(trace)) == 1


def test_errors_name_their_cause(tmp_path):
    with pytest.raises(smalti.Error, match="no kernels to profile"):
        smalti.compile(LAYERS, "reference").main.profile(X, W, W)
    main = smalti.compile(LAYERS).main
    with pytest.raises(smalti.Error, match="input 1"):
        main.profile(X, X, W)
    with pytest.raises(smalti.Error, match=r"cannot write .*absent"):
        main.profile(X, W, W, seconds=0).save(tmp_path / "absent" / "trace.json")
