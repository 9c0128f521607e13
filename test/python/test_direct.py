"""The GPU kernel that builds its fragments in registers, at tiles of every kind."""

import json
import subprocess

import numpy as np
import pytest
from oracle import Program, Quantization
from product_oracle import Matmul, Operand, draw_quantization, draw_shapes, exact_values, pick
from support import TARGETS, assert_same

import smalti

(VULKAN,) = (target for target in TARGETS if target.name == "vulkan")
DIRECT = "cooperative-matrix-direct"
pytestmark = pytest.mark.skipif(
    not VULKAN.has("fragment-order"), reason="the device has no fragment-order"
)


def get_shape():
    features = smalti.describe("vulkan")["features"]
    order = next(feature for feature in features if feature.startswith("fragment-order"))
    return [int(size) for size in order.split()[1].split("x")]


def draw_config(rng):
    m, n, k = get_shape()
    subtile = [m * pick(rng, 1, 2), n * pick(rng, 1, 2)]
    splits = pick(rng, 1, 1, 2, 4)
    tile = [size * pick(rng, 1, 2) for size in subtile] + [k * splits * pick(rng, 1, 2, 3, 4, 8)]
    return f'family = "{DIRECT}", tile = {tile}, subtile = {subtile}, splits = {splits}'


@pytest.mark.parametrize("seed", range(30))
def test_any_tiles(seed):
    rng = np.random.default_rng(seed)
    stored = ["f16", "i4", "ui4", "i8", "f8E4M3FN", "f4E2M1FN"][seed % 6]
    lhs_shape, rhs_shape = draw_shapes(rng, [0, 1, 7, 16, 17, 48, 65, 128, 200, 321])
    lhs = Operand(exact_values(rng, lhs_shape, "f16"), is_transposed=rng.random() < 0.3)
    source = pick(rng, "input", "weight", "weight")
    rhs = Operand(exact_values(rng, rhs_shape, stored), Quantization(), rng.random() < 0.5, source)
    if stored != "f16":
        blocks = (pick(rng, 8, 16, 24, 32, 128), 1)
        zeros = pick(rng, None, blocks) if "i" in stored else None
        rhs.quantization = draw_quantization(rng, rhs.values, blocks, zeros, [0.5, 1])
    case = Matmul(lhs, rhs, "f32")
    result, dispatches = case.run(VULKAN, is_open=seed % 5 == 4, config=draw_config(rng))
    assert DIRECT in dispatches[-1]
    assert_same(result, case.expected())


def test_an_infinity_stays_out_of_other_sums():
    """What is read again for a ragged end must count for nothing."""
    x, w = np.ones((3, 37), np.float16), np.ones((37, 5), np.float16)
    x[1, -1] = w[-1, 2] = np.inf
    case = Matmul(Operand(x), Operand(w, source="weight"), "f32")
    result, dispatches = case.run(VULKAN)
    assert DIRECT in dispatches[-1]
    assert_same(result, np.float32([[37, 37, np.inf, 37, 37], [np.inf] * 5])[[0, 1, 0]])


@pytest.mark.parametrize("element", ["f8E4M3FN", "f4E2M1FN"])
def test_small_floats_from_one_ragged_trip_take_another_kernel(element):
    """NVIDIA's shader compiler crashes on the direct one."""
    depth = get_shape()[2] + 1
    lhs, rhs = f"tensor<32x{depth}xf16>", f"tensor<{depth}x138xf16>"
    result = f"tensor<32x138x{element}>"
    source = f"""
        func.func @main(%x: {lhs}, %w: {rhs} {{smalti.weight}}) -> {result} {{
          %scale = arith.constant dense<{depth}.0> : tensor<f32>
          %q = smalti.quantization scale(%scale : tensor<f32>)
          %y = smalti.matmul %x, %w to %q : {lhs}, {rhs} -> {result}
          return %y : {result}
        }}"""
    x, w = np.ones((32, depth), np.float16), np.ones((depth, 138), np.float16)
    main = smalti.compile(source, "vulkan").main
    assert DIRECT not in main.explain(x, w)
    assert (main(x, w).astype(np.float32) == 1).all()
    with pytest.raises(smalti.Error, match="a driver crashes"):
        smalti.compile(source, "vulkan", config=f'family = "{DIRECT}"')


def test_only_calls_of_many_rows_pack_them():
    rng = np.random.default_rng(0)
    rhs = Operand(exact_values(rng, (96, 40), "f16"), source="weight")
    case = Matmul(Operand(exact_values(rng, (3, 96), "f16")), rhs, "f32")
    program = Program(open_sizes=[3])
    main = program.bind(VULKAN, *case.declare(program))
    for rows in (100, 16, 17, 1, 0, 40):
        case.lhs.values = exact_values(rng, (rows, 96), "f16")
        assert len(main.explain(case.lhs.values).splitlines()) == 1 + (rows > 16)
        assert_same(main(case.lhs.values), case.expected())


def test_a_module_for_another_order_is_refused(tmp_path):
    description = smalti.describe("vulkan")
    for index, feature in enumerate(description["features"]):
        if feature.startswith("fragment-order"):
            *words, steps = feature.split()
            first, second, *rest = steps.split(",")
            description["features"][index] = " ".join([*words, ",".join([second, first, *rest])])
    (tmp_path / "other.json").write_text(json.dumps(description))
    source = """
        !T = tensor<32x32xf16>
        func.func @main(%x: !T, %w: !T {smalti.weight}) -> !T {
          %y = smalti.matmul %x, %w : !T, !T -> !T
          return %y : !T
        }"""
    command = ["smalti-compile", "-", "--target=other.json", "-o", "other.smalti"]
    subprocess.run(command, input=source.encode(), cwd=tmp_path, check=True)
    with pytest.raises(smalti.Error, match="fragment-order"):
        smalti.load(tmp_path / "other.smalti", "vulkan")
