// The IR of windows, rows and a concatenation runs after each stage, and gives the same result.

// DEFINE: %{device} = cpu
// DEFINE: %{run} = smalti-run - --device=%{device} --input=3x4xf32=1,2,3,4,5,6,7,8,9,10,11,12 --input=2xi32=2,0 | FileCheck %s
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

// The window is [[12, 10], [4, 2]], whose rows add up to 22 and 6.
// CHECK: result 0: tensor<2x3xf32>
// CHECK-NEXT{LITERAL}: [[-10, -12, 9],
// CHECK-NEXT{LITERAL}: [-2, -4, 1]]
func.func @main(%table: tensor<3x4xf32>, %ids: tensor<?xi32>) -> tensor<?x3xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %n = tensor.dim %ids, %c0 : tensor<?xi32>
  %picked = smalti.gather %table, %ids axis 0 : tensor<3x4xf32>, tensor<?xi32> -> tensor<?x4xf32>
  %window = smalti.slice %picked starts [0, 3] sizes [%n, 2] steps [1, -2] : tensor<?x4xf32> -> tensor<?x2xf32>
  %zeros = tensor.splat %zero[%n] : tensor<?xf32>
  %sum = linalg.reduce { arith.addf } ins(%window : tensor<?x2xf32>) outs(%zeros : tensor<?xf32>) dimensions = [1]
  %sums = linalg.broadcast ins(%sum : tensor<?xf32>) outs(%window : tensor<?x2xf32>) dimensions = [1]
  %rest = arith.subf %window, %sums : tensor<?x2xf32>
  %first = tensor.extract_slice %picked[0, 0] [%n, 1] [1, 1] : tensor<?x4xf32> to tensor<?x1xf32>
  %y = tensor.concat dim(1) %rest, %first : (tensor<?x2xf32>, tensor<?x1xf32>) -> tensor<?x3xf32>
  return %y : tensor<?x3xf32>
}
