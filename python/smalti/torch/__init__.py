"""Quantizes the linear layers of a PyTorch model, and runs them on Smalti."""

try:
    from smalti.torch._layer import QuantizedLinear
    from smalti.torch._model import dequantize, quantize
except ModuleNotFoundError as error:
    if error.name in ("torch", "tqdm"):
        error.msg = f"smalti.torch needs PyTorch and tqdm: pip install {error.name}"
    raise

__all__ = ["QuantizedLinear", "dequantize", "quantize"]
