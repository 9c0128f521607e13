"""Shape arithmetic: small tensors of integers and open sizes, computed during translation."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from smalti.onnx._builder import INLINE_LIMIT, Builder, Value, join
from smalti.onnx._elements import BOOL, F32, I64, INDICES, Array, Element, expect
from smalti.onnx._errors import InvalidError
from smalti.onnx._maps import emit_formula
from smalti.onnx._shapes import Shape, need_static
from smalti.onnx._sizes import OpenSize, Size, divide_exactly

_FOLDED = (*INDICES, BOOL)


def is_foldable(*values: Value, shape: Shape = ()) -> bool:
    """Whether a result of `shape` is worked out from these values now."""
    static = [size for size in shape if isinstance(size, int)]
    if len(static) < len(shape) or math.prod(size or 1 for size in static) > INLINE_LIMIT:
        return False
    return all(
        x.element in _FOLDED and x.data is not None and x.data.size <= INLINE_LIMIT for x in values
    )


def make_known(builder: Builder, elements: object, element: Element) -> Value:
    """A constant, unless any of the elements is an open size."""
    data = np.asarray(elements)
    if data.dtype != object:
        return builder.constant(data.astype(element.dtype, copy=False))
    if sizes := [item for item in data.flat if isinstance(item, OpenSize)]:
        if any(size.is_unwieldy for size in sizes):
            need_static(*sizes)
        return builder.defer(data, element, lambda: _emit_sizes(builder, data, element))
    wrapped = np.array([item % 2**64 for item in data.flat], np.uint64)
    return builder.constant(wrapped.astype(element.dtype).reshape(data.shape))


def make_sizes(builder: Builder, sizes: Size | Shape, element: Element = I64) -> Value:
    return make_known(builder, np.array(sizes, object), element)


def read_sizes(builder: Builder, value: Value, role: str) -> list[Size]:
    expect(value.element, INDICES, role)
    if value.rank != 1:
        raise InvalidError(f"{role} must have rank 1, not {value.rank}")
    return list(builder.contents(value).tolist())


def read_ints(builder: Builder, value: Value, role: str) -> list[int]:
    sizes = read_sizes(builder, value, role)
    return [size if isinstance(size, int) else need_static(size) for size in sizes]


def fold(
    builder: Builder, function: Callable[..., object], element: Element, *values: Value
) -> Value | None:
    """Applies `function` at each place of the values' broadcast, if they are foldable."""
    if not is_foldable(*values):
        return None
    if not is_foldable(shape=builder.broadcast(*(value.shape for value in values))):
        return None
    arrays = [builder.contents(value).astype(object) for value in values]
    results = np.frompyfunc(function, len(values), 1)(*arrays)
    return make_known(builder, np.asarray(results, object), element)


def fold_arithmetic(builder: Builder, kind: str, a: Value, b: Value) -> Value | None:
    functions: dict[str, Callable[[Size, Size], Size]] = {
        "add": lambda x, y: x + y,
        "sub": lambda x, y: x - y,
        "mul": lambda x, y: x * y,
        "div": lambda x, y: divide_sizes(builder, x, y),
        "min": lambda x, y: least_of(builder, x, y),
        "max": lambda x, y: greatest_of(builder, x, y),
    }
    return fold(builder, functions[kind], a.element, a, b)


def fold_cast(builder: Builder, x: Value, to: Element) -> Value | None:
    if not is_foldable(x):
        return None
    has_sizes = builder.contents(x).dtype == object
    is_folded = to in (INDICES if has_sizes else (*_FOLDED, F32))
    return make_known(builder, x.data, to) if is_folded else None


def least_of(builder: Builder, a: Size, b: Size) -> Size:
    """Failing a proof or a call, a constant is taken as a limit that is not reached."""
    likely, other = (b, a) if isinstance(a, int) else (a, b)
    return likely if builder.at_least(other, likely) else other


def greatest_of(builder: Builder, a: Size, b: Size) -> Size:
    return -least_of(builder, -a, -b)


def divide_sizes(builder: Builder, a: Size, b: Size) -> Size:
    """Rounds toward 0, and gives 0 for a divisor of 0, as the kernels do."""
    if not builder.at_least(b, 1):
        return 0 if builder.at_least(b, 0) else -divide_sizes(builder, a, -b)
    if isinstance(b, int):
        return a // b if builder.at_least(a, 0) else -(-a // b)
    quotient = divide_exactly(a, b)
    return need_static(b) if quotient is None else quotient


def emit_iota(builder: Builder, size: Size, element: Element) -> Value:
    typed = Value("", element, (size,), span=(0, size - 1))
    operands = "" if isinstance(size, int) else f" {builder.list_sizes([size])}"
    return replace(typed, name=builder.define(f"smalti.iota{operands} : {typed.type}"))


def emit_slice(
    builder: Builder, x: Value, starts: Shape, sizes: Shape, steps: tuple[int, ...]
) -> Value:
    window = f"starts {builder.list_sizes(starts)} sizes {builder.list_sizes(sizes)}"
    op = f"smalti.slice {x} {window} steps [{join(steps)}] : {x.type}"
    return replace(builder.emit(op, x.element, sizes), span=x.span)


def emit_concat(builder: Builder, parts: list[Value], axis: int, shape: Shape) -> Value:
    if len(parts) == 1:
        return parts[0]
    op = f"smalti.concat {join(parts)} axis {axis} : {join([part.type for part in parts])}"
    return builder.emit(op, parts[0].element, shape)


def _emit_sizes(builder: Builder, data: Array, element: Element) -> Value:
    def emit_one(size: Size) -> Value:
        if isinstance(size, int):
            return make_sizes(builder, (size,), element)
        if not builder.at_least(size, 0):
            return emit_formula(builder, [emit_one(-size)], element, lambda x: -x)
        return emit_slice(builder, emit_iota(builder, size + 1, element), (size,), (1,), (1,))

    flat = emit_concat(builder, [emit_one(size) for size in data.flat], 0, (data.size,))
    if data.ndim == 1:
        return flat
    return builder.emit(f"smalti.reshape {flat} : {flat.type}", element, data.shape)
