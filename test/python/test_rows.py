"""Reductions, softmax and normalization, against NumPy."""

import numpy as np
import pytest
from support import assert_same, function, guarded, tensor, whole_numbers

import smalti
from smalti._arrays import DTYPES

COMBINERS = {
    "addf": (np.add, "f32", 0),
    "maximumf": (np.maximum, "f32", -np.inf),
    "minnumf": (np.fmin, "f16", np.inf),
    "addi": (np.add, "i32", 0),
    "muli": (np.multiply, "i32", 1),
    "maxsi": (np.maximum, "i8", -128),
    "minsi": (np.minimum, "i16", 32767),
}


def hide(rng, shape):
    return [size if rng.random() < 0.6 else None for size in shape]


def reduction(op, element, shape, axes):
    kept = [size for axis, size in enumerate(shape) if axis not in axes]
    source, result = tensor(shape, element), tensor(kept, element)
    body = f"""%y = linalg.reduce {{ arith.{op} }} ins(%0 : {source}) outs(%1 : {result})
        dimensions = {list(axes)}"""
    return function([source, result], result, body)


@pytest.mark.parametrize("seed", range(14))
def test_any_reduction_is_numpys(target, seed):
    rng = np.random.default_rng(seed)
    op = list(COMBINERS)[seed % len(COMBINERS)]
    combine, element, identity = COMBINERS[op]
    shape = [int(size) for size in rng.choice([1, 3, 8, 37, 64], rng.integers(1, 4))]
    axes = tuple(int(a) for a in np.flatnonzero(rng.random(len(shape)) < 0.5)) or (0,)
    x = whole_numbers(rng, shape, element)
    if op == "muli":
        x |= 1
    if op in ("maximumf", "minnumf"):
        x.flat[rng.integers(x.size)] = np.nan
    totals = combine.reduce(x, axes, x.dtype, initial=identity)
    start = np.asarray(whole_numbers(rng, totals.shape, element))
    module = target.compile(reduction(op, element, hide(rng, shape), axes))
    with np.errstate(over="ignore"):
        assert_same(module.main(guarded(x), start), np.asarray(combine(totals, start)))


@pytest.mark.parametrize(
    ("shape", "known", "axes"),
    [
        ((70001,), (None,), (0,)),
        ((3, 20000), (3, 20000), (1,)),
        ((5003, 12), (5003, 12), (0, 1)),
        ((30001, 4), (30001, 4), (0,)),
        ((5, 0), (None, None), (1,)),
        ((0,), (None,), (0,)),
    ],
)
def test_long_and_empty_rows(target, shape, known, axes):
    x = whole_numbers(np.random.default_rng(0), shape, "f32")
    expected = np.asarray(x.sum(axes) + 1)
    module = target.compile(reduction("addf", "f32", known, axes))
    assert_same(module.main(guarded(x), np.ones_like(expected)), expected)


@pytest.mark.parametrize(
    ("shape", "known", "axis", "element"),
    [
        ((3, 5, 45), (None, 5, None), 2, "f32"),
        ((7, 384), (7, 384), 1, "f32"),
        ((2, 70, 43), (2, None, 43), 1, "f32"),
        ((9, 33), (None, 33), 1, "f16"),
    ],
)
def test_softmax_is_one_kernel(target, shape, known, axis, element):
    type_ = tensor(known, element)
    body = f"%y = linalg.softmax dimension({axis}) ins(%0 : {type_}) outs(%0 : {type_}) -> {type_}"
    x = np.random.default_rng(0).normal(100, 5, shape).astype(DTYPES[element])
    x.flat[1] = -np.inf
    powers = np.exp(x - x.max(axis, keepdims=True).astype(np.float64))
    main = target.compile(function([type_], type_, body)).main
    tolerance = {"rtol": 2e-5} if element == "f32" else {"rtol": 1e-3, "atol": 1e-7}
    expected = powers / powers.sum(axis, keepdims=True)
    np.testing.assert_allclose(main(guarded(x)), expected, **tolerance)
    if target.device != "reference":
        assert [line.split(": ")[2].split(",")[0] for line in main.explain(x).splitlines()] == [
            "rows"
        ]


LAYER_NORM = """
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
#sum = {indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]}
#use = {indexing_maps = [#all, #row, #all], iterator_types = ["parallel", "parallel"]}
!x = tensor<?x?xf32>
func.func @main(%x: !x) -> !x {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %rows = tensor.dim %x, %c0 : !x
  %columns = tensor.dim %x, %c1 : !x
  %whole = arith.index_cast %columns : index to i32
  %count = arith.sitofp %whole : i32 to f32
  %zeros = tensor.splat %zero[%rows] : tensor<?xf32>
  %sums = linalg.generic #sum ins(%x : !x) outs(%zeros : tensor<?xf32>) {
  ^bb0(%v: f32, %sum: f32):
    %more = arith.addf %v, %sum : f32
    linalg.yield %more : f32
  } -> tensor<?xf32>
  %centred = linalg.generic #use ins(%x, %sums : !x, tensor<?xf32>) outs(%x : !x) {
  ^bb0(%v: f32, %sum: f32, %unused: f32):
    %mean = arith.divf %sum, %count : f32
    %difference = arith.subf %v, %mean : f32
    linalg.yield %difference : f32
  } -> !x
  %squares = linalg.generic #sum ins(%centred : !x) outs(%zeros : tensor<?xf32>) {
  ^bb0(%v: f32, %sum: f32):
    %square = arith.mulf %v, %v : f32
    %more = arith.addf %square, %sum : f32
    linalg.yield %more : f32
  } -> tensor<?xf32>
  %y = linalg.generic #use ins(%centred, %squares : !x, tensor<?xf32>) outs(%x : !x) {
  ^bb0(%v: f32, %sum: f32, %unused: f32):
    %variance = arith.divf %sum, %count : f32
    %inverse = math.rsqrt %variance : f32
    %scaled = arith.mulf %v, %inverse : f32
    linalg.yield %scaled : f32
  } -> !x
  return %y : !x
}
"""


def test_layer_norm_in_steps_is_one_kernel(device):
    main = smalti.compile(LAYER_NORM, device).main
    for shape in [(1, 2), (13, 384), (130, 41)]:
        x = np.random.default_rng(0).normal(3, 2, shape).astype(np.float32)
        expected = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)
        np.testing.assert_allclose(main(guarded(x)), expected, atol=1e-5)
    assert len(main.explain(x).splitlines()) == 1


def test_booleans_are_bytes(target):
    body = """%below = arith.cmpf olt, %0, %1 : tensor<5x7xf32>
        %none = arith.constant dense<false> : tensor<5xi1>
        %any = linalg.reduce { arith.ori } ins(%below : tensor<5x7xi1>)
            outs(%none : tensor<5xi1>) dimensions = [1]
        %y = arith.andi %any, %2 : tensor<5xi1>"""
    floats, flags = tensor([5, 7], "f32"), tensor([5], "i1")
    a, b = np.random.default_rng(1).normal(size=(2, 5, 7)).astype(np.float32)
    mask = np.array([1, 0, 200, 1, 1], np.uint8)
    main = target.compile(function([floats, floats, flags], flags, body)).main
    assert_same(main(a + 2, b, mask), ((a + 2 < b).any(1) & (mask != 0)).astype(np.uint8))


def test_each_result_reduces_the_loops_that_it_lacks(device):
    whole, row = tensor([2, 3], "f32"), tensor([2], "f32")
    body = f"""%both:2 = linalg.generic {{iterator_types = ["parallel", "reduction"],
            indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>,
                             affine_map<(i, j) -> (i)>]}}
            ins(%0 : {whole}) outs(%0, %1 : {whole}, {row}) {{
        ^bb0(%v: f32, %own: f32, %sum: f32):
            %twice = arith.addf %v, %own : f32
            %more = arith.addf %v, %sum : f32
            linalg.yield %twice, %more : f32, f32
        }} -> ({whole}, {row})
        %column = smalti.reshape %both#1 : {row} -> tensor<2x1xf32>
        %y = smalti.binary sub %both#0, %column : {whole}, tensor<2x1xf32> -> {whole}"""
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    main = smalti.compile(function([whole, row], whole, body), device).main
    assert_same(main(x, np.zeros(2, np.float32)), 2 * x - x.sum(1, keepdims=True))


def test_a_product_of_wide_integers_is_a_row_sum(device):
    types = [tensor([5, 37], "i32"), tensor([37], "i32"), tensor([5], "i32")]
    body = f"""%y = linalg.matvec ins(%0, %1 : {types[0]}, {types[1]})
        outs(%2 : {types[2]}) -> {types[2]}"""
    rng = np.random.default_rng(0)
    a, b, c = (whole_numbers(rng, shape, "i32") for shape in [(5, 37), 37, 5])
    assert_same(smalti.compile(function(types, types[2], body), device).main(a, b, c), a @ b + c)
