"""A layer whose weight is quantized and packed once."""

import math
import operator
from functools import lru_cache
from typing import Any

from smalti import _native, _ops
from smalti._arrays import DTYPES, element_of, is_float
from smalti._devices import place
from smalti._eager import Activation, dynamic_quantize
from smalti._module import compile
from smalti._native import DeviceArray
from smalti._operand import Form, Operand
from smalti._writer import Result, Value, Writer


class Linear:
    """`activation(x @ weight.T + bias)`, compiled once for any number of rows.

    `weight` is N x K, and may be an Operand that is quantized already. With a `weight_dtype`
    it is quantized here, with a scale for each `group` along K, or for each row if that is 0.
    `x` has `input_dtype`, and so has the result unless `dtype` is given. A `compute_dtype`
    converts `x` before the product: to a float, or to i8 in the same groups.
    """

    def __init__(
        self,
        weight: Any,
        bias: Any = None,
        *,
        weight_dtype: Any = None,
        group: int = 32,
        input_dtype: Any = "f32",
        compute_dtype: Any = None,
        dtype: Any = None,
        activation: Activation | None = None,
        device: str | None = None,
        threads: int | None = None,
    ) -> None:
        if not isinstance(weight, Operand):
            weight = Operand(weight)
        array = _as_array(weight.array)
        if len(shape := weight.shape or array.shape) != 2:
            raise ValueError(f"the weight must be N x K, not of the shape {shape}")
        resident = array._device if isinstance(array, DeviceArray) else None
        device, threads = place(device, threads, resident)
        blocks = 1, operator.index(group)
        if weight_dtype is not None:
            weight = quantize_weight(weight, element_of(weight_dtype), blocks, device, threads)

        arrays, form = weight.parts
        weights = [_as_array(own) for own in arrays + ([] if bias is None else [bias])]
        types = [Value(element_of(input_dtype), (None, shape[1]))]
        types += [Value(element_of(own.dtype), own.shape) for own in weights]
        source = _write(types, form, bias is not None, compute_dtype, blocks, activation, dtype)
        self.function: _native.Function = _load(source, device, threads).bind(*weights)
        self._columns = shape[0]

    def __call__(self, x: Any, out: Any = None) -> Any:
        """The last dimension of `x` is K. `out` goes only with a matrix."""
        x = _as_array(x)
        if len(x.shape) == 2:
            return self.function(x, out=out)
        if out is not None or not x.shape:
            raise ValueError(f"expected a matrix, not an array of the shape {x.shape}")
        *rows, depth = x.shape
        return self.function(x.reshape((math.prod(rows), depth))).reshape((*rows, self._columns))

    def __reduce__(self) -> Any:
        raise TypeError("a Linear keeps only its packed weight; pickle the weight's Operand")


@lru_cache(64)
def _load(source: str, device: str, threads: int | None) -> _native.Function:
    """Layers of one shape share their code, and on a GPU their pipelines."""
    return compile(source, device, threads=threads).main


def _as_array(value: Any) -> Any:
    return value if isinstance(value, DeviceArray) else _native.to_numpy(value)


def quantize_weight(
    weight: Operand, element: str, blocks: tuple[int, int], device: str, threads: int | None
) -> Operand:
    if DTYPES[element].itemsize > 1:
        raise ValueError(f"'weight_dtype' quantizes to 8 or 4 bits; for {element}, pass that type")
    # Scales add most to the size of 4-bit groups, and those of wider types can underflow f16.
    scales = "f16" if blocks[1] and element in ("i4", "ui4", "f4E2M1FN") else "f32"
    return dynamic_quantize(
        weight, element, blocks=blocks, scale_dtype=scales, device=device, threads=threads
    )


def _write(
    types: list[Value],
    form: Form,
    has_bias: bool,
    compute_dtype: Any,
    blocks: tuple[int, int],
    activation: Activation | None,
    dtype: Any,
) -> str:
    writer = Writer(types)
    x, weight = writer.take(), writer.take(form, weight=True)
    bias = writer.take(weight=True) if has_bias else None
    result = Result(x.element if dtype is None else dtype)
    if compute_dtype is not None and is_float(element_of(compute_dtype)):
        (x,) = _ops.reorder(writer, Result(compute_dtype), x)
    elif compute_dtype is not None:
        x, scale = _ops.dynamic_quantize(writer, Result(compute_dtype), x, blocks, True, "f32")
        x = writer.quantized(x, scale, None, blocks)
    product = result if activation is None else Result("f32")
    y = _ops.matmul(writer, product, x, weight, bias, transpose_b=True)
    return writer.finish(y if activation is None else _ops.unary(writer, result, y[0], activation))
