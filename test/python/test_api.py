"""The Python package, and the tools beside it."""

import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
from support import assert_same, exact_matmul, function, tensor, whole_numbers

import smalti

MATMUL = """
func.func @main(%a: tensor<?x?xf32>, %b: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %y = smalti.matmul %a, %b : tensor<?x?xf32>, tensor<?x8xf32> -> tensor<?x8xf32>
  return %y : tensor<?x8xf32>
}"""

TWO_FUNCTIONS = """
func.func @both(%x: tensor<2x3xi8>) -> (tensor<3x2xi8>, tensor<2x3xi8>) {
  %y = smalti.pack %x to <"ba"> : tensor<2x3xi8> -> tensor<3x2xi8>
  return %y, %x : tensor<3x2xi8>, tensor<2x3xi8>
}
func.func @"two.halves"() -> tensor<2xf16> {
  %y = arith.constant dense<[0.5, -0.5]> : tensor<2xf16>
  return %y : tensor<2xf16>
}"""


@cache
def matmul(device):
    return smalti.compile(MATMUL, device).main


def operands(m=5, k=6):
    rng = np.random.default_rng(m)
    return whole_numbers(rng, (m, k), "f32"), whole_numbers(rng, (k, 8), "f32")


def test_devices():
    assert {"cpu", "vulkan:0", "reference"} <= smalti.devices().keys()
    assert smalti.describe("vulkan:0")["model"] == smalti.devices()["vulkan:0"]


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("\nnonsense", {}, "<source>:2:1: error"),
        (MATMUL, {"device": "abacus"}, "abacus"),
        (MATMUL, {"device": "vulkan:99"}, "vulkan:99"),
        (MATMUL, {"config": "tile = [1]"}, "'tile' to be 3 sizes"),
    ],
    ids=["syntax", "device", "index", "config"],
)
def test_errors_become_exceptions(source, options, message):
    with pytest.raises(smalti.Error, match=message):
        smalti.compile(source, **options)


def test_threads_must_be_positive():
    with pytest.raises(ValueError, match="at least 1"):
        smalti.compile(MATMUL, threads=0)


def test_wrong_inputs(device):
    main, (a, b) = matmul(device), operands()
    with pytest.raises(TypeError, match="takes 2 inputs, not 1"):
        main(a)
    with pytest.raises(TypeError, match="input 1 of 'main' must have the dtype float32"):
        main(a, b.astype(np.float64))
    with pytest.raises(TypeError, match="input 0"):
        main(None, b)
    with pytest.raises(smalti.Error, match="input 0"):
        main(a[0], b)
    with pytest.raises(smalti.Error, match="input 1"):
        main(a, b[:, :7])
    with pytest.raises(smalti.Error, match="do not fit together"):
        main(a, b[:4])
    assert_same(main(a, b), exact_matmul(a, b))


def misaligned(array):
    view = np.ndarray(array.shape, array.dtype, np.empty(array.nbytes + 1, np.uint8), 1)
    view[...] = array
    assert not view.flags.aligned
    return view


VIEWS = {
    "strided": lambda array: np.repeat(array, 2, axis=1)[:, ::2],
    "reversed": lambda array: array[::-1, ::-1],
    "stride-0": lambda array: np.broadcast_to(array[0], array.shape),
    "fortran": np.asfortranarray,
    "misaligned": misaligned,
    "byte-swapped": lambda array: array.astype(array.dtype.newbyteorder()),
    "read-only": lambda array: np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape),
}


@pytest.mark.parametrize("view", VIEWS)
def test_views(device, view):
    a, b = map(VIEWS[view], operands(19, 33))
    assert_same(matmul(device)(a, b), exact_matmul(a, b))


def test_dlpack(device):
    class Foreign:
        def __init__(self, array):
            self.__dlpack__ = array.__dlpack__
            self.__dlpack_device__ = array.__dlpack_device__

    a, b = operands()
    result = matmul(device)(Foreign(a), Foreign(np.asfortranarray(b)))
    assert_same(np.from_dlpack(result), exact_matmul(a, b))


def test_a_later_call_leaves_a_result_alone(device):
    a, b = operands()
    first = matmul(device)(a, b)
    matmul(device)(a + 1, b)
    assert_same(first, exact_matmul(a, b))


def test_several_results_and_functions(device):
    module = smalti.compile(TWO_FUNCTIONS, device)
    assert dir(module) == ["both", "two.halves"]
    x = np.arange(6, dtype=np.int8).reshape(2, 3)
    transposed, same = module.both(x)
    assert_same(transposed, x.T)
    assert_same(same, x)
    assert not np.shares_memory(same, x)
    assert_same(module["two.halves"](), np.float16([0.5, -0.5]))
    with pytest.raises(AttributeError, match="the module has both"):
        module.main()
    with pytest.raises(KeyError, match="no function named 'main'"):
        module["main"]


def test_benchmark_returns_the_result(device):
    a, b = operands()
    seconds, result = matmul(device).benchmark(a, b, seconds=0.01)
    assert seconds > 0
    assert_same(result, exact_matmul(a, b))


@pytest.mark.parametrize("device", ["cpu", "vulkan"])
def test_load(device, tmp_path):
    source, compiled = tmp_path / "model.mlir", tmp_path / "model.smalti"
    source.write_text(MATMUL)
    subprocess.run(["smalti-compile", source, f"--target={device}", "-o", compiled], check=True)
    a, b = operands()
    for path in (source, compiled):
        assert_same(smalti.load(path, device).main(a, b), exact_matmul(a, b))
    compiled.write_bytes(compiled.read_bytes()[:-1])
    with pytest.raises(smalti.Error, match="cut short"):
        smalti.load(compiled, device)
    with pytest.raises(FileNotFoundError):
        smalti.load(tmp_path / "absent.smalti", device)


@pytest.mark.parametrize("shared", [True, False], ids=["one-function", "a-module-each"])
def test_calls_from_several_threads(device, shared):
    common = matmul(device)

    def work(thread):
        main = common if shared else smalti.compile(MATMUL, device).main
        for call in range(10):
            a, b = operands(1 + 7 * thread + call, 9)
            assert_same(main(a, b), exact_matmul(a, b))

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, range(3)))


def run_in_forked_child(device, child):
    """Runs `child` after a fork, in a new process so that pytest itself is not forked."""
    script = f"""
import os, signal, sys
import numpy as np, pytest, smalti
main = smalti.compile({MATMUL!r}, {device!r}, threads=2).main
a, b = np.ones((2048, 256), np.float32), np.ones((256, 8), np.float32)
assert (main(a, b) == 256).all()
if os.fork() == 0:
    signal.alarm(60)
{textwrap.indent(textwrap.dedent(child), "    ")}
    sys.exit(0)
assert os.wait()[1] == 0
assert (main(a, b) == 256).all()
"""
    command = [sys.executable, "-c", script]
    return subprocess.run(command, timeout=120, check=False).returncode


def test_the_cpu_works_after_fork():
    assert run_in_forked_child("cpu", "assert (main(a, b) == 256).all()") == 0


def test_an_inherited_vulkan_device_raises():
    child = """
        with pytest.raises(smalti.Error, match="after fork"):
            main(a, b)
    """
    assert run_in_forked_child("vulkan", child) == 0


@pytest.mark.parametrize("device", ["cpu", "vulkan"])
@pytest.mark.parametrize(("element", "total"), [("f32", "f32"), ("f16", "f32"), ("i8", "i32")])
def test_linalg_matmul_through_smalti_run(device, element, total, tmp_path):
    m, n, k = 211, 307, 173
    lhs, rhs, out = tensor((m, k), element), tensor((k, n), element), tensor((m, n), total)
    body = f"%y = linalg.matmul ins(%0, %1 : {lhs}, {rhs}) outs(%2 : {out}) -> {out}"
    (tmp_path / "in.mlir").write_text(function([lhs, rhs, out], out, body))
    rng = np.random.default_rng(0)
    arrays = {
        "a.npy": whole_numbers(rng, (m, k), element),
        "b.npy": whole_numbers(rng, (k, n), element),
        "c.npy": whole_numbers(rng, (m, n), total),
    }
    for name, array in arrays.items():
        np.save(tmp_path / name, array)
    flags = [f"--device={device}", *(f"--input={name}" for name in arrays), "--output=y.npy"]
    subprocess.run(["smalti-run", "in.mlir", *flags], cwd=tmp_path, check=True)
    a, b, c = arrays.values()
    assert_same(np.load(tmp_path / "y.npy"), exact_matmul(a, b) + c)
