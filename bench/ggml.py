"""ggml's Vulkan back end as a peer, through its own C interface."""

import ctypes
import os
from ctypes import c_bool, c_int64, c_size_t, c_void_p
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from harness import Array
from layers import GROUP, Layer

TYPES = {"f32": 0, "f16": 1, "i4": 2, "i8": 8}
PRECISION_F32 = 10
# Enough products in a graph that submitting it takes no time to speak of.
MIN_PRODUCTS, MIN_OPERATIONS = 8, 2e11
MAX_PRODUCTS = 256


class _Settings(ctypes.Structure):
    _fields_ = (("bytes", c_size_t), ("memory", c_void_p), ("no_alloc", c_bool))


@cache
def _libraries() -> list[ctypes.CDLL]:
    ctypes.CDLL("libvulkan.so.1", ctypes.RTLD_GLOBAL)
    folder = Path(os.environ.get("GGML_LIBRARY_DIR", ""))
    names = "libggml-base.so.0", "libggml-vulkan.so.0"
    return [ctypes.CDLL(str(folder / name), ctypes.RTLD_GLOBAL) for name in names]


def _call(name: str, *arguments: object, returns: Any = c_void_p) -> Any:
    function = getattr(_libraries()[-1], f"ggml_{name}")
    function.restype = returns
    result = function(*arguments)
    return c_void_p(result) if returns is c_void_p else result


@cache
def _backend() -> Any:
    return _call("backend_vk_init", c_size_t(0))


def version() -> str | None:
    """None if ggml is not installed, or has no GPU to run on."""
    try:
        devices = _call("backend_vk_get_device_count", returns=ctypes.c_int)
    except OSError:
        return None
    return str(_call("version", returns=ctypes.c_char_p).decode()) if devices else None


def _to_blocks(layer: Layer) -> Array:
    """q8_0 and q4_0 put each group's scale before it; q4_0 pairs element i with i + 16."""
    if not layer.is_quantized:
        return layer.parameters[0]
    values, scales = layer.parameters
    groups = values.view(np.uint8).reshape(-1, GROUP)
    if layer.weights == "i4":
        low, high = np.hsplit((groups ^ 8) & 15, 2)
        groups = (low | high << 4).astype(np.uint8)
    return np.concatenate([scales.reshape(-1, 1).view(np.uint8), groups], axis=1)


class Graph:
    """The layer's copies, over and over. All write one place, so barriers part them."""

    def __init__(self, layer: Layer) -> None:
        wanted = np.clip(MIN_OPERATIONS / (layer.m * layer.n * layer.k), MIN_PRODUCTS, MAX_PRODUCTS)
        self.products = int(np.ceil(wanted / layer.copies)) * layer.copies
        self._shape = layer.m, layer.n
        self._context = _call("init", _Settings(16 << 20, None, no_alloc=True))

        def new(element: str, columns: int, rows: int) -> Any:
            sizes = c_int64(columns), c_int64(rows)
            return _call("new_tensor_2d", self._context, TYPES[element], *sizes)

        weights = [new(layer.weights, layer.k, layer.n) for _ in range(layer.copies)]
        # ggml would convert an input only once if the next product had the same one.
        inputs = [new("f32", layer.k, layer.m) for _ in range(max(layer.copies, 2))]
        self._buffers = [_call("backend_alloc_ctx_tensors", self._context, _backend())]
        for tensors, data in ((weights, _to_blocks(layer)), (inputs, layer.x)):
            for tensor in tensors:
                self._copy("set", tensor, data)

        output = _call("backend_alloc_buffer", _backend(), c_size_t(4 * layer.m * layer.n))
        self._buffers.append(output)
        self._graph = _call("new_graph", self._context)
        for index in range(self.products):
            operands = weights[index % len(weights)], inputs[index % len(inputs)]
            self._result = _call("mul_mat", self._context, *operands)
            _call("mul_mat_set_prec", self._result, PRECISION_F32)
            place = _call("backend_buffer_get_base", output)
            _call("backend_tensor_alloc", output, self._result, place)
            _call("build_forward_expand", self._graph, self._result)

    def close(self) -> None:
        for buffer in self._buffers:
            _call("backend_buffer_free", buffer)
        _call("free", self._context)

    def run(self, repeats: int) -> None:
        for _ in range(repeats):
            _call("backend_graph_compute", _backend(), self._graph)

    def read_result(self) -> Array:
        result = np.empty(self._shape, np.float32)
        self._copy("get", self._result, result)
        return result

    @staticmethod
    def _copy(direction: str, tensor: object, array: Array) -> None:
        span = c_void_p(array.ctypes.data), c_size_t(0), c_size_t(array.nbytes)
        _call(f"backend_tensor_{direction}", tensor, *span)
