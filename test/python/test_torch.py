"""smalti.torch, on small models that are made here."""

import copy
import io
import pickle
import re
import subprocess
import sys
import weakref
from pathlib import Path

import pytest

import smalti

torch = pytest.importorskip("torch", reason="PyTorch is not installed")
nn = torch.nn

from smalti.torch import QuantizedLinear, dequantize  # noqa: E402


def quantize(model, *arguments, **options):
    return smalti.torch.quantize(model, *arguments, progress=False, **options)


def rounded(weight, bits, group=32):
    """The weight that a layer should have, worked out without Smalti."""
    parts = []
    for part in weight.detach().float().split(group or weight.shape[1], dim=1):
        above, below = (side.amax(1, keepdim=True).clamp(min=0) for side in (part, -part))
        if bits == 8:
            scale = torch.maximum(above, below) / 127
            parts.append((part / scale).round() * scale)
            continue
        scale = ((above + below) / 15).to(torch.float16 if group else torch.float32).float()
        zero = (below / scale).round().clamp(0, 15)
        parts.append((((part / scale).round() + zero).clamp(0, 15) - zero) * scale)
    return torch.cat(parts, dim=1)


def assert_near(actual, expected, atol=2e-5):
    torch.testing.assert_close(actual, expected, atol=atol, rtol=0)


def quantized_names(model):
    return [name for name, own in model.named_modules() if isinstance(own, QuantizedLinear)]


def run_python(script):
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.qkv, self.out = nn.Linear(64, 192, bias=False), nn.Linear(64, 64)
        self.mlp = nn.Sequential(nn.LayerNorm(64), nn.Linear(64, 192), nn.GELU())
        self.mlp.append(nn.Linear(192, 64))

    def forward(self, x):
        q, k, v = self.qkv(x).unflatten(-1, (3, 4, 16)).permute(2, 0, 3, 1, 4)
        mixed = nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.out(mixed.transpose(1, 2).flatten(2))
        return x + self.mlp(x)


class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(192, 64)
        self.blocks = nn.Sequential(Block(), Block())
        self.head = nn.Linear(64, 192, bias=False)
        self.head.weight = self.embedding.weight
        nn.init.normal_(self.head.weight, std=0.1)

    def forward(self, tokens):
        return self.head(self.blocks(self.embedding(tokens)))


@pytest.fixture(autouse=True)
def _seeded_inference():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


@pytest.fixture
def tokens():
    return torch.randint(192, (2, 5))


@pytest.mark.parametrize("bits", [8, 4])
@pytest.mark.parametrize("where", ["cpu", "vulkan"])
def test_logits_match_the_rounded_weights(where, bits):
    model = Decoder()
    expected = copy.deepcopy(model)
    for layer in expected.modules():
        if isinstance(layer, nn.Linear):
            layer.weight = nn.Parameter(rounded(layer.weight, bits))
    assert quantize(model, bits, device=where) is model
    assert len(quantized_names(model)) == 9
    for shape in [(1, 1), (3, 17)]:
        tokens = torch.randint(192, shape)
        assert_near(model(tokens), expected(tokens))
    dequantize(model, progress=False)
    assert list(model.state_dict()) == list(expected.state_dict())
    assert_near(model.state_dict(), expected.state_dict(), atol=0)


@pytest.mark.parametrize(
    ("bits", "group", "activations"),
    [(8, 32, False), (8, 32, True), (8, 0, True), (4, 32, True), (4, 0, False), (4, 20, False)],
)
@pytest.mark.parametrize("where", ["cpu", "vulkan"])
def test_ragged_groups(where, bits, group, activations):
    layer, x = nn.Linear(77, 19), torch.randn(3, 77)
    weight = rounded(layer.weight, bits, group)
    quantize(layer, bits, group=group, quantize_activations=activations, device=where)
    seen = rounded(x, 8, group) if activations else x
    assert_near(layer(x), seen @ weight.T + layer.bias)
    assert torch.equal(layer.weight, weight)


def test_inputs_of_any_shape_and_strides():
    layer = nn.Linear(64, 64)
    weight = rounded(layer.weight, 8)
    quantize(layer)
    for x in [
        *(torch.randn(*rows, 64) for rows in [(), (0,), (2, 0), (2, 3, 4)]),
        torch.randn(64, 3, 2).permute(2, 1, 0),
        torch.randn(5, 128)[:, ::2],
        torch.randn(64).expand(3, 64),
    ]:
        assert_near(layer(input=x), x @ weight.T + layer.bias)
    assert_near(layer(torch.zeros(64, requires_grad=True)), layer.bias)
    for shape in [(2, 32), ()]:
        with pytest.raises(ValueError, match="with 64 features"):
            layer(torch.zeros(shape))
    with pytest.raises(TypeError, match=r"not torch\.float64"):
        layer(torch.zeros(64, dtype=torch.float64))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=str)
def test_narrow_floats(dtype):
    layer, x = nn.Linear(64, 64, dtype=dtype), torch.randn(3, 64, dtype=dtype)
    weight = rounded(layer.weight, 8)
    quantize(layer)
    expected = x.float() @ weight.T + layer.bias
    torch.testing.assert_close(layer(x), expected.to(dtype))
    assert layer.weight.dtype == dtype
    assert layer.float().weight.dtype == torch.float32
    assert torch.equal(layer.weight, weight)
    assert_near(layer(x.float()), expected)


@pytest.mark.parametrize("activations", [False, True])
@pytest.mark.parametrize("bits", [8, 4])
def test_codes_are_read_back_at_any_magnitude(bits, activations):
    weight = torch.randn(19, 77) * torch.logspace(-36, 36, 19)[:, None]
    weight[3], weight[9], weight[10, :32] = 0, weight[9].abs(), 0
    layer = nn.Linear(77, 19)
    layer.weight.copy_(weight)
    quantize(layer, bits, quantize_activations=activations)
    element, scales = ("i8", "f32") if bits == 8 else ("ui4", "f16")
    codes = smalti.dynamic_quantize(weight, element, blocks=(1, 32), scale_dtype=scales)
    assert torch.equal(layer.weight, torch.from_numpy(smalti.dequantize(codes)))


def test_skip():
    model = quantize(Decoder(), skip=["head", "blocks.0", "mlp.[13]"])
    assert quantized_names(model) == ["blocks.1.qkv", "blocks.1.out"]
    assert model.head.weight is model.embedding.weight
    quantize(model, 4, skip="blocks")
    assert "bits=4" in repr(model.head)
    assert "bits=8" in repr(model.blocks[1].out)


def test_a_layer_keeps_its_identity():
    shared, calls = nn.Linear(64, 64), []
    shared.register_forward_hook(lambda layer, x, y: calls.append(layer))
    model = nn.Sequential(shared, shared, nn.Linear(64, 64))
    assert quantized_names(quantize(model, skip="1")) == ["2"]
    quantize(model)(torch.zeros(64))
    assert calls == [shared, shared]
    assert isinstance(shared, QuantizedLinear)
    shared.bias.fill_(3)
    assert shared(torch.zeros(64)).tolist() == [3] * 64


def test_memory_is_given_back():
    model = Decoder()
    original, embedding = weakref.ref(model.blocks[0].qkv.weight), model.embedding.weight.clone()
    quantize(model, 4)
    assert original() is None
    assert 192 * 64 / 2 < model.head.weight_bytes < 192 * 64 * 0.75
    assert torch.equal(model.embedding.weight, embedding)


def test_layers_of_one_shape_compile_once(monkeypatch):
    compiled = []

    def record(source, *arguments, **options):
        compiled.append(source)
        return smalti.compile(source, *arguments, **options)

    monkeypatch.setattr("smalti._linear.compile", record)
    model = quantize(nn.Sequential(*(nn.Linear(23, 23) for _ in range(3))))
    for rows in (1, 7, 100):
        model(torch.zeros(rows, 23))
    assert len(compiled) == 1


def test_threads_follow_pytorch():
    layer, x, threads = quantize(nn.Linear(64, 64), 4), torch.randn(64), torch.get_num_threads()
    expected = layer(x)
    torch.set_num_threads(threads + 1)
    try:
        assert_near(layer(x), expected)
        assert layer._packed.threads == threads + 1
    finally:
        torch.set_num_threads(threads)


def test_gradients_fail_loudly(tokens):
    model = quantize(Decoder())
    expected = model(tokens)
    with torch.enable_grad():
        logits = model(tokens)
        assert_near(logits, expected)
        with pytest.raises(RuntimeError, match="for inference"):
            logits.sum().backward()
        dequantize(model, progress=False)(tokens).sum().backward()
    assert model.head.weight.grad.any()


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_tangents_fail_loudly():
    layer, x = quantize(nn.Linear(64, 64)), torch.randn(2, 64)
    forward_ad = torch.autograd.forward_ad
    with forward_ad.dual_level(), pytest.raises(RuntimeError, match="for inference"):
        layer(forward_ad.make_dual(x, x))


def test_weight_is_a_read_only_tensor(monkeypatch):
    layer = nn.Linear(64, 192)
    expected, weight = rounded(layer.weight, 8), quantize(layer).weight
    assert torch.equal(torch.cat([weight, weight.data]), expected.repeat(2, 1))
    assert torch.equal(torch.empty(64, 192).copy_(weight.T), expected.T)
    assert weight.detach().numpy().tolist() == expected.tolist()
    for write in [
        lambda: weight.data.mul_(2),
        lambda: nn.init.normal_(weight),
        lambda: weight.__setitem__(0, 1),
        lambda: weight.__iadd__(1),
        lambda: setattr(weight, "data", expected),
        lambda: torch.neg(expected, out=weight),
    ]:
        with pytest.raises(RuntimeError, match="read-only"):
            write()
    monkeypatch.delattr("smalti.torch._packed.PackedWeight.unpack")
    assert (weight.shape, weight.size(1), weight.device.type) == ((192, 64), 64, "cpu")


def test_pytorchs_own_encoder():
    """Its attention reads weights directly, and its fast path would too."""
    model = quantize(nn.TransformerEncoderLayer(64, 4, 192, batch_first=True).eval(), 4)
    assert quantized_names(model) == ["linear1", "linear2"]
    x = torch.randn(2, 5, 64)
    assert_near(model(x), dequantize(copy.deepcopy(model), progress=False)(x))


@pytest.mark.parametrize("bits", [8, 4])
def test_copies(bits, tokens):
    model = quantize(Decoder(), bits)
    file = io.BytesIO()
    torch.save(model.state_dict(), file)
    file.seek(0)
    loaded = quantize(Decoder(), bits)
    loaded.load_state_dict(torch.load(file, weights_only=True))
    for other in [loaded, copy.deepcopy(model), pickle.loads(pickle.dumps(model))]:
        assert torch.equal(other(tokens), model(tokens))
    assert model.state_dict()["head.codes"].nbytes == 192 * 64 * bits // 8

    floats, before = Decoder(), model(tokens)
    loaded = copy.deepcopy(model)
    loaded.load_state_dict(floats.state_dict())
    assert torch.equal(loaded(tokens), quantize(floats, bits)(tokens))
    assert torch.equal(model(tokens), before)


def test_state_that_does_not_fit():
    layer, other = (quantize(nn.Linear(77, 19), 4) for _ in range(2))
    state = other.state_dict()
    for given, message in [
        (quantize(nn.Linear(77, 19)).state_dict(), "are the bits the same"),
        (quantize(nn.Linear(77, 19), 4, group=0).state_dict(), "expected 'scale' to be"),
        (state | {"group": torch.tensor(30)}, "in groups of 30, not 32"),
        (state | {"scale": state["scale"] * 0}, "positive and finite"),
        (nn.Linear(19, 77).state_dict(), r"of the shape \(19, 77\)"),
        ({"weight": torch.full((19, 77), torch.nan)}, "NaN"),
        ({}, 'Missing key.*"codes"'),
    ]:
        with pytest.raises(RuntimeError, match=message):
            layer.load_state_dict(given)
    layer.load_state_dict(state)
    assert torch.equal(layer.weight, other.weight)


def test_refusals_leave_the_model_alone():
    def spoiled():
        layer = nn.Linear(4, 4)
        layer.weight[1, 2] = torch.nan
        return layer

    for last, options, message in [
        (nn.ReLU(), {"bits": 3}, "must be 8 or 4"),
        (nn.ReLU(), {"group": -1}, "0 or more"),
        (nn.ReLU(), {"skip": "haed"}, "'haed', which names no module"),
        (nn.ReLU(), {"skip": "0"}, "no linear layer left"),
        (nn.ReLU(), {"device": "cuda"}, "cuda"),
        (spoiled(), {}, "layer '1': its weight has an infinity or a NaN"),
        (nn.Linear(4, 4, device="meta"), {}, "on the device 'meta'"),
        (nn.Linear(4, 4).double(), {}, "is torch.float64"),
        (nn.utils.spectral_norm(nn.Linear(4, 4)), {}, "not a plain Parameter"),
    ]:
        model = nn.Sequential(nn.Linear(4, 4), last)
        with pytest.raises((ValueError, smalti.Error), match=message):
            quantize(model, **options)
        assert not quantized_names(model)


def test_progress(capsys):
    quantize(Decoder())
    assert capsys.readouterr() == ("", "")
    smalti.torch.quantize(Decoder())
    assert "9/9" in capsys.readouterr().err


@pytest.mark.parametrize("family", ["llama", "gpt2"])
def test_transformers(family, tokens):
    transformers = pytest.importorskip("transformers", reason="transformers is not installed")
    sizes = {"hidden_size": 64, "intermediate_size": 192, "vocab_size": 192}
    config = transformers.AutoConfig.for_model(
        family, num_hidden_layers=1, num_attention_heads=4, eos_token_id=None, **sizes
    )
    model = transformers.AutoModelForCausalLM.from_config(config).eval()
    kinds, exact = [type(own) for own in model.modules()], model(tokens).logits
    quantize(model)
    assert len(quantized_names(model)) == {"llama": 8, "gpt2": 5}[family]
    assert_near(model(tokens).logits, exact, atol=0.01)
    expected = dequantize(copy.deepcopy(model), progress=False)
    assert [type(own) for own in expected.modules()] == kinds
    assert_near(model(tokens).logits, expected(tokens).logits)
    assert torch.equal(*(own.generate(tokens, max_new_tokens=4) for own in (model, expected)))


def test_pytorch_is_optional():
    script = "import sys, smalti; assert 'torch' not in sys.modules; sys.modules['torch'] = None"
    assert "pip install torch" in run_python(f"{script}; import smalti.torch").stderr


def test_one_pool_of_threads():
    script = "import smalti, torch; print(open('/proc/self/maps').read())"
    assert len(set(re.findall(r"\S*/lib[gi]?omp\S*", run_python(script).stdout))) == 1


def test_the_manual():
    page = (Path(__file__).parents[2] / "docs" / "torch.md").read_text()
    run = run_python("".join(part.split("```")[0] for part in page.split("```python\n")[1:]))
    assert (run.returncode, run.stdout.count("QuantizedLinear")) == (0, 1), run.stderr
