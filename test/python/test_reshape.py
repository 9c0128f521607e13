import numpy as np
import pytest
from support import assert_same, function, whole_numbers

import smalti
from smalti._arrays import DTYPES

FOLD = "smalti.reshape {} [%1] : tensor<?x6xf32> -> tensor<?x4xf32>"


def test_reshapes_share_memory_without_losing_any_result(device):
    source = f"""!a = tensor<?x6xf32>
    !b = tensor<?x4xf32>
    func.func @main(%0: !a, %1: index) -> (!b, !b, !a, !b) {{
      %before = {FOLD.format("%0")}
      %twice = smalti.binary add %0, %0 : !a, !a -> !a
      %after = {FOLD.format("%twice")}
      %sum = smalti.binary mul %before, %after : !b, !b -> !b
      return %before, %after, %twice, %sum : !b, !b, !a, !b
    }}"""
    x = whole_numbers(np.random.default_rng(0), (4, 6), "f32")
    folded = x.reshape(6, 4)
    expected = [folded, 2 * folded, 2 * x, 2 * folded * folded]
    for actual, wanted in zip(smalti.compile(source, device).main(x, 6), expected, strict=True):
        assert_same(actual, wanted)


@pytest.mark.parametrize("rows", [5, 7, -6, 2**62 + 6])
def test_another_number_of_elements_is_refused(device, rows):
    source = function(["tensor<?x6xf32>", "index"], "tensor<?x4xf32>", "%y = " + FOLD.format("%0"))
    with pytest.raises(smalti.Error):
        smalti.compile(source, device).main(np.ones((4, 6), np.float32), rows)


@pytest.mark.parametrize("element", ["i4", "f16"])
def test_a_reshaped_weight_is_bound(device, element):
    types = ["tensor<2x15xf16>", f"tensor<3x5x7x{element}>"]
    body = f"""%w = smalti.reshape %1 : {types[1]} -> tensor<15x7x{element}>
        %p = smalti.matmul %0, %w : {types[0]}, tensor<15x7x{element}> -> tensor<2x7xf32>
        %y = smalti.reshape %p : tensor<2x7xf32> -> tensor<14xf32>"""
    rng = np.random.default_rng(1)
    x = whole_numbers(rng, (2, 15), "f16")
    w = rng.integers(-8, 8, (3, 5, 7)).astype(DTYPES[element])
    module = smalti.compile(function(types, "tensor<14xf32>", body, weights=[1]), device)
    expected = (x.astype(np.float32) @ w.astype(np.float32).reshape(15, 7)).ravel()
    assert_same(module.main(x, w), expected)
    assert_same(module.main.bind(w)(x), expected)
