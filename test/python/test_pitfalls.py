"""Cases that other libraries got wrong, where the trap lies in the memory around a call.

Those that concern values alone are each op's `test_cases_that_libraries_get_wrong`.
"""

import re
import subprocess

import numpy as np
import pytest
from support import PRODUCT_TARGETS, assert_same, function, tensor

import smalti

MORE_TARGETS = PRODUCT_TARGETS


def matmul(lhs, rhs, result, element, weights=()):
    types = tensor(lhs, element), tensor(rhs, element)
    output = tensor(result, "f32")
    body = f"%y = smalti.matmul %0, %1 : {types[0]}, {types[1]} -> {output}"
    return function(types, output, body, weights)


def run_into_nan(target, main, inputs, shape):
    """The result in a host array of NaN, and then in a device's."""
    out = np.full(shape, np.nan, np.float32)
    yield main(*inputs, out=out.copy())
    if target.device != "reference":
        resident = [smalti.to_device(array, target.device) for array in (*inputs, out)]
        yield main(*resident[:-1], out=resident[-1]).numpy()


def among_nan(array, margin):
    memory = np.full(array.size + 2 * margin, np.nan, array.dtype)
    view = memory[margin:-margin].reshape(array.shape)
    view[...] = array
    return view


@pytest.mark.parametrize("weights", [(), (1,)], ids=["input", "weight"])
@pytest.mark.parametrize("element", ["f16", "f32"])
def test_every_subgroup_size_writes_the_whole_result(target, element, weights):
    shapes = (8, 64, 128), (8, 128, 45), (8, 64, 45)
    main = target.compile(matmul(*shapes, element, weights)).main
    inputs = [np.ones(shape, f"float{element[1:]}") for shape in shapes[:2]]
    for result in run_into_nan(target, main, inputs, shapes[2]):
        assert_same(result, np.full(shapes[2], 128, np.float32))


@pytest.mark.parametrize("depth", [0, None], ids=["static", "open"])
@pytest.mark.parametrize("rows", [1, 3, 40])
def test_an_empty_sum_clears_a_dirty_result(target, rows, depth):
    main = target.compile(matmul((rows, depth), (depth, 2), (rows, 2), "f16")).main
    inputs = np.ones((rows, 0), np.float16), np.ones((0, 2), np.float16)
    for result in run_into_nan(target, main, inputs, (rows, 2)):
        assert_same(result, np.zeros((rows, 2), np.float32))


def test_unaligned_rows_read_nothing_past_their_ends(target):
    lhs = np.arange(1, 34, dtype=np.float16)[:, None].repeat(126, 1)
    rhs = np.ones((126, 17), np.float16)
    expected = 126 * lhs[:, :17].astype(np.float32)
    main = target.compile(matmul(lhs.shape, rhs.shape, expected.shape, "f16")).main
    assert_same(main(among_nan(lhs, 301), among_nan(rhs, 301)), expected)

    # A GPU has copies of its inputs, so there the NaN are what an earlier call left.
    main = target.compile(matmul((None, None), (None, 17), (None, 17), "f16")).main
    main(np.full((64, 256), np.nan, np.float16), np.full((256, 17), np.nan, np.float16))
    assert_same(main(among_nan(lhs, 301), among_nan(rhs, 301)), expected)


def test_a_transposed_view_keeps_its_strides(target):
    main = target.compile(matmul((3, 2), (2, 1), (3, 1), "f32")).main
    view = np.float32([[0, 1, 2], [3, 4, 5]]).T
    assert main(view, np.ones((2, 1), np.float32)).tolist() == [[3], [5], [7]]


@pytest.mark.parametrize("element", ["i8", "f8E4M3FN"])
def test_a_row_of_zeros_survives_dynamic_quantization(target, element):
    row, codes, scale = tensor((1, 4), "f32"), tensor((1, 4), element), tensor((1, 1), "f32")
    body = f"""%codes, %scale = smalti.dynamic_quantize %0 : {row} -> {codes}, {scale}
        %q = smalti.quantization scale(%scale : {scale})
        %y = smalti.dequantize %codes from %q : {codes} -> {row}"""
    zeros = np.zeros((1, 4), np.float32)
    assert_same(target.compile(function([row], row, body)).main(zeros), zeros)


@pytest.mark.parametrize("device", ["cpu", "vulkan"])
def test_a_dispatch_of_more_than_65535_workgroups(device):
    count = 2**27 + 2**12
    type_ = tensor([count], "i8")
    body = f"%y = smalti.binary add %0, %1 : {type_}, {type_} -> {type_}"
    source = function([type_, type_], type_, body)
    if device == "vulkan":
        command = ["smalti-opt", "--smalti-to-tiles=target=vulkan"]
        tiles = subprocess.run(command, input=source, capture_output=True, text=True, check=True)
        assert int(re.search(r"affine_map<\(\) -> \((\d+)\)>", tiles.stdout)[1]) > 65535
    result = smalti.compile(source, device).main(
        np.ones(count, np.int8), np.full(count, 2, np.int8)
    )
    assert result.min() == result.max() == 3
