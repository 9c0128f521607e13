"""oneDNN as a peer, through the small C interface of OneDnn.cpp."""

import ctypes
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from harness import Array, Timer, host_timer, load_library
from products import Product

_HANDLE = ctypes.c_void_p


@cache
def _library() -> ctypes.CDLL:
    library = load_library("onednn")
    library.peerVersion.restype = ctypes.c_char_p
    library.peerMatmul.restype = library.peerReorder.restype = _HANDLE
    return library


def version() -> str | None:
    """None if the build found no oneDNN."""
    try:
        return str(_library().peerVersion().decode())
    except OSError:
        return None


def set_threads(threads: int) -> None:
    _library().peerSetThreads(threads)


class Primitive:
    """Keeps the arrays that it reads and writes alive."""

    def __init__(self, handle: int | None, *arrays: object) -> None:
        self._handle = _HANDLE(handle)
        self._arrays = arrays
        if not handle:
            raise NotImplementedError("oneDNN has no implementation")

    def __del__(self) -> None:
        _library().peerFree(self._handle)

    def run(self, repeats: int = 1) -> None:
        _library().peerRun(self._handle, repeats)


def _pointer(array: Array | None) -> ctypes.c_void_p:
    return _HANDLE(None if array is None else array.ctypes.data)


def time_product(product: Product, result: Array, threads: int) -> Timer | None:
    """The weights are packed here, outside any timing."""
    set_threads(threads)
    operands = (
        ctypes.byref(Operand(element, "abc", array).fields())
        for element, array in zip(product.elements, (*product.operands, result), strict=True)
    )
    handle = _library().peerMatmul(product.batch, product.m, product.n, product.k, *operands)
    return host_timer(Primitive(handle, product, result).run) if handle else None


_TYPE_NAMES = {
    **{"i32": "s32", "i8": "s8", "ui8": "u8", "i4": "s4", "ui4": "u4"},
    **{"f8E4M3FN": "f8_e4m3", "f8E5M2": "f8_e5m2", "f4E2M1FN": "f4_e2m1"},
}


@dataclass(frozen=True)
class Operand:
    """A tensor of a primitive. `data` is its physical array, with 4-bit elements packed."""

    element: str
    tag: str
    data: Array
    scales: Array | None = None
    zero_point: Array | None = None

    class _Fields(ctypes.Structure):
        _fields_ = (
            *((name, ctypes.c_char_p) for name in ("type", "tag")),
            *((name, _HANDLE) for name in ("data", "scales", "zero_point")),
            ("scale_mask", ctypes.c_int),
        )

    def fields(self) -> ctypes.Structure:
        shape = () if self.scales is None else self.scales.shape
        return self._Fields(
            _TYPE_NAMES.get(self.element, self.element).encode(),
            self.tag.encode(),
            *map(_pointer, (self.data, self.scales, self.zero_point)),
            sum(1 << dim for dim, size in enumerate(shape) if size != 1),
        )


def reorder(
    shape: Sequence[int], source: Operand, result: Operand, sum_scale: float = 0
) -> Primitive:
    handle = _library().peerReorder(
        len(shape),
        (ctypes.c_int64 * len(shape))(*shape),
        ctypes.byref(source.fields()),
        ctypes.byref(result.fields()),
        ctypes.c_float(sum_scale),
    )
    return Primitive(handle, source, result)
