// RUN: smalti-opt %s --canonicalize | FileCheck %s

!padded = tensor<6xf32, #smalti.layout<"A4a">>

// CHECK-LABEL: @copy
// CHECK-NEXT: return %arg0
func.func @copy(%x: tensor<6xf32>) -> tensor<6xf32> {
  %y = smalti.reorder %x : tensor<6xf32> -> tensor<6xf32>
  return %y : tensor<6xf32>
}

// CHECK-LABEL: @there_and_back
// CHECK-NEXT: return %arg0
func.func @there_and_back(%x: tensor<6xf32>) -> tensor<6xf32> {
  %y = smalti.reorder %x : tensor<6xf32> -> !padded
  %z = smalti.reorder %y : !padded -> tensor<6xf32>
  return %z : tensor<6xf32>
}

// CHECK-LABEL: @copy_clears_padding
// CHECK-NEXT: smalti.reorder %arg0
func.func @copy_clears_padding(%x: !padded) -> !padded {
  %y = smalti.reorder %x : !padded -> !padded
  return %y : !padded
}

// CHECK-LABEL: @rounding_stays
// CHECK-NEXT: %[[HALF:.*]] = smalti.reorder %arg0
// CHECK-NEXT: smalti.reorder %[[HALF]]
func.func @rounding_stays(%x: tensor<6xf32>) -> tensor<6xf32> {
  %y = smalti.reorder %x : tensor<6xf32> -> tensor<6xf16>
  %z = smalti.reorder %y : tensor<6xf16> -> tensor<6xf32>
  return %z : tensor<6xf32>
}

// CHECK-LABEL: @range_stays
// CHECK-NEXT: smalti.reorder %arg0 range [0, 6]
func.func @range_stays(%x: tensor<6xi8>) -> tensor<6xi8> {
  %y = smalti.reorder %x range [0, 6] : tensor<6xi8> -> tensor<6xi8>
  return %y : tensor<6xi8>
}

// CHECK-LABEL: @sum_stays
// CHECK-NEXT: smalti.reorder %arg0 sum(%arg0
func.func @sum_stays(%x: tensor<6xf32>) -> tensor<6xf32> {
  %y = smalti.reorder %x sum(%x : tensor<6xf32>) : tensor<6xf32> -> tensor<6xf32>
  return %y : tensor<6xf32>
}
