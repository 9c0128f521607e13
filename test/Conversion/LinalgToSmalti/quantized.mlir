// RUN: smalti-opt %s --smalti-raise-linalg --smalti-match-quantized --canonicalize | FileCheck %s

!q = !quant.uniform<i8:f32, 0.5:1>

// CHECK-LABEL: @integers
// CHECK-NOT: quantize
// CHECK: smalti.matmul %arg0 from %{{.*}}, %arg1 transposed from %{{.*}} to %{{.*}} : tensor<4x8xi8>, tensor<2x8xi8> -> tensor<4x2xi8>
// CHECK-NEXT: return
func.func @integers(%x: tensor<4x8x!q>, %w: tensor<2x8x!q>) -> tensor<4x2x!q> {
  %a = quant.dcast %x : tensor<4x8x!q> to tensor<4x8xf32>
  %b = quant.dcast %w : tensor<2x8x!q> to tensor<2x8xf32>
  %e = tensor.empty() : tensor<8x2xf32>
  %t = linalg.transpose ins(%b : tensor<2x8xf32>) outs(%e : tensor<8x2xf32>) permutation = [1, 0]
  %c = arith.constant dense<0.0> : tensor<4x2xf32>
  %p = linalg.matmul ins(%a, %t : tensor<4x8xf32>, tensor<8x2xf32>) outs(%c : tensor<4x2xf32>) -> tensor<4x2xf32>
  %y = quant.qcast %p : tensor<4x2xf32> to tensor<4x2x!q>
  return %y : tensor<4x2x!q>
}

// A sum this long could wrap in i32, so only the weights stay quantized.
// CHECK-LABEL: @long_sums
// CHECK: smalti.matmul {{.*}} : tensor<4x40000xf32>, tensor<40000x2xi8> -> tensor<4x2xf32>
func.func @long_sums(%x: tensor<4x40000x!q>, %w: tensor<40000x2x!q>) -> tensor<4x2xf32> {
  %a = quant.dcast %x : tensor<4x40000x!q> to tensor<4x40000xf32>
  %b = quant.dcast %w : tensor<40000x2x!q> to tensor<40000x2xf32>
  %p = smalti.matmul %a, %b : tensor<4x40000xf32>, tensor<40000x2xf32> -> tensor<4x2xf32>
  return %p : tensor<4x2xf32>
}

// CHECK-LABEL: @reshapes
// CHECK-NOT: quantize
// CHECK: smalti.reshape %arg0 : tensor<2x2x8xi8> -> tensor<4x8xi8>
// CHECK-NOT: quantize
// CHECK: smalti.matmul {{.*}} : tensor<4x8xi8>, tensor<8x2xi8> -> tensor<4x2xi8>
// CHECK-NEXT: smalti.reshape {{.*}} : tensor<4x2xi8> -> tensor<8xi8>
// CHECK-NEXT: return
func.func @reshapes(%x: tensor<2x2x8x!q>, %w: tensor<8x2x!q>) -> tensor<8x!q> {
  %b = quant.dcast %w : tensor<8x2x!q> to tensor<8x2xf32>
  %a = quant.dcast %x : tensor<2x2x8x!q> to tensor<2x2x8xf32>
  %r = tensor.collapse_shape %a [[0, 1], [2]] : tensor<2x2x8xf32> into tensor<4x8xf32>
  %p = smalti.matmul %r, %b : tensor<4x8xf32>, tensor<8x2xf32> -> tensor<4x2xf32>
  %f = tensor.collapse_shape %p [[0, 1]] : tensor<4x2xf32> into tensor<8xf32>
  %y = quant.qcast %f : tensor<8xf32> to tensor<8x!q>
  return %y : tensor<8x!q>
}
