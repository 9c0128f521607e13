"""The module that a linear layer becomes."""

import math
from typing import Any

import torch
from torch.autograd.forward_ad import unpack_dual

from smalti.torch._packed import PackedWeight, Scheme
from smalti.torch._weight import WeightView

_FLOATS = torch.float32, torch.bfloat16, torch.float16


def is_linear(module: torch.nn.Module) -> bool:
    """A subclass may compute anything, so it does not count."""
    return type(module) is torch.nn.Linear or _is_transposed(type(module))


def _is_transposed(kind: type) -> bool:
    """The Conv1D of transformers is a linear layer whose weight is K x N."""
    return (kind.__module__, kind.__name__) == ("transformers.pytorch_utils", "Conv1D")


def find_obstacle(layer: torch.nn.Module) -> str | None:
    """Why a linear layer cannot be quantized, if it cannot."""
    if "forward" in vars(layer):
        return "its forward method has been replaced"
    if type(layer.weight) is not torch.nn.Parameter:
        return "its weight is not a plain Parameter"
    return _find_fault(layer.weight)


def _find_fault(weight: torch.Tensor) -> str | None:
    if weight.dtype not in _FLOATS:
        return f"its weight is {weight.dtype}, not float32, bfloat16 or float16"
    if not weight.is_cpu:
        return f"its weight is on the device '{weight.device}', not the CPU"
    if not weight.numel():
        return "its weight is empty"
    if not all(map(math.isfinite, weight.detach().aminmax())):
        return "its weight has an infinity or a NaN"
    return None


class QuantizedLinear(torch.nn.Module):  # type: ignore[misc]
    """A linear layer that runs on Smalti. `smalti.torch.quantize` makes them."""

    _packed: PackedWeight
    _original: type

    def __init__(self) -> None:
        raise TypeError("smalti.torch.quantize makes a QuantizedLinear of a linear layer")

    @classmethod
    def convert(cls, layer: torch.nn.Module, scheme: Scheme) -> None:
        """Changes the class of `layer`, so that its hooks and every reference to it stay good."""
        layer._packed = _pack(layer.weight, type(layer), scheme)
        layer._original = type(layer)
        layer.out_features, layer.in_features = layer._packed.shape
        # It follows `model.to`, and so keeps the dtype that the weight would have.
        layer.register_buffer("_like", layer.weight.new_empty(0), persistent=False)
        del layer.weight
        layer.__class__ = cls

    def revert(self) -> None:
        weight, original = torch.nn.Parameter(self._read_weight()), self._original
        del self._packed, self._original, self._like
        self.__class__ = original
        # Optimizers go by the order of the parameters.
        bias = self._parameters.pop("bias")
        self.register_parameter("weight", weight)
        self.register_parameter("bias", bias)

    @property
    def weight(self) -> Any:
        shape = self._packed.shape[:: -1 if _is_transposed(self._original) else 1]
        return WeightView.make(shape, self._like.dtype, self._read_weight)

    @property
    def weight_bytes(self) -> int:
        """The memory that the weight takes, which `parameters()` does not show."""
        return self._packed.nbytes

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        dtype = input.dtype
        if dtype not in _FLOATS:
            raise TypeError(f"expected an input of float32, bfloat16 or float16, not {dtype}")
        if self._packed.threads not in (None, torch.get_num_threads()):
            packed = self._packed
            self._packed = PackedWeight(packed.unpack(), packed.scheme, torch.get_num_threads())
        is_differentiated = input.requires_grad or unpack_dual(input).tangent is not None
        y = (_Product.apply if is_differentiated else _multiply)(input, self._packed)
        # The bias stays PyTorch's, so that a change to it takes effect.
        if (bias := self.bias) is not None:
            y += bias
        return y if dtype is torch.float32 else y.to(dtype)

    def extra_repr(self) -> str:
        sizes = f"in_features={self.in_features}, out_features={self.out_features}"
        scheme = ", ".join(f"{name}={value}" for name, value in vars(self._packed.scheme).items())
        return f"{sizes}, bias={self.bias is not None}, {scheme}"

    def _read_weight(self) -> torch.Tensor:
        weight = torch.from_numpy(self._packed.dequantize()).to(self._like.dtype)
        return weight.T.contiguous() if _is_transposed(self._original) else weight

    def _save_to_state_dict(self, state: dict[str, Any], prefix: str, keep_vars: bool) -> None:
        state.update({prefix + key: torch.from_numpy(a) for key, a in self._packed.save().items()})
        super()._save_to_state_dict(state, prefix, keep_vars)

    def _load_from_state_dict(
        self,
        state: dict[str, Any],
        prefix: str,
        metadata: object,
        strict: bool,
        missing: list[str],
        unexpected: list[str],
        errors: list[str],
    ) -> None:
        if prefix + "weight" in state:
            wanted = {"weight": self.weight}
        else:
            wanted = {key: torch.from_numpy(a) for key, a in self._packed.saved_like().items()}
        given = {key: state.pop(prefix + key) for key in wanted if prefix + key in state}
        missing += [prefix + key for key in wanted if key not in given]
        try:
            if len(given) == len(wanted):
                self._load(given, wanted)
            elif given:
                raise ValueError(f"it needs all of {', '.join(wanted)}; are the bits the same?")
        except ValueError as error:
            errors.append(f"cannot load '{prefix}weight': {error}")
        super()._load_from_state_dict(state, prefix, metadata, strict, missing, unexpected, errors)

    def _load(self, given: dict[str, Any], wanted: dict[str, Any]) -> None:
        for key, like in wanted.items():
            own = given[key]
            if own.shape != like.shape or (key != "weight" and own.dtype != like.dtype):
                raise ValueError(
                    f"expected '{key}' to be {like.dtype} of the shape {tuple(like.shape)}, "
                    f"not {own.dtype} of the shape {tuple(own.shape)}"
                )
        if "weight" not in given:
            self._packed = self._packed.load({k: a.numpy(force=True) for k, a in given.items()})
        elif fault := _find_fault(weight := given["weight"].cpu()):
            raise ValueError(fault)
        else:
            self._packed = _pack(weight, self._original, self._packed.scheme)


def _pack(weight: torch.Tensor, kind: type, scheme: Scheme) -> PackedWeight:
    threads = torch.get_num_threads() if scheme.device == "cpu" else None
    weight = weight.detach()
    return PackedWeight.quantize(weight.T if _is_transposed(kind) else weight, scheme, threads)


def _multiply(x: torch.Tensor, weight: PackedWeight) -> torch.Tensor:
    """NumPy reshapes in a fraction of PyTorch's time."""
    array, (n, k) = (x if x.dtype is torch.float32 else x.float()).numpy(), weight.shape
    if array.shape[-1:] != (k,):
        raise ValueError(f"expected an input with {k} features, not of the shape {array.shape}")
    y = weight.function(array.reshape(-1, k))
    return torch.from_numpy(y.reshape(*array.shape[:-1], n))


class _Product(torch.autograd.Function):  # type: ignore[misc]
    """Keeps the product in autograd's graph, so that a gradient fails rather than goes missing."""

    @staticmethod
    def forward(context: object, x: torch.Tensor, weight: PackedWeight) -> torch.Tensor:
        return _multiply(x, weight)

    @staticmethod
    def backward(context: object, *gradients: object) -> None:
        raise RuntimeError(
            "a quantized layer is for inference, and has no gradient; "
            "smalti.torch.dequantize makes it trainable again"
        )

    jvp = backward
