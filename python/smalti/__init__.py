"""Smalti: a compiler and runtime for quantized and low-precision kernels."""

from smalti._module import Function, Module, compile, describe, devices, load
from smalti._native import Error

__all__ = ["Error", "Function", "Module", "compile", "describe", "devices", "load"]
