"""Writes one MLIR function as text."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import count

from smalti.onnx._elements import Array, Element, from_dtype
from smalti.onnx._errors import UndecidedError
from smalti.onnx._shapes import Shape

# Up to this many elements, a constant is text, which kernels can fold in.
_INLINE_LIMIT = 64


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor. It formats as its SSA name."""

    name: str
    element: Element
    shape: Shape
    # Its elements, if the model holds them.
    data: Array | None = field(default=None, repr=False)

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

    source: str
    inputs: dict[str, Element]
    weights: list[Array]
    outputs: list[Element]


def join(items: Sequence[object]) -> str:
    return ", ".join(map(str, items))


def _quote(text: str) -> str:
    escaped = re.sub(
        rb"[^\w '()./:-]", lambda byte: b"\\%02X" % byte[0][0], text.encode(errors="replace")
    )
    return f'"{escaped.decode()}"'


class Builder:
    def __init__(self, evaluate: Callable[[Program], Array] | None) -> None:
        """`evaluate` runs a program of one result on the call's inputs, if there is a call."""
        # Where the compiler's errors about the next ops point.
        self.location = "the model"
        self._evaluate = evaluate
        self._inputs: dict[str, Value] = {}
        self._fed: dict[Value, Array] = {}
        self._weights: dict[Value, Array] = {}
        self._lines: list[str] = []
        self._numbers = count()

    def input(self, name: str, element: Element, shape: Shape, fed: Array | None) -> Value:
        value = self._inputs[name] = Value(self._name(), element, shape)
        if fed is not None:
            self._fed[value] = fed
        return value

    def constant(self, data: Array, *, may_inline: bool = True) -> Value:
        value = Value(self._name(), from_dtype(data.dtype), data.shape, data)
        if may_inline and 0 < data.size <= _INLINE_LIMIT:
            self._add(value, f'arith.constant dense<"0x{data.tobytes().hex()}"> : {value.type}')
        else:
            self._weights[value] = data.view(value.element.storage)
        return value

    def is_inline(self, constant: Value) -> bool:
        return constant not in self._weights

    def define(self, op: str) -> str:
        """The name of a result that is no tensor."""
        name = self._name()
        self._add(name, op)
        return name

    def emit(self, op: str, element: Element, shape: Shape) -> Value:
        """`op` is the text up to the arrow before the result's type."""
        return self.emit_several(op, (element, shape))[0]

    def emit_several(self, op: str, *types: tuple[Element, Shape]) -> list[Value]:
        results = [Value(self._name(), element, shape) for element, shape in types]
        self._add(join(results), f"{op} -> {join([result.type for result in results])}")
        return results

    def dim(self, value: Value, axis: int) -> str:
        index = self.define(f"arith.constant {axis} : index")
        return self.define(f"tensor.dim {value}, {index} : {value.type}")

    def contents(self, value: Value) -> Array:
        """The elements of a tensor that decides a shape, in the call being translated for."""
        if value.data is not None:
            return value.data
        if self._evaluate is None:
            raise UndecidedError
        return self._fed[value] if value in self._fed else self._evaluate(self.finish([value]))

    def finish(self, results: Sequence[Value]) -> Program:
        types = join([result.type for result in results])
        body = "\n  ".join([*self._lines, f"return {join(results)} : {types}"])
        used = set(re.findall(r"%\d+", body))
        weights = [weight for weight in self._weights if weight.name in used]
        arguments = [value.typed for value in self._inputs.values()]
        arguments += [f"{weight.typed} {{smalti.weight}}" for weight in weights]
        return Program(
            f"func.func @main({join(arguments)}) -> ({types}) {{\n  {body}\n}}\n",
            {name: value.element for name, value in self._inputs.items()},
            [self._weights[weight] for weight in weights],
            [result.element for result in results],
        )

    def _name(self) -> str:
        return f"%{next(self._numbers)}"

    def _add(self, results: object, op: str) -> None:
        self._lines.append(f"{results} = {op} loc({_quote(self.location)})")
