// The IR of a quantized chain runs after each stage, and gives the same result.

// DEFINE: %{device} = cpu
// DEFINE: %{run} = smalti-run - --device=%{device} --input=2x3xi8=1,2,3,-4,-5,100 --input=2x1xf32=1,0.25 | FileCheck %s
// RUN: smalti-opt %s --emit-bytecode | %{run}
// RUN: smalti-opt %s --smalti-raise-linalg | tee %t.0 | %{run}
// RUN: smalti-opt %t.0 --smalti-reduce-to-forms | tee %t.1 | %{run}
// RUN: smalti-opt %t.1 --smalti-fuse-maps | tee %t.fused | %{run}
// RUN: smalti-opt %t.fused --smalti-prove-formulas | tee %t.proved | %{run}
// RUN: smalti-opt %t.proved --smalti-materialize-layouts | tee %t.2 | %{run}
// RUN: smalti-opt %t.2 --smalti-attach-target=target=cpu --smalti-select-config | tee %t.3 | %{run}
// RUN: smalti-opt %t.3 --smalti-assign-layouts | tee %t.4 | %{run}
// RUN: smalti-opt %t.4 --smalti-outline-kernels | tee %t.5 | %{run}
// RUN: smalti-opt %t.5 --smalti-generate-kernels | tee %t.6 | %{run}
// RUN: smalti-opt %t.6 --tile-simplify --tile-expand-conversions | tee %t.7 | %{run}
// RUN: smalti-opt %t.7 --tile-expand-nibbles | tee %t.bytes | %{run}
// RUN: smalti-opt %t.bytes --tile-simplify --convert-tile-to-llvm | tee %t.8 | %{run}
// RUN: smalti-opt %s --smalti-to-cpu | %{run}

// REDEFINE: %{device} = vulkan
// RUN: cat %t.2 | %{run}
// RUN: smalti-opt %t.2 --smalti-attach-target=target=vulkan --smalti-select-config | tee %t.3 | %{run}
// RUN: smalti-opt %t.3 --smalti-assign-layouts | tee %t.4 | %{run}
// RUN: smalti-opt %t.4 --smalti-outline-kernels | tee %t.5 | %{run}
// RUN: smalti-opt %t.5 --smalti-generate-kernels | tee %t.6 | %{run}
// RUN: smalti-opt %t.6 --tile-simplify --tile-expand-conversions | tee %t.7 | %{run}
// RUN: smalti-opt %t.7 --tile-expand-divisions | tee %t.exact | %{run}
// RUN: smalti-opt %t.exact --tile-split-vectors | tee %t.8 | %{run}
// RUN: smalti-opt %t.8 --tile-simplify --convert-tile-to-spirv | tee %t.9 | %{run}
// RUN: smalti-opt %s --smalti-to-spirv | %{run}

// REDEFINE: %{device} = reference
// RUN: cat %s | %{run}
// RUN: cat %t.2 | %{run}

// The real values are [[0, 0.5, 1], [-2.5, -3, 49.5]], and then twice that.
// CHECK: result 0: tensor<2x3xi4>
// CHECK-NEXT{LITERAL}: [[0, 1, 2],
// CHECK-NEXT{LITERAL}: [-8, -8, 7]]
// CHECK: result 1: tensor<2x3xi8>
// CHECK-NEXT{LITERAL}: [[0, 0, 0],
// CHECK-NEXT{LITERAL}: [-1, -1, 16]]
func.func @main(%x: tensor<2x3xi8>, %scales: tensor<2x1xf32>) -> (tensor<2x3xi4>, tensor<2x3xi8>) {
  %half = arith.constant dense<0.5> : tensor<f32>
  %three = arith.constant dense<3.0> : tensor<f32>
  %one = arith.constant dense<1> : tensor<i8>
  %qx = smalti.quantization scale(%half : tensor<f32>) zero_point(%one : tensor<i8>)
  %qy = smalti.quantization scale(%scales : tensor<2x1xf32>)
  %qz = smalti.quantization scale(%three : tensor<f32>)
  %real = smalti.dequantize %x from %qx : tensor<2x3xi8> -> tensor<2x3xf16, #smalti.layout<"Ba2b">>
  %twice = smalti.binary add %real, %x from %qx
      : tensor<2x3xf16, #smalti.layout<"Ba2b">>, tensor<2x3xi8> -> tensor<2x3xf32>
  %y = smalti.quantize %twice to %qy : tensor<2x3xf32> -> tensor<2x3xi4>
  %z = smalti.reorder %x from %qx to %qz : tensor<2x3xi8> -> tensor<2x3xi8>
  return %y, %z : tensor<2x3xi4>, tensor<2x3xi8>
}
