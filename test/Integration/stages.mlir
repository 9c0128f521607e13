// The IR after each stage runs, and gives the same result.

// DEFINE: %{device} = cpu
// DEFINE: %{run} = smalti-run - --device=%{device} --input=2x3xf16=1,2,3,-4,-5,-6 | FileCheck %s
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

// CHECK: result 0: tensor<2x2xf32>
// CHECK-NEXT{LITERAL}: [[7.5, -0.5],
// CHECK-NEXT{LITERAL}: [-15.5, 1.5]]
func.func @main(%a: tensor<?x3xf16>) -> tensor<?x2xf32> {
  %c0 = arith.constant 0 : index
  %half = arith.constant 0.5 : f32
  %b = arith.constant dense<[[1.0, 0.0], [0.0, 1.0], [2.0, -1.0]]> : tensor<3x2xf16>
  %m = tensor.dim %a, %c0 : tensor<?x3xf16>
  %empty = tensor.empty(%m) : tensor<?x2xf32>
  %init = linalg.fill ins(%half : f32) outs(%empty : tensor<?x2xf32>) -> tensor<?x2xf32>
  %y = linalg.matmul ins(%a, %b : tensor<?x3xf16>, tensor<3x2xf16>) outs(%init : tensor<?x2xf32>) -> tensor<?x2xf32>
  return %y : tensor<?x2xf32>
}
