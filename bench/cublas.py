"""cuBLAS as a reference, through PyTorch where that has CUDA."""

import importlib
import importlib.util
from functools import cache
from typing import Any

from harness import Timer, warmed

PRODUCTS = 16


@cache
def _torch() -> Any:
    torch = importlib.util.find_spec("torch") and importlib.import_module("torch")
    return torch if torch and torch.cuda.is_available() else None


def timer(m: int, n: int, k: int, element: str, copies: int = 1) -> Timer | None:
    """f16 to f16, f32 without TF32, or i8 to i32, with `copies` of the weights in turn."""
    if not (torch := _torch()):
        return None
    torch.backends.cuda.matmul.allow_tf32 = False
    dtype = {"f16": torch.float16, "f32": torch.float32, "i8": torch.int8}[element]
    multiply = torch._int_mm if element == "i8" else torch.mm

    def draw(rows: int) -> Any:
        values = torch.rand(rows, k, device="cuda") * 2 - 1
        return (values * (127 if element == "i8" else 1)).to(dtype)

    x, weights = draw(m), [draw(n).T for _ in range(copies)]
    y, graph, products = multiply(x, weights[0]), torch.cuda.CUDAGraph(), max(PRODUCTS, copies)
    with torch.cuda.graph(graph):
        for index in range(products):
            multiply(x, weights[index % copies], out=y)

    def run(repeats: int, _alive: object = (x, weights, y)) -> None:
        for _ in range(repeats):
            graph.replay()
        torch.cuda.synchronize()

    return lambda seconds: warmed(run)(seconds) / products
