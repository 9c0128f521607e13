"""Sizes that do not fit are refused, even where fusion removes the tensor that had them."""

import numpy as np
import pytest
from support import function

import smalti

OPEN = "tensor<?xf32>"
BLOCKED = 'tensor<3xf32, #smalti.layout<"A4a">>'


def through(*types):
    steps = zip(("%0", "%t"), ("%t", "%y"), types, types[1:], strict=False)
    body = "\n".join(f"{to} = smalti.reorder {x} : {a} -> {b}" for x, to, a, b in steps)
    return function(types[:1], types[-1], body)


def sized(size):
    body = f"%n = arith.constant {size} : index\n%y = smalti.sized %0 [%n] : {OPEN}"
    return function([OPEN], OPEN, body)


SPLAT_SCALE = f"""
    %s = arith.constant dense<2.0> : tensor<4xf32>
    %q = smalti.quantization scale(%s : tensor<4xf32>)
    %y = smalti.dequantize %0 from %q : {OPEN} -> {OPEN}"""
SHRUNK = f"""
    %c0 = arith.constant 0 : index
    %n = tensor.dim %0, %c0 : {OPEN}
    %m = affine.apply affine_map<()[n] -> (n - 5)>()[%n]
    %e = tensor.empty(%m) : {OPEN}
    %one = arith.constant 1.0 : f32
    %y = linalg.fill ins(%one : f32) outs(%e : {OPEN}) -> {OPEN}"""


@pytest.mark.parametrize(
    ("source", "message"),
    [
        pytest.param(function([OPEN], OPEN, SPLAT_SCALE), "must be", id="splat scale"),
        pytest.param(through(OPEN, "tensor<4xf32>", OPEN), "must be", id="static in the middle"),
        pytest.param(through("tensor<3xf32>", OPEN, "tensor<4xf32>"), "must be", id="static clash"),
        pytest.param(sized(5), "must be", id="sized and returned"),
        pytest.param(sized(-2), "-2", id="negative constant"),
        pytest.param(function([OPEN], OPEN, SHRUNK), "negative: -2", id="negative at run time"),
    ],
)
def test_three_elements_are_refused(device, source, message):
    with pytest.raises(smalti.Error, match=message):
        smalti.compile(source, device).main(np.ones(3, np.float32))


def test_a_returned_argument_loses_its_padding(device):
    source = f"func.func @main(%x: {BLOCKED}) -> {BLOCKED} {{ return %x : {BLOCKED} }}"
    assert smalti.compile(source, device).main(np.float32([[1, 2, 3, 9]])).tolist() == [
        [1, 2, 3, 0]
    ]
