"""Arrays on their way to and from the extension."""

from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]

DTYPES: dict[str, np.dtype[Any]] = {
    name: np.dtype(scalar)
    for name, scalar in {
        "f64": np.float64,
        "f32": np.float32,
        "f16": np.float16,
        "bf16": ml_dtypes.bfloat16,
        "f8E4M3FN": ml_dtypes.float8_e4m3fn,
        "f8E5M2": ml_dtypes.float8_e5m2,
        "f8E8M0FNU": ml_dtypes.float8_e8m0fnu,
        "f4E2M1FN": ml_dtypes.float4_e2m1fn,
        "i64": np.int64,
        "i32": np.int32,
        "i16": np.int16,
        "ui16": np.uint16,
        "i8": np.int8,
        "ui8": np.uint8,
        "i4": ml_dtypes.int4,
        "ui4": ml_dtypes.uint4,
    }.items()
}

_CACHE_LINE = 64


def to_dense(value: object, dtype: np.dtype[Any], role: str) -> Array:
    """`value` as a row-major array, copied only if it is not one already.

    An array of another type is refused, since converting it could lose data.
    """
    if not isinstance(value, np.ndarray) and hasattr(value, "__dlpack__"):
        value = np.from_dlpack(value)
    array = np.asarray(value)
    if array.dtype != dtype and array.dtype.newbyteorder() != dtype:
        raise TypeError(f"{role} must have the dtype {dtype}, not {array.dtype}")
    return np.asarray(array, dtype=dtype, order="C")


def is_writable(array: object, dtype: np.dtype[Any]) -> bool:
    return (
        isinstance(array, np.ndarray)
        and array.dtype == dtype
        and array.flags.c_contiguous
        and array.flags.writeable
    )


def empty(shape: list[int], dtype: np.dtype[Any]) -> Array:
    """An array that starts on a cache line, so that no vector store splits."""
    size = dtype.itemsize
    for extent in shape:
        size *= extent
    memory = np.empty(size + _CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % _CACHE_LINE)


def as_bits(arrays: list[Array]) -> list[Array]:
    """Views that the buffer protocol can carry, which ml_dtypes' types are not."""
    return [array.view(f"u{array.itemsize}") for array in arrays]
