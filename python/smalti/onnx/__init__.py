"""Runs ONNX models. The `onnx` package is needed only once a model is opened."""

from smalti.onnx._graph import NodeArg
from smalti.onnx._session import InferenceSession

__all__ = ["InferenceSession", "NodeArg"]
