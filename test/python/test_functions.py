"""Math functions of f32, against NumPy's in f64."""

import math

import numpy as np
import pytest
from support import function, tensor

TOLERANCE = 2.0**-18
EXACT = {
    "floor": np.floor,
    "ceil": np.ceil,
    "trunc": np.trunc,
    "round": lambda x: np.copysign(np.floor(np.abs(x) + 0.5), x),
    "roundeven": np.rint,
}
CLOSE = {
    "sqrt": np.sqrt,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "log": np.log,
    "log2": np.log2,
    "log1p": np.log1p,
    "erf": np.vectorize(math.erf),
    "tanh": np.tanh,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
}
POWERS = {"exp": np.exp, "exp2": np.exp2, "expm1": np.expm1}


def samples():
    """Every magnitude, the range where functions bend, and the awkward values."""
    rng = np.random.default_rng(0)
    spread = rng.choice([-1, 1], 4000) * np.exp2(rng.uniform(-120, 127, 4000))
    awkward = [0, 0.5, 0.49999997, 1, 1.5, 2.5, 8388607.5, 2.0**24, np.inf, np.nan, 3.4e38]
    turns = np.arange(1, 200) * np.pi / 2
    parts = [spread, rng.uniform(-10, 10, 4000), rng.uniform(-100, 100, 1000), turns, awkward]
    return np.concatenate([*parts, np.negative(awkward)]).astype(np.float32)


def apply(target, name, *operands):
    type_ = tensor([None], "f32")
    names = ", ".join(f"%{index}" for index in range(len(operands)))
    source = function([type_] * len(operands), type_, f"%y = math.{name} {names} : {type_}")
    return target.compile(source).main(*operands)


def assert_close(actual, exact, is_power=False):
    rounded = exact.astype(np.float32)
    is_number = np.isfinite(rounded)
    np.testing.assert_array_equal(actual[~is_number], rounded[~is_number])
    actual, exact = actual[is_number], exact[is_number]
    size = np.abs(exact) + 1e-38
    bound = TOLERANCE * size * (1 + is_power * np.abs(np.log(size)) / 8) + is_power * 5e-38
    assert np.all(np.abs(actual - exact) <= bound), np.nanmax(np.abs(actual - exact) / bound)


@pytest.mark.parametrize("name", [*EXACT, *CLOSE, *POWERS])
def test_function(target, name):
    x = samples()
    actual = apply(target, name, x)
    with np.errstate(all="ignore"):
        exact = (EXACT | CLOSE | POWERS)[name](x.astype(np.float64))
        assert_close(actual, exact, name in POWERS)
    if name in EXACT:
        np.testing.assert_array_equal(actual, exact)
        np.testing.assert_array_equal(np.signbit(actual[exact == 0]), np.signbit(exact[exact == 0]))


def test_pow(target):
    rng = np.random.default_rng(1)
    awkward = np.array([0, 0.5, 1, 2, 3, 2.5, 1e30, np.inf, np.nan])
    grid = np.meshgrid(*[np.concatenate([awkward, -awkward])] * 2)
    x = np.concatenate([grid[0].ravel(), np.exp2(rng.uniform(-12, 12, 3000)), [1.01, -3.5]])
    y = np.concatenate([grid[1].ravel(), rng.uniform(-9, 9, 3000), [5000, 7]])
    x, y = x.astype(np.float32), y.astype(np.float32)
    with np.errstate(all="ignore"):
        assert_close(apply(target, "powf", x, y), x.astype(np.float64) ** y, is_power=True)


def test_a_square_is_exact(target):
    body = """%two = arith.constant dense<2.0> : tensor<9xf32>
        %y = math.powf %0, %two : tensor<9xf32>"""
    type_ = tensor([9], "f32")
    x = np.random.default_rng(2).normal(size=9).astype(np.float32)
    np.testing.assert_array_equal(target.compile(function([type_], type_, body)).main(x), x * x)


EXTREMES = {
    "arith.maxnumf %a, %b": lambda a, b: np.where(np.isnan(a) | is_below(a, b), b, a),
    "arith.minimumf %a, %b": lambda a, b: np.where(np.isnan(b) | is_below(b, a), b, a),
    "arith.select %above, %a, %b": lambda a, b: np.where(a > b, a, b),
    "arith.select %stored, %a, %b": lambda a, b: np.where(a >= b, a, b),
    "arith.select %not_below, %a, %b": lambda a, b: np.where(a >= b, a, b),
}


def is_below(a, b):
    return (a < b) | ((a == b) & np.signbit(a))


@pytest.mark.parametrize("op", EXTREMES)
@pytest.mark.parametrize(
    ("element", "dtype", "cast"), [("f16", np.float16, "extf"), ("f32", np.float32, "bitcast")]
)
def test_a_choice_keeps_nan_and_the_sign_of_zero(target, op, element, dtype, cast):
    given, floats, same = tensor([36], element), tensor([36], "f32"), "affine_map<(i) -> (i)>"
    body = f"""%y = smalti.map [36] ins(%0, %1 : {given}, {given})
            indexing [{same}, {same}, {same}] {{
        ^bb0(%left: {element}, %right: {element}):
            %a = arith.{cast} %left : {element} to f32
            %b = arith.{cast} %right : {element} to f32
            %above = arith.cmpf ogt, %a, %b : f32
            %not_below = arith.cmpf oge, %a, %b : f32
            %byte = arith.extui %not_below : i1 to i8
            %zero = arith.constant 0 : i8
            %stored = arith.cmpi ne, %byte, %zero : i8
            %chosen = {op} : f32
            smalti.yield %chosen : f32
        }} -> {floats}"""
    values = np.array([0.0, -0.0, 1, -2, np.inf, np.nan], dtype)
    a, b = (grid.ravel() for grid in np.meshgrid(values, values))
    actual = target.compile(function([given, given], floats, body)).main(a, b)
    expected = EXTREMES[op](a, b)
    np.testing.assert_array_equal(actual, expected)
    np.testing.assert_array_equal(
        np.signbit(actual[actual == 0]), np.signbit(expected[actual == 0])
    )
