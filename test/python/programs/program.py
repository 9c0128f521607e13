"""A program as data: its statements, its inputs, and how to compile it."""

import math
import re
from dataclasses import dataclass, field, replace

from support import tensor

# Each program is compiled once, and called this many times with other data and run-time sizes.
CALLS = 2


@dataclass(frozen=True)
class Size:
    """A size in each call. An open one is `?` in types."""

    values: tuple[int, ...]
    is_open: bool = False

    @property
    def most(self):
        return max(self.values)

    def __str__(self):
        return "?" if self.is_open else str(self.most)


def fixed(size):
    return Size((size,) * CALLS)


ONE = fixed(1)


def derive(function, *sizes):
    values = (function(*(size.values[call] for size in sizes)) for call in range(CALLS))
    return Size(tuple(values), any(size.is_open for size in sizes))


def multiply(sizes):
    return derive(lambda *values: math.prod(values), *sizes)


def count_blocks(size, block):
    return derive(lambda value: -(-value // block), size)


def volume(shape):
    """A bound on the work that a shape can cause, so an empty dimension counts as 1."""
    return math.prod(max(size.most, 1) for size in shape)


@dataclass(frozen=True)
class Quantization:
    name: str
    # Roughly how large its scales are; None without any.
    scale: float | None
    varying_dims: frozenset[int]


@dataclass(frozen=True)
class Value:
    name: str
    shape: tuple[Size, ...]
    element: str
    # A tag, a Texture or None.
    layout: object = None
    # Roughly how large its elements are, so that later steps neither saturate nor vanish.
    magnitude: float = 1.0
    # What it was quantized with.
    quantization: Quantization | None = None

    @property
    def rank(self):
        return len(self.shape)

    @property
    def type(self):
        if self.layout is None or isinstance(self.layout, str):
            return tensor(self.shape, self.element, self.layout)
        return f"{tensor(self.shape, self.element)[:-1]}, {self.layout}>"

    def __str__(self):
        return self.name


def listed(items):
    return ", ".join(map(str, items))


def typed(*values):
    return f"{listed(values)} : {listed(value.type for value in values)}"


def names_in(text):
    return set(re.findall(r"%\w+", text))


@dataclass(frozen=True)
class Argument:
    name: str
    type: str
    arrays: tuple
    is_weight: bool = False

    def __str__(self):
        return f"{self.name}: {self.type}{' {smalti.weight}' * self.is_weight}"


@dataclass(frozen=True)
class Statement:
    names: tuple[str, ...]
    text: str

    def __str__(self):
        return f"{listed(self.names)} = {self.text}"


@dataclass(frozen=True)
class Options:
    without: tuple[str, ...] = ()
    config: str = ""
    threads: int = 1
    binds: bool = True


@dataclass(frozen=True)
class Program:
    arguments: tuple[Argument, ...]
    statements: tuple[Statement, ...]
    results: tuple[Value, ...]
    # What the statements compute.
    values: tuple[Value, ...]
    # By kind of device.
    options: dict[str, Options] = field(default_factory=dict)

    @property
    def source(self):
        types = listed(result.type for result in self.results)
        lines = [*map(str, self.statements), f"return {typed(*self.results)}"]
        body = "\n".join(lines).replace("\n", "\n  ")
        return f"func.func @main({listed(self.arguments)}) -> ({types}) {{\n  {body}\n}}\n"

    def inputs(self, call):
        return tuple(argument.arrays[call] for argument in self.arguments)

    def options_for(self, device):
        return self.options.get(device.partition(":")[0], Options())

    def pruned(self):
        """Without what no result needs."""
        needed, kept = {result.name for result in self.results}, []
        for statement in reversed(self.statements):
            if needed.intersection(statement.names):
                needed |= names_in(statement.text)
                kept.insert(0, statement)
        defined = {name for statement in kept for name in statement.names}
        return replace(
            self,
            arguments=tuple(argument for argument in self.arguments if argument.name in needed),
            statements=tuple(kept),
            values=tuple(value for value in self.values if value.name in defined),
        )
