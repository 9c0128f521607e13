"""Function.bind, and the work that is done once for weights and constants."""

import gc

import numpy as np
import pytest
from oracle import Program, f32
from product_oracle import Matmul, Operand, draw_quantization, exact_values
from support import assert_same, function, tensor

import smalti

LAYER = """
func.func @main(%w: tensor<48x32xf32> {smalti.weight}, %x: tensor<?x32xf32>,
                %bias: tensor<48xf32> {smalti.weight}) -> tensor<?x48xf32> {
  %y = smalti.matmul %x, %w transposed bias(%bias : tensor<48xf32>)
      : tensor<?x32xf32>, tensor<48x32xf32> -> tensor<?x48xf32>
  return %y : tensor<?x48xf32>
}"""


def draw(seed, *shapes):
    rng = np.random.default_rng(seed)
    return [exact_values(rng, shape, "f32") for shape in shapes]


def literal(array):
    return f'arith.constant dense<"0x{array.tobytes().hex()}"> : {tensor(array.shape, "f32")}'


def assert_one_product(target, main, x, rows):
    (dispatch,) = main.explain(x).splitlines()
    assert target.family("f32", rows) in dispatch


def test_wrong_weights_are_refused(device):
    w, x, bias = draw(0, (48, 32), (5, 32), (48,))
    main = smalti.compile(LAYER, device).main
    for weights, error, message in [
        ((), TypeError, "takes 2 weights, not 0"),
        ((w,), TypeError, "takes 2 weights, not 1"),
        ((w, x, bias), TypeError, "takes 2 weights, not 3"),
        ((w.astype(np.float16), bias), TypeError, "weight 0 .* float32, not float16"),
        ((w, bias.astype(np.float64)), TypeError, "weight 1 .* float32, not float64"),
        ((w.T, bias), smalti.Error, "weight 0 .*<48x32xf32>.*<32x48xf32>"),
        ((w, bias[:47]), smalti.Error, "weight 1 .*<48xf32>.*<47xf32>"),
        ((w, bias[None]), smalti.Error, "weight 1 .*<48xf32>.*<1x48xf32>"),
    ]:
        with pytest.raises(error, match=message):
            main.bind(*weights)
    bound = main.bind(w, bias)
    with pytest.raises(TypeError, match=r"takes 1 inputs?, not 3"):
        bound(w, x, bias)
    with pytest.raises(TypeError, match="takes 0 weights, not 2"):
        bound.bind(w, bias)
    assert bound.input_shapes == [(None, 32)]
    assert_same(bound(x), x @ w.T + bias)


def test_each_binding_has_its_own_weights(target):
    v, w, x, bias = draw(1, (48, 32), (48, 32), (19, 32), (48,))
    main = target.compile(LAYER).main
    first = main.bind(v, bias)
    assert_same(first(x), x @ v.T + bias)
    second = main.bind(np.asfortranarray(w), bias[::-1])
    assert_same(main(-w, x, bias), x @ -w.T + bias)
    assert_same(second(x), x @ w.T + bias[::-1])
    assert_same(first(x), x @ v.T + bias)
    del main, first
    gc.collect()
    assert_same(second(x[:2]), x[:2] @ w.T + bias[::-1])


def test_bound_and_unbound_give_the_same_bits(target):
    """Although these sums depend on their order."""
    rng = np.random.default_rng(2)
    w, bias = rng.standard_normal((48, 32), f32), rng.standard_normal(48, f32)
    main = target.compile(LAYER).main
    bound = main.bind(w, bias)
    for rows in (1, 7, 70, 0):
        x = rng.standard_normal((rows, 32), f32)
        assert_same(bound(x), main(w, x, bias))
        assert_one_product(target, bound, x, rows)


def test_an_unbound_function_packs_in_each_call(target):
    w, x, bias = draw(3, (48, 32), (9, 32), (48,))
    main = target.compile(LAYER).main
    for _ in range(2):
        assert_same(main(w, x, bias), x @ w.T + bias)
        w += 1
    assert main.kept_bytes == 0


def test_run_time_sizes_of_weights(target):
    main = target.compile(LAYER.replace("48", "?").replace("x32x", "x?x")).main
    for n, k in ((21, 33), (1, 70), (40, 0), (0, 3)):
        w, x, bias = draw(4, (n, k), (19, k), (n,))
        bound = main.bind(w, bias)
        for wrong in (k + 1, k + 32):
            with pytest.raises(smalti.Error, match=str(wrong)):
                bound(np.ones((19, wrong), f32))
        assert_same(bound(x), x @ w.T + bias)
        with pytest.raises(smalti.Error, match=str(n + 1)):
            main.bind(w, np.ones(n + 1, f32))(x)


def test_constants_are_packed_at_load_and_dropped(target):
    w, x = draw(5, (128, 64), (19, 64))
    lhs, output = tensor((None, 64), "f32"), tensor((None, 128), "f32")
    body = f"""%w = {literal(w)}
        %y = smalti.matmul %0, %w transposed : {lhs}, tensor<128x64xf32> -> {output}"""
    main = target.compile(function([lhs], output, body)).main
    assert_same(main(x), x @ w.T)
    assert_one_product(target, main, x, 19)
    if target.device != "reference":
        assert w.nbytes <= main.kept_bytes <= 1.15 * w.nbytes


def test_functions_that_share_a_constant(target):
    """Each wants it in another form."""
    w, x = draw(6, (32, 32), (19, 32))
    module = target.compile(f"""
        !X = tensor<19x32xf32>
        !W = tensor<32x32xf32>
        func.func @plain(%x: !X) -> !X {{
          %w = {literal(w)}
          %y = smalti.matmul %x, %w : !X, !W -> !X
          return %y : !X
        }}
        func.func @both(%x: !X) -> !X {{
          %w = {literal(w)}
          %h = smalti.matmul %x, %w transposed : !X, !W -> !X
          %y = smalti.matmul %h, %w : !X, !W -> !X
          return %y : !X
        }}
        func.func @added(%x: !X, %v: !W {{smalti.weight}}) -> (!X, !W) {{
          %w = {literal(w)}
          %sum = smalti.binary add %v, %w : !W, !W -> !W
          %y = smalti.matmul %x, %sum : !X, !W -> !X
          return %y, %w : !X, !W
        }}""")
    added = module.added.bind(w.T)
    for _ in range(2):
        assert_same(module.plain(x), x @ w)
        assert_same(module.both(x), x @ w.T @ w)
        product, constant = added(x)
        assert_same(product, x @ (w.T + w))
        assert_same(constant, w)
        constant[...] = 0


def test_results_that_depend_only_on_weights(target):
    v, w = draw(7, (19, 7), (7, 5))
    main = target.compile("""
        !V = tensor<?x7xf32>
        !Y = tensor<?x5xf32>
        func.func @main(%v: !V {smalti.weight}, %w: tensor<7x5xf32> {smalti.weight}) -> (!Y, !V) {
          %y = smalti.matmul %v, %w : !V, tensor<7x5xf32> -> !Y
          return %y, %v : !Y, !V
        }""").main
    given = v.copy()
    bound = main.bind(given, w)
    given[...] = 0
    for run in (bound, bound, lambda: main(v, w)):
        product, same = run()
        assert_same(product, v @ w)
        assert_same(same, v)
        product[...], same[...] = 0, 0


@pytest.mark.parametrize("is_open", [False, True], ids=["static", "run-time"])
@pytest.mark.parametrize(
    ("lhs", "rhs"), [((3, 19, 33), (3, 33, 21)), ((2, 1, 19, 33), (3, 33, 21))], ids=str
)
def test_batched_weights(target, lhs, rhs, is_open):
    x, w = draw(8, lhs, rhs)
    case = Matmul(Operand(x), Operand(w, is_transposed=True, source="weight"), "f32")
    result, (dispatch,) = case.run(target, is_open)
    assert_same(result, x @ w)
    assert target.family("f32", 19) in dispatch


@pytest.mark.parametrize("is_transposed", [False, True], ids=["plain", "transposed"])
@pytest.mark.parametrize("element", ["f16", "i8"])
def test_weights_on_the_left(target, element, is_transposed):
    rng = np.random.default_rng(9)
    lhs = Operand(
        exact_values(rng, (37, 50), element), is_transposed=is_transposed, source="weight"
    )
    if element == "i8":
        lhs.quantization = draw_quantization(rng, lhs.values, (1, 0), (1, 0), [0.5, 0.03])
    case = Matmul(lhs, Operand(exact_values(rng, (50, 3), element)), "f32")
    program = Program(open_sizes=[3])
    main = program.bind(target, *case.declare(program))
    for columns in (1, 40, 3):
        case.rhs.values = exact_values(rng, (50, columns), element)
        assert_same(main(case.rhs.values), case.expected())
    assert target.family(element, 37) in main.explain(case.rhs.values).splitlines()[-1]


@pytest.mark.parametrize(("element", "stored"), [("f16", "i4"), ("f32", "ui4"), ("i8", "i4")])
def test_four_bit_weights_stay_small(target, element, stored):
    rng = np.random.default_rng(10)
    rhs = Operand(exact_values(rng, (256, 192), stored), is_transposed=True, source="weight")
    zero_blocks = (32, 1) if stored == "ui4" else None
    rhs.quantization = draw_quantization(rng, rhs.values, (32, 1), zero_blocks, [0.5, 1])
    scale = rhs.quantization.scale
    scale.values = scale.values.astype(np.float16)
    case = Matmul(Operand(exact_values(rng, (3, 256), element)), rhs, "f32")
    program = Program(open_sizes=[3])
    main = program.bind(target, *case.declare(program))
    assert_same(main(case.lhs.values), case.expected())
    if target.device != "reference":
        nibbles = rhs.values.size + (scale.values.size if zero_blocks else 0)
        size = nibbles // 2 + scale.values.nbytes
        assert size <= main.kept_bytes <= 1.15 * size
