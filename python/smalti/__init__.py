"""Smalti: a compiler and runtime for quantized and low-precision kernels."""

from smalti._module import Function, Module, compile, describe, devices, load, tune
from smalti._native import Error, Trial

__all__ = ["Error", "Function", "Module", "Trial", "compile", "describe", "devices", "load", "tune"]
