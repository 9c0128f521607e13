"""Tensors past what one dispatch, one binding or a 32-bit index can reach."""

import numpy as np
import pytest
from support import function, tensor

import smalti


def add(shape):
    type_ = tensor(shape, "i8")
    return function(
        [type_, type_], type_, f"%y = smalti.binary add %0, %1 : {type_}, {type_} -> {type_}"
    )


def check_add(main, rows):
    a, b = np.ones((rows, 128), np.int8), np.ones((rows, 128), np.int8)
    a[-1] = 5
    result = main(a, b)
    assert result[:-1].min() == result[:-1].max() == 2
    assert np.all(result[-1] == 6)


def test_past_one_binding_and_65535_workgroups():
    rows = 2**20 + 1
    check_add(smalti.compile(add((rows, 128)), "vulkan").main, rows)


@pytest.mark.parametrize("device", ["cpu", "vulkan"])
@pytest.mark.parametrize("is_open", [False, True])
def test_past_2_to_the_31_elements(device, is_open):
    rows = 2**24 + 1
    main = smalti.compile(add((None if is_open else rows, 128)), device).main
    if device == "vulkan" and "software" in smalti.describe(device)["features"]:
        with pytest.raises(smalti.Error, match="cannot allocate 2147483776 bytes"):
            main(np.empty((rows, 128), np.int8), np.empty((rows, 128), np.int8))
    else:
        check_add(main, rows)


def test_a_device_without_64_bit_integers_refuses_them():
    with pytest.raises(smalti.Error, match="needs a device with 64-bit integers"):
        smalti.compile(add((2**24 + 1, 128)), "vulkan", without=["int64"])
