"""Element types, and random data of each."""

import ml_dtypes
import numpy as np

from smalti._arrays import DTYPES, is_float

COMPUTE_FLOATS = ("f32", "f32", "f16", "bf16")
TINY_FLOATS = ("f8E4M3FN", "f8E5M2", "f4E2M1FN")
CODES = ("i8", "i8", "ui8", "ui8", "i4", "ui4")
NARROW = (*CODES, *TINY_FLOATS, "i16", "ui16", "f16", "bf16")
ARITHMETIC = (*NARROW, *COMPUTE_FLOATS, "f32", "f32", "i32")
CONVERTIBLE = (*ARITHMETIC, "f64")
EVERY = (*CONVERTIBLE, "i64", "f8E8M0FNU")


def dtype_of(element):
    return DTYPES["ui8" if element == "i1" else element]


def limits(element):
    if element == "i1":
        return 0, 1
    if is_float(element):
        info = ml_dtypes.finfo(DTYPES[element])
        return float(info.min), float(info.max)
    info = ml_dtypes.iinfo(DTYPES[element])
    return int(info.min), int(info.max)


def natural_magnitude(element):
    """That of fresh data: quantized types use their whole range."""
    if is_float(element):
        return 2.0
    return min(limits(element)[1], 30000) / 2


def draw_values(rng, shape, element, has_extremes=False):
    least, greatest = limits(element)
    if element == "f8E8M0FNU":
        values = 2.0 ** rng.integers(-3, 4, shape)
    elif not is_float(element):
        reach = greatest if has_extremes else 1 << 16
        values = rng.integers(max(least, -reach - 1), min(greatest, reach), shape, endpoint=True)
    else:
        values = rng.standard_normal(shape) * 2
        # Quarters make ties, and sums that are exact.
        values = np.where(
            rng.random(shape) < rng.choice([0, 0.3, 1]), np.rint(values * 4) / 4, values
        )
        if has_extremes:
            extremes = rng.choice([np.nan, np.inf, -np.inf, -0.0, 7e4, -500, 1e-6], shape)
            values = np.where(rng.random(shape) < 0.01, extremes, values)
    with np.errstate(over="ignore"):
        return np.asarray(values).astype(dtype_of(element))


def literal(number, element):
    """MLIR reads a float only if it has a point."""
    return f"{float(number):.9e}" if is_float(element) else str(int(number))
