"""The CPU's peak rate and memory bandwidth, from the loops of Limits.cpp."""

import ctypes
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
from harness import host_timer, load_library

TRIPS = ctypes.c_int64(1 << 20)


def _time_on_each(threads: int, work: Callable[[int], object]) -> float:
    with ThreadPoolExecutor(threads) as pool:

        def run(repeats: int) -> None:
            for _ in range(repeats):
                list(pool.map(work, range(threads)))

        return host_timer(run)(0.3)


@cache
def peak(element: str, threads: int) -> float:
    """Operations in a second."""
    loop = getattr(load_library("limits"), f"run{element.removeprefix('u').capitalize()}")
    loop.restype = ctypes.c_double
    return float(threads * loop(TRIPS) / _time_on_each(threads, lambda _: loop(TRIPS)))


@cache
def bandwidth(threads: int) -> float:
    """Bytes read in a second."""
    parts, read = np.ones((threads, (1 << 28) // threads), np.uint8), load_library("limits").readAll
    spans = [(ctypes.c_void_p(part.ctypes.data), ctypes.c_size_t(part.nbytes)) for part in parts]
    return parts.nbytes / _time_on_each(threads, lambda thread: read(*spans[thread]))
