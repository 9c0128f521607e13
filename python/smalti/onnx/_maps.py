"""`smalti.map`, for what Smalti's other ops do not compute."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce

from smalti.onnx._builder import Builder, Value, join
from smalti.onnx._elements import Element
from smalti.onnx._shapes import Shape, broadcast


@dataclass(frozen=True)
class Scalar:
    """A number inside a region. Its methods add `arith` ops to `lines`."""

    lines: list[str]
    name: str
    type: str

    def __str__(self) -> str:
        return self.name

    def like(self, number: float) -> "Scalar":
        literal = float(number) if "f" in self.type else number
        return self._add(f"constant {literal} : {self.type}", self.type)

    def apply(self, op: str, other: "Scalar | int") -> "Scalar":
        return self._add(f"{op} {self}, {self._take(other)} : {self.type}", self.type)

    def compare(self, predicate: str, other: "Scalar | int") -> "Scalar":
        op = "cmpf" if "f" in self.type else "cmpi"
        return self._add(f"{op} {predicate}, {self}, {self._take(other)} : {self.type}", "i1")

    def replaced_if(self, condition: "Scalar", other: "Scalar | int") -> "Scalar":
        choices = f"{self._take(other)}, {self}"
        return self._add(f"select {condition}, {choices} : {self.type}", self.type)

    def convert(self, op: str, type_: str) -> "Scalar":
        if type_ == self.type:
            return self
        return self._add(f"{op} {self} : {self.type} to {type_}", type_)

    def _take(self, other: "Scalar | int") -> "Scalar":
        return other if isinstance(other, Scalar) else self.like(other)

    def _add(self, op: str, type_: str) -> "Scalar":
        result = Scalar(self.lines, f"%s{len(self.lines)}", type_)
        self.lines.append(f"{result} = arith.{op}")
        return result


def widen(x: Scalar, element: Element, bits: int = 32) -> Scalar:
    """An integer in at least `bits`. Not every GPU computes with fewer than 32."""
    return x.convert("extsi" if element.is_signed else "extui", f"i{max(element.bits, bits)}")


def narrow(x: Scalar, element: Element) -> Scalar:
    """Drops the high bits of an integer."""
    return x.convert("trunci", element.scalar)


def emit_map(
    builder: Builder,
    reads: Sequence[tuple[Value, Sequence[str]]],
    element: Element,
    shape: Shape,
    body: Callable[..., Scalar],
) -> Value:
    """`reads` gives each input's indices, in terms of the result's `d0`, `d1` and so on."""
    loops = [f"d{axis}" for axis in range(len(shape))]

    def find_size(loop: str) -> str:
        value, indices = next(read for read in reads if loop in read[1])
        return builder.dim(value, indices.index(loop))

    sizes = [
        size if isinstance(size, int) else find_size(loop)
        for size, loop in zip(shape, loops, strict=True)
    ]
    inputs = [value for value, _ in reads]
    maps = [
        f"affine_map<({join(loops)}) -> ({join(indices)})>"
        for indices in [*(indices for _, indices in reads), loops]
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
    op = f"smalti.map [{join(sizes)}] {operands} indexing [{join(maps)}] {{\n  {region}\n  }}"
    return builder.emit(op, element, shape)


def emit_elementwise(
    builder: Builder, inputs: Sequence[Value], element: Element, body: Callable[..., Scalar]
) -> Value:
    """A map over inputs that broadcast as in NumPy."""
    shape = reduce(broadcast, (value.shape for value in inputs))

    def index(value: Value) -> list[str]:
        axes = enumerate(value.shape, len(shape) - value.rank)
        return ["0" if size == 1 != shape[axis] else f"d{axis}" for axis, size in axes]

    return emit_map(builder, [(value, index(value)) for value in inputs], element, shape, body)
