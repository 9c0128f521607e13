"""Each op as a function of arrays. docs/ops.md has what they compute."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict, Unpack

from smalti import _ops
from smalti._dispatch import ABSENT, as_key, run
from smalti._operand import Operand, as_ints, number_as_f32

type Activation = Literal["relu", "gelu", "gelu_tanh", "silu", "sigmoid"]


class Placement(TypedDict, total=False):
    """Where an op runs: by default, on the device of its DeviceArrays, or else the CPU."""

    device: str | None
    threads: int | None
    out: Any


class Rounding(Placement, total=False):
    convention: Literal["onnx", "torch", "onednn"]
    range: Sequence[int]
    overflow: bool


class Storage(Rounding, total=False):
    dtype: Any
    layout: str | None


class Options(Storage, total=False):
    """Beside where an op runs, its result's type, layout and quantization."""

    scale: Any
    zero_point: Any
    blocks: Sequence[int] | None


def _allow(options: Mapping[str, object], allowed: frozenset[str]) -> None:
    if not allowed.issuperset(options):
        raise TypeError(f"there is no option named '{min(options.keys() - allowed)}'")


def matmul(
    a: Any,
    b: Any,
    *,
    bias: Any = None,
    transpose_a: bool = False,
    transpose_b: bool = False,
    alpha: float | None = None,
    beta: float | None = None,
    accumulate: Any = None,
    **options: Unpack[Options],
) -> Any:
    """`alpha * a @ b + beta * bias`, in the type of a float `a`.

    Integers give i32, or f32 if there is a scale, `alpha` or a float bias.
    """
    attributes = transpose_a, transpose_b, as_key(alpha), as_key(beta), accumulate
    return run(_ops.matmul, (a, b, ABSENT if bias is None else bias), attributes, options)


def addmm(
    bias: Any,
    a: Any,
    b: Any,
    *,
    alpha: float | None = None,
    beta: float | None = None,
    **options: Unpack[Options],
) -> Any:
    """`beta * bias + alpha * a @ b`, with the arguments in PyTorch's order."""
    return matmul(a, b, bias=bias, alpha=alpha, beta=beta, **options)


def mmt4d(
    a: Any, b: Any, acc: Any = None, *, dtype: Any = None, **options: Unpack[Placement]
) -> Any:
    """The product of [M, K, M0, K0] and [N, K, N0, K0] tiles, plus any `acc`."""
    _allow(options, Placement.__optional_keys__)
    operands = a, b, ABSENT if acc is None else acc
    return run(_ops.mmt4d, operands, (), {**options, "dtype": dtype})


def pack(x: Any, layout: str, *, padding: float | None = None, **options: Unpack[Placement]) -> Any:
    """The physical array of `x` in a layout such as "AB8a2b"."""
    _allow(options, Placement.__optional_keys__)
    return run(_ops.pack, (x,), (layout, as_key(padding)), options)


def unpack(x: Any, layout: str, shape: Sequence[int], **options: Unpack[Placement]) -> Any:
    """The tensor of `shape` that `pack` made `x` of."""
    _allow(options, Placement.__optional_keys__)
    return run(_ops.unpack, (x,), (layout, as_ints(shape)), options)


def binary(
    op: Literal["add", "sub", "mul", "div", "min", "max"],
    a: Any,
    b: Any,
    *,
    alpha: float | None = None,
    at_least: float | None = None,
    at_most: float | None = None,
    **options: Unpack[Options],
) -> Any:
    """`a op alpha * b`, in f32 and then clamped. Either may be a number."""
    attributes = op, as_key(alpha), as_key(at_least), as_key(at_most)
    return run(_ops.binary, (number_as_f32(a), number_as_f32(b)), attributes, options)


def unary(op: Activation, x: Any, **options: Unpack[Options]) -> Any:
    """An activation, in f32."""
    return run(_ops.unary, (x,), (op,), options)


def reorder(x: Any, *, sum: Any = None, seed: int | None = None, **options: Unpack[Options]) -> Any:
    """`x`, plus any `sum`, in another type, layout or quantization.

    With a `seed`, it rounds to a float stochastically.
    """
    operands = x, ABSENT if sum is None else sum, ABSENT if seed is None else seed
    return run(_ops.reorder, operands, (), options)


def quantize(
    x: Any,
    scale: Any,
    zero_point: Any = None,
    *,
    blocks: Sequence[int] | None = None,
    **options: Unpack[Storage],
) -> Any:
    """`x / scale + zero_point`, rounded to `dtype`: by default the zero point's, or i8."""
    return reorder(x, scale=scale, zero_point=zero_point, blocks=blocks, **options)


def dequantize(
    x: Any,
    scale: Any = None,
    zero_point: Any = None,
    *,
    blocks: Sequence[int] | None = None,
    **options: Unpack[Storage],
) -> Any:
    """`(x - zero_point) * scale`, in f32 by default. An Operand brings its own parameters."""
    if not isinstance(x, Operand):
        x = Operand(x, scale, zero_point, blocks)
    elif scale is not None or zero_point is not None or blocks is not None:
        raise TypeError("an Operand brings its own scale, zero point and blocks")
    if options.get("dtype") is None:
        options["dtype"] = "f32"
    return reorder(x, **options)


def dynamic_quantize(
    x: Any,
    dtype: Any = "i8",
    *,
    blocks: Sequence[int] | None = None,
    symmetric: bool | None = None,
    scale_dtype: Any = "f32",
    **options: Unpack[Rounding],
) -> Operand:
    """`x` quantized, with a scale for each block that fits its values.

    Unless it is `symmetric` there are zero points too, as an unsigned type has by default.
    """
    _allow(options, Rounding.__optional_keys__)
    attributes = as_ints(blocks), symmetric, scale_dtype
    array, scale, *zero = run(_ops.dynamic_quantize, (x,), attributes, {**options, "dtype": dtype})
    return Operand(array, scale, zero[0] if zero else None, blocks)
