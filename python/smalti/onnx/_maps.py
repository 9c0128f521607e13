"""`smalti.map`, for what Smalti's other ops do not compute."""

import struct
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from smalti.onnx._builder import Builder, Value, join
from smalti.onnx._elements import F64, Element
from smalti.onnx._shapes import Shape


@dataclass(frozen=True)
class Scalar:
    """A number inside a region. Its methods and operators add ops to `lines`."""

    lines: list[str]
    name: str
    type: str

    def __str__(self) -> str:
        return self.name

    def __add__(self, other: "Scalar | float") -> "Scalar":
        return self.apply("addf" if self.is_float else "addi", other)

    def __sub__(self, other: "Scalar | float") -> "Scalar":
        return self.apply("subf" if self.is_float else "subi", other)

    def __mul__(self, other: "Scalar | float") -> "Scalar":
        return self.apply("mulf" if self.is_float else "muli", other)

    def __truediv__(self, other: "Scalar | float") -> "Scalar":
        return self.apply("divf", other)

    def __neg__(self) -> "Scalar":
        return self.call("arith.negf") if self.is_float else self.like(0) - self

    def __abs__(self) -> "Scalar":
        return self.call("math.absf") if self.is_float else self.apply("maxsi", -self)

    @property
    def is_float(self) -> bool:
        return "f" in self.type

    def like(self, number: float) -> "Scalar":
        # As bits, since MLIR has no other way to write an infinity.
        code = {"f32": ">f", "f64": ">d"}.get(self.type)
        literal = f"0x{struct.pack(code, number).hex()}" if code else number
        return self._add(f"arith.constant {literal} : {self.type}", self.type)

    def call(self, op: str, *others: "Scalar | float") -> "Scalar":
        operands = join([self, *map(self._take, others)])
        return self._add(f"{op} {operands} : {self.type}", self.type)

    def apply(self, op: str, other: "Scalar | float") -> "Scalar":
        return self.call(f"arith.{op}", other)

    def compare(self, predicate: str, other: "Scalar | float") -> "Scalar":
        op = "arith.cmpf" if self.is_float else "arith.cmpi"
        return self._add(f"{op} {predicate}, {self}, {self._take(other)} : {self.type}", "i1")

    def replaced_if(self, condition: "Scalar", other: "Scalar | float") -> "Scalar":
        choices = f"{self._take(other)}, {self}"
        return self._add(f"arith.select {condition}, {choices} : {self.type}", self.type)

    def convert(self, op: str, type_: str) -> "Scalar":
        if type_ == self.type:
            return self
        return self._add(f"arith.{op} {self} : {self.type} to {type_}", type_)

    def _take(self, other: "Scalar | float") -> "Scalar":
        return other if isinstance(other, Scalar) else self.like(other)

    def _add(self, op: str, type_: str) -> "Scalar":
        result = Scalar(self.lines, f"%s{len(self.lines)}", type_)
        self.lines.append(f"{result} = {op}")
        return result


def widen(x: Scalar, element: Element, bits: int = 32) -> Scalar:
    """A number in at least `bits`. Not every GPU computes with fewer than 32."""
    if element.is_float:
        return x if element is F64 else x.convert("extf", "f32")
    return x.convert("extsi" if element.is_signed else "extui", f"i{max(element.bits, bits)}")


def narrow(x: Scalar, element: Element) -> Scalar:
    """Rounds a float, drops the high bits of an integer, or makes a condition 0 or 1."""
    if x.type == "i1":
        x = x.convert("extui", "i32")
    return x.convert("truncf" if element.is_float else "trunci", element.scalar)


def emit_map(
    builder: Builder,
    reads: Sequence[tuple[Value, Sequence[str]]],
    element: Element,
    sizes: Shape,
    body: Callable[..., Scalar],
    row: Collection[int] = (),
    *,
    collapses: bool = False,
) -> Value:
    """`reads` gives each input's indices, in terms of the loops `d0`, `d1` and so on.

    The body's reductions are over the loops in `row`, which the result has as 1s if it `collapses`.
    """
    loops = [f"d{axis}" for axis in range(len(sizes))]
    dropped = row if collapses else ()
    shape = tuple(1 if axis in dropped else size for axis, size in enumerate(sizes))
    place = ["0" if axis in dropped else loop for axis, loop in enumerate(loops)]
    inputs = [value for value, _ in reads]
    maps = [
        f"affine_map<({join(loops)}) -> ({join(indices)})>"
        for indices in [*(indices for _, indices in reads), place]
    ]
    lines: list[str] = []
    arguments = [Scalar(lines, f"%a{n}", value.element.scalar) for n, value in enumerate(inputs)]
    result = body(*arguments)
    region = "\n    ".join(
        [
            f"^bb0({join([f'{argument}: {argument.type}' for argument in arguments])}):",
            *lines,
            f"smalti.yield {result} : {result.type}",
        ]
    )
    operands = f"ins({join(inputs)} : {join([value.type for value in inputs])})"
    rows = f" rows {[int(axis not in row) for axis in range(len(sizes))]}" if row else ""
    header = f"smalti.map {builder.list_sizes(sizes)} {operands} indexing [{join(maps)}]{rows}"
    return builder.emit(f"{header} {{\n  {region}\n  }}", element, shape)


def read_broadcast(value: Value, shape: Shape) -> tuple[Value, list[str]]:
    axes = enumerate(value.shape, len(shape) - value.rank)
    return value, ["0" if size == 1 != shape[axis] else f"d{axis}" for axis, size in axes]


def emit_elementwise(
    builder: Builder, inputs: Sequence[Value], element: Element, body: Callable[..., Scalar]
) -> Value:
    """A map over inputs that broadcast as in NumPy."""
    shape = builder.broadcast(*(value.shape for value in inputs))
    reads = [read_broadcast(value, shape) for value in inputs]
    return emit_map(builder, reads, element, shape, body)


def emit_formula(
    builder: Builder,
    inputs: Sequence[Value],
    element: Element,
    formula: Callable[..., Scalar],
    row: Collection[int] = (),
    *,
    collapses: bool = False,
) -> Value:
    """Like `emit_elementwise`, but `formula` works on numbers of 32 bits or more."""

    def body(*scalars: Scalar) -> Scalar:
        wide = (widen(x, value.element) for x, value in zip(scalars, inputs, strict=True))
        return narrow(formula(*wide), element)

    shape = builder.broadcast(*(value.shape for value in inputs))
    reads = [read_broadcast(value, shape) for value in inputs]
    return emit_map(builder, reads, element, shape, body, row, collapses=collapses)
