"""Parses a model, leaving its initializers' bytes where they are.

Protobuf would copy them in and then out again, which takes most of the time to open a model.
"""

from typing import Any

import onnx
from google.protobuf.message import DecodeError  # type: ignore[import-untyped, unused-ignore]

import smalti

_VARINT, _SIZED = 0, 2
# The bytes that follow a key of each other wire type.
_FIXED_BYTES = {1: 8, 5: 4}


def parse_model(contents: bytes, name: str) -> tuple[Any, dict[int, memoryview]]:
    """The ModelProto without its initializers' `raw_data`, and that by their positions."""
    model, raw_data = onnx.ModelProto(), {}
    try:
        for graph in _merge_except(model, memoryview(contents), "graph"):
            for tensor in _merge_except(model.graph, graph, "initializer"):
                for data in _merge_except(model.graph.initializer.add(), tensor, "raw_data"):
                    raw_data[len(model.graph.initializer) - 1] = data
    except DecodeError as error:
        raise smalti.Error(f"{name} is not an ONNX model: {error}") from None
    return model, raw_data


def _merge_except(message: Any, data: memoryview, field: str) -> list[memoryview]:
    """Parses `data` into `message`, but returns the occurrences of `field` as they are."""
    wanted = message.DESCRIPTOR.fields_by_name[field].number << 3 | _SIZED
    found, merged, end = [], 0, 0
    while (start := end) < len(data):
        key, body = _read_varint(data, start)
        if key & 7 == _VARINT:
            _, end = _read_varint(data, body)
        elif key & 7 == _SIZED:
            size, body = _read_varint(data, body)
            end = body + size
        elif key & 7 in _FIXED_BYTES:
            end = body + _FIXED_BYTES[key & 7]
        else:
            raise DecodeError(f"a field has the wire type {key & 7}")
        if end > len(data) or key >> 3 == 0:
            raise DecodeError("a field is cut short, or has no number")
        if key == wanted:
            message.MergeFromString(bytes(data[merged:start]))
            found.append(data[body:end])
            merged = end
    message.MergeFromString(bytes(data[merged:]))
    return found


def _read_varint(data: memoryview, start: int) -> tuple[int, int]:
    """Its value and its end."""
    value = 0
    for index, byte in enumerate(data[start : start + 10]):
        value |= (byte & 127) << 7 * index
        if byte < 128:
            return value, start + index + 1
    raise DecodeError("a number has no end")
