"""A quantized weight, of which only the kernel's own packed copy is kept."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from smalti._arrays import DTYPES, Array
from smalti._eager import dequantize
from smalti._linear import Linear, quantize_weight
from smalti._operand import Operand

# Each layer holds on to buffers for the most rows that it has seen.
_ROWS_READ_AT_ONCE = 64


@dataclass(frozen=True)
class Scheme:
    bits: int
    group: int
    quantizes_activations: bool
    device: str

    @property
    def element(self) -> str:
        """Zero points pay at 4 bits. At 8 they would keep a product from integer instructions."""
        return "ui4" if self.bits == 4 else "i8"

    @property
    def blocks(self) -> tuple[int, int]:
        return 1, self.group


class PackedWeight:
    """Multiplies rows of f32 by an N x K weight. It never changes, so copies share it."""

    def __init__(self, weight: Operand, scheme: Scheme, threads: int | None) -> None:
        self.scheme, self.threads = scheme, threads
        self.shape: tuple[int, int] = weight.array.shape
        self._scale: Array = weight.scale
        self._zero_point: Array | None = weight.zero_point
        compute_dtype = "i8" if scheme.quantizes_activations else None
        self.function = Linear(
            weight,
            group=scheme.group,
            compute_dtype=compute_dtype,
            device=scheme.device,
            threads=threads,
        ).function

    @classmethod
    def quantize(cls, weight: Any, scheme: Scheme, threads: int | None) -> Self:
        # On a GPU, the op would keep a copy of each shape of weight.
        codes = quantize_weight(Operand(weight), scheme.element, scheme.blocks, "cpu", threads)
        return cls(codes, scheme, threads)

    @property
    def nbytes(self) -> int:
        zero_points = 0 if self._zero_point is None else self._zero_point.nbytes
        return self.function.kept_bytes + self._scale.nbytes + zero_points

    def unpack(self) -> Operand:
        """Reads the codes back by multiplying the identity. A copy would double the memory."""
        n, k = self.shape
        codes = np.empty((n, k), np.int8)
        for first in range(0, k, _ROWS_READ_AT_ONCE):
            rows = min(_ROWS_READ_AT_ONCE, k - first)
            groups = np.arange(first, first + rows) // (self.scheme.group or k)
            values = self.function(np.eye(rows, k, first, np.float32)).T
            steps = np.rint(values / self._scale[:, groups].astype(np.float32)).astype(np.int8)
            if self._zero_point is not None:
                steps += self._zero_point[:, groups].astype(np.int8)
            codes[:, first : first + rows] = steps
        array = codes.astype(DTYPES[self.scheme.element], copy=False)
        return Operand(array, self._scale, self._zero_point, self.scheme.blocks)

    def dequantize(self) -> Any:
        return dequantize(self.unpack(), threads=self.threads)

    def save(self) -> dict[str, Array]:
        """Arrays of types that PyTorch has."""
        return self._as_state(self.unpack().array)

    def saved_like(self) -> dict[str, Array]:
        """What `save` gives, but for the values of the codes."""
        return self._as_state(np.zeros(self.shape, DTYPES[self.scheme.element]))

    def load(self, state: Mapping[str, Array]) -> "PackedWeight":
        """The weight that `save` gave `state` for. Its arrays are shaped as `saved_like`'s."""
        codes, scale, zero_point = state["codes"], state["scale"].copy(), None
        if state["group"] != self.scheme.group:
            raise ValueError(f"it was saved in groups of {state['group']}, not {self.scheme.group}")
        if not np.all(np.isfinite(scale) & (scale > 0)):
            raise ValueError("its scales must be positive and finite")
        if self._zero_point is not None:
            codes = _split_bytes(codes, self.shape[1])
            zero_point = _split_bytes(state["zero_point"], scale.shape[1])
        weight = Operand(codes, scale, zero_point, self.scheme.blocks)
        return PackedWeight(weight, self.scheme, self.threads)

    def _as_state(self, codes: Array) -> dict[str, Array]:
        state = {"codes": codes, "scale": self._scale.copy(), "group": np.array(self.scheme.group)}
        if self._zero_point is not None:
            state |= {"codes": _join_nibbles(codes), "zero_point": _join_nibbles(self._zero_point)}
        return state

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return PackedWeight, (self.unpack(), self.scheme, self.threads)


def _join_nibbles(nibbles: Array) -> Array:
    """Two to a byte along each row, the first in the low half."""
    padded = np.pad(nibbles.astype(np.uint8), [(0, 0), (0, nibbles.shape[1] % 2)])
    return padded[:, ::2] | padded[:, 1::2] << 4


def _split_bytes(pairs: Array, columns: int) -> Array:
    nibbles = np.stack([pairs & 15, pairs >> 4], axis=2).reshape(len(pairs), -1)
    return nibbles[:, :columns].astype(DTYPES["ui4"])
