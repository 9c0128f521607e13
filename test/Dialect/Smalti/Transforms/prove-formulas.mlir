// RUN: smalti-opt %s --smalti-reduce-to-forms --smalti-fuse-maps --smalti-prove-formulas | FileCheck %s

// CHECK-LABEL: @fixed_point
// CHECK: ^bb0
// CHECK-NOT: f32
// CHECK: arith.muli
// CHECK-NOT: f32
// CHECK: smalti.yield
func.func @fixed_point(%x: tensor<4096x4096xi8>) -> tensor<4096x4096xi8> {
  %from = arith.constant dense<0.0371> : tensor<f32>
  %to = arith.constant dense<0.0529> : tensor<f32>
  %qx = smalti.quantization scale(%from : tensor<f32>)
  %qy = smalti.quantization scale(%to : tensor<f32>)
  %y = smalti.reorder %x from %qx to %qy : tensor<4096x4096xi8> -> tensor<4096x4096xi8>
  return %y : tensor<4096x4096xi8>
}

// CHECK-LABEL: @too_wide
// CHECK: arith.divf
func.func @too_wide(%x: tensor<4096x4096xi32>) -> tensor<4096x4096xi8> {
  %to = arith.constant dense<0.0529> : tensor<f32>
  %q = smalti.quantization scale(%to : tensor<f32>)
  %y = smalti.quantize %x to %q : tensor<4096x4096xi32> -> tensor<4096x4096xi8>
  return %y : tensor<4096x4096xi8>
}

// CHECK-LABEL: @run_time_scale
// CHECK: arith.divf
func.func @run_time_scale(%x: tensor<4096x4096xi8>, %to: tensor<f32>) -> tensor<4096x4096xi8> {
  %q = smalti.quantization scale(%to : tensor<f32>)
  %y = smalti.quantize %x to %q : tensor<4096x4096xi8> -> tensor<4096x4096xi8>
  return %y : tensor<4096x4096xi8>
}
