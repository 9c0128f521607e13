"""Programs in upstream MLIR's dialects, against NumPy."""

import numpy as np
import pytest
from support import assert_same, function, tensor, whole_numbers

import smalti
from smalti._arrays import DTYPES


def affine(loops, axes):
    return f"affine_map<({', '.join(loops)}) -> ({', '.join(axes)})>"


def generic(spec, types, body, operands="%0, %1", init="%2"):
    """A linalg.generic whose maps are those of an einsum."""
    terms = spec.replace("->", ",").split(",")
    loops = sorted(set("".join(terms)))
    kinds = ", ".join('"parallel"' if loop in terms[-1] else '"reduction"' for loop in loops)
    maps = ", ".join(affine(loops, term) for term in terms)
    return f"""%y = linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}
        ins({operands} : {", ".join(types[:-1])}) outs({init} : {types[-1]}) {{
        {body}
    }} -> {types[-1]}"""


@pytest.mark.parametrize("seed", range(12))
def test_any_contraction_is_its_einsum(device, seed):
    rng = np.random.default_rng(seed)
    roles = {loop: rng.choice(["abc", "ac", "bc", "ab", "ab"]) for loop in "ijklm"[: 2 + seed % 4]}
    roles["i"] = "ab"
    sizes = {loop: int(rng.integers(1, 7)) for loop in roles}
    known = {loop: size if rng.random() < 0.6 else None for loop, size in sizes.items()}
    terms = ["".join(rng.permutation([x for x in roles if side in roles[x]])) for side in "abc"]
    spec = f"{terms[0]},{terms[1]}->{terms[2]}"
    narrow, wide, cast, kind = [
        ("f32", "f32", None, "f"),
        ("f16", "f32", "extf", "f"),
        ("i8", "i32", "extsi", "i"),
        ("i8", "i32", "extui", "i"),
        ("i8", "f32", "sitofp", "f"),
    ][seed % 5]
    elements = [narrow, narrow, wide]
    types = [tensor([known[x] for x in t], e) for t, e in zip(terms, elements, strict=True)]
    casts = "".join(f"%{x}w = arith.{cast} %{x} : {narrow} to {wide}\n" for x in "ab" if cast)
    body = f"""^bb0(%a: {narrow}, %b: {narrow}, %c: {wide}):
        {casts}
        %p = arith.mul{kind} {"%aw, %bw" if cast else "%a, %b"} : {wide}
        %s = arith.add{kind} %c, %p : {wide}
        linalg.yield %s : {wide}"""
    a, b, c = (
        np.asarray(whole_numbers(rng, [sizes[x] for x in t], e))
        for t, e in zip(terms, elements, strict=True)
    )
    module = smalti.compile(function(types, types[2], generic(spec, types, body)), device)
    factors = [(x.view(np.uint8) if cast == "extui" else x).astype(np.int64) for x in (a, b)]
    expected = np.asarray(np.einsum(spec, *factors) + c.astype(np.int64)).astype(c.dtype)
    assert_same(module.main(a, b, c), expected)


@pytest.mark.parametrize(
    ("op", "spec", "shapes"),
    [
        ("matvec", "mk,k->m", [(5, 7), (7,), (5,)]),
        ("vecmat", "k,kn->n", [(7,), (7, 5), (5,)]),
        ("dot", "k,k->", [(7,), (7,), ()]),
        ("batch_matvec", "bmk,bk->bm", [(2, 5, 7), (2, 7), (2, 5)]),
        ("batch_reduce_matmul", "bmk,bkn->mn", [(2, 5, 7), (2, 7, 3), (5, 3)]),
        ("batch_mmt4d", "bmkij,bnklj->bmnil", [(2, 3, 4, 8, 2), (2, 2, 4, 4, 2), (2, 3, 2, 8, 4)]),
    ],
)
def test_named_contractions(device, op, spec, shapes):
    rng = np.random.default_rng(1)
    types = [tensor(shape, "f32") for shape in shapes]
    body = f"%y = linalg.{op} ins(%0, %1 : {types[0]}, {types[1]}) outs(%2 : {types[2]}) -> "
    a, b, c = (np.asarray(whole_numbers(rng, shape, "f32")) for shape in shapes)
    module = smalti.compile(function(types, types[2], body + types[2]), device)
    assert_same(module.main(a, b, c), np.asarray(np.einsum(spec, a, b) + c))


def test_quantized_matmul_subtracts_its_zero_points(device):
    rng = np.random.default_rng(2)
    types = [tensor((5, 70), "i8"), tensor((70, 9), "i8"), tensor((), "i32")]
    result = tensor((5, 9), "i32")
    body = f"""%za = tensor.extract %2[] : {types[2]}
        %zb = arith.constant -300 : i32
        %zero = arith.constant 0 : i32
        %empty = tensor.empty() : {result}
        %c = linalg.fill ins(%zero : i32) outs(%empty : {result}) -> {result}
        %y = linalg.quantized_matmul ins(%0, %1, %za, %zb : {types[0]}, {types[1]}, i32, i32)
            outs(%c : {result}) -> {result}"""
    a, b = whole_numbers(rng, (5, 70), "i8"), whole_numbers(rng, (70, 9), "i8")
    actual = smalti.compile(function(types, result, body), device).main(
        a, b, np.array(200, np.int32)
    )
    assert_same(actual, (a.astype(np.int32) - 200) @ (b.astype(np.int32) + 300))


@pytest.mark.parametrize("element", ["f32", "f16", "bf16"])
def test_elementwise_ops_round_each_step(target, element):
    rng = np.random.default_rng(3)
    types = [tensor((None, 33), element), tensor((33,), element), tensor((33, None), element)]
    body = f"""^bb0(%a: {element}, %b: {element}, %c: {element}):
        %p = arith.mulf %a, %b : {element}
        %q = arith.divf %p, %three : {element}
        %s = arith.subf %q, %c : {element}
        %r = arith.maximumf %s, %a : {element}
        linalg.yield %r : {element}"""
    source = f"%three = arith.constant 3.0 : {element}\n" + generic("ij,j->ji", types, body)
    dtype = DTYPES[element]
    a, b, c = (rng.normal(size=shape).astype(dtype) for shape in [(19, 33), (33,), (33, 19)])
    a[0, 0] = c[1, 1] = np.nan
    expected = np.maximum(a * b / np.array(3, dtype) - c.T, a).T
    actual = target.compile(function(types, types[2], source)).main(a, b, c)
    assert_same(actual.astype(np.float32), expected.astype(np.float32))


def test_integer_ops_wrap_and_compare(target):
    rng = np.random.default_rng(4)
    t = tensor((67,), "i8")
    body = """^bb0(%a: i8, %b: i8, %c: i8):
        %p = arith.muli %a, %b : i8
        %less = arith.cmpi slt, %p, %c : i8
        %bit = arith.extui %less : i1 to i8
        %m = arith.minui %p, %a : i8
        %r = arith.addi %m, %bit : i8
        linalg.yield %r : i8"""
    a, b, c = (whole_numbers(rng, 67, "i8") for _ in range(3))
    least = np.minimum((a * b).view(np.uint8), a.view(np.uint8)).view(np.int8)
    module = target.compile(function([t] * 3, t, generic("i,i->i", [t] * 3, body)))
    assert_same(module.main(a, b, c), least + (a * b < c))


@pytest.mark.parametrize(
    ("op", "oracle"),
    [
        ("maxnumf", np.fmax),
        ("minnumf", np.fmin),
        ("maximumf", np.maximum),
        ("minimumf", np.minimum),
    ],
)
def test_extremes_treat_nan_as_their_names_say(target, op, oracle):
    t = tensor((25,), "f16")
    values = np.array([np.nan, -np.inf, -1, 0.5, 3], np.float16)
    a, b = np.repeat(values, 5), np.tile(values, 5)
    module = target.compile(function([t, t], t, f"%y = arith.{op} %0, %1 : {t}"))
    assert_same(module.main(a, b), oracle(a, b))


@pytest.mark.parametrize("element", ["f16", "bf16"])
@pytest.mark.parametrize(("op", "seen"), [("sitofp", np.int16), ("uitofp", np.uint16)])
def test_integers_convert_to_narrow_floats(target, element, op, seen):
    types = tensor((65536,), "i16"), tensor((65536,), element)
    module = target.compile(
        function(types[:1], types[1], f"%y = arith.{op} %0 : {types[0]} to {types[1]}")
    )
    x = np.arange(65536).astype(np.int16)
    with np.errstate(over="ignore"):
        assert_same(module.main(x), x.view(seen).astype(np.float32).astype(DTYPES[element]))


LINEAR = """
!x = tensor<2x?x64xf32>
!y = tensor<2x?x24xf32>
!w = tensor<24x64x!quant.uniform<i8:f32:0, {%s}>>
func.func @main(%%x: !x, %%stored: tensor<24x64xi8>, %%bias: tensor<24xf32>) -> !y {
  %%one = arith.constant 1 : index
  %%rows = tensor.dim %%x, %%one : !x
  %%q = quant.scast %%stored : tensor<24x64xi8> to !w
  %%w = quant.dcast %%q : !w to tensor<24x64xf32>
  %%e = tensor.empty() : tensor<64x24xf32>
  %%t = linalg.transpose ins(%%w : tensor<24x64xf32>) outs(%%e : tensor<64x24xf32>)
      permutation = [1, 0]
  %%flat = tensor.collapse_shape %%x [[0, 1], [2]] : !x into tensor<?x64xf32>
  %%all = arith.addi %%rows, %%rows : index
  %%f = tensor.empty(%%all) : tensor<?x24xf32>
  %%b = linalg.broadcast ins(%%bias : tensor<24xf32>) outs(%%f : tensor<?x24xf32>) dimensions = [0]
  %%p = linalg.matmul ins(%%flat, %%t : tensor<?x64xf32>, tensor<64x24xf32>)
      outs(%%b : tensor<?x24xf32>) -> tensor<?x24xf32>
  %%s = arith.addf %%p, %%p : tensor<?x24xf32>
  %%y = tensor.expand_shape %%s [[0, 1], [2]] output_shape [2, %%rows, 24]
      : tensor<?x24xf32> into !y
  return %%y : !y
}"""


def test_a_linear_layer_as_a_front_end_writes_it(device):
    rng = np.random.default_rng(5)
    scales, zeros = 2.0 ** rng.integers(-3, 2, 24), rng.integers(-9, 9, 24)
    parameters = ", ".join(f"{s}:{z}" for s, z in zip(scales, zeros, strict=True))
    module = smalti.compile(LINEAR % parameters, device)
    w, bias = whole_numbers(rng, (24, 64), "i8"), whole_numbers(rng, 24, "f32")
    for rows in [0, 1, 13]:
        x = whole_numbers(rng, (2, rows, 64), "f32")
        expected = 2 * (x @ ((w - zeros[:, None]) * scales[:, None]).T + bias)
        assert_same(module.main(x, w, bias), expected.astype(np.float32))


def test_dequantize_matmul_quantize_is_an_integer_product(device):
    rng = np.random.default_rng(6)
    types = [
        "tensor<9x40x!quant.uniform<u8:f32, 0.5:120>>",
        "tensor<40x7x!quant.uniform<i8:f32, 0.25>>",
    ]
    result = "tensor<9x7x!quant.uniform<i8<-127:127>:f32, 64.0:3>>"
    body = f"""%a = quant.dcast %0 : {types[0]} to tensor<9x40xf32>
        %b = quant.dcast %1 : {types[1]} to tensor<40x7xf32>
        %c = arith.constant dense<0.0> : tensor<9x7xf32>
        %p = linalg.matmul ins(%a, %b : tensor<9x40xf32>, tensor<40x7xf32>)
            outs(%c : tensor<9x7xf32>) -> tensor<9x7xf32>
        %y = quant.qcast %p : tensor<9x7xf32> to {result}"""
    a, b = whole_numbers(rng, (9, 40), "ui8"), whole_numbers(rng, (40, 7), "i8")
    expected = np.clip(np.rint((a - 120.0) @ b / 512) + 3, -127, 127).astype(np.int8)
    assert_same(smalti.compile(function(types, result, body), device).main(a, b), expected)


def test_blocks_of_a_quantized_type_have_their_own_parameters(device):
    stored = "tensor<2x4x!quant.uniform<i8:f32:{0:1, 1:2}, {{0.5:1, 2.0:-2}, {4.0:3, 0.25:0}}>>"
    result = tensor((2, 4), "f32")
    source = function([stored], result, f"%y = quant.dcast %0 : {stored} to {result}")
    x = np.arange(8, dtype=np.int8).reshape(2, 4)
    expected = (x - np.repeat([[1, -2], [3, 0]], 2, 1)) * np.repeat([[0.5, 2], [4, 0.25]], 2, 1)
    assert_same(smalti.compile(source, device).main(x), expected.astype(np.float32))


def test_a_dense_resource_is_a_constant(device):
    t, values = tensor((3,), "f32"), np.array([1.5, -2, 7], np.float32)
    body = f"%c = arith.constant dense_resource<blob> : {t}\n%y = arith.mulf %0, %c : {t}"
    blob = f'blob: "0x04000000{values.tobytes().hex()}"'
    source = function([t], t, body) + f"\n{{-# dialect_resources: {{builtin: {{{blob}}}}} #-}}"
    assert_same(smalti.compile(source, device).main(values), values * values)


def test_an_assertion_on_sizes_refuses_a_call(device):
    t = tensor((None,), "f32")
    body = f"""%zero = arith.constant 0 : index
        %m = tensor.dim %0, %zero : {t}
        %n = tensor.dim %1, %zero : {t}
        %same = arith.cmpi eq, %m, %n : index
        cf.assert %same, "lengths differ"
        %y = arith.negf %0 : {t}"""
    module, x = smalti.compile(function([t, t], t, body), device), np.ones(3, np.float32)
    assert_same(module.main(x, x), -x)
    with pytest.raises(smalti.Error, match="lengths differ"):
        module.main(x, x[:2])
