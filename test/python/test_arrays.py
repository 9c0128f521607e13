"""Arrays from other frameworks, and arrays that stay on a device."""

import ctypes
import gc
import inspect
import pickle
import sys
import threading
import time

import numpy as np
import pytest
from support import assert_same, function, tensor, whole_numbers

import smalti
from smalti._arrays import DTYPES

# DLPack's codes for the types that NumPy cannot export.
CODES = {"bf16": 4, "f8E4M3FN": 10, "f8E5M2": 12}


class Foreign:
    """A DLPack producer, made of NumPy's with the fields of its tensor rewritten."""

    # In a DLManagedTensorVersioned.
    DEVICE_OFFSET, CODE_OFFSET = 40, 52

    def __init__(self, array, code=None, device=1):
        self.array = array if code is None else array.view(f"u{array.itemsize}")
        self.code, self.device = code, device

    def __dlpack__(self, **options):
        capsule = self.array.__dlpack__(**options)
        prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        start = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(
            capsule, b"dltensor_versioned"
        )
        ctypes.c_int32.from_address(start + self.DEVICE_OFFSET).value = self.device
        if self.code is not None:
            ctypes.c_uint8.from_address(start + self.CODE_OFFSET).value = self.code
        return capsule


class Unversioned:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


def draw(shape, element="f32"):
    return whole_numbers(np.random.default_rng(0), shape, element)


@pytest.mark.parametrize("element", ["f16", "i8", *CODES])
def test_dlpack_types_and_strides(element):
    x = draw((6, 6), element)
    for view in (x, x.T, x[::-1], np.broadcast_to(x[0], x.shape)):
        y = smalti.reorder(Foreign(view, CODES.get(element)), dtype="f32")
        assert_same(y, view.astype(np.float32))


def test_dlpack_memory_is_shared_and_given_back():
    x, y = draw((6, 6)), np.zeros((6, 6), DTYPES["bf16"])
    source, out = Foreign(x), Foreign(y, CODES["bf16"])
    references = sys.getrefcount(x), sys.getrefcount(out.array)
    assert smalti.reorder(source, dtype="bf16", out=out) is out
    assert_same(y, x.astype(y.dtype))
    # The runtime can see an overlap only if neither side was copied.
    with pytest.raises(smalti.Error, match="overlaps input 0"):
        smalti.pack(source, "ba", out=source)
    gc.collect()
    assert (sys.getrefcount(x), sys.getrefcount(out.array)) == references


def test_an_unversioned_dlpack_array_is_only_read():
    x = draw((6, 6))
    assert_same(smalti.reorder(Unversioned(x.T), dtype="f32"), x.T)
    with pytest.raises(TypeError, match="must be writable"):
        smalti.reorder(x, out=Unversioned(x.copy()))


def test_dlpack_arrays_that_are_refused():
    x = draw((6, 6))
    with pytest.raises(TypeError, match="must be in host memory"):
        smalti.reorder(Foreign(x, device=2))
    with pytest.raises(TypeError, match="type code 5"):
        smalti.reorder(Foreign(x.astype(np.complex64)))


def test_outputs_that_are_refused():
    x = draw((6, 6))
    read_only = np.frombuffer(x.tobytes(), x.dtype).reshape(x.shape)
    swapped = x.astype(x.dtype.newbyteorder())
    for out in (x.copy().T, read_only, Foreign(read_only), swapped, x.astype("f2"), [x, x], 3):
        with pytest.raises(TypeError, match="'out' must be writable row-major arrays of float32"):
            smalti.reorder(x, out=out)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float8_e4m3fn", "int8"])
def test_pytorch(dtype):
    torch = pytest.importorskip("torch", reason="PyTorch is not installed")
    x = torch.arange(-6, 6).reshape(3, 4).to(getattr(torch, dtype))
    try:
        x.__dlpack__()
    except RuntimeError as error:
        pytest.skip(f"in PyTorch {torch.__version__}, {error}")
    assert_same(smalti.reorder(x.T, dtype=torch.float32), x.T.float().numpy())
    if "max_version" not in inspect.signature(torch.Tensor.__dlpack__).parameters:
        pytest.skip("this PyTorch is from before DLPack 1.0, so it cannot be `out`")
    out = torch.empty_like(x)
    assert smalti.reorder(x.float(), dtype=x.dtype, out=out) is out
    assert torch.equal(out.float(), x.float())
    layer = smalti.Linear(torch.eye(4).to(torch.bfloat16))
    assert torch.equal(torch.from_dlpack(layer(x.float()[None])), x.float()[None])


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float8_e5m2", "int8"])
def test_jax(dtype):
    jnp = pytest.importorskip("jax.numpy", reason="JAX is not installed")
    x = jnp.arange(-6, 6).reshape(3, 4).astype(dtype)
    assert_same(smalti.reorder(x, dtype=jnp.float32), np.asarray(x).astype(np.float32))


def test_large_results_start_on_a_cache_line():
    x = draw((64, 64))
    results = [smalti.reorder(x) for _ in range(8)]
    assert {result.ctypes.data % 64 for result in results} == {0}


def test_the_gil_is_released():
    type_ = tensor((4,), "f32")
    source = function([type_], type_, f"%y = smalti.unary relu %0 : {type_} -> {type_}")
    main = smalti.compile(source).main
    thread = threading.Thread(target=lambda: main.benchmark(draw((4,)), seconds=0.5))
    wakings = 0
    thread.start()
    while thread.is_alive():
        time.sleep(0.001)
        wakings += 1
    assert wakings > 10


@pytest.mark.parametrize("device", ["cpu", "vulkan"])
class TestDeviceArrays:
    @pytest.mark.parametrize(
        ("shape", "element"), [((3, 5), "i4"), ((3, 5), "bf16"), ((), "f32"), ((0, 2), "i8")]
    )
    def test_round_trip(self, device, shape, element):
        x = draw(shape, "i8").astype(DTYPES[element]).T
        resident = smalti.to_device(x, device)
        assert (resident.shape, resident.dtype, resident.device) == (x.shape, x.dtype, device)
        assert_same(resident.numpy(), np.asarray(x))
        assert_same(np.asarray(pickle.loads(pickle.dumps(resident))), np.asarray(x))

    def test_results_stay(self, device):
        a, b = draw((5, 8)), draw((8, 8))
        y = smalti.unary("relu", smalti.matmul(smalti.to_device(a, device), b), device=device)
        assert isinstance(y, smalti.DeviceArray)
        assert y.device == device
        assert smalti.reorder(a, sum=y, out=y, device=device) is y
        exact = np.maximum(a @ b, 0) + a
        assert_same(smalti.reorder(y, out=np.empty_like(a)), exact)
        layer = smalti.Linear(smalti.to_device(b, device))
        assert_same(layer(y.reshape((1, -1, 8))).numpy(), exact[None] @ b.T)

    def test_an_output_picks_the_device(self, device):
        x = draw((5, 8))
        y = smalti.to_device(np.zeros_like(x), device)
        assert_same(smalti.unary("relu", x, out=y).numpy(), np.maximum(x, 0))

    def test_misuse(self, device):
        x = smalti.to_device(draw((2, 3)), device)
        with pytest.raises(smalti.Error, match="runs on reference, but was given an array on"):
            smalti.reorder(x, device="reference")
        with pytest.raises(smalti.Error, match="different devices"):
            smalti.binary("add", x, smalti.to_device(x, "cpu", threads=3))
        with pytest.raises(ValueError, match="cannot reshape"):
            x.reshape((7,))
        with pytest.raises(ValueError, match="by a copy"):
            np.asarray(x, copy=False)
        with pytest.raises(smalti.Error, match="no memory of its own"):
            smalti.to_device(x, "reference")

    def test_an_index_must_be_on_the_host(self, device):
        packed, plain = tensor((None, 4), "f32"), tensor((None,), "f32")
        body = f'%y = smalti.unpack %0 from <"A4a"> sizes(%1) : {packed} -> {plain}'
        main = smalti.compile(function([packed, "index"], plain, body), device).main
        x = draw((2, 4))
        assert_same(main(smalti.to_device(x, device), 7).numpy(), x.ravel()[:7])
        with pytest.raises(smalti.Error, match="in host memory"):
            main(x, smalti.to_device(7, device))


def test_bools_pass_for_unsigned_bytes_alone(device):
    def widen(element):
        given, wide = tensor((None,), element), tensor((None,), "f32")
        body = f"%y = smalti.reorder %0 : {given} -> {wide}"
        return smalti.compile(function([given], wide, body), device).main

    mask = np.array([True, False, False, True, True, False, True])
    for given in mask, np.repeat(mask, 2)[::2], Foreign(mask):
        assert_same(widen("ui8")(given), mask.astype(np.float32))
    with pytest.raises(TypeError, match="must have the dtype int8, not bool"):
        widen("i8")(mask)
