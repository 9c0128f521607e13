"""Two small transformers, with the nodes that PyTorch's exporter writes for their kinds."""

import numpy as np
from onnx import TensorProto, numpy_helper
from onnx_models import make_model, node, pack_rows

VOCABULARY, POSITIONS, WIDTH, HEADS, GROUP = 50, 40, 64, 4, 32
HEAD = WIDTH // HEADS
END = np.iinfo(np.int64).max


class Writer:
    """An op is a method, which takes names or constants and returns its output's name.

    `form` is that of the linear layers: "float", "dynamic" or "qdq" int8, or "int4". The
    reference lacks MatMulNBits, and gets the same weights as floats from "rounded".
    """

    def __init__(self, form):
        self.form, self.nodes, self.constants = form, [], {}
        self.rng = np.random.default_rng(0)

    def __getattr__(self, op):
        def add(*inputs, outputs=1, **attributes):
            names = [f"{op}{len(self.nodes)}_{index}" for index in range(outputs)]
            self.nodes.append(
                node(op, " ".join(map(self.name, inputs)), " ".join(names), **attributes)
            )
            return names[0] if outputs == 1 else names

        return add

    def name(self, value):
        if isinstance(value, str):
            return value
        name = f"c{len(self.constants)}"
        self.constants[name] = np.float32(value) if isinstance(value, float) else np.asarray(value)
        return name

    def random(self, *shape, scale=1.0):
        return self.rng.standard_normal(shape, np.float32) * np.float32(scale)

    def size(self, x, axis):
        return self.Gather(self.Shape(x), axis)

    def sizes(self, *sizes):
        parts = [self.Unsqueeze(size, [0]) if isinstance(size, str) else [size] for size in sizes]
        return self.Concat(*parts, axis=0)

    def expand(self, x, *sizes):
        """`Tensor.expand`, in which -1 keeps a size."""
        shape = self.Reshape(self.sizes(*sizes), [-1])
        ones = self.ConstantOfShape(self.Shape(shape), value=numpy_helper.from_array(np.int64([1])))
        return self.Expand(x, self.Where(self.Equal(shape, self.Mul(ones, -1)), ones, shape))

    def heads(self, x):
        shape = self.sizes(self.size(x, 0), self.size(x, 1), -1, HEAD)
        return self.Transpose(self.Reshape(x, shape), perm=[0, 2, 1, 3])

    def attend(self, q, k, v, mask):
        scores = self.Div(self.MatMul(q, self.Transpose(k, perm=[0, 1, 3, 2])), HEAD**0.5)
        mixed = self.MatMul(self.Softmax(self.Add(scores, mask), axis=-1), v)
        shape = self.sizes(self.size(q, 0), self.size(q, 2), WIDTH)
        return self.linear(self.Reshape(self.Transpose(mixed, perm=[0, 2, 1, 3]), shape))

    def linear(self, x, k=WIDTH, n=WIDTH):
        return self.Add(self.random(n, scale=0.1), self.multiply(x, self.random(k, n) / k**0.5))

    def multiply(self, x, w):
        k, n = w.shape
        if self.form == "float":
            return self.MatMul(x, w)
        if self.form in ("int4", "rounded"):
            groups = w.T.reshape(n, -1, GROUP)
            scales = np.abs(groups).max(2, keepdims=True) / 7
            codes = np.rint(groups / scales)
            if self.form == "rounded":
                return self.MatMul(x, (codes * scales).reshape(n, k).T)
            packed = pack_rows(codes.reshape(n, k) + 8, 4).reshape(n, -1, GROUP // 2)
            return self.MatMulNBits(x, packed, scales.ravel(), K=k, N=n, block_size=GROUP)
        scales = np.abs(w).max(0) / 127
        codes, zeros = np.rint(w / scales).astype(np.int8), np.zeros(n, np.int8)
        if self.form == "qdq":
            rounded = self.QuantizeLinear(x, 0.04, np.int8(3))
            x = self.DequantizeLinear(rounded, 0.04, np.int8(3))
            return self.MatMul(x, self.DequantizeLinear(codes, scales, zeros, axis=1))
        q, scale, zero = self.DynamicQuantizeLinear(x, outputs=3)
        sums = self.Cast(self.MatMulInteger(q, codes, zero, zeros), to=TensorProto.FLOAT)
        return self.Mul(sums, self.Mul(scale, scales))

    def normalize(self, x, centers=True):
        x = self.Sub(x, self.ReduceMean(x, [-1])) if centers else x
        deviation = self.Sqrt(self.Add(self.ReduceMean(self.Pow(x, 2.0), [-1]), 1e-6))
        y = self.Mul(self.Div(x, deviation), 1 + self.random(WIDTH, scale=0.1))
        return self.Add(y, self.random(WIDTH, scale=0.1)) if centers else y

    def finish(self, inputs, *outputs):
        return make_model(self.nodes, inputs, self.constants, " ".join(outputs), opset=21)


def make_encoder(form, layers=2):
    """Like BERT, with a mean over the tokens and a normalization after it."""
    g = Writer(form)
    batch, length = g.size("ids", 0), g.size("ids", 1)
    places = g.Slice(np.arange(POSITIONS)[None], [0], g.sizes(length), [1], [1])
    x = g.Add(
        g.Gather(g.random(VOCABULARY, WIDTH), "ids"), g.Gather(g.random(POSITIONS, WIDTH), places)
    )
    x = g.normalize(x)

    spread = g.expand(g.Unsqueeze("mask", [1, 2]), batch, 1, length, -1)
    hidden = g.Sub(1.0, g.Cast(spread, to=TensorProto.FLOAT))
    mask = g.Where(g.Cast(hidden, to=TensorProto.BOOL), np.finfo(np.float32).min, hidden)
    for _ in range(layers):
        x = g.normalize(g.Add(g.attend(*(g.heads(g.linear(x)) for _ in range(3)), mask), x))
        h = g.linear(x, WIDTH, 2 * WIDTH)
        h = g.Mul(g.Mul(h, g.Add(g.Erf(g.Div(h, 2**0.5)), 1.0)), 0.5)
        x = g.Add(g.linear(h, 2 * WIDTH, WIDTH), x)
        x = g.LayerNormalization(x, 1 + g.random(WIDTH, scale=0.1), g.random(WIDTH, scale=0.1))

    weights = g.Cast(g.Expand(g.Unsqueeze("mask", [-1]), g.Shape(x)), to=TensorProto.FLOAT)
    total = g.ReduceSum(g.Mul(x, weights), [1], keepdims=0)
    mean = g.Div(total, g.Clip(g.ReduceSum(weights, [1], keepdims=0), 1e-9))
    inputs = dict.fromkeys(["ids", "mask"], (np.int64, ["batch", "length"]))
    return g.finish(inputs, x, g.Div(mean, g.ReduceL2(mean, [1])))


def make_decoder(form):
    """Like a layer of Llama, with rotary positions, shared heads and a cache of keys and values."""
    g = Writer(form)
    batch, length, past = g.size("ids", 0), g.size("ids", 1), g.size("keys", 2)
    total = g.Add(past, length)
    places = g.Range(past, total, 1)
    rates = np.float32(100) ** -np.linspace(0, 1, HEAD // 2, dtype=np.float32)
    angles = g.Mul(g.Cast(g.Unsqueeze(places, [1]), to=TensorProto.FLOAT), rates)
    angles = g.Concat(angles, angles, axis=-1)
    cosines, sines = g.Cos(angles), g.Sin(angles)

    def rotate(x):
        half = g.sizes(g.Cast(g.Div(g.size(x, 3), 2), to=TensorProto.INT64))
        low, high = g.Slice(x, [0], half, [3], [1]), g.Slice(x, half, [END], [3], [1])
        return g.Add(g.Mul(x, cosines), g.Mul(g.Concat(g.Neg(high), low, axis=-1), sines))

    def share(x):
        copies = g.expand(g.Unsqueeze(x, [2]), batch, -1, 2, g.size(x, 2), HEAD)
        return g.Reshape(copies, g.sizes(batch, HEADS, g.size(x, 2), HEAD))

    filled = g.ConstantOfShape(
        g.sizes(length, total), value=numpy_helper.from_array(np.float32([-1e30]))
    )
    is_later = g.Greater(g.Range(0, total, 1), g.Reshape(places, [-1, 1]))
    mask = g.Mul(g.Trilu(filled, 1), g.Cast(is_later, to=TensorProto.FLOAT))

    x = g.Gather(g.random(VOCABULARY, WIDTH), "ids")
    projected = g.linear(g.normalize(x, centers=False), WIDTH, 2 * WIDTH)
    q, k, v = g.Split(projected, [WIDTH, WIDTH // 2, WIDTH // 2], axis=-1, outputs=3)
    keys = g.Concat("keys", rotate(g.heads(k)), axis=2)
    values = g.Concat("values", g.heads(v), axis=2)
    x = g.Add(x, g.attend(rotate(g.heads(q)), share(keys), share(values), mask))
    h = g.normalize(x, centers=False)
    gate = g.linear(h)
    x = g.Add(x, g.linear(g.Mul(g.Mul(gate, g.Sigmoid(gate)), g.linear(h))))
    logits = g.linear(g.Slice(x, [-1], [END], [1], [1]), WIDTH, VOCABULARY)

    cache = np.float32, ["batch", HEADS // 2, "past", HEAD]
    inputs = {"ids": (np.int64, ["batch", "length"]), "keys": cache, "values": cache}
    return g.finish(inputs, logits, keys, values)
