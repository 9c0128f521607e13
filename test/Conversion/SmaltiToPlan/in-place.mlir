// RUN: smalti-opt %s --smalti-to-tiles=target=%inputs/avx2.json | smalti-opt | FileCheck %s

// CHECK-LABEL: func.func @sum
// CHECK-SAME: plan.in_place = array<i32: 1>
func.func @sum(%x: tensor<8xf32>, %d: tensor<8xi8>) -> tensor<8xi8> {
  %y = smalti.reorder %x sum(%d : tensor<8xi8>) : tensor<8xf32> -> tensor<8xi8>
  return %y : tensor<8xi8>
}

// CHECK-LABEL: func.func @transposed
// CHECK-NOT: plan.in_place
// CHECK: return
func.func @transposed(%x: tensor<4x4xf32>) -> tensor<4x4xf32, #smalti.layout<"ba">> {
  %y = smalti.reorder %x : tensor<4x4xf32> -> tensor<4x4xf32, #smalti.layout<"ba">>
  return %y : tensor<4x4xf32, #smalti.layout<"ba">>
}

// CHECK-LABEL: func.func @read_later
// CHECK-NOT: plan.in_place
// CHECK: return
func.func @read_later(%x: tensor<8xf32>) -> (tensor<8xi32>, tensor<8xi8>) {
  %y = smalti.reorder %x : tensor<8xf32> -> tensor<8xi32>
  %z = smalti.reorder %x : tensor<8xf32> -> tensor<8xi8>
  return %y, %z : tensor<8xi32>, tensor<8xi8>
}
