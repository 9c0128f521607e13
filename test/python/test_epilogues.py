"""smalti.unary against float64, and the ops that a product takes into its kernel."""

import math
import re

import numpy as np
import pytest
from oracle import (
    CONVENTIONS,
    NAMES,
    PLAIN,
    Program,
    Quantization,
    assert_same_bits,
    dequantize,
    every_value,
    f32,
    physical,
    quantize,
    random_quantization,
    random_values,
    round_to,
)
from product_oracle import Matmul, Operand, draw_quantization, draw_shapes, exact_values, pick
from support import assert_same, random_tag, tensor, to_physical

from smalti._arrays import DTYPES

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
SMOOTH = ["gelu", "gelu_tanh", "silu", "sigmoid"]
BINARY = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "min": np.minimum,
    "max": np.maximum,
}
RAGGED = [1, 2, 3, 7, 15, 17, 32, 33, 65, 70]


def true_value(kind, x):
    """In float64."""
    x = np.asarray(x, np.float64)
    if kind == "gelu":
        gate = (1 + np.vectorize(math.erf, otypes=[float])(x / math.sqrt(2))) / 2
    elif kind == "gelu_tanh":
        gate = (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2
    else:
        gate = 1 / (1 + np.exp(-x))
    return gate if kind == "sigmoid" else x * gate


def bounds(kind, x):
    """The least and the greatest f32 allowed. A GPU may take a subnormal as zero."""
    if kind == "relu":
        return (np.where(x < 0, f32(0), x),) * 2
    value = true_value(kind, x)
    error = 2.0**-20 * (1 if kind == "sigmoid" else np.abs(np.float64(x))) + 2.0**-126
    return f32(value - error), f32(value + error)


def assert_between(actual, low, high):
    assert (actual.dtype, actual.shape) == (low.dtype, low.shape)
    actual, low, high = (array.astype(np.float64) for array in (actual, low, high))
    wrong = ~np.where(np.isnan(low), np.isnan(actual), (low <= actual) & (actual <= high))
    assert not wrong.any(), (
        f"{wrong.sum()} are outside, at {np.argwhere(wrong)[:5].tolist()}: "
        f"{actual[wrong][:5]}, not from {low[wrong][:5]} to {high[wrong][:5]}"
    )


def unary(target, kind, x, element, source=PLAIN, to=PLAIN, options="", tags=(None, None)):
    program = Program()
    name, type_ = program.input(x, tags[0])
    output = program.type(x.shape, element, tags[1])
    clauses = f"{program.clause('from', source)} {program.clause('to', to)} {options}"
    return program.run(
        target, f"smalti.unary {kind} {name} {clauses} : {type_} -> {output}", output
    )


def assert_dispatches(target, dispatches, *families, packs=0):
    """Products of those families and nothing else, after at most `packs` maps of the inputs."""
    if target.device == "reference":
        return
    before, products = dispatches[: -len(families)], dispatches[-len(families) :]
    assert len(before) <= packs, dispatches
    assert len(products) == len(families), dispatches
    assert all(": map," in line for line in before), dispatches
    assert all(map(re.search, families, products)), dispatches


@pytest.mark.parametrize("kind", SMOOTH)
def test_activations_are_within_their_bound(target, kind):
    rng = np.random.default_rng(0)
    magnitudes = np.concatenate(
        [
            np.linspace(0, 12, 6001),
            np.linspace(12, 110, 500),
            2.0 ** rng.uniform(-149, 128, 3000),
            [2.0**-149, 2.0**-126, np.finfo(f32).max],
        ]
    )
    x = f32(np.concatenate([magnitudes, -magnitudes]))
    assert_between(unary(target, kind, x, "f32"), *bounds(kind, x))


@pytest.mark.parametrize("kind", ["relu", *SMOOTH])
def test_activations_of_special_values(target, kind):
    x = f32([np.inf, -np.inf, np.nan])
    expected = f32([1 if kind == "sigmoid" else np.inf, 0, np.nan])
    assert_same(unary(target, kind, x, "f32"), expected)


@pytest.mark.parametrize("element", ["f32", "f16", "bf16"])
def test_relu_is_exact(target, element):
    x = every_value("f16" if element == "f16" else "bf16").astype(DTYPES[element])
    x = x[~((x != 0) & (np.abs(f32(x)) < 2.0**-126))]
    expected = np.where(x < 0, np.zeros_like(x), x)
    assert_same_bits(unary(target, "relu", x, element), expected)


@pytest.mark.parametrize("seed", range(10))
def test_quantized_activations(target, seed):
    rng = np.random.default_rng(seed)
    kind, convention = ["relu", *SMOOTH][seed % 5], pick(rng, *CONVENTIONS)
    shape = tuple(rng.choice(RAGGED[:7], rng.integers(2, 4)))
    stored, element = pick(rng, "i8", "ui8", "i4", "f16"), pick(rng, "i8", "ui8", "i16", "ui4")
    x = random_values(rng, shape, stored)
    source = PLAIN if stored == "f16" else random_quantization(rng, shape, stored)
    to = random_quantization(rng, shape, element)
    tags = [pick(rng, None, random_tag(rng, len(shape))) for _ in "xy"]
    result = unary(target, kind, x, element, source, to, f"convention {convention}", tags)
    low, high = (
        physical(quantize(bound, element, to, convention), tags[1])
        for bound in bounds(kind, dequantize(x, source))
    )
    assert_between(result, low, high)


class Chain:
    """Ops that each take the last one's result, which lies between `low` and `high`."""

    def __init__(self, case, is_open):
        self.program = Program(is_open)
        self.text, self.type = case.declare(self.program)
        self.low = self.high = case.expected()

    def _append(self, write, compute, element="f32", to=PLAIN, convention="onnx", tag=None):
        """`compute` must not decrease, unless the value so far is exact."""
        name, output = self.program.define(self.text), self.program.type(self.shape, element, tag)
        options = f"{self.program.clause('to', to)} convention {convention}"
        self.text, self.type = f"{write(name, self.type, options)} -> {output}", output
        self.low, self.high = (
            quantize(value, element, to, convention)
            for value in compute(f32(self.low), f32(self.high))
        )

    @property
    def shape(self):
        return self.low.shape

    def unary(self, kind, **result):
        self._append(
            lambda name, type_, options: f"smalti.unary {kind} {name} {options} : {type_}",
            lambda low, high: (bounds(kind, low)[0], bounds(kind, high)[1]),
            **result,
        )

    def binary(self, op, other, source=PLAIN, is_swapped=False, **result):
        other_name, other_type = self.program.input(other)
        other_name += f" {self.program.clause('from', source)}"
        order, values = -1 if is_swapped else 1, dequantize(other, source)

        def write(name, type_, options):
            names, types = [name, other_name][::order], [type_, other_type][::order]
            return f"smalti.binary {op} {', '.join(names)} {options} : {', '.join(types)}"

        self._append(
            write, lambda *both: [BINARY[op](*[x, values][::order]) for x in both], **result
        )

    def reorder(self, **result):
        self._append(
            lambda name, type_, options: f"smalti.reorder {name} {options} : {type_}",
            lambda *both: both,
            **result,
        )

    def check(self, target, case, tag=None):
        result, dispatches = self.program.bind_and_run(target, self.text, self.type)
        assert_between(result, physical(self.low, tag), physical(self.high, tag))
        # Unaligned sizes of an open product share a kernel, whatever its rows.
        families = [""] if self.program.is_open else case.families(target, case.lhs.element)
        assert_dispatches(target, dispatches, "|".join(families), packs="direct" in dispatches[-1])


def draw_product(rng):
    """Its sums are exact, and near enough to zero for an activation to bend them."""
    element, stored = pick(
        rng, ("f32", "f32"), ("f16", "f16"), ("bf16", "bf16"), ("f16", "i4"), ("i8", "i8")
    )
    lhs_shape, rhs_shape = draw_shapes(rng, RAGGED)
    lhs = Operand(exact_values(rng, lhs_shape, element))
    rhs = Operand(
        exact_values(rng, rhs_shape, stored), Quantization(), rng.random() < 0.5, "weight"
    )
    if stored == "i4":
        rhs.quantization = draw_quantization(rng, rhs.values, (32, 1), None, [0.0625, 0.125])
    elif stored == "i8":
        lhs.quantization = Quantization.of(0.01, 3)
        rhs.quantization = draw_quantization(rng, rhs.values, (0, 1), None, [0.01, 0.02])
    else:
        rhs.values = round_to(f32(rhs.values) / 16, stored)
    return Matmul(lhs, rhs, "f32")


@pytest.mark.parametrize("seed", range(15))
def test_a_layer_is_one_dispatch(target, seed):
    """A bias, an activation, a residual, and a new type and layout."""
    rng = np.random.default_rng(100 + seed)
    case = draw_product(rng)
    chain = Chain(case, is_open=seed % 3 == 2)
    if rng.random() < 0.8:
        chain.binary("add", exact_values(rng, chain.shape[-1:], "f32"))
    chain.unary(["relu", *SMOOTH][seed % 5], element=pick(rng, "f32", "f32", "f16"))
    if rng.random() < 0.6:
        chain.binary("add", exact_values(rng, chain.shape, pick(rng, "f32", "f16", "bf16")))
    element = pick(rng, "f32", "f16", "bf16", "i8", "ui8", "i4")
    to = PLAIN if "f" in element else random_quantization(rng, chain.shape, element)
    tag = pick(rng, None, random_tag(rng, len(chain.shape)))
    chain.reorder(element=element, to=to, convention=pick(rng, *CONVENTIONS), tag=tag)
    chain.check(target, case, tag)


@pytest.mark.parametrize("seed", range(12))
def test_any_binary_is_an_epilogue(target, seed):
    """With the product on either side, and the other operand broadcast or quantized."""
    rng = np.random.default_rng(200 + seed)
    case = draw_product(rng)
    chain = Chain(case, is_open=seed % 4 == 3)
    *_, rows, columns = chain.shape
    stored, element = pick(rng, "f32", "f16", "i8"), pick(rng, "f32", "f16", "i8")
    other = random_values(rng, pick(rng, chain.shape, (columns,), (rows, 1), ()), stored)
    if seed % 6 == 3:
        # The order of a sum decides the sign of a zero, and so of a quotient by it.
        chain.binary("add", np.array(0, f32))
    chain.binary(
        list(BINARY)[seed % 6],
        other,
        Quantization.of(0.05, -2) if stored == "i8" else PLAIN,
        is_swapped=seed >= 6,
        element=element,
        to=Quantization.of(0.1, 5, is_constant=False) if element == "i8" else PLAIN,
        convention=pick(rng, *CONVENTIONS),
    )
    chain.check(target, case)


def test_fusion_keeps_the_rounding_between_two_ops(target):
    """2049 is not an f16."""
    case = Matmul(
        Operand(f32([[2048, 1]] * 9)), Operand(np.ones((2, 3), f32), source="weight"), "f16"
    )
    chain = Chain(case, is_open=False)
    chain.binary("sub", np.array(2048, f32))
    assert not chain.low.any()
    chain.check(target, case)


def test_a_value_with_two_users(target):
    rng = np.random.default_rng(1)
    x, w = exact_values(rng, (19, 33), "f32"), exact_values(rng, (33, 21), "f32")
    module = target.compile("""
        !H = tensor<?x21xf32>
        func.func @returned(%x: tensor<?x33xf32>, %w: tensor<33x21xf32>) -> (!H, !H) {
          %h = smalti.matmul %x, %w : tensor<?x33xf32>, tensor<33x21xf32> -> !H
          %y = smalti.unary relu %h : !H -> !H
          return %h, %y : !H, !H
        }
        func.func @gated(%x: tensor<?x33xf32>, %w: tensor<33x21xf32>) -> !H {
          %h = smalti.matmul %x, %w : tensor<?x33xf32>, tensor<33x21xf32> -> !H
          %g = smalti.unary relu %h : !H -> !H
          %y = smalti.binary mul %g, %h : !H, !H -> !H
          return %y : !H
        }""")
    product, rectified = module.returned(x, w)
    assert_same(product, x @ w)
    assert_same(rectified, np.maximum(x @ w, 0))
    assert_same(module.gated(x, w), np.maximum(x @ w, 0) * (x @ w))
    for main in (module.returned, module.gated):
        assert main.explain(x, w).count(target.family("f32", 19)) == 1


@pytest.mark.parametrize("is_open", [False, True], ids=["static", "run-time"])
@pytest.mark.parametrize("element", ["f32", "f16"])
def test_two_products_with_nothing_between(target, element, is_open):
    rng = np.random.default_rng(2)
    x, v, w = (exact_values(rng, shape, element) for shape in ((19, 33), (33, 21), (21, 10)))
    program = Program(is_open)
    (a, a_type), (b, b_type), (c, c_type) = map(program.input, (x, v, w))
    program.mark_weights(1)
    hidden, output = program.type((19, 21), element), program.type((19, 10), "f32")
    h = program.define(f"smalti.matmul {a}, {b} : {a_type}, {b_type} -> {hidden}")
    result, dispatches = program.bind_and_run(
        target, f"smalti.matmul {h}, {c} : {hidden}, {c_type} -> {output}", output
    )
    assert_same(result, f32(x) @ f32(v) @ f32(w))
    assert_dispatches(
        target, dispatches, *[target.family(element, 19)] * 2, packs="direct" in dispatches[-1]
    )


def packed_product(program, lhs, rhs, sizes, tile):
    """pack, mmt4d and unpack of f32 operands, each of which is a name and a type."""
    (m, n, k), (m0, n0, k0) = sizes, tile

    def packed(shape, tag):
        return tensor(to_physical(np.empty(shape), tag).shape, "f32")

    tags = f"AB{m0}a{k0}b", f"BA{n0}b{k0}a", f"AB{m0}a{n0}b"
    a_type, b_type, c_type = map(packed, ((m, k), (k, n), (m, n)), tags)
    a = program.define(f'smalti.pack {lhs[0]} to <"{tags[0]}"> : {lhs[1]} -> {a_type}')
    b = program.define(f'smalti.pack {rhs[0]} to <"{tags[1]}"> : {rhs[1]} -> {b_type}')
    c = program.define(f"smalti.mmt4d {a}, {b} : {a_type}, {b_type} -> {c_type}")
    output = tensor((m, n), "f32")
    return f'smalti.unpack {c} from <"{tags[2]}"> : {c_type} -> {output}', output


@pytest.mark.parametrize(
    ("sizes", "first", "second"),
    [
        pytest.param((32, 16, 24, 16), (8, 8, 4), (8, 8, 8), id="same tiles"),
        pytest.param((19, 13, 21, 10), (8, 8, 4), (8, 8, 8), id="ragged"),
        pytest.param((19, 13, 21, 10), (6, 16, 1), (4, 8, 2), id="other tiles"),
    ],
)
def test_no_repacking_between_packed_products(target, sizes, first, second):
    rng = np.random.default_rng(3)
    m, k, h, n = sizes
    x, v, w = (exact_values(rng, shape, "f32") for shape in ((m, k), (k, h), (h, n)))
    program = Program()
    a, b, c = map(program.input, (x, v, w))
    program.mark_weights(1)
    text, type_ = packed_product(program, a, b, (m, h, k), first)
    last = packed_product(program, (program.define(text), type_), c, (m, n, h), second)
    result, dispatches = program.bind_and_run(target, *last)
    assert_same(result, x @ v @ w)
    assert_dispatches(target, dispatches, *[target.family("f32", m)] * 2, packs=1)


@pytest.mark.parametrize("form", ["plain", "AB16a16b", "BA5b3a", "mmt4d"])
def test_padding_stays_out_of_a_later_sum(target, form):
    """1 / 0 in the padding, times a zero of the next operand's, would be NaN."""
    program = Program()
    a, b, c = (program.input(np.ones(shape, f32)) for shape in ((8, 4), (4, 3), (3, 2)))
    one, one_type = program.constant(np.ones((), f32))

    def product(lhs, rhs, sizes, tag=None):
        if form == "mmt4d":
            return packed_product(program, lhs, rhs, sizes, (16, 8, 8))
        output = tensor(sizes[:2], "f32", tag)
        return f"smalti.matmul {lhs[0]}, {rhs[0]} : {lhs[1]}, {rhs[1]} -> {output}", output

    text, type_ = product(a, b, (8, 3, 4), None if form == "plain" else form)
    h = program.define(text)
    inverse = program.define(f"smalti.binary div {one}, {h} : {one_type}, {type_} -> {type_}")
    result, _ = program.bind_and_run(target, *product((inverse, type_), c, (8, 2, 3)))
    assert result.tolist() == [[0.75, 0.75]] * 8


def test_a_quantized_mlp_is_two_dispatches(target):
    rng = np.random.default_rng(4)
    v, w = (
        Operand(exact_values(rng, shape, "i8"), is_transposed=True, source="weight")
        for shape in ((40, 72), (72, 19))
    )
    for weights in (v, w):
        weights.quantization = draw_quantization(rng, weights.values, (0, 1), None, [0.01, 0.02])
    source, hidden, to = (Quantization.of(*pair) for pair in ((0.02, 3), (0.2, -128), (0.9, 1)))
    bias = exact_values(rng, (72,), "f32")

    def first(x):
        return Matmul(Operand(x, source), v, "f32", bias=bias)

    program = Program(open_sizes=[5])
    text, floats = first(np.zeros((5, 40), np.int8)).declare(program)
    program.mark_weights(len(program.inputs) - 1)  # The bias.
    bytes_, output = program.type((5, 72), "i8"), program.type((5, 19), "i8")
    h = program.define(text)
    h = program.define(
        f"smalti.unary relu {h} {program.clause('to', hidden)} : {floats} -> {bytes_}"
    )
    rhs, rhs_type = w.declare(program)
    operands = f"{h} {program.clause('from', hidden)}, {rhs} {program.clause('to', to)}"
    main = program.bind(
        target, f"smalti.matmul {operands} : {bytes_}, {rhs_type} -> {output}", output
    )
    for rows in (1, 5, 33, 130):
        x = exact_values(rng, (rows, 40), "i8")
        activations = quantize(np.maximum(first(x).expected(), 0), "i8", hidden)
        assert_same(main(x), Matmul(Operand(activations, hidden), w, "i8", to).expected())
        assert_dispatches(
            target, main.explain(x).splitlines(), *[target.family("i8", rows)] * 2, packs=1
        )


@pytest.mark.parametrize(("stored", "blocks"), [("i8", (0, 1)), ("ui4", (32, 1))])
def test_a_product_takes_in_a_dequantize(target, stored, blocks):
    rng = np.random.default_rng(5)
    x = exact_values(rng, (19, 128), "f32")
    w = Operand(exact_values(rng, (128, 64), stored), source="weight")
    w.quantization = draw_quantization(rng, w.values, blocks, blocks, [0.5, 0.25])
    program = Program()
    (a, a_type), (b, b_type) = program.input(x), w.declare(program)
    floats, output = tensor((128, 64), "f32"), tensor((19, 64), "f32")
    b = program.define(f"smalti.dequantize {b} : {b_type} -> {floats}")
    main = program.bind(target, f"smalti.matmul {a}, {b} : {a_type}, {floats} -> {output}", output)
    assert_same(main(x), x @ dequantize(w.values, w.quantization))
    assert_dispatches(target, main.explain(x).splitlines(), target.family("f32", 19))
    if target.device != "reference":
        assert main.kept_bytes < 2 * w.values.size


@pytest.mark.parametrize("element", ["f16", "bf16"])
def test_a_product_takes_in_a_narrowing_reorder(target, element):
    """The rounding shows: it takes the inputs to whole numbers."""
    rng = np.random.default_rng(6)
    x, w = exact_values(rng, (19, 40), "f32"), exact_values(rng, (40, 21), element)
    program = Program()
    (a, a_type), (b, b_type) = program.input(x * f32(1 + 2.0**-13)), program.input(w)
    program.mark_weights(1)
    narrow, output = tensor(x.shape, NAMES[w.dtype]), tensor((19, 21), "f32")
    a = program.define(f"smalti.reorder {a} : {a_type} -> {narrow}")
    result, dispatches = program.bind_and_run(
        target, f"smalti.matmul {a}, {b} : {narrow}, {b_type} -> {output}", output
    )
    assert_same(result, x @ f32(w))
    assert_dispatches(
        target, dispatches, target.family(element, 19), packs="direct" in dispatches[-1]
    )
