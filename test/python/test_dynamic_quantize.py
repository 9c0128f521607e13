"""Dynamic quantization against ONNX's formulas in NumPy."""

import ml_dtypes
import numpy as np
import pytest
from oracle import (
    INTEGERS,
    Parameter,
    Program,
    Quantization,
    assert_same_bits,
    f32,
    physical,
    quantize,
    random_values,
    round_to,
)

from smalti._arrays import DTYPES

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def block_maxima(values, blocks):
    values = np.fmax(values, f32(0))
    for axis, block in enumerate(blocks):
        values = np.maximum.reduceat(
            values, np.arange(0, values.shape[axis], block or values.shape[axis]), axis
        )
    return values


def choose_parameters(values, blocks, element, scale_type, is_symmetric):
    above, below = block_maxima(values, blocks), block_maxima(-values, blocks)
    info = (ml_dtypes.iinfo if element in INTEGERS else ml_dtypes.finfo)(DTYPES[element])
    least, greatest = f32(info.min), f32(info.max)
    scale = (
        np.maximum(above, below) / greatest
        if is_symmetric
        else (above + below) / (greatest - least)
    )
    scale = np.where(scale == 0, f32(1), scale)
    if scale_type == "f8E8M0FNU":
        scale = f32(2 ** np.ceil(np.log2(scale.astype(np.float64))))
    scale = scale.astype(DTYPES[scale_type])
    return scale, None if is_symmetric else round_to(below / f32(scale) + least, element)


def run(target, values, blocks, element, scale, zero, tags=(None, None), is_open=False):
    """`scale` is its shape and type; `zero` is whether there is a zero point."""
    program = Program(is_open)
    name, type_ = program.input(values, tags[0])
    outputs = [program.type(values.shape, element, tags[1]), program.type(*scale)]
    outputs += [program.type(scale[0], element)] * zero
    names, types = ", ".join(["%q", "%s", "%z"][: len(outputs)]), ", ".join(outputs)
    arguments = ", ".join(f"%{index}: {own}" for index, own in enumerate(program.types))
    source = f"""func.func @main({arguments}) -> ({types}) {{
        {chr(10).join(program.lines)}
        {names} = smalti.dynamic_quantize {name} blocks {blocks} : {type_} -> {types}
        return {names} : {types} }}"""
    return target.compile(source).main(*program.inputs)


@pytest.mark.parametrize(
    ("shape", "source", "blocks", "element", "scale_type", "is_symmetric", "tags", "is_open"),
    [
        ((70, 1003), "f32", [0, 0], "ui8", "f32", False, (None, None), False),
        ((70, 1003), "f32", [0, 0], "ui8", "f32", False, (None, None), True),
        ((33, 640), "f16", [1, 0], "i8", "f32", True, (None, "AB4a8b"), False),
        ((33, 90), "bf16", [1, 0], "i8", "bf16", False, (None, None), True),
        ((400, 48), "f32", [0, 1], "i8", "f32", True, (None, None), False),
        ((19, 256), "f32", [1, 32], "i4", "f16", True, (None, None), False),
        ((19, 100), "f32", [1, 32], "ui4", "f16", False, ("Ba16b", None), False),
        ((19, 100), "f32", [4, 24], "f8E4M3FN", "f32", True, ("ba", None), True),
        ((3, 5, 64), "f32", [1, 1, 32], "f4E2M1FN", "f8E8M0FNU", True, (None, None), False),
    ],
)
def test_parameters_and_values(
    target, shape, source, blocks, element, scale_type, is_symmetric, tags, is_open
):
    values = random_values(np.random.default_rng(0), shape, source)
    values[1], values[2], values.flat[5] = 0, np.abs(values[2]), np.nan
    scale, zero = choose_parameters(f32(values), blocks, element, scale_type, is_symmetric)
    quantization = Quantization(
        Parameter(scale, blocks), None if zero is None else Parameter(zero, blocks)
    )
    expected = [physical(quantize(f32(values), element, quantization), tags[1]), scale, zero]
    results = run(
        target, values, blocks, element, (scale.shape, scale_type), not is_symmetric, tags, is_open
    )
    for result, wanted in zip(results, expected, strict=False):
        assert_same_bits(result, wanted)


@pytest.mark.parametrize("has_zero_point", [False, True])
def test_zeros_stay_zeros(target, has_zero_point):
    values, scale, *zero = run(
        target, np.zeros((1, 4), f32), [1, 0], "i8", ((1, 1), "f32"), has_zero_point
    )
    assert_same_bits((f32(values) - f32(zero[0] if zero else 0)) * scale, np.zeros((1, 4), f32))
