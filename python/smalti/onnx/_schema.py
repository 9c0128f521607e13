"""Checks a node against the signature of its op's function."""

import inspect
import re
from functools import cache
from types import NoneType
from typing import Any, get_args, get_origin

import numpy as np

from smalti.onnx._elements import Array
from smalti.onnx._errors import InvalidError, UnsupportedError
from smalti.onnx._graph import Node
from smalti.onnx._ops import OPS


def check_node(node: Node) -> dict[str, object]:
    """Returns its attributes as the function's keywords."""
    if node.op not in OPS:
        raise UnsupportedError("the op")
    inputs, attributes = _get_parameters(node.op)
    keywords = _check_attributes(node, attributes)
    _check_inputs(node, inputs)
    return keywords


@cache
def _get_parameters(op: str) -> tuple[list[inspect.Parameter], dict[str, inspect.Parameter]]:
    _builder, *parameters = inspect.signature(OPS[op]).parameters.values()
    attributes = {item.name: item for item in parameters if item.kind is item.KEYWORD_ONLY}
    return [item for item in parameters if item.name not in attributes], attributes


def _check_attributes(node: Node, parameters: dict[str, inspect.Parameter]) -> dict[str, object]:
    keywords = {}
    for name, value in node.attributes.items():
        keyword = re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower()
        if keyword not in parameters:
            raise UnsupportedError(f"the attribute {name!r}")
        if not _has_type(value, parameters[keyword].annotation):
            raise InvalidError(f"the attribute {name!r} has the wrong type")
        keywords[keyword] = value
    for keyword, parameter in parameters.items():
        if parameter.default is parameter.empty and keyword not in keywords:
            raise InvalidError(f"the attribute {keyword!r} is missing")
    return keywords


def _check_inputs(node: Node, parameters: list[inspect.Parameter]) -> None:
    if parameters and parameters[-1].kind is inspect.Parameter.VAR_POSITIONAL:
        parameters = parameters[:-1] + parameters[-1:] * (len(node.inputs) - len(parameters) + 1)
    if len(node.inputs) > len(parameters):
        raise InvalidError(f"it has {len(node.inputs)} inputs, and takes {len(parameters)}")
    for index, parameter in enumerate(parameters):
        is_given = index < len(node.inputs) and node.inputs[index]
        if not is_given and NoneType not in get_args(parameter.annotation):
            raise InvalidError(f"input {index} is missing")


def _has_type(value: object, annotation: Any) -> bool:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if annotation is Array:
        return isinstance(value, np.ndarray)
    if origin is list:
        return isinstance(value, list) and all(_has_type(item, arguments[0]) for item in value)
    if arguments:
        return any(_has_type(value, option) for option in arguments)
    return isinstance(value, annotation)
