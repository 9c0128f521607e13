"""Writes one MLIR function as text."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import count

from smalti.onnx._elements import Array, Element, from_dtype
from smalti.onnx._errors import UndecidedError
from smalti.onnx._index_checks import IndexCheck
from smalti.onnx._shapes import Shape, broadcast
from smalti.onnx._sizes import InputAxis, OpenSize, Size, extent, find_range, open_size, origins

# Up to this many elements, a constant is text, which kernels can fold in.
INLINE_LIMIT = 64
_NAME = re.compile(r"%\d+")


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor. It formats as its SSA name."""

    name: str
    element: Element
    shape: Shape
    # Its elements, if they are known. If any is an open size, the dtype is `object`.
    data: Array | None = field(default=None, repr=False)
    # The graph's input whose elements it has, in any order.
    input: str | None = None
    # Bounds on its elements, if they are integers.
    span: tuple[Size, Size] | None = None

    def __str__(self) -> str:
        return self.name

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def type(self) -> str:
        sizes = "".join(f"{size}x" if isinstance(size, int) else "?x" for size in self.shape)
        return f"tensor<{sizes}{self.element.mlir}>"

    @property
    def typed(self) -> str:
        return f"{self} : {self.type}"


@dataclass(frozen=True)
class Program:
    """`@main`, which takes the graph's inputs and then the weights."""

    inputs: dict[str, Value]
    weights: dict[Value, Array]
    lines: list[str]
    outputs: list[Value]
    # Results after the outputs, which only the checks read.
    extremes: list[Value]
    checks: list[IndexCheck]

    def write(self) -> str:
        weights = [f"{weight.typed} {{smalti.weight}}" for weight in self.weights]
        return self._write(weights, self.lines, self.outputs + self.extremes)

    def write_standalone(self) -> str:
        """With the weights as constants, and only the model's outputs."""
        constants = [f"{value} = {_dense(value, data)}" for value, data in self.weights.items()]
        return self._write([], constants + self.lines, self.outputs)

    def _write(self, weights: list[str], lines: list[str], results: list[Value]) -> str:
        arguments = join([*(value.typed for value in self.inputs.values()), *weights])
        types = join([result.type for result in results])
        header = f"func.func @main({arguments}) -> ({types}) {{"
        return "\n  ".join([header, *lines, f"return {join(results)} : {types}\n}}\n"])


def _dense(value: Value, data: Array) -> str:
    contents = f'"0x{data.tobytes().hex()}"' if data.size else ""
    return f"arith.constant dense<{contents}> : {value.type}"


def join(items: Sequence[object]) -> str:
    return ", ".join(map(str, items))


def _quote(text: str) -> str:
    escaped = re.sub(
        rb"[^\w '()./:-]", lambda byte: b"\\%02X" % byte[0][0], text.encode(errors="replace")
    )
    return f'"{escaped.decode()}"'


class Builder:
    def __init__(self, opset: int, evaluate: Callable[[Program], Array] | None) -> None:
        """`evaluate` runs a program of one result on the call's inputs, if there is a call."""
        self.opset = opset
        # Of the node at hand. The compiler's errors about the next ops point at `location`.
        self.location = "the model"
        self.output_count = 1
        self._evaluate = evaluate
        self._inputs: dict[str, Value] = {}
        self._fed: dict[Value, Array] = {}
        self._weights: dict[Value, Array] = {}
        self._lines: list[str] = []
        self._numbers = count()
        self._symbols: dict[InputAxis, OpenSize] = {}
        self._indices: dict[Size, str] = {}
        self._guards: set[tuple[str, str]] = set()
        self._deferred: dict[str, Callable[[], str]] = {}
        self._renamed: dict[str, str] = {}
        self._checks: list[IndexCheck] = []
        self._extremes: list[Value] = []

    def symbol(self, axis: InputAxis, name: str | None, known: int | None) -> OpenSize:
        self._symbols[axis] = open_size(f"s{len(self._symbols)}", axis, name, known)
        return self._symbols[axis]

    def input(self, name: str, element: Element, shape: Shape, fed: Array | None) -> Value:
        """An open size that is another axis's symbol is required to equal that."""
        value = self._inputs[name] = Value(self._name(), element, shape, input=name)
        if fed is not None:
            self._fed[value] = fed
        for axis, size in enumerate(shape):
            if isinstance(size, OpenSize):
                dim = self.define(f"tensor.dim {value}, {self.index(axis)} : {value.type}")
                if (first := self._indices.setdefault(size, dim)) != dim:
                    self._require(dim, first, f"axis {axis} of input {name}")
        return value

    def constant(self, data: Array, *, may_inline: bool = True) -> Value:
        element = from_dtype(data.dtype)
        span = (int(data.min()), int(data.max())) if element.is_index and data.size else None
        value = Value(self._name(), element, data.shape, data, span=span)
        if may_inline and 0 < data.size <= INLINE_LIMIT:
            self._deferred[value.name] = lambda: self.define(_dense(value, data))
        else:
            self._weights[value] = data.view(element.storage)
        return value

    def defer(self, data: Array, element: Element, emit: Callable[[], Value]) -> Value:
        """A tensor of sizes, which `emit` computes if an op comes to read it."""
        value = Value(self._name(), element, data.shape, data)
        self._deferred[value.name] = lambda: self._resolve(emit().name)
        return value

    def is_inline(self, constant: Value) -> bool:
        return constant not in self._weights

    def define(self, op: str) -> str:
        """The name of the op's result."""
        name = self._name()
        self._add(f"{name} = {op}")
        return name

    def emit(self, op: str, element: Element, shape: Shape) -> Value:
        """`op` is the text up to the arrow before the result's type."""
        return self.emit_several(op, (element, shape))[0]

    def emit_several(self, op: str, *types: tuple[Element, Shape]) -> list[Value]:
        results = [Value(self._name(), element, shape) for element, shape in types]
        self._add(f"{join(results)} = {op} -> {join([result.type for result in results])}")
        return results

    def index(self, size: Size) -> str:
        """The one `index` value of a size."""
        if size not in self._indices:
            if isinstance(size, int):
                op = f"arith.constant {size} : index"
            else:
                axes = origins([size])
                used = [symbol for axis, symbol in self._symbols.items() if axis in axes]
                formula = f"()[{join([symbol.formula for symbol in used])}] -> ({size.formula})"
                op = f"affine.apply affine_map<{formula}>()[{self.list_open(used)}]"
            self._indices[size] = self.define(op)
        return self._indices[size]

    def list_sizes(self, sizes: Sequence[Size]) -> str:
        return f"[{join([size if isinstance(size, int) else self.index(size) for size in sizes])}]"

    def list_open(self, sizes: Sequence[Size]) -> str:
        return join([self.index(size) for size in sizes if isinstance(size, OpenSize)])

    def at_least(self, a: Size, b: Size) -> bool:
        """Whether `a >= b`.

        Where that depends on the call, the answer is that of the call at hand, or else yes, and
        the program refuses calls with the other answer.
        """
        least, greatest = find_range(a - b)
        if least >= 0 or greatest < 0:
            return least >= 0
        holds = (extent(a - b) or 0) >= 0
        smaller, larger = map(self.index, (b, a) if holds else (a + 1, b))
        self._require(smaller, f"at_most {larger}", "a size that was assumed to be the smaller")
        return holds

    def broadcast(self, *shapes: Shape) -> Shape:
        """Requires open sizes to agree, even if nothing but the shape of the result is used."""
        result = reduce(broadcast, shapes)
        for shape in shapes:
            for size, chosen in zip(shape[::-1], result[::-1], strict=False):
                if isinstance(size, OpenSize) and size != chosen:
                    self._require(self.index(size), self.index(chosen), "a size in a broadcast")
        return result

    def check_indices(self, limit: Size, source: str | Sequence[Value]) -> None:
        """Has each call check a graph's input, or the least and greatest of computed indices."""
        if isinstance(source, str):
            self._checks.append(IndexCheck(self.location, limit, source))
        else:
            self._checks.append(IndexCheck(self.location, limit, len(self._extremes)))
            self._extremes += source

    def contents(self, value: Value) -> Array:
        """The elements of a tensor that decides a shape, in the call being translated for."""
        if value.data is not None:
            return value.data
        if self._evaluate is None:
            raise UndecidedError
        return self._fed[value] if value in self._fed else self._evaluate(self.finish([value]))

    def finish(self, results: Sequence[Value]) -> Program:
        outputs = [Value(self._resolve(x.name), x.element, x.shape) for x in results]
        used = {*_NAME.findall("".join(self._lines)), *map(str, outputs)}
        weights = {value: data for value, data in self._weights.items() if value.name in used}
        return Program(
            self._inputs, weights, [*self._lines], outputs, [*self._extremes], [*self._checks]
        )

    def _require(self, size: str, expected: str, subject: str) -> None:
        if (size, expected) not in self._guards:
            self._guards.add((size, expected))
            self._add(f"plan.require {size}, {expected}, {_quote(f'{self.location}: {subject}')}")

    def _name(self) -> str:
        return f"%{next(self._numbers)}"

    def _resolve(self, name: str) -> str:
        if emit := self._deferred.pop(name, None):
            self._renamed[name] = emit()
        return self._renamed.get(name, name)

    def _add(self, op: str) -> None:
        op = _NAME.sub(lambda match: self._resolve(match[0]), op)
        self._lines.append(f"{op} loc({_quote(self.location)})")
