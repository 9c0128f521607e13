"""Reads a model's protobuf, and its external data, into a Graph."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx

import smalti
from smalti.onnx._elements import Array, from_code
from smalti.onnx._errors import InvalidError, UnsupportedError
from smalti.onnx._graph import Graph, Node, Port
from smalti.onnx._parser import parse_model

# Before it, broadcasting and several attributes had other meanings.
_OLDEST_OPSET = 7
_OWN_DOMAINS = ("", "ai.onnx")


def read_graph(model: object) -> Graph:
    """`model` is a path, the bytes of a file, or a ModelProto."""
    path = None
    if isinstance(model, str | os.PathLike):
        path = Path(model)
        proto, raw_data = parse_model(path.read_bytes(), f"'{model}'")
    elif isinstance(model, bytes | bytearray | memoryview):
        proto, raw_data = parse_model(bytes(model), "the data")
    elif isinstance(model, onnx.ModelProto):
        proto, raw_data = model, {}
    else:
        raise TypeError(f"a model is a path, bytes or a ModelProto, not {type(model).__name__}")

    if not proto.graph.output:
        raise smalti.Error("the model has no graph with outputs")
    versions = [opset.version for opset in proto.opset_import if opset.domain in _OWN_DOMAINS]
    opset = min(versions, default=onnx.defs.onnx_opset_version())
    if opset < _OLDEST_OPSET:
        raise smalti.Error(
            f"the model has opset {opset}, and the oldest supported is {_OLDEST_OPSET}"
        )
    return _Reader(path, opset).read(proto.graph, raw_data)


class _Reader:
    def __init__(self, path: Path | None, opset: int) -> None:
        self._path = path
        self._graph = Graph({}, [], {}, [], [], set(), opset)

    def read(self, proto: Any, raw_data: dict[int, memoryview]) -> Graph:
        graph = self._graph
        for value in proto.input:
            with self._reading(f"input {value.name!r}", [value.name]):
                graph.inputs[value.name] = _read_port(value, needs_type=True)
        for index, tensor in enumerate(proto.initializer):
            with self._reading(f"initializer {tensor.name!r}", [tensor.name]):
                graph.initializers[tensor.name] = self._read_tensor(tensor, raw_data.get(index))
        for sparse in proto.sparse_initializer:
            with self._reading(f"initializer {sparse.values.name!r}", [sparse.values.name]):
                raise UnsupportedError("a sparse tensor")
        for index, node in enumerate(proto.node):
            op = node.op_type if node.domain in _OWN_DOMAINS else f"{node.domain}.{node.op_type}"
            label = f"node {node.name or index!r} ({op})"
            with self._reading(label, node.output):
                attributes = dict(map(self._read_attribute, node.attribute))
                graph.nodes.append(
                    Node(label, op, tuple(node.input), tuple(node.output), attributes)
                )
        for value in proto.output:
            with self._reading(f"output {value.name!r}", []):
                graph.outputs.append(_read_port(value, needs_type=False))
        return graph

    @contextmanager
    def _reading(self, label: str, defined: Iterable[str]) -> Iterator[None]:
        try:
            yield
        except UnsupportedError as error:
            self._graph.omissions.append(f"{label}: {error}")
            self._graph.omitted_names.update(defined)
        except InvalidError as error:
            raise smalti.Error(f"{label}: {error}") from None

    def _read_attribute(self, attribute: Any) -> tuple[str, object]:
        # Protobuf gives bytes for a string that is not UTF-8.
        if not isinstance(attribute.name, str):
            raise InvalidError(f"the name of the attribute {attribute.name!r} is not UTF-8")
        if attribute.type not in onnx.AttributeProto.AttributeType.values()[1:]:
            raise InvalidError(f"the attribute {attribute.name!r} has no type")
        if attribute.type == onnx.AttributeProto.TENSOR:
            return attribute.name, self._read_tensor(attribute.t)
        return attribute.name, onnx.helper.get_attribute_value(attribute)

    def _read_tensor(self, tensor: Any, raw: bytes | memoryview | None = None) -> Array:
        element = from_code(tensor.data_type)
        if any(size < 0 for size in tensor.dims):
            raise InvalidError(f"its shape {list(tensor.dims)} has a negative size")
        if tensor.data_location == onnx.TensorProto.EXTERNAL:
            raw = self._read_external({item.key: item.value for item in tensor.external_data})
        try:
            if raw is not None and element.bits >= 8:
                return np.frombuffer(raw, element.dtype).reshape(tensor.dims)
            if raw is not None:
                tensor = onnx.TensorProto(
                    data_type=tensor.data_type, dims=tensor.dims, raw_data=bytes(raw)
                )
            array: Array = onnx.numpy_helper.to_array(tensor)
        except ValueError as error:
            raise InvalidError(
                f"its data does not fit its shape {list(tensor.dims)}: {error}"
            ) from None
        return array

    def _read_external(self, fields: dict[str, str]) -> bytes:
        location = fields.get("location", "")
        place = f"its external data {location!r}"
        if self._path is None:
            raise InvalidError(f"{place} can be found only if the model is given by its path")
        if not all(re.fullmatch("[0-9]{1,19}", fields.get(k, "0")) for k in ("offset", "length")):
            raise InvalidError(f"{place} needs whole numbers as its offset and length")
        try:
            folder = self._path.parent.resolve()
            # Resolved first, so that a link cannot lead out either.
            path = (folder / location).resolve()
            # A model hub's cache links the model and its data to files that lie side by side.
            is_beside = path.parent == self._path.resolve().parent
            is_named_inside = Path(os.path.normpath(folder / location)).is_relative_to(folder)
            if not (path.is_relative_to(folder) or (is_beside and is_named_inside)):
                raise InvalidError(f"{place} lies outside the model's folder")
            if not path.is_file():
                raise InvalidError(f"{place} is not a file")
            size, offset = path.stat().st_size, int(fields.get("offset", 0))
            length = int(fields.get("length", max(size - offset, 0)))
            if offset + length > size:
                raise InvalidError(f"{place} has {size} bytes, and needs {offset + length}")
            with path.open("rb") as file:
                file.seek(offset)
                return file.read(length)
        except (OSError, ValueError, RuntimeError) as error:
            raise InvalidError(f"{place} cannot be read: {error}") from None


def _read_port(value: Any, needs_type: bool) -> Port:
    kind = value.type.WhichOneof("value")
    if kind not in (None, "tensor_type"):
        raise UnsupportedError(f"a value of {kind.replace('_', ' ')}")
    tensor = value.type.tensor_type
    element = from_code(tensor.elem_type) if tensor.elem_type or needs_type else None
    shape = tuple(map(_read_size, tensor.shape.dim)) if tensor.HasField("shape") else None
    return Port(value.name, element, shape)


def _read_size(dim: Any) -> int | str | None:
    # Some exporters write -1 for an unknown size.
    if dim.HasField("dim_value") and dim.dim_value >= 0:
        return int(dim.dim_value)
    return dim.dim_param or None
