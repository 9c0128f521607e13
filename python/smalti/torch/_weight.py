"""What a quantized layer shows as its `weight`."""

from collections.abc import Callable
from typing import Any

import torch

_METADATA = {
    *("shape", "size", "ndim", "dim", "numel", "nelement", "__len__", "layout", "is_nested"),
    *("dtype", "element_size", "is_floating_point", "requires_grad", "grad", "grad_fn", "is_leaf"),
    *("device", "is_cpu", "is_cuda", "is_meta", "is_sparse", "is_quantized", "__hash__"),
}


class WeightView(torch.Tensor):  # type: ignore[misc]
    """A read-only tensor without memory, which is dequantized when its values are used."""

    _read: Callable[[], torch.Tensor]

    @staticmethod
    def make(shape: tuple[int, ...], dtype: torch.dtype, read: Callable[[], torch.Tensor]) -> Any:
        # Whatever reaches the memory without asking finds NaN, not plausible numbers.
        view = torch.tensor(torch.nan, dtype=dtype).expand(shape).as_subclass(WeightView)
        view._read = read
        return view

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        name = func.__self__.__name__ if func.__name__ == "__get__" else func.__name__
        if name in _METADATA:
            return super().__torch_function__(func, types, args, kwargs)
        first = next(iter(args or kwargs.values()))
        if name in ("data", "detach"):
            return first
        if isinstance(kwargs.get("out"), cls) or (isinstance(first, cls) and _writes(name)):
            raise RuntimeError(
                "a quantized weight is read-only; use load_state_dict or smalti.torch.dequantize"
            )
        return func(*_read_all(args), **{key: _read_all(own) for key, own in kwargs.items()})


def _writes(name: str) -> bool:
    if name.endswith("__"):
        return name.startswith(("__set", "__i")) and name != "__iter__"
    return name.endswith("_")


def _read_all(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(_read_all, value))
    return value._read() if isinstance(value, WeightView) else value
