"""pack and unpack against NumPy's reshape and transpose."""

import numpy as np
import pytest
from support import assert_same, function, guarded, random_tag, tensor, to_physical, whole_numbers


def draw(seed):
    rng = np.random.default_rng(seed)
    element = ["f32", "f16", "i8"][seed % 3]
    rank = rng.integers(1, 5)
    array = whole_numbers(rng, rng.integers(1, [0, 600, 90, 24, 12][rank], rank), element)
    return array, element, random_tag(rng, rank)


def open_outer(shape, rank, is_open):
    return [None if is_open and axis < rank else size for axis, size in enumerate(shape)]


@pytest.mark.parametrize("seed", range(20))
def test_pack(target, seed):
    array, element, tag = draw(seed)
    padding = seed % 2 * 7
    expected = to_physical(array, tag, padding)
    plain, packed = (
        tensor(open_outer(x.shape, array.ndim, seed % 5 == 0), element) for x in (array, expected)
    )
    value = f"padding({padding}{'' if element == 'i8' else '.0'} : {element})" if padding else ""
    body = f'%y = smalti.pack %0 to <"{tag}"> {value} : {plain} -> {packed}'
    assert_same(target.compile(function([plain], packed, body)).main(guarded(array)), expected)


@pytest.mark.parametrize("seed", range(20, 40))
def test_unpack(target, seed):
    array, element, tag = draw(seed)
    physical = to_physical(array, tag, 99)
    is_open = seed % 5 == 0
    plain, packed = (
        tensor(open_outer(x.shape, array.ndim, is_open), element) for x in (array, physical)
    )
    dims = range(array.ndim if is_open else 0)
    body = "".join(
        f"%c{d} = arith.constant {d} : index\n%s{d} = tensor.dim %1, %c{d} : {plain}\n"
        for d in dims
    )
    sizes = f"sizes({', '.join(f'%s{d}' for d in dims)})" if is_open else ""
    body += f'%y = smalti.unpack %0 from <"{tag}"> {sizes} : {packed} -> {plain}'
    main = target.compile(function([packed, plain], plain, body)).main
    assert_same(main(guarded(physical), np.zeros_like(array)), array)
