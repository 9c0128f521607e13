"""oneDNN as a peer, through the small C interface of OneDnn.cpp."""

import ctypes
import shutil
from functools import cache
from pathlib import Path

from harness import Array

_HANDLE = ctypes.c_void_p


@cache
def _library() -> ctypes.CDLL:
    tools = Path(shutil.which("smalti-run") or ".").parent
    library = ctypes.CDLL(str(tools.parent / "lib" / "libsmalti_onednn.so"))
    library.peerVersion.restype = ctypes.c_char_p
    library.peerMatmul.restype = _HANDLE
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

    def __init__(self, handle: int | None, *arrays: Array | None) -> None:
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


def matmul(lhs: Array, rhs: Array, result: Array) -> Primitive:
    """The weights are packed here, outside any timing."""
    (m, k), n = lhs.shape, rhs.shape[1]
    handle = _library().peerMatmul(
        lhs.dtype.kind == "i", m, n, k, _pointer(lhs), _pointer(rhs), _pointer(result)
    )
    return Primitive(handle, lhs, result)
