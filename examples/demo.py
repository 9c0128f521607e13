"""Runs an int8 layer on the CPU and on Vulkan, checks it, and times it."""

import numpy as np

import smalti

# The first layer of a vision transformer's MLP: 197 tokens, 768 to 3072 features.
M, N, K = 197, 3072, 768
LAYER = f"""
func.func @main(%x: tensor<{M}x{K}xi8>, %w: tensor<{N}x{K}xi8>) -> tensor<{M}x{N}xi32> {{
  %y = smalti.matmul %x, %w transposed
      : tensor<{M}x{K}xi8>, tensor<{N}x{K}xi8> -> tensor<{M}x{N}xi32>
  return %y : tensor<{M}x{N}xi32>
}}"""


def main() -> None:
    rng = np.random.default_rng(0)
    x = rng.integers(-128, 128, (M, K), np.int8)
    weights = rng.integers(-128, 128, (N, K), np.int8)
    expected = x.astype(np.float64) @ weights.T.astype(np.float64)

    print(f"An int8 layer, {M}x{N}x{K}")
    for device in ("cpu", "vulkan"):
        layer = smalti.compile(LAYER, device).main
        seconds, result = layer.benchmark(x, weights, seconds=0.5)
        if not np.array_equal(result, expected):
            raise SystemExit(f"{device}: the result differs from NumPy's")
        print(f"\n{device}: {smalti.describe(device)['model']}")
        for line in layer.explain(x, weights).splitlines():
            print(f"  {line}")
        print(
            f"  equal to NumPy; {seconds * 1e6:.1f} us, {2 * M * N * K / seconds / 1e9:.1f} GOP/s"
        )


if __name__ == "__main__":
    main()
