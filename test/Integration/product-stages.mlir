// The IR of a quantized layer runs after each stage, and gives the same result.
// While it is on tensors, it is checked against the reference too.

// DEFINE: %{device} = cpu
// DEFINE: %{data} = --input=2x64xui8=5 --input=3x64xi4=2 --input=3x2xf16=1,1,0.5,0.25,-1,0 --input=2x3xf32=1,2,3,4,5,6
// DEFINE: %{run} = smalti-run - --device=%{device} %{data} | FileCheck %s
// DEFINE: %{check} = smalti-run - --device=%{device} %{data} --check > %t.out && FileCheck %s < %t.out
// RUN: smalti-opt %s --emit-bytecode | %{check}
// RUN: smalti-opt %s --smalti-attach-target=target=cpu --smalti-reduce-to-forms | tee %t.1 | %{check}
// RUN: smalti-opt %t.1 --smalti-fuse-maps | tee %t.fused | %{check}
// RUN: smalti-opt %t.fused --smalti-prove-formulas --smalti-materialize-layouts | tee %t.2 | %{check}
// RUN: smalti-opt %t.2 --smalti-select-config | tee %t.3 | %{check}
// RUN: smalti-opt %t.3 --smalti-assign-layouts | tee %t.4 | %{check}
// RUN: smalti-opt %t.4 --smalti-outline-kernels | tee %t.5 | %{run}
// RUN: smalti-opt %t.5 --smalti-generate-kernels | tee %t.6 | %{run}
// RUN: smalti-opt %t.6 --tile-simplify --tile-expand-functions | tee %t.7 | %{run}
// RUN: smalti-opt %t.7 --tile-expand-conversions --tile-expand-nibbles | tee %t.8 | %{run}
// RUN: smalti-opt %t.8 --tile-simplify --convert-tile-to-llvm | %{run}

// REDEFINE: %{device} = vulkan
// RUN: cat %s | %{check}
// RUN: smalti-opt %s --smalti-attach-target=target=vulkan --smalti-reduce-to-forms | tee %t.1 | %{check}
// RUN: smalti-opt %t.1 --smalti-fuse-maps | tee %t.fused | %{check}
// RUN: smalti-opt %t.fused --smalti-prove-formulas --smalti-materialize-layouts | tee %t.2 | %{check}
// RUN: smalti-opt %t.2 --smalti-select-config | tee %t.3 | %{check}
// RUN: smalti-opt %t.3 --smalti-assign-layouts | tee %t.4 | %{check}
// RUN: smalti-opt %t.4 --smalti-outline-kernels | tee %t.5 | %{run}
// RUN: smalti-opt %t.5 --smalti-generate-kernels | tee %t.6 | %{run}
// RUN: smalti-opt %t.6 --tile-simplify --tile-expand-conversions --tile-expand-divisions | tee %t.7 | %{run}
// RUN: smalti-opt %t.7 --tile-split-vectors | tee %t.8 | %{run}
// RUN: smalti-opt %t.8 --tile-simplify --convert-tile-to-spirv | %{run}

// REDEFINE: %{device} = reference
// RUN: cat %s | %{run}

// Each group sums to 32 * (5 - 3) * 0.5 * 2 = 64, so a row of the product is
// [128, 48, -64].
// CHECK: result 0: tensor<2x3xi8>
// CHECK-NEXT{LITERAL}: [[127, 50, 3],
// CHECK-NEXT{LITERAL}: [127, 53, 6]]
func.func @main(%x: tensor<?x64xui8>, %w: tensor<3x64xi4> {smalti.weight},
                %scales: tensor<3x2xf16> {smalti.weight}, %residual: tensor<?x3xf32>) -> tensor<?x3xi8> {
  %half = arith.constant dense<0.5> : tensor<f32>
  %three = arith.constant dense<3> : tensor<ui8>
  %qx = smalti.quantization scale(%half : tensor<f32>) zero_point(%three : tensor<ui8>)
  %qw = smalti.quantization scale(%scales : tensor<3x2xf16>) blocks [1, 32]
  %h = smalti.matmul %x from %qx, %w transposed from %qw : tensor<?x64xui8>, tensor<3x64xi4> -> tensor<?x3xf32>
  %g = smalti.unary silu %h : tensor<?x3xf32> -> tensor<?x3xf32>
  %y = smalti.binary add %g, %residual : tensor<?x3xf32>, tensor<?x3xf32> -> tensor<?x3xi8>
  return %y : tensor<?x3xi8>
}
