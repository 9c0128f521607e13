"""Reorders against oneDNN itself, where its definitions and Smalti's agree."""

import numpy as np
import onednn
import pytest
from oracle import Parameter, Program, Quantization, assert_same_bits, f32, physical, random_values

from smalti._arrays import DTYPES

pytestmark = pytest.mark.skipif(not onednn.version(), reason="the build found no oneDNN")
TAGS = [
    "abcd",
    "acdb",
    "bacd",
    "cdba",
    "aBcd8b",
    "aBcd16b",
    "Acdb16a",
    "ABcd8b16a2b",
    "ABcd4b16a4b",
]
TYPES = ["f32", "bf16", "f16", "i32", "i8", "ui8"]


@pytest.mark.parametrize("seed", range(18))
def test_reorder(target, seed):
    """oneDNN multiplies by reciprocals and fuses multiply-adds, so scales are powers of two."""
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(1, [20, 40, 6, 6]))
    elements, tags = rng.choice(TYPES, 2), rng.choice(TAGS, 2)
    has_parameters, has_sum = seed % 3 != 0, seed % 3 == 2
    # oneDNN converts the other types only to and from f32 on every CPU.
    elements[rng.integers(2)] = "f32"
    if has_parameters:
        elements = rng.choice(["f32", "i8", "ui8"], 2)
    arrays = [
        random_values(rng, shape, "i16" if element == "i32" else element).astype(DTYPES[element])
        for element in elements
    ]

    program, operands, clauses = Program(), [], []
    name, type_ = program.input(arrays[0], tags[0])
    for array, element, tag, keyword in zip(arrays, elements, tags, ("from", "to"), strict=True):
        scales = f32(2.0 ** rng.integers(-1, 2, (1, shape[1] if keyword == "from" else 1, 1, 1)))
        scales = scales if has_parameters and not (has_sum and keyword == "to") else None
        zero = (
            np.array(3, np.int32) if has_parameters and not has_sum and element != "f32" else None
        )
        operands.append(onednn.Operand(element, tag, physical(array, tag), scales, zero))
        parameters = (None if x is None else Parameter(x) for x in (scales, zero))
        clauses.append(program.clause(keyword, Quantization(*parameters)))
    output = program.type(shape, elements[1], tags[1])
    if has_sum:
        earlier = program.input(arrays[1], tags[1])[0]
        clauses.append(f"sum({earlier} : {output}) {program.clause('from', Quantization.of(0.5))}")

    text = f"smalti.reorder {name} {' '.join(clauses)} convention onednn : {type_} -> {output}"
    result = program.run(target, text, output)
    onednn.reorder(shape, *operands, sum_scale=0.5 * has_sum).run()
    # It adds a zero point of 0 where there is none, which loses the sign of -0.
    assert_same_bits(*(x + x.dtype.type(0) for x in (result, operands[1].data)))
