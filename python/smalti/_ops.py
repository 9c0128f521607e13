"""Each op as MLIR, with the shape and the default type of its result.

Numbers come as the strings of `float.hex`.
"""

from dataclasses import replace
from itertools import zip_longest

import ml_dtypes
import numpy as np

from smalti._arrays import DTYPES, element_of, is_float
from smalti._writer import (
    Result,
    Shape,
    Value,
    Writer,
    blocks_clause,
    check_physical,
    choose,
    number_clause,
    physical_shape,
    tag,
)


def _broadcast(a: Shape, b: Shape) -> Shape:
    """Sizes that disagree are left for the op's verifier to report."""
    pairs = zip_longest(reversed(a), reversed(b), fillvalue=1)
    return tuple(other if size == 1 else size for size, other in pairs)[::-1]


def _check_rank(op: str, value: Value, least: int, most: int | None = None) -> None:
    if not least <= len(value.shape) <= (most or len(value.shape)):
        wanted = f"{least}{' or more' * (most is None)}"
        raise ValueError(f"{op} takes arrays of {wanted} dimensions, not the shape {value.shape}")


def _check_plain(op: str, *values: Value | None) -> None:
    if any(value and (value.quantization or value.layout is not None) for value in values):
        raise TypeError(f"{op} takes an array with neither parameters nor a layout")


def _take_elementwise_result(writer: Writer, result: Result, *operands: Value) -> Value:
    """It has the type that the operands share, with scalars left out, and else f32."""
    shape = _broadcast(operands[0].shape, operands[-1].shape)
    deciding = [operand for operand in operands if operand.shape] or operands
    first = deciding[0]
    is_shared = all(own.element == first.element and not own.quantization for own in deciding)
    element = first.element if is_shared else "f32"
    return writer.take_result(result, shape, element, first.element if first.quantization else "i8")


def matmul(
    writer: Writer,
    result: Result,
    a: Value,
    b: Value,
    bias: Value | None,
    transpose_a: bool = False,
    transpose_b: bool = False,
    alpha: str | None = None,
    beta: str | None = None,
    accumulate: object = None,
) -> list[Value]:
    _check_rank("matmul", a, 2)
    _check_rank("matmul", b, 2)
    if bias and bias.quantization:
        raise TypeError("a bias has no scale or zero point")
    m, n = a.shape[-1 if transpose_a else -2], b.shape[-2 if transpose_b else -1]
    shape = (*_broadcast(a.shape[:-2], b.shape[:-2]), m, n)
    is_scaled = a.scale or b.scale or alpha is not None or (bias and is_float(bias.element))
    element = a.element if is_float(a.element) else "f32" if is_scaled else "i32"
    y = writer.take_result(result, shape, element, "i8")
    op = f"matmul {a.use(bool(transpose_a))}, {b.use(bool(transpose_b))}{y.parameters('to')}"
    op += bias.clause("bias") if bias else ""
    op += number_clause("alpha", alpha) + number_clause("beta", beta)
    op += "" if accumulate is None else f" accumulate {element_of(accumulate)}"
    return writer.add(op + result.rounding, [a, b], y)


def mmt4d(writer: Writer, result: Result, a: Value, b: Value, acc: Value | None) -> list[Value]:
    _check_plain("mmt4d", a, b, acc)
    _check_rank("mmt4d", a, 4, 4)
    _check_rank("mmt4d", b, 4, 4)
    element = acc.element if acc else a.element if is_float(a.element) else "i32"
    shape = a.shape[0], b.shape[0], a.shape[2], b.shape[2]
    y = writer.take_result(result, shape, element, element)
    return writer.add(f"mmt4d {a.name}, {b.name}{acc.clause('acc') if acc else ''}", [a, b], y)


def _padding_clause(key: str | None, element: str) -> str:
    if key is None:
        return ""
    padding, dtype = float.fromhex(key), DTYPES[element]
    if is_float(element):
        bits = int(np.array(padding).astype(dtype).view(f"u{dtype.itemsize}"))
        return f" padding({bits:#x} : {element})"
    limits = ml_dtypes.iinfo(dtype)  # type: ignore[no-untyped-call]
    if not limits.min <= padding <= limits.max or padding != int(padding):
        raise ValueError(f"the padding {padding:g} is not a value of {dtype}")
    return f" padding({int(padding)} : {element.removeprefix('u')})"


def pack(writer: Writer, _: Result, x: Value, layout: str, padding: str | None) -> list[Value]:
    if x.quantization:
        raise TypeError("pack takes an array without parameters")
    op = f"pack {x.name} to {tag(layout, x.shape)}{_padding_clause(padding, x.element)}"
    return writer.add(op, [x], Value(x.element, physical_shape(layout, x.shape)))


def unpack(writer: Writer, _: Result, x: Value, layout: str, shape: Shape) -> list[Value]:
    _check_plain("unpack", x)
    check_physical(x, layout, shape)
    return writer.add(f"unpack {x.name} from {tag(layout, shape)}", [x], Value(x.element, shape))


def binary(
    writer: Writer,
    result: Result,
    a: Value,
    b: Value,
    kind: str,
    alpha: str | None,
    at_least: str | None,
    at_most: str | None,
) -> list[Value]:
    y = _take_elementwise_result(writer, result, a, b)
    op = f"binary {choose('op', kind, 'add sub mul div min max')} {a.use()}, {b.use()}"
    op += y.parameters("to") + number_clause("alpha", alpha)
    op += number_clause("at_least", at_least) + number_clause("at_most", at_most)
    return writer.add(op + result.rounding, [a, b], y)


def unary(writer: Writer, result: Result, x: Value, kind: str) -> list[Value]:
    y = _take_elementwise_result(writer, result, x)
    kind = choose("activation", kind, "relu gelu gelu_tanh silu sigmoid")
    return writer.add(f"unary {kind} {x.use()}{y.parameters('to')}{result.rounding}", [x], y)


def reorder(
    writer: Writer, result: Result, x: Value, total: Value | None = None, seed: Value | None = None
) -> list[Value]:
    if total:
        y = writer.take_result(result, x.shape, total.element, total.element)
    else:
        y = _take_elementwise_result(writer, result, x)
    op = f"reorder {x.use()}{y.parameters('to')}"
    op += total.clause("sum") + total.parameters("from") if total else ""
    op += seed.clause("seed") if seed else ""
    return writer.add(op + result.rounding, [x], y)


def dynamic_quantize(
    writer: Writer,
    result: Result,
    x: Value,
    blocks: tuple[int, ...] | None,
    symmetric: bool | None,
    scale_dtype: object,
) -> list[Value]:
    """The values, the scale and any zero point."""
    if x.quantization:
        raise TypeError("dynamic_quantize takes an array without parameters")
    if blocks is not None and (len(blocks) != len(x.shape) or min(blocks, default=0) < 0):
        raise ValueError(f"'blocks' needs a size of 0 or more for each of {x.shape}, not {blocks}")
    shape = tuple(
        1 if block == 0 else size and -(-size // block)
        for size, block in zip(x.shape, blocks or (), strict=False)
    )
    y = Value(element_of(result.dtype), x.shape)
    results = [y, Value(element_of(scale_dtype), shape)]
    if y.element.startswith("u") if symmetric is None else not symmetric:
        results.append(replace(y, shape=shape))
    op = f"dynamic_quantize {x.name}{blocks_clause(blocks)}{result.rounding}"
    return writer.add(op, [x], *results)
