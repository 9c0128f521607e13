"""What every suite shares: timing two sides in turn, and the table of results."""

import ctypes
import shutil
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
# Takes the seconds to spend, and returns the median seconds of one run.
type Timer = Callable[[float], float]


@dataclass(frozen=True)
class Settings:
    seconds: float
    threads: int
    only: str
    small: bool
    seed: int
    avx2: bool


@cache
def load_library(name: str) -> ctypes.CDLL:
    """One that the build has made from this folder's C++."""
    tools = Path(shutil.which("smalti-run") or ".").parent
    return ctypes.CDLL(str(tools.parent / "lib" / f"libsmalti_{name}.so"))


def host_timer(run: Callable[[int], None]) -> Timer:
    """A Timer for `run(repeats)`, which blocks until it is done."""

    def sample(repeats: int) -> float:
        start = time.perf_counter()
        run(repeats)
        return (time.perf_counter() - start) / repeats

    def measure(seconds: float) -> float:
        sample(1)
        repeats = max(1, int(seconds / 16 / sample(2)))
        end = time.perf_counter() + seconds
        samples = [sample(repeats) for _ in range(3)]
        while time.perf_counter() < end:
            samples.append(sample(repeats))
        return statistics.median(samples)

    return measure


def warmed(run: Callable[[int], None]) -> Timer:
    """The same for a GPU, whose clock takes half a second of load to rise."""
    timer = host_timer(run)

    def measure(seconds: float) -> float:
        timer(0.5)
        return timer(seconds)

    return measure


def time_in_turn(settings: Settings, *timers: Timer, turns: int = 3) -> list[float]:
    """Alternates between the sides, so that a busy spell on the machine hits each alike."""
    rounds = [[timer(settings.seconds / turns) for timer in timers] for _ in range(turns)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def aligned(array: Array) -> Array:
    """A copy that starts on a cache line, as a framework's tensors do."""
    memory = np.empty(array.nbytes + 64, np.uint8)
    copy: Array = np.ndarray(array.shape, array.dtype, memory, -memory.ctypes.data % 64)
    copy[...] = array
    return copy


class Table:
    """Prints each row as it is measured, in Markdown."""

    def __init__(self, title: str, *columns: str) -> None:
        self._widths = [56, *(max(len(column), 8) for column in columns[1:])]
        self._ratios: list[float] = []
        print(f"\n{title}\n")
        self._print(columns)
        self._print(tuple("-" * width for width in self._widths))

    def add(self, *cells: str | float, ratio: float | None = None) -> None:
        """`ratio`, Smalti's speed over the peer's, goes in the last column."""
        texts = [cell if isinstance(cell, str) else f"{cell:.1f}" for cell in cells]
        if ratio is not None:
            self._ratios.append(ratio)
            texts.append(f"{ratio:.2f}")
        self._print(tuple(texts))

    def finish(self) -> None:
        if self._ratios:
            mean = statistics.geometric_mean(self._ratios)
            print(f"\nRatio: geometric mean {mean:.2f}, worst {min(self._ratios):.2f}")

    def _print(self, cells: tuple[str, ...]) -> None:
        padded = (
            cell.rjust(width) if index else cell.ljust(width)
            for index, (cell, width) in enumerate(zip(cells, self._widths, strict=False))
        )
        print(f"| {' | '.join(padded)} |", flush=True)
