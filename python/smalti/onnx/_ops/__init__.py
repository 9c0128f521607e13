"""The ops that can be translated.

An op's function takes a Builder, the node's inputs in order, and its attributes as keywords in
snake case. The signature is the op's schema: nodes are checked against it.
"""

from collections.abc import Callable
from functools import partial

from smalti.onnx._builder import Value
from smalti.onnx._ops import arithmetic, casts, movement, nbits, products, quantization

type Translation = Callable[..., Value | list[Value]]

OPS: dict[str, Translation] = {
    "Add": partial(arithmetic.binary, "add"),
    "Cast": casts.cast,
    "Clip": arithmetic.clip,
    "Constant": movement.constant,
    "DequantizeLinear": quantization.dequantize_linear,
    "Div": partial(arithmetic.binary, "div"),
    "DynamicQuantizeLinear": quantization.dynamic_quantize_linear,
    "Gemm": products.gemm,
    "Identity": movement.identity,
    "MatMul": products.matmul,
    "MatMulInteger": products.matmul_integer,
    "Max": partial(arithmetic.variadic, "max"),
    "Min": partial(arithmetic.variadic, "min"),
    "Mul": partial(arithmetic.binary, "mul"),
    "QLinearMatMul": products.qlinear_matmul,
    "QuantizeLinear": quantization.quantize_linear,
    "Relu": arithmetic.relu,
    "Reshape": movement.reshape,
    "Sub": partial(arithmetic.binary, "sub"),
    "Transpose": movement.transpose,
    "com.microsoft.MatMulNBits": nbits.matmul_nbits,
    "com.microsoft.QLinearAdd": partial(quantization.qlinear_binary, "add"),
    "com.microsoft.QLinearMul": partial(quantization.qlinear_binary, "mul"),
}

# The input of each op whose elements it asks the Builder for, since they decide a shape.
DECIDING_INPUTS = {"Reshape": 1}
