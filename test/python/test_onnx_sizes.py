"""Shape arithmetic on open sizes, and indices out of range."""

import math
import re
from functools import reduce

import numpy as np
import pytest
from onnx import TensorProto
from onnx.reference import ReferenceEvaluator
from onnx_transformers import END, Writer
from support import assert_same

import smalti
from smalti.onnx import InferenceSession
from smalti.onnx._sizes import divide_exactly, evaluate, find_range, open_size

on_devices = pytest.mark.parametrize("device", ["cpu", "vulkan"])


def counting(*shape):
    return np.arange(math.prod(shape), dtype=np.float32).reshape(shape)


def make_graph(build, **inputs):
    writer = Writer("float")
    outputs = build(writer, *inputs)
    return writer.finish(inputs, *[outputs] if isinstance(outputs, str) else outputs)


def test_polynomials_agree_with_integers():
    rng = np.random.default_rng(0)
    a, b = (open_size(f"s{axis}", ("x", axis), None, None) for axis in range(2))
    for _ in range(200):
        shape = tuple(rng.integers(0, 20, 2).tolist())
        pool = [(a, shape[0]), (b, shape[1]), (3, 3), (-4, -4)]
        for _ in range(5):
            (p, x), (q, y) = (pool[index] for index in rng.integers(len(pool), size=2))
            d = int(rng.integers(1, 5))
            options = [(p + q, x + y), (p - q, x - y), (p * q, x * y), (p // d, x // d)]
            pool.append(options[rng.integers(4)])
            assert q == 0 or divide_exactly(p * q, q) == p
        for size, value in pool:
            assert evaluate(size, {"x": shape}) == value
            assert find_range(size)[0] <= value <= find_range(size)[1]
    assert (a + b) * (a - b) + b * b - a * a == 0
    assert divide_exactly(a * b + 1, a) is None


# Each is a graph on `x`, of shape [m, n], and the programs that it takes for SHAPES.
SHAPES = [(4, 6), (3, 8), (2, 2), (1, 1)]
GRAPHS = {
    "shape": (lambda g, x: g.Shape(x), 1),
    "size": (lambda g, x: g.Size(x), 1),
    "negative": (lambda g, x: g.Neg(g.Add(g.Shape(x), 1)), 1),
    "scale": (lambda g, x: g.Div(x, g.Cast(g.size(x, 1), to=TensorProto.FLOAT)), 1),
    "swap": (lambda g, x: g.Reshape(x, g.Slice(g.Shape(x), [-1], [-END], [0], [-1])), 1),
    "flat": (lambda g, x: g.Reshape(x, g.ReduceProd(g.Shape(x))), 1),
    "rest": (lambda g, x: g.Reshape(g.Concat(x, x, axis=0), g.sizes(-1, g.size(x, 0))), 1),
    "flatten": (lambda g, x: g.Flatten(g.Unsqueeze(x, [0]), axis=0), 1),
    "tile": (lambda g, x: g.Tile(x, g.sizes(2, g.size(x, 0))), 1),
    "range": (lambda g, x: g.Range(g.size(x, 1), -1, -2), 1),
    "fill": (lambda g, x: g.ConstantOfShape(g.Div(g.Add(g.Shape(x), 1), 2)), 1),
    "halves": (lambda g, x: g.Split(x, axis=1, num_outputs=2, outputs=2), 1),
    "mean": (lambda g, x: g.ReduceMean(g.Mul(x, g.Cast(g.Size(x), to=TensorProto.FLOAT))), 1),
    "triangle": (lambda g, x: g.Trilu(x, g.Sub(g.size(x, 1), 2), upper=0), 2),
    "limit": (lambda g, x: g.ConstantOfShape(g.Min(g.Shape(x), 7)), 2),
    "equal": (lambda g, x: g.Where(g.Equal(g.size(x, 0), 1), x, g.Neg(x)), 2),
    "less": (lambda g, x: g.Where(g.Less(2, g.size(x, 0)), x, g.Neg(x)), 2),
    "squeeze": (lambda g, x: g.Squeeze(x), 2),
    "unlimited": (lambda g, x: g.Max(g.Min(g.Size(x), END), -END - 1), 1),
    "wrapping": (lambda g, x: g.Mul(g.Shape(x), END), 4),
    "power": (lambda g, x: reduce(lambda y, _: g.Mul(y, g.Add(y, 1)), range(30), g.Size(x)), 4),
    "quotient": (lambda g, x: g.Div(g.size(x, 1), g.size(x, 0)), 4),
}


@on_devices
@pytest.mark.parametrize("name", GRAPHS)
def test_sizes_stay_open(name, device, compiled):
    build, programs = GRAPHS[name]
    model = make_graph(build, x=(np.float32, ["m", "n"]))
    session = InferenceSession(model, device)
    for shape in SHAPES:
        feeds = {"x": counting(*shape)}
        expected = ReferenceEvaluator(model).run(None, feeds)
        for result, wanted in zip(session.run(None, feeds), expected, strict=True):
            assert_same(result, np.asarray(wanted))
    assert len(compiled) == programs


@pytest.mark.parametrize(
    ("start", "end", "step"),
    [
        (0, END, 1),
        (2, 5, 1),
        (1, -1, 2),
        (-3, END, 1),
        (-2, 3, 1),
        (0, 2**31 - 1, 3),
        (END, -END, -1),
        (-1, -END - 1, -2),
        (4, 1, -1),
        (5, 2, 1),
        (1, END, END),
    ],
)
def test_slices_clamp_at_every_size(start, end, step):
    model = make_graph(lambda g, x: g.Slice(x, [start], [end], [0], [step]), x=(np.float32, ["n"]))
    session = InferenceSession(model)
    for size in range(8):
        x = counting(size)
        assert_same(session.run(None, {"x": x})[0], x[start:end:step])


def test_shape_of_a_broadcast_that_is_not_computed():
    inputs = {"a": (np.float32, ["m"]), "b": (np.float32, ["n"])}
    session = InferenceSession(make_graph(lambda g, a, b: g.Shape(g.Add(a, b)), **inputs))
    for m, n in [(5, 5), (1, 5), (5, 1)]:
        assert session.run(None, {"a": counting(m), "b": counting(n)})[0].tolist() == [5]


def test_open_size_of_zero_copies_an_axis_in_reshape():
    inputs = {"x": (np.float32, [6]), "like": (np.float32, ["n"])}
    session = InferenceSession(make_graph(lambda g, x, like: g.Reshape(x, g.Shape(like)), **inputs))
    for size in [6, 0]:
        assert_same(session.run(None, {"x": counting(6), "like": counting(size)})[0], counting(6))


def test_shape_that_elements_decide():
    def build(g, x, mask):
        return g.Slice(x, [0], g.ReduceSum(mask), [0])

    session = InferenceSession(make_graph(build, x=(np.float32, ["n"]), mask=(np.int64, ["n"])))
    for kept in [3, 1]:
        feeds = {"x": counting(4), "mask": np.int64(np.arange(4) < kept)}
        assert_same(session.run(None, feeds)[0], counting(kept))


INDEXINGS = {
    "fed": lambda g, x, i: g.Gather(x, i),
    "reshaped": lambda g, x, i: g.Gather(x, g.Flatten(g.Cast(i, to=TensorProto.INT64), axis=0)),
    "computed": lambda g, x, i: g.Gather(x, g.Mul(i, np.int32(1))),
    "elements": lambda g, x, i: g.GatherElements(x, i),
}


@on_devices
@pytest.mark.parametrize("name", INDEXINGS)
def test_index_out_of_range(name, device, compiled):
    model = make_graph(INDEXINGS[name], x=(np.float32, ["n"]), i=(np.int32, ["k"]))
    session = InferenceSession(model, device)

    def run(size, indices):
        (y,) = session.run(None, {"x": counting(size), "i": np.int32(indices)})
        return y.ravel().tolist()

    assert run(5, [4, -5, -1]) == [4, 0, 4]
    for size, stray in [(5, 5), (5, -6), (3, 4), (5, -(2**31))]:
        message = f"the index {stray} is out of range for an axis of size {size}"
        with pytest.raises(ValueError, match=rf"node \d \(Gather.*{re.escape(message)}"):
            run(size, [0, stray, 1])
    assert len(compiled) == 1
    assert run(5, []) == []
    assert ("smalti.reduce" in compiled[0]) == (name == "computed")


def test_only_the_indices_that_are_used_count():
    def build(g, x):
        places = g.Slice([0, 1, 2, 9], [0], g.Shape(x))
        return g.Gather(counting(3), places), g.Gather(counting(4), g.Range(0, g.Size(x), 1))

    session = InferenceSession(make_graph(build, x=(np.float32, ["n"])))
    assert [y.tolist() for y in session.run(None, {"x": counting(3)})] == [[0, 1, 2]] * 2
    with pytest.raises(ValueError, match="the index 9 is out of range for an axis of size 3"):
        session.run(None, {"x": counting(4)})


def test_range_past_a_table():
    model = make_graph(
        lambda g, x: g.Gather(counting(4), g.Range(0, g.Size(x), 1)), x=(np.float32, ["n"])
    )
    with pytest.raises(ValueError, match="the index 4 is out of range for an axis of size 4"):
        InferenceSession(model).run(None, {"x": counting(5)})


def test_constant_index_out_of_range():
    with pytest.raises(smalti.Error, match=r"\(Gather\): the index -4 is out of range"):
        InferenceSession(make_graph(lambda g, x: g.Gather(x, [1, -4]), x=counting(3)))
