"""Element types, by their names in MLIR and in NumPy."""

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

_BY_NUMPY_NAME = {dtype.name: element for element, dtype in DTYPES.items()}


def element_of(dtype: Any) -> str:
    """MLIR's name for a dtype of NumPy, ml_dtypes, JAX or PyTorch, or for the name of one.

    MLIR's names come first: "i8" has 8 bits, where NumPy would give it 8 bytes.
    """
    if isinstance(dtype, str) and dtype in DTYPES:
        return dtype
    name = np.dtype(dtype).name if isinstance(dtype, type | np.dtype) else str(dtype)
    if element := _BY_NUMPY_NAME.get(name.removeprefix("torch.")):
        return element
    raise TypeError(f"Smalti has no dtype {dtype!r}; it has {', '.join(DTYPES)}")


def is_float(element: str) -> bool:
    return "f" in element
