"""Runs a quantized two-layer MLP on the CPU and on Vulkan, checks it, and times it."""

import numpy as np
from numpy.typing import NDArray

import smalti

# The MLP of a vision transformer, in int8. The number of tokens is left to run time.
WIDTH, HIDDEN = 768, 3072
INPUT_SCALE, HIDDEN_SCALE, HIDDEN_ZERO = np.float32(0.02), np.float32(0.125), -128
MLP = f"""
!X = tensor<?x{WIDTH}xi8>
!Up = tensor<{HIDDEN}x{WIDTH}xi8>
!Down = tensor<{WIDTH}x{HIDDEN}xi8>
!UpScales = tensor<{HIDDEN}x1xf32>
!DownScales = tensor<{WIDTH}x1xf32>
!Sums = tensor<?x{HIDDEN}xf32>
!Hidden = tensor<?x{HIDDEN}xi8>
!Y = tensor<?x{WIDTH}xf32>

func.func @main(
    %x: !X, %up: !Up {{smalti.weight}}, %up_scales: !UpScales {{smalti.weight}},
    %down: !Down {{smalti.weight}}, %down_scales: !DownScales {{smalti.weight}}) -> !Y {{
  %x_scale = arith.constant dense<{INPUT_SCALE}> : tensor<f32>
  %h_scale = arith.constant dense<{HIDDEN_SCALE}> : tensor<f32>
  %h_zero = arith.constant dense<{HIDDEN_ZERO}> : tensor<i8>
  %qx = smalti.quantization scale(%x_scale : tensor<f32>)
  %qh = smalti.quantization scale(%h_scale : tensor<f32>) zero_point(%h_zero : tensor<i8>)
  %qu = smalti.quantization scale(%up_scales : !UpScales) blocks [1, 0]
  %qd = smalti.quantization scale(%down_scales : !DownScales) blocks [1, 0]

  %sums = smalti.matmul %x from %qx, %up transposed from %qu : !X, !Up -> !Sums
  %h = smalti.unary relu %sums to %qh : !Sums -> !Hidden
  %y = smalti.matmul %h from %qh, %down transposed from %qd : !Hidden, !Down -> !Y
  return %y : !Y
}}"""

type Bytes = NDArray[np.int8]
type Floats = NDArray[np.float32]


def run_numpy(x: Bytes, up: Bytes, up_scales: Floats, down: Bytes, down_scales: Floats) -> Floats:
    sums = (x.astype(np.float64) @ up.T).astype(np.float32) * (INPUT_SCALE * up_scales.T)
    steps = np.minimum(np.rint(np.maximum(sums, 0) / HIDDEN_SCALE), 127 - HIDDEN_ZERO)
    y: Floats = (steps.astype(np.float64) @ down.T).astype(np.float32)
    return y * (HIDDEN_SCALE * down_scales.T)


def main() -> None:
    rng = np.random.default_rng(0)
    up, down = (rng.integers(-128, 128, s, np.int8) for s in ((HIDDEN, WIDTH), (WIDTH, HIDDEN)))
    up_scales, down_scales = (
        rng.uniform(0.002, 0.004, (rows, 1)).astype(np.float32) for rows in (HIDDEN, WIDTH)
    )
    weights = up, up_scales, down, down_scales

    print(f"An int8 MLP, {WIDTH} to {HIDDEN} to {WIDTH} features, compiled once for each device")
    for device in ("cpu", "vulkan"):
        mlp = smalti.compile(MLP, device).main.bind(*weights)
        print(f"\n{device}: {smalti.describe(device)['model']}")
        for tokens in (1, 197):
            x = rng.integers(-128, 128, (tokens, WIDTH), np.int8)
            seconds, y = mlp.benchmark(x, seconds=0.3)
            if not np.array_equal(y, run_numpy(x, *weights)):
                raise SystemExit(f"{device}: the result differs from NumPy's")
            rate = 4 * tokens * WIDTH * HIDDEN / seconds / 1e9
            print(f"  M = {tokens}: equal to NumPy; {seconds * 1e6:.1f} us, {rate:.1f} GOP/s")
            for line in mlp.explain(x).splitlines():
                print(f"    {line}")


if __name__ == "__main__":
    main()
