"""Smalti: a compiler and runtime for quantized and low-precision kernels."""

import importlib
import typing

from smalti import _openmp  # noqa: F401
from smalti._devices import describe, devices, to_device
from smalti._eager import (
    addmm,
    binary,
    dequantize,
    dynamic_quantize,
    matmul,
    mmt4d,
    pack,
    quantize,
    reorder,
    unary,
    unpack,
)
from smalti._linear import Linear
from smalti._module import Module, compile, load, tune
from smalti._native import DeviceArray, Dispatch, Error, Function, Profile, Trial
from smalti._operand import Operand

__all__ = [
    "DeviceArray",
    "Dispatch",
    "Error",
    "Function",
    "Linear",
    "Module",
    "Operand",
    "Profile",
    "Trial",
    "addmm",
    "binary",
    "compile",
    "dequantize",
    "describe",
    "devices",
    "dynamic_quantize",
    "load",
    "matmul",
    "mmt4d",
    "pack",
    "quantize",
    "reorder",
    "to_device",
    "tune",
    "unary",
    "unpack",
]

# Hidden from type checkers, which would take it to allow any name.
if not typing.TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """smalti.onnx is imported on first use, so that others need not wait for it."""
        if name == "onnx":
            return importlib.import_module("smalti.onnx")
        raise AttributeError(f"module 'smalti' has no attribute {name!r}")
