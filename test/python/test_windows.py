"""Slices, gathers, iotas and concatenations, against NumPy."""

import itertools

import numpy as np
import pytest
from support import assert_same, function, guarded, tensor, whole_numbers

import smalti
from smalti._arrays import DTYPES

ELEMENTS = ["f32", "i8", "f16", "i4"]


def draw(rng, shape, element):
    return rng.integers(-8, 8, shape).astype(np.float32).astype(DTYPES[element])


def count_dispatches(main, *inputs):
    return len(main.explain(*inputs).splitlines())


@pytest.mark.parametrize("seed", range(12))
def test_any_slice_is_numpys(target, seed):
    rng = np.random.default_rng(seed)
    element = ELEMENTS[seed % 4]
    shape = [int(size) for size in rng.choice([1, 5, 16, 67], rng.integers(1, 4))]
    steps = [int(step) for step in rng.choice([1, 1, 1, 2, -1, -3], len(shape))]
    starts = [int(rng.integers(size)) * int(rng.random() < 0.7) for size in shape]
    x = draw(rng, shape, element)
    expected = x[tuple(slice(start, None, step) for start, step in zip(starts, steps, strict=True))]
    source, result = tensor([None, *shape[1:]], element), tensor(expected.shape, element)
    body = f"""%y = smalti.slice %0 starts {starts} sizes {list(expected.shape)} steps {steps}
        : {source} -> {result}"""
    assert_same(target.compile(function([source], result, body)).main(guarded(x)), expected)


def test_a_slice_outside_its_source_is_refused(device):
    body = """%y = tensor.extract_slice %0[%1] [%2] [2] : tensor<?xf32> to tensor<?xf32>"""
    main = smalti.compile(
        function(["tensor<?xf32>", "index", "index"], "tensor<?xf32>", body), device
    ).main
    x = np.arange(9, dtype=np.float32)
    assert_same(main(x, 2, 4), x[2::2])
    assert_same(main(x, 9, 0), x[9::2])
    with pytest.raises(smalti.Error, match="slice"):
        main(x, 3, 4)


@pytest.mark.parametrize("seed", range(8))
def test_any_gather_is_numpys(target, seed):
    rng = np.random.default_rng(seed)
    element = ELEMENTS[seed % 4]
    shape = [int(size) for size in rng.choice([1, 5, 32], rng.integers(1, 4))]
    axis = int(rng.integers(len(shape)))
    x, extent = draw(rng, shape, element), shape[axis]
    picks = np.asarray(rng.integers(-extent - 2, extent + 2, [3, 7][: seed % 3]), np.int32)
    inside = np.clip(np.where(picks < 0, picks + extent, picks), 0, extent - 1)
    expected = np.asarray(np.take(x, inside, axis))
    types = [tensor(shape, element), tensor(picks.shape, "i32"), tensor(expected.shape, element)]
    body = f"%y = smalti.gather %0, %1 axis {axis} : {types[0]}, {types[1]} -> {types[2]}"
    main = target.compile(function(types[:2], types[2], body)).main
    assert_same(main(guarded(x), guarded(picks)), expected)


@pytest.mark.parametrize("seed", range(8))
def test_any_concatenation_is_numpys(target, seed):
    rng = np.random.default_rng(seed)
    element = ELEMENTS[seed % 4]
    shape = [int(size) for size in rng.choice([1, 5, 32], rng.integers(1, 4))]
    axis = int(rng.integers(len(shape)))

    def sized(length):
        return [*shape[:axis], length, *shape[axis + 1 :]]

    lengths = [int(length) for length in rng.choice([0, 1, 3, 16, 35], 3)]
    parts = [draw(rng, sized(length), element) for length in lengths]
    types = [tensor(sized(length), element) for length in [lengths[0], None, lengths[2]]]
    result = tensor(sized(None), element)
    listed = ", ".join([*types, types[0]])
    body = f"%y = tensor.concat dim({axis}) %0, %1, %2, %0 : ({listed}) -> {result}"
    main = target.compile(function(types, result, body)).main
    assert_same(main(*map(guarded, parts)), np.concatenate([*parts, parts[0]], axis))


def test_maps_read_through_windows_and_write_into_a_concatenation(device):
    half, whole = tensor([None, 16], "f32"), tensor([None, 32], "f32")
    body = f"""%c0 = arith.constant 0 : index
        %rows = tensor.dim %0, %c0 : {whole}
        %low = tensor.extract_slice %0[0, 0] [%rows, 16] [1, 1] : {whole} to {half}
        %high = tensor.extract_slice %0[0, 16] [%rows, 16] [1, 1] : {whole} to {half}
        %difference = arith.subf %low, %high : {half}
        %sum = arith.addf %low, %high : {half}
        %y = tensor.concat dim(1) %difference, %sum : ({half}, {half}) -> {whole}"""
    main = smalti.compile(function([whole], whole, body), device).main
    x = whole_numbers(np.random.default_rng(0), (11, 32), "f32")
    assert_same(main(x), np.hstack([x[:, :16] - x[:, 16:], x[:, :16] + x[:, 16:]]))
    assert device == "reference" or count_dispatches(main, x) == 2


def test_a_body_reads_by_index(device):
    """An embedding plus a reversed one, masked above the diagonal."""
    table, ids, result = tensor([50, 24], "f32"), tensor([None], "i64"), tensor([None, 24], "f32")
    body = f"""%c0 = arith.constant 0 : index
        %c23 = arith.constant 23 : index
        %zero = arith.constant 0.0 : f32
        %rows = tensor.dim %1, %c0 : {ids}
        %empty = tensor.empty(%rows) : {result}
        %y = linalg.generic {{
            indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>],
            iterator_types = ["parallel", "parallel"]}} ins(%1 : {ids}) outs(%empty : {result}) {{
        ^bb0(%id: i64, %unused: f32):
            %i = linalg.index 0 : index
            %j = linalg.index 1 : index
            %row = arith.index_cast %id : i64 to index
            %back = arith.subi %c23, %j : index
            %word = tensor.extract %0[%row, %j] : {table}
            %place = tensor.extract %0[%i, %back] : {table}
            %sum = arith.addf %word, %place : f32
            %above = arith.cmpi ugt, %j, %i : index
            %masked = arith.select %above, %zero, %sum : f32
            linalg.yield %masked : f32
        }} -> {result}"""
    rng = np.random.default_rng(0)
    x, picks = whole_numbers(rng, (50, 24), "f32"), rng.integers(0, 50, 19)
    main = smalti.compile(function([table, ids], result, body), device).main
    assert_same(main(x, picks), np.tril(x[picks] + x[:19, ::-1]))


def test_a_slice_that_is_empty_at_run_time_may_start_anywhere(device):
    row = tensor([None], "f32")
    body = f"%y = smalti.slice %0 starts [5] sizes [%1] steps [-1] : {row} -> {row}"
    main = smalti.compile(function([row, "index"], row, body), device).main
    assert main(np.zeros(0, np.float32), 0).shape == (0,)


def test_a_start_may_come_from_a_huge_number(device):
    body = """%start = affine.apply affine_map<()[n] -> (n mod 3)>()[%1]
        %y = smalti.slice %0 starts [%start] sizes [2] steps [1] : tensor<8xf32> -> tensor<2xf32>"""
    main = smalti.compile(function(["tensor<8xf32>", "index"], "tensor<2xf32>", body), device).main
    assert main(np.arange(8, dtype=np.float32), 2**33).tolist() == [2, 3]


def test_a_long_chain_of_gathers(target):
    ids = tensor([16], "i32")
    names = ["%0", *(f"%g{number}" for number in range(60)), "%y"]
    body = "\n".join(
        f"{result} = smalti.gather {source}, {source} axis 0 : {ids}, {ids} -> {ids}"
        for source, result in itertools.pairwise(names)
    )
    x = expected = np.random.default_rng(0).permutation(16).astype(np.int32)
    for _ in names[1:]:
        expected = expected[expected]
    assert_same(target.compile(function([ids], ids, body)).main(x), expected)


OUTSIDE = {
    "a part of negative size": """
        %less = affine.apply affine_map<()[n] -> (-n)>()[%1]
        %one = arith.constant 1.0 : f32
        %a = tensor.splat %one[%1] : !row
        %b = tensor.splat %one[%less] : !row
        %y = tensor.concat dim(0) %a, %b, %0 : (!row, !row, !row) -> !row""",
    "a slice past a constant": """
        %table = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
        %far = arith.constant 100000000000 : index
        %s = smalti.slice %table starts [%far] sizes [1] steps [1] : tensor<2xf32> -> tensor<1xf32>
        %e = math.exp %s : tensor<1xf32>
        %y = smalti.binary add %0, %e : !row, tensor<1xf32> -> !row""",
    "a quotient of a negative size": """
        %two = arith.constant 2 : index
        %less = arith.subi %two, %1 : index
        %half = arith.divsi %less, %two : index
        %size = arith.addi %half, %1 : index
        %one = arith.constant 1.0 : f32
        %y = tensor.splat %one[%size] : !row""",
}


@pytest.mark.parametrize("case", OUTSIDE)
def test_sizes_that_would_go_wrong_are_refused(device, case):
    source = "!row = tensor<?xf32>\n" + function(["!row", "index"], "!row", OUTSIDE[case])
    with pytest.raises(smalti.Error, match=r"fit together|negative"):
        smalti.compile(source, device).main(np.ones(6, np.float32), 100001)
