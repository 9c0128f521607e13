"""What the tests share: targets, MLIR types, and NumPy's account of layouts."""

import ctypes
import math
import mmap
import re
from dataclasses import dataclass

import numpy as np

import smalti
from smalti._arrays import DTYPES


@dataclass(frozen=True)
class Target:
    name: str
    device: str
    without: tuple[str, ...] = ()
    needs: str = ""

    def missing(self):
        if self.needs and not self.has(self.needs):
            return f"this machine's {self.device} lacks {self.needs}"
        return None

    def has(self, prefix):
        if self.device == "reference":
            return False
        return not prefix.startswith(self.without) and any(
            feature.startswith(prefix) for feature in smalti.describe(self.device)["features"]
        )

    def compile(self, source, **options):
        return smalti.compile(source, self.device, without=self.without, **options)

    def family(self, element, rows, has_weights=False):
        """How --explain starts the kernel of a product of `element` with that M."""
        if self.device == "cpu":
            best = {"i8": ["avx512vnni", "avx512bw", "avxvnni"], "bf16": ["avx512bf16"]}
            names = [*best.get(element, []), "avx512bw", "avx2"]
            isa = next((name for name in names if self.has(name)), "portable").removesuffix("bw")
            return f"ukernel mmt4d_{isa}"
        if self.device == "reference":
            return "reference"
        has_matrices = self.has("cooperative-matrix") and any(
            f" {element} {element} " in feature
            for feature in smalti.describe(self.device)["features"]
        )
        if has_matrices and has_weights and element != "i8" and self.has("fragment-order"):
            return "cooperative-matrix-direct"
        if rows <= (2 if has_matrices else 8):
            return "matrix-vector"
        return "cooperative-matrix" if has_matrices else "register-tile"


TARGETS = [
    Target("avx512vnni", "cpu", needs="avx512vnni"),
    Target("avx512", "cpu", ("avx512vnni", "avx512bf16", "avx512vbmi"), needs="avx512bw"),
    Target("avx2", "cpu", ("avx512", "avxvnni"), needs="avx2"),
    Target("portable", "cpu", ("avx", "fma", "f16c", "sse")),
    Target("vulkan", "vulkan"),
    Target("vulkan-minimal", "vulkan", ("cooperative", "storage", "int", "float", "dot")),
    Target("reference", "reference"),
]
# These differ from the others only in products, whose tests take them as MORE_TARGETS.
PRODUCT_TARGETS = [
    Target("avxvnni", "cpu", ("avx512",), needs="avxvnni"),
    Target("vulkan-staged", "vulkan", ("fragment-order",)),
]


def tensor(shape, element, tag=None):
    """The MLIR type. A size of None is known only at run time."""
    sizes = "".join(f"{'?' if size is None else size}x" for size in shape)
    return f"tensor<{sizes}{element}" + (f', #smalti.layout<"{tag}">>' if tag else ">")


def function(inputs, output, body, weights=()):
    """@main from %0, %1... to the %y that `body` defines."""
    arguments = ", ".join(
        f"%{index}: {type_}{' {smalti.weight}' * (index in weights)}"
        for index, type_ in enumerate(inputs)
    )
    return f"func.func @main({arguments}) -> {output} {{\n{body}\nreturn %y : {output}\n}}"


def whole_numbers(rng, shape, element):
    """Integers over their whole range, or floats whose sums are exact in any order."""
    dtype = DTYPES[element]
    if "f" in element:
        return rng.integers(-8, 9, shape).astype(dtype)
    limits = np.iinfo(dtype)
    return rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def exact_matmul(lhs, rhs):
    """In int32, wrapping, or in float32."""
    product = lhs.astype(np.float64) @ rhs.astype(np.float64)
    if lhs.dtype.kind == "f":
        return product.astype(np.float32)
    return product.astype(np.int64).astype(np.int32)


def parse_tag(tag):
    order = [ord(letter.lower()) - ord("a") for letter in re.match("[a-zA-Z]*", tag)[0]]
    blocks = [(ord(dim) - ord("a"), int(size)) for size, dim in re.findall(r"(\d+)([a-z])", tag)]
    return order, blocks


def to_physical(array, tag, padding=0):
    """The array that a layout makes of `array`, by pad, reshape and transpose."""
    if not tag:
        return array
    order, blocks = parse_tag(tag)
    split, outer_axis, block_axis, padded = [], {}, {}, []
    for dim, size in enumerate(array.shape):
        own = [(index, block) for index, (blocked, block) in enumerate(blocks) if blocked == dim]
        multiple = math.prod(block for _, block in own)
        outer_axis[dim] = len(split)
        split.append(-(-size // multiple))
        padded.append(split[-1] * multiple)
        for index, block in own:
            block_axis[index] = len(split)
            split.append(block)
    whole = np.full(padded, padding, array.dtype)
    whole[tuple(slice(size) for size in array.shape)] = array
    axes = [outer_axis[dim] for dim in order] + [block_axis[i] for i in range(len(blocks))]
    return whole.reshape(split).transpose(axes).copy()


def random_tag(rng, rank, block_sizes=(2, 3, 4, 5, 8, 16)):
    blocks = [(rng.integers(rank), rng.choice(block_sizes)) for _ in range(rng.integers(4))]
    letters = [chr(ord("a") + dim) for dim in range(rank)]
    blocked = {dim for dim, _ in blocks}
    outer = [letters[d].upper() if d in blocked else letters[d] for d in rng.permutation(rank)]
    return "".join(outer) + "".join(f"{size}{letters[dim]}" for dim, size in blocks)


def guarded(array):
    """A copy that ends where a page that cannot be read begins."""
    pages = -(-array.nbytes // mmap.PAGESIZE)
    memory = np.frombuffer(mmap.mmap(-1, (pages + 1) * mmap.PAGESIZE), np.uint8)
    end = pages * mmap.PAGESIZE
    guard = ctypes.c_void_p(memory.ctypes.data + end)
    assert ctypes.CDLL(None).mprotect(guard, ctypes.c_size_t(mmap.PAGESIZE), 0) == 0
    copy = np.ndarray(array.shape, array.dtype, memory, end - array.nbytes)
    copy[...] = array
    return copy


def assert_same(actual, expected):
    assert actual.dtype == expected.dtype
    assert actual.shape == expected.shape
    np.testing.assert_array_equal(actual, expected)
