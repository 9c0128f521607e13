"""Tensors in 3-D images, against NumPy's account of their physical arrays."""

from dataclasses import dataclass

import numpy as np
import pytest
from oracle import NAMES, Program, assert_same_bits, f32, random_values, round_to
from product_oracle import exact_values, pick
from support import assert_same, function, tensor

import smalti

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@dataclass(frozen=True)
class Texture:
    packed: str
    axes: tuple[int, ...] | None = None

    @staticmethod
    def draw(rng, rank, packed=None):
        axes = (*map(int, rng.permutation(3)), int(rng.integers(3)))
        return Texture(packed or pick(rng, *"WHC"[:rank]), pick(rng, None, axes, axes))

    def __str__(self):
        axes = f", axes = {list(self.axes)}" if self.axes else ""
        return f'#smalti.texture<"{self.packed}"{axes}>'

    def physical(self, array, padding=0):
        """The dimensions on z, on y and on x, and then the texel."""
        names = "NCHW"[-array.ndim :]
        *axes, batched = self.axes or (0, 1, 2, 2)
        axis = dict(zip("WHC", axes, strict=True), N=axes[batched])
        packed = names.index(self.packed)
        array = np.moveaxis(array, packed, -1)
        *others, size = array.shape
        texels = -(-size // 4)
        padded = np.full((*others, texels * 4), padding, array.dtype)
        padded[..., :size] = array
        split = np.moveaxis(padded.reshape(*others, texels, 4), -2, packed)
        # The sort is stable, so N comes before the dimension whose axis it shares.
        order = sorted(range(len(names)), key=lambda dim: -axis[names[dim]])
        return split.transpose(*order, len(names)).copy()


def physical(array, texture, padding=0):
    return texture.physical(array, padding) if texture else array


def encode(type_, texture):
    return f"{type_[:-1]}, {texture}>" if texture else type_


def declare(program, array, texture, is_weight=False):
    """An input whose padding is NaN. Returns its name and type."""
    first = len(program.inputs)
    type_ = encode(program.type(array.shape, NAMES[array.dtype]), texture)
    name = program.argument(type_, physical(array, texture, np.nan))
    if texture and program.is_open:
        sizes = [program.argument("index", np.int64(size)) for size in array.shape if size != 1]
        name = program.define(f"smalti.sized {name} [{', '.join(sizes)}] : {type_}")
    if is_weight:
        program.mark_weights(first)
    return name, type_


def assert_textures(target, dispatch, count):
    assert dispatch.count(" texture") == (count if target.device == "vulkan" else 0), dispatch


def check_reorder(target, array, element, source, result, is_open):
    program = Program(is_open)
    name, type_ = declare(program, array, source)
    output = encode(program.type(array.shape, element), result)
    actual, dispatches = program.bind_and_run(
        target, f"smalti.reorder {name} : {type_} -> {output}", output
    )
    assert_same_bits(actual, physical(round_to(array, element), result))
    if array.size:
        (dispatch,) = dispatches
        assert_textures(target, dispatch, bool(source) + bool(result))


def test_where_an_element_lies(target):
    x = np.arange(1, 11, dtype=f32).reshape(2, 5)
    for texture, expected in {
        Texture("W"): [[[1, 2, 3, 4], [5, 0, 0, 0]], [[6, 7, 8, 9], [10, 0, 0, 0]]],
        Texture("H"): [[[w, w + 5, 0, 0] for w in range(1, 6)]],
        Texture("H", (1, 0, 2, 2)): [[[w, w + 5, 0, 0]] for w in range(1, 6)],
    }.items():
        plain = tensor(x.shape, "f32")
        output = encode(plain, texture)
        source = function([plain], output, f"%y = smalti.reorder %0 : {plain} -> {output}")
        assert target.compile(source).main(x).tolist() == expected == texture.physical(x).tolist()


@pytest.mark.parametrize("direction", ["to", "from"])
@pytest.mark.parametrize(
    ("rank", "packed"), [(rank, packed) for rank in range(1, 5) for packed in "WHC"[:rank]]
)
def test_reorder(target, rank, packed, direction):
    rng = np.random.default_rng([rank, ord(packed), len(direction)])
    shape = tuple(rng.integers(1, [0, 300, 50, 14, 10][rank], rank))
    texture, stored = Texture.draw(rng, rank, packed), pick(rng, "f32", "f16")
    plain = pick(rng, stored, stored, "f32", "f16", "bf16", "i8")
    is_open = rng.random() < 0.35
    if direction == "to":
        check_reorder(target, random_values(rng, shape, plain), stored, None, texture, is_open)
    else:
        check_reorder(target, random_values(rng, shape, stored), plain, texture, None, is_open)


@pytest.mark.parametrize("seed", range(6))
def test_reorder_between_textures(target, seed):
    rng = np.random.default_rng(seed)
    rank = 2 + seed % 3
    array = random_values(rng, tuple(rng.integers(2, 12, rank)), pick(rng, "f32", "f16"))
    array.flat[:4] = [np.inf, -0.0, np.nan, 65520]
    textures = Texture.draw(rng, rank, "W"), Texture.draw(rng, rank, "HC"[rank > 2 and seed < 3])
    source, result = textures[:: pick(rng, 1, -1)]
    check_reorder(target, array, pick(rng, "f32", "f16"), source, result, is_open=seed % 2 == 1)


@pytest.mark.parametrize("is_open", [False, True], ids=["static", "run-time"])
@pytest.mark.parametrize("shape", [(0,), (0, 5), (0, 2, 3, 5)], ids=str)
def test_empty_textures(target, shape, is_open):
    check_reorder(target, np.ones(shape, f32), "f16", Texture("W"), Texture("W"), is_open)


@pytest.mark.parametrize("seed", range(16))
def test_products(target, seed):
    """The bits of the seed choose the textures among the lhs, rhs, bias and result."""
    rng = np.random.default_rng(100 + seed)
    textured = [(seed or 15) >> bit & 1 for bit in range(4)]
    element, result_element = pick(rng, "f32", "f16"), pick(rng, "f32", "f16")
    m, n, k = rng.choice([1, 2, 5, 16, 19, 33, 66], 3)
    batch = pick(rng, (), (), (3,), (2, 3))
    lhs = exact_values(rng, (*batch, m, k), element)
    rhs = exact_values(rng, (*pick(rng, batch, ()), k, n), element)
    program, texts, types = Program(is_open=seed % 5 == 0), [], []
    for values, is_texture in zip((lhs, rhs), textured, strict=False):
        is_transposed = rng.random() < 0.4
        name, type_ = declare(
            program,
            np.swapaxes(values, -1, -2) if is_transposed else values,
            Texture.draw(rng, values.ndim) if is_texture else None,
        )
        texts.append(name + " transposed" * is_transposed)
        types.append(type_)
    expected, options = f32(lhs) @ f32(rhs), ""
    if textured[2] or rng.random() < 0.3:
        bias = exact_values(rng, pick(rng, (n,), (m, 1), (m, n)), pick(rng, "f32", "f16"))
        name, type_ = declare(program, bias, Texture.draw(rng, bias.ndim) if textured[2] else None)
        expected, options = (
            expected / 2 + f32(bias) * 3,
            f"bias({name} : {type_}) alpha 0.5 beta 3.0",
        )
    texture = Texture.draw(rng, expected.ndim) if textured[3] else None
    output = encode(program.type(expected.shape, result_element), texture)
    result, dispatches = program.bind_and_run(
        target,
        f"smalti.matmul {', '.join(texts)} {options} : {', '.join(types)} -> {output}",
        output,
    )
    assert_same(result, physical(round_to(expected, result_element), texture))
    if target.device == "vulkan" and texture and texture.packed != "W":
        assert_textures(target, dispatches.pop(), 1)
        textured[3] = 0
    assert target.family(element, m) in dispatches[-1]
    assert_textures(target, dispatches[-1], sum(textured))


@pytest.mark.parametrize("packed", "WHC")
def test_a_texture_between_two_products(target, packed):
    rng = np.random.default_rng(1)
    x, v, w = (exact_values(rng, shape, "f16") for shape in ((2, 19, 33), (33, 21), (21, 10)))
    program = Program(is_open=packed == "H")
    (a, a_type), (b, b_type), (c, c_type) = map(program.input, (x, v, w))
    hidden = encode(program.type((2, 19, 21), "f16"), Texture(packed))
    output = program.type((2, 19, 10), "f32")
    h = program.define(f"smalti.matmul {a}, {b} : {a_type}, {b_type} -> {hidden}")
    h = program.define(f"smalti.unary relu {h} : {hidden} -> {hidden}")
    result, dispatches = program.bind_and_run(
        target, f"smalti.matmul {h}, {c} : {hidden}, {c_type} -> {output}", output
    )
    assert_same(result, np.maximum(f32(x) @ f32(v), 0) @ f32(w))
    assert target.family("f16", 19) in dispatches[-1]
    assert_textures(target, dispatches[-1], 1)


@pytest.mark.parametrize("is_given_plain", [False, True], ids=["texture", "reordered"])
@pytest.mark.parametrize("element", ["f32", "f16"])
def test_texture_weights(target, element, is_given_plain):
    rng = np.random.default_rng(2)
    w, texture = exact_values(rng, (37, 22), element), Texture("H", (1, 0, 2, 2))
    program = Program(open_sizes=[3])
    a, a_type = program.input(exact_values(rng, (3, 37), element))
    b, b_type = declare(program, w, None if is_given_plain else texture, is_weight=True)
    if is_given_plain:
        b = program.define(f"smalti.reorder {b} : {b_type} -> {encode(b_type, texture)}")
        b_type = encode(b_type, texture)
    output = program.type((3, 22), "f32")
    main = program.bind(target, f"smalti.matmul {a}, {b} : {a_type}, {b_type} -> {output}", output)
    for rows in (1, 40, 5):
        x = exact_values(rng, (rows, 37), element)
        assert_same(main(x), f32(x) @ f32(w))
        *reorders, dispatch = main.explain(x).splitlines()
        assert len(reorders) <= is_given_plain
        assert target.family(element, rows) in dispatch


OPEN_PRODUCT = """
!Rows = tensor<?x?xf32, #smalti.texture<"W">>
!Columns = tensor<?x?xf32, #smalti.texture<"H">>
func.func @main(%array: !Rows, %w: tensor<?x?xf32>, %m: index, %k: index) -> !Rows {
  %x = smalti.sized %array [%m, %k] : !Rows
  %t = smalti.reorder %w : tensor<?x?xf32> -> !Columns
  %y = smalti.matmul %x, %t : !Rows, !Columns -> !Rows
  return %y : !Rows
}"""


def check_open_product(main, rng, m, n, k):
    x, w = exact_values(rng, (m, k), "f32"), exact_values(rng, (k, n), "f32")
    assert_same(main(Texture("W").physical(x, np.nan), w, m, k), Texture("W").physical(x @ w))


def test_calls_with_changing_sizes(target):
    """Nothing of a larger image may show in a smaller one, or in the padding of an equal one."""
    rng, main = np.random.default_rng(3), target.compile(OPEN_PRODUCT).main
    for sizes in [(9, 8, 8), (9, 5, 5), (70, 33, 41), (1, 1, 1), (0, 3, 3), (3, 3, 0)] * 2:
        check_open_product(main, rng, *sizes)


def image_limit():
    return smalti.describe("vulkan")["limits"]["image-size"]


@pytest.mark.parametrize("dim", ["W", "H", "C", "N"])
def test_a_static_size_past_the_limit(dim):
    limit = image_limit()
    shape = {
        "W": [1, 1, 1, 4 * limit],
        "H": [1, 1, limit, 1],
        "C": [1, limit, 1, 1],
        "N": [limit // 2, 2, 1, 1],
    }[dim]
    plain = tensor(shape, "f32")
    texture = encode(plain, Texture("W"))
    x = np.random.default_rng(4).random(shape, f32)
    source = function([plain], texture, f"%y = smalti.reorder %0 : {plain} -> {texture}")
    assert_same(smalti.compile(source, "vulkan").main(x), Texture("W").physical(x))

    shape["NCHW".index(dim)] += 1
    source = source.replace(plain[:-1], tensor(shape, "f32")[:-1])
    with pytest.raises(smalti.Error, match=rf"texels.* {limit}\b"):
        smalti.compile(source, "vulkan")
    x = np.ones(shape, f32)
    assert_same(smalti.compile(source, "cpu").main(x), Texture("W").physical(x))


def test_a_run_time_size_past_the_limit():
    rng, limit = np.random.default_rng(5), image_limit()
    main = smalti.compile(OPEN_PRODUCT, "vulkan").main
    check_open_product(main, rng, 9, 5, 7)
    # The input is too large, and then only the intermediate.
    for sizes in ((limit + 1, 2, 3), (2, limit + 1, 3)):
        for _ in range(2):
            with pytest.raises(smalti.Error, match=rf"{limit + 1}.* texels.* {limit}\b"):
                check_open_product(main, rng, *sizes)
        check_open_product(main, rng, 9, 5, 7)
    check_open_product(main, rng, limit, 2, 3)
