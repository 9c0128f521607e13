"""Writing one function of MLIR. Users' text gets in only through the checks here."""

import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from smalti import _native
from smalti._arrays import element_of
from smalti._operand import PLAIN, Form

# None is a size left to run time.
type Shape = tuple[int | None, ...]


@dataclass(frozen=True)
class Value:
    element: str
    shape: Shape
    layout: str | None = None
    name: str = ""
    # The name of its smalti.quantization, and the operands of that.
    quantization: str = ""
    scale: "Value | None" = None
    zero_point: "Value | None" = None

    @property
    def type(self) -> str:
        sizes = "".join(f"{'?' if size is None else size}x" for size in self.shape)
        encoding = "" if self.layout is None else f", #smalti.layout{tag(self.layout, self.shape)}"
        return f"tensor<{sizes}{self.element}{encoding}>"

    def parameters(self, keyword: str) -> str:
        """Such as " from %3", or nothing."""
        return f" {keyword} {self.quantization}" if self.quantization else ""

    def use(self, transposed: bool = False) -> str:
        return self.name + " transposed" * transposed + self.parameters("from")

    def clause(self, keyword: str) -> str:
        return f" {keyword}({self.name} : {self.type})"


class Result(NamedTuple):
    """What a caller has asked of an op's result."""

    dtype: Any = None
    form: Form = PLAIN
    convention: str | None = None
    range: tuple[int, ...] | None = None
    overflow: bool = False

    @property
    def rounding(self) -> str:
        text = " overflow" * bool(self.overflow)
        if self.convention is not None:
            text += f" convention {choose('convention', self.convention, 'onnx torch onednn')}"
        if self.range is not None:
            text += f" range {list(self.range)}"
        return text


class Writer:
    """@main, whose arguments have `types`, in the order in which they are taken."""

    def __init__(self, types: Iterable[Value]) -> None:
        self._types = iter(types)
        self._arguments: list[str] = []
        self._lines: list[str] = []
        self._count = 0

    def take(self, form: Form = PLAIN, *, weight: bool = False) -> Value:
        """The next array, and then its parameters."""
        value = next(self._types)
        if form.layout is not None and form.shape is not None:
            check_physical(value, form.layout, form.shape)
            value = replace(value, shape=form.shape, layout=form.layout)
        value = replace(value, name=self._name())
        self._arguments.append(f"{value.name}: {value.type}{' {smalti.weight}' * weight}")
        return self._take_parameters(value, form, weight)

    def take_result(self, result: Result, shape: Shape, element: str, quantized: str) -> Value:
        """Takes the result's parameters. Unless a dtype is asked for, it has that of a narrow
        zero point, else `quantized` if it has parameters, and else `element`."""
        value = self._take_parameters(Value(element, shape, result.form.layout), result.form, False)
        if result.dtype is not None:
            element = element_of(result.dtype)
        elif value.zero_point and value.zero_point.element not in ("i32", "f32"):
            element = value.zero_point.element
        elif value.quantization:
            element = quantized
        return replace(value, element=element)

    def quantized(
        self,
        value: Value,
        scale: Value | None,
        zero_point: Value | None,
        blocks: tuple[int, ...] | None,
    ) -> Value:
        """`value`, with these parameters. One of rank 0 has no blocks."""
        clauses = "".join(
            parameter.clause(keyword) + (blocks_clause(blocks) if parameter.shape else "")
            for keyword, parameter in (("scale", scale), ("zero_point", zero_point))
            if parameter
        )
        if not clauses:
            return value
        name = self._name()
        self._lines.append(f"{name} = smalti.quantization{clauses}")
        return replace(value, quantization=name, scale=scale, zero_point=zero_point)

    def add(self, op: str, operands: Sequence[Value], *results: Value) -> list[Value]:
        """`op` is what comes between "smalti." and the types."""
        named = [replace(result, name=self._name()) for result in results]
        self._lines.append(f"{_names(named)} = smalti.{op} : {_types(operands)} -> {_types(named)}")
        return named

    def finish(self, results: Sequence[Value]) -> str:
        header = f"func.func @main({', '.join(self._arguments)}) -> ({_types(results)}) {{"
        return "\n".join(
            [header, *self._lines, f"return {_names(results)} : {_types(results)}", "}"]
        )

    def _take_parameters(self, value: Value, form: Form, weight: bool) -> Value:
        scale = self.take(weight=weight) if form.has_scale else None
        zero_point = self.take(weight=weight) if form.has_zero_point else None
        return self.quantized(value, scale, zero_point, form.blocks)

    def _name(self) -> str:
        self._count += 1
        return f"%{self._count}"


def _names(values: Sequence[Value]) -> str:
    return ", ".join(value.name for value in values)


def _types(values: Sequence[Value]) -> str:
    return ", ".join(value.type for value in values)


def choose(what: str, given: object, choices: str) -> str:
    """`given`, if it is one of the words of `choices`."""
    if given not in choices.split():
        raise ValueError(f"the {what} must be one of {', '.join(choices.split())}, not {given!r}")
    return str(given)


def physical_shape(layout: str, shape: Shape) -> Shape:
    if not isinstance(layout, str):
        raise TypeError(f"a layout is a string such as 'aBcd16b', not {layout!r}")
    return tuple(_native.physical_shape(layout, shape))


def check_physical(array: Value, layout: str, shape: Shape) -> None:
    if array.shape != (wanted := physical_shape(layout, shape)):
        raise ValueError(
            f"in the layout '{layout}', a tensor of the shape {shape} is an array of the shape "
            f"{wanted}, not {array.shape}"
        )


def tag(layout: str, shape: Shape) -> str:
    # One that parses has only letters and digits.
    physical_shape(layout, shape)
    return f'<"{layout}">'


def blocks_clause(blocks: tuple[int, ...] | None) -> str:
    return "" if blocks is None else f" blocks {list(blocks)}"


def number_clause(keyword: str, key: str | None) -> str:
    """`key` is from `float.hex`. MLIR can write infinity only as its bits."""
    if key is None:
        return ""
    number = float.fromhex(key)
    try:
        return f" {keyword} 0x{struct.pack('>f', number).hex()}"
    except OverflowError:
        raise ValueError(f"'{keyword}' must be a number that fits f32, not {number!r}") from None
