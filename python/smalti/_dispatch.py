"""Running one op: its program is written and compiled the first time that its types are seen."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any

from smalti import _native
from smalti._arrays import DTYPES
from smalti._devices import place
from smalti._module import compile
from smalti._operand import PLAIN, Form, Operand, as_ints, split
from smalti._writer import Result, Value, Writer

type Op = Callable[..., list[Value]]
# The op, its operands' forms, its other arguments, its result, the device and the threads.
type _Recipe = tuple[Op, tuple[Form | None, ...], tuple[Any, ...], Result, str | None, int | None]

KEPT_FUNCTIONS = 256
# A function holds packed operands, and on a GPU copies of its arrays, so it is taken to be as
# large as those.
KEPT_BYTES = 1 << 30
_kept_bytes = 0

# Stands for an optional operand, which the op is given as None.
ABSENT = object()
_DEFAULT_RESULT = Result()


def run(
    op: Op,
    operands: Sequence[Any],
    attributes: tuple[Any, ...],
    options: Any,
) -> Any:
    """Calls `op(writer, result, *operands, *attributes)` unless its function is at hand.

    `options` is the caller's own keyword arguments, which this changes.
    """
    arrays: list[Any] = []
    forms: tuple[Form | None, ...] = ()
    for operand in operands:
        if operand is ABSENT:
            forms += (None,)
        elif isinstance(operand, Operand):
            own, form = operand.parts
            arrays += own
            forms += (form,)
        else:
            arrays.append(operand)
            forms += (PLAIN,)
    device, threads = options.pop("device", None), options.pop("threads", None)
    out = options.pop("out", None)
    result = _describe_result(arrays, **options) if options else _DEFAULT_RESULT
    return _native.dispatch(find, (op, forms, attributes, result, device, threads), arrays, out)


def _describe_result(
    arrays: list[Any],
    /,
    dtype: Any = None,
    scale: Any = None,
    zero_point: Any = None,
    blocks: Sequence[int] | None = None,
    layout: str | None = None,
    convention: str | None = None,
    range: Sequence[int] | None = None,
    overflow: bool = False,
    **unknown: object,
) -> Result:
    """Adds the result's parameters to `arrays`."""
    if unknown:
        raise TypeError(f"there is no option named '{next(iter(unknown))}'")
    parameters, form = split(scale, zero_point, blocks, layout)
    arrays += parameters
    return Result(dtype, form, convention, as_ints(range), overflow)


def as_key(number: float | None) -> str | None:
    """Floats make poor keys: -0.0 equals 0.0, and NaN nothing."""
    return None if number is None else float(number).hex()


def _read_types(encoded: bytes) -> Iterator[Value]:
    numbers = iter(memoryview(encoded).cast("q"))
    for dtype in numbers:
        yield Value(_native.ELEMENTS[dtype], tuple(next(numbers) for _ in range(next(numbers))))


@lru_cache(KEPT_FUNCTIONS)
def find(recipe: _Recipe, types: bytes, resident: _native.Device | None) -> _native.Function:
    """`resident` is where the arguments are, if any, or `out`, is a DeviceArray."""
    op, forms, attributes, result, device, threads = recipe
    device, threads = place(device, threads, resident)
    arguments = list(_read_types(types))
    writer = Writer(arguments)
    operands = [None if form is None else writer.take(form) for form in forms]
    results = op(writer, result, *operands, *attributes)
    module = compile(writer.finish(results), device, threads=threads)
    _make_room(arguments + results)
    return module.main


def _make_room(tensors: list[Value]) -> None:
    """Dropping every function costs little, since the compiler's own cache has their code."""
    global _kept_bytes
    needed = sum(
        math.prod(size or 0 for size in own.shape) * DTYPES[own.element].itemsize for own in tensors
    )
    _kept_bytes += needed
    if _kept_bytes > KEPT_BYTES:
        find.cache_clear()
        _kept_bytes = needed
