"""ONNX's element types, and the MLIR types that hold them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from smalti._arrays import DTYPES
from smalti.onnx._errors import InvalidError, UnsupportedError

type Array = NDArray[Any]


@dataclass(frozen=True, eq=False)
class Element:
    name: str
    mlir: str
    bits: int
    dtype: np.dtype[Any]
    # Smalti lacks the type, so it crosses as the same bits in another.
    is_disguised: bool

    def __str__(self) -> str:
        return self.name

    @property
    def is_float(self) -> bool:
        return "f" in self.mlir

    @property
    def is_index(self) -> bool:
        """Whether it can hold a size."""
        return self in INDICES

    @property
    def is_signed(self) -> bool:
        return self.name.startswith("int")

    @property
    def scalar(self) -> str:
        """Its type inside a region, where integers have no sign."""
        return self.mlir.removeprefix("u")

    @property
    def storage(self) -> np.dtype[Any]:
        """The dtype that a compiled function has for it."""
        return DTYPES[self.mlir]


_BY_CODE: dict[int, Element] = {}


def _define(code: int, name: str, mlir: str, bits: int, dtype: type | None = None) -> Element:
    _BY_CODE[code] = Element(name, mlir, bits, np.dtype(dtype or DTYPES[mlir]), dtype is not None)
    return _BY_CODE[code]


F32 = _define(1, "float", "f32", 32)
UI8 = _define(2, "uint8", "ui8", 8)
I8 = _define(3, "int8", "i8", 8)
UI16 = _define(4, "uint16", "ui16", 16)
I16 = _define(5, "int16", "i16", 16)
I32 = _define(6, "int32", "i32", 32)
I64 = _define(7, "int64", "i64", 64)
BOOL = _define(9, "bool", "ui8", 8, np.bool_)
F16 = _define(10, "float16", "f16", 16)
F64 = _define(11, "double", "f64", 64)
UI32 = _define(12, "uint32", "i32", 32, np.uint32)
UI64 = _define(13, "uint64", "i64", 64, np.uint64)
BF16 = _define(16, "bfloat16", "bf16", 16)
E4M3 = _define(17, "float8e4m3fn", "f8E4M3FN", 8)
E5M2 = _define(19, "float8e5m2", "f8E5M2", 8)
UI4 = _define(21, "uint4", "ui4", 4)
I4 = _define(22, "int4", "i4", 4)
E2M1 = _define(23, "float4e2m1", "f4E2M1FN", 4)
E8M0 = _define(24, "float8e8m0", "f8E8M0FNU", 8)

# Those that Smalti's own ops compute with.
FLOATS = (F32, F16, BF16)
FLOAT8S = (E4M3, E5M2)
BYTES = (I8, UI8)
INDICES = (I32, I64)
NUMBERS = (*FLOATS, F64, *BYTES, I16, UI16, I32, UI32, I64, UI64)
QUANTIZED = (*BYTES, I16, UI16, I4, UI4, *FLOAT8S, E2M1)


def from_code(code: int) -> Element:
    """For a value of `TensorProto.DataType`."""
    if code in _BY_CODE:
        return _BY_CODE[code]
    from onnx import TensorProto

    if code == TensorProto.UNDEFINED or code not in TensorProto.DataType.values():
        raise InvalidError(f"{code} is not the number of an element type")
    raise UnsupportedError(f"the type {TensorProto.DataType.Name(code).lower()}")


def from_dtype(dtype: np.dtype[Any]) -> Element:
    return next(element for element in _BY_CODE.values() if element.dtype == dtype)


def expect(element: Element, allowed: tuple[Element, ...], role: str) -> None:
    if element not in allowed:
        raise InvalidError(f"{role} must be {' or '.join(map(str, allowed))}, not {element}")
