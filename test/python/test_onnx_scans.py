"""What ONNX's stored cases leave out of CumSum: long rows, infinities and open lengths."""

import numpy as np
import pytest
from onnx_models import make_model, node
from support import assert_same

import smalti
from smalti.onnx import InferenceSession


def open_cum_sum(dtype, device):
    inputs = {"x": (np.dtype(dtype), ["batch", "length", 2])}
    model = make_model([node("CumSum", "x axis")], inputs, {"axis": np.array(1)})
    return InferenceSession(model, device)


@pytest.mark.parametrize("device", ["cpu", "vulkan"])
@pytest.mark.parametrize(("dtype", "last"), [(np.int64, 2**40), (np.float16, np.inf)])
def test_a_sum_leaves_out_later_terms(device, dtype, last):
    session, rng = open_cum_sum(dtype, device), np.random.default_rng(0)
    for length in 0, 1, 131:
        x = rng.integers(-4, 5, (3, length, 2)).astype(dtype)
        x[0, -1:] = last
        assert_same(session.run(None, {"x": x})[0], x.cumsum(1))


def test_a_longer_axis_is_refused():
    with pytest.raises(smalti.Error, match="an axis of more than 32768 elements"):
        open_cum_sum(np.int32, "cpu").run(None, {"x": np.zeros((1, 2**15 + 1, 2), np.int32)})
