"""ONNX makes an index out of range an error, where `smalti.gather` clamps it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from smalti.onnx._elements import Array
from smalti.onnx._sizes import Size, evaluate


def describe_stray(least: int, greatest: int, limit: int) -> str | None:
    """What is wrong with indices from `least` to `greatest`, if anything."""
    if -limit <= least and greatest < limit:
        return None
    stray = greatest if greatest >= limit else least
    return f"the index {stray} is out of range for an axis of size {limit}"


@dataclass(frozen=True)
class IndexCheck:
    label: str
    limit: Size
    # A graph's input, or where the least and the greatest index are among the hidden results.
    source: str | int

    def run(self, feeds: Mapping[str, Array], extremes: Sequence[Array]) -> None:
        label, limit = self.label, self.limit
        if isinstance(self.source, int):
            least, greatest = extremes[self.source : self.source + 2]
        elif (indices := feeds[self.source]).size:
            label += f", on input {self.source!r}"
            least, greatest = np.minimum.reduce(indices, None), np.maximum.reduce(indices, None)
        else:
            return
        if not isinstance(limit, int):
            limit = evaluate(limit, {name: array.shape for name, array in feeds.items()})
        if stray := describe_stray(int(least), int(greatest), limit):
            raise ValueError(f"{label}: {stray}")
