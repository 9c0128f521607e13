"""The ops that can be translated.

An op's function takes a Builder, the node's inputs in order, and its attributes as keywords in
snake case. The signature is the op's schema: nodes are checked against it.
"""

from collections.abc import Callable
from functools import partial

from smalti.onnx._builder import Value
from smalti.onnx._ops import (
    arithmetic,
    casts,
    functions,
    indexing,
    logic,
    movement,
    nbits,
    normalization,
    products,
    quantization,
    reductions,
    sizes,
)

type Translation = Callable[..., Value | list[Value]]

OPS: dict[str, Translation] = {
    "Abs": functions.abs_,
    "Add": partial(arithmetic.binary, "add"),
    "And": partial(logic.combine, "and"),
    "Cast": casts.cast,
    "CastLike": casts.cast_like,
    "Clip": arithmetic.clip,
    "Concat": indexing.concat,
    "Constant": movement.constant,
    "ConstantOfShape": movement.constant_of_shape,
    "DequantizeLinear": quantization.dequantize_linear,
    "Div": partial(arithmetic.binary, "div"),
    "Dropout": movement.dropout,
    "DynamicQuantizeLinear": quantization.dynamic_quantize_linear,
    "Equal": partial(logic.compare, "eq"),
    "Expand": movement.expand,
    "Flatten": movement.flatten,
    "Gather": indexing.gather,
    "GatherElements": indexing.gather_elements,
    "Gelu": functions.gelu,
    "Gemm": products.gemm,
    "Greater": partial(logic.compare, "gt"),
    "GreaterOrEqual": partial(logic.compare, "ge"),
    "Identity": movement.identity,
    "IsNaN": logic.is_nan,
    "LayerNormalization": normalization.layer_normalization,
    "Less": partial(logic.compare, "lt"),
    "LessOrEqual": partial(logic.compare, "le"),
    "LogSoftmax": normalization.log_softmax,
    "MatMul": products.matmul,
    "MatMulInteger": products.matmul_integer,
    "Max": partial(arithmetic.variadic, "max"),
    "Mean": arithmetic.mean,
    "Min": partial(arithmetic.variadic, "min"),
    "Mul": partial(arithmetic.binary, "mul"),
    "Neg": functions.neg,
    "Not": logic.not_,
    "Or": partial(logic.combine, "or"),
    "Pow": functions.pow_,
    "QLinearMatMul": products.qlinear_matmul,
    "QuantizeLinear": quantization.quantize_linear,
    "RMSNormalization": normalization.rms_normalization,
    "Range": sizes.range_,
    "Reciprocal": functions.reciprocal,
    "Relu": arithmetic.relu,
    "Reshape": movement.reshape,
    "Shape": sizes.shape,
    "Sigmoid": partial(functions.activate, "sigmoid"),
    "Sign": functions.sign,
    "SimplifiedLayerNormalization": normalization.rms_normalization,
    "Size": sizes.size,
    "Slice": indexing.slice_,
    "Softmax": normalization.softmax,
    "Split": indexing.split,
    "Squeeze": movement.squeeze,
    "Sub": partial(arithmetic.binary, "sub"),
    "Sum": partial(arithmetic.variadic, "add"),
    "Tile": movement.tile,
    "Transpose": movement.transpose,
    "Trilu": indexing.trilu,
    "Unsqueeze": movement.unsqueeze,
    "Where": logic.where,
    "Xor": partial(logic.combine, "xor"),
    "com.microsoft.BiasGelu": partial(functions.bias_gelu, "gelu"),
    "com.microsoft.FastGelu": partial(functions.bias_gelu, "gelu_tanh"),
    "com.microsoft.GatherBlockQuantized": quantization.gather_block_quantized,
    "com.microsoft.Gelu": partial(functions.activate, "gelu"),
    "com.microsoft.MatMulNBits": nbits.matmul_nbits,
    "com.microsoft.QLinearAdd": partial(quantization.qlinear_binary, "add"),
    "com.microsoft.QLinearMul": partial(quantization.qlinear_binary, "mul"),
    "com.microsoft.SkipLayerNormalization": normalization.skip_layer_normalization,
    **{op: partial(functions.math, name) for op, name in functions.MATH.items()},
    **{f"Reduce{kind}": partial(reductions.reduce, kind) for kind in reductions.FORMULAS},
}

# From this input on, an op asks the Builder for the elements, since they decide a shape.
DECIDING_INPUTS = {
    **dict.fromkeys(["ConstantOfShape", "Range"], 0),
    **dict.fromkeys(["Dropout", "Expand", "Reshape", "Slice", "Split", "Squeeze", "Tile"], 1),
    **dict.fromkeys(["Unsqueeze", *(f"Reduce{kind}" for kind in reductions.FORMULAS)], 1),
}
