"""Quantizing the linear layers of a model, and turning them back."""

import ctypes
import operator
from collections.abc import Iterable
from fnmatch import fnmatchcase

import torch
from tqdm.auto import tqdm

from smalti._devices import open_device
from smalti.torch._layer import QuantizedLinear, find_obstacle, is_linear
from smalti.torch._packed import Scheme


def quantize[Model: torch.nn.Module](
    model: Model,
    bits: int = 8,
    *,
    group: int = 32,
    skip: str | Iterable[str] = (),
    quantize_activations: bool = False,
    device: str = "cpu",
    progress: bool = True,
) -> Model:
    """Makes each linear layer of `model` a QuantizedLinear, in place, and returns `model`.

    Weights get 8 or 4 `bits`, and a scale for each `group` of input features, or for each
    output feature if that is 0. `skip` names modules to leave alone, by any run of the dotted
    parts of their names, with wildcards. `quantize_activations` rounds each input to 8 bits in
    the same groups, which is faster and loses a little more.
    """
    if bits not in (8, 4):
        raise ValueError(f"'bits' must be 8 or 4, not {bits!r}")
    if operator.index(group) < 0:
        raise ValueError(f"'group' must be 0 or more, not {group}")
    open_device(device, None)
    layers = _select(model, [skip] if isinstance(skip, str) else list(skip))
    for layer, name in layers.items():
        if obstacle := find_obstacle(layer):
            raise ValueError(f"cannot quantize the layer '{name}': {obstacle}")
    scheme = Scheme(bits, operator.index(group), quantize_activations, device)
    for layer in tqdm(layers, f"Quantizing to {bits} bits", unit="layer", disable=not progress):
        QuantizedLinear.convert(layer, scheme)
    # The freed weights lie between the packed ones, where malloc would hold on to them.
    ctypes.CDLL(None).malloc_trim(0)
    return model


def dequantize[Model: torch.nn.Module](model: Model, *, progress: bool = True) -> Model:
    """Gives each quantized layer its class back, with the rounded weight, and returns `model`."""
    layers = [layer for layer in model.modules() if isinstance(layer, QuantizedLinear)]
    for layer in tqdm(layers, "Dequantizing", unit="layer", disable=not progress):
        layer.revert()
    return model


def _select(model: torch.nn.Module, skip: list[str]) -> dict[torch.nn.Module, str]:
    """The layers to quantize, with a name of each. One with several is skipped by any."""
    if not isinstance(model, torch.nn.Module):
        raise TypeError(f"expected a torch.nn.Module, not {type(model).__name__}")
    modules = dict(model.named_modules(remove_duplicate=False))
    layers = {module: name for name, module in modules.items() if is_linear(module)}
    for pattern in skip:
        names = [name for name in modules if fnmatchcase(f".{name}.", f"*.{pattern}.*")]
        if not names:
            raise ValueError(f"'skip' has {pattern!r}, which names no module of the model")
        for name in names:
            layers.pop(modules[name], None)
    if not layers:
        raise ValueError("the model has no linear layer left to quantize")
    return layers
