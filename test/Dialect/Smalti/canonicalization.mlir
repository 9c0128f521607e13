// RUN: smalti-opt %s --canonicalize | FileCheck %s

!matrix = tensor<2x2xf32>
!tiles = tensor<1x1x2x2xf32>
#same = affine_map<(i, j) -> (i, j)>

// CHECK-LABEL: @zero_bias
// CHECK-NEXT: smalti.matmul %arg0, %arg0 :
func.func @zero_bias(%a: !matrix) -> !matrix {
  %zero = arith.constant dense<0.0> : !matrix
  %y = smalti.matmul %a, %a bias(%zero : !matrix) : !matrix, !matrix -> !matrix
  return %y : !matrix
}

// CHECK-LABEL: @other_bias_stays
// CHECK: smalti.matmul %arg0, %arg0 bias(
func.func @other_bias_stays(%a: !matrix) -> !matrix {
  %one = arith.constant dense<1.0> : !matrix
  %y = smalti.matmul %a, %a bias(%one : !matrix) : !matrix, !matrix -> !matrix
  return %y : !matrix
}

// CHECK-LABEL: @zero_accumulator
// CHECK-NEXT: smalti.mmt4d %arg0, %arg0 :
func.func @zero_accumulator(%a: !tiles) -> !tiles {
  %zero = arith.constant dense<0.0> : !tiles
  %y = smalti.mmt4d %a, %a acc(%zero : !tiles) : !tiles, !tiles -> !tiles
  return %y : !tiles
}

// CHECK-LABEL: @unpack_of_pack
// CHECK-NEXT: return %arg0
func.func @unpack_of_pack(%x: tensor<7xi8>) -> tensor<7xi8> {
  %p = smalti.pack %x to <"A4a"> : tensor<7xi8> -> tensor<2x4xi8>
  %y = smalti.unpack %p from <"A4a"> : tensor<2x4xi8> -> tensor<7xi8>
  return %y : tensor<7xi8>
}

// CHECK-LABEL: @unpack_of_another_layout_stays
// CHECK-NOT: return %arg0
func.func @unpack_of_another_layout_stays(%x: !matrix) -> !matrix {
  %p = smalti.pack %x to <"AB2a2b"> : !matrix -> !tiles
  %y = smalti.unpack %p from <"AB2b2a"> : !tiles -> !matrix
  return %y : !matrix
}

// CHECK-LABEL: @pack_of_unpack
// CHECK-NEXT: return %arg0
func.func @pack_of_unpack(%p: tensor<2x4xi8>) -> tensor<2x4xi8> {
  %x = smalti.unpack %p from <"A4a"> : tensor<2x4xi8> -> tensor<8xi8>
  %y = smalti.pack %x to <"A4a"> : tensor<8xi8> -> tensor<2x4xi8>
  return %y : tensor<2x4xi8>
}

// The pack must still clear the padding.
// CHECK-LABEL: @padded_pack_of_unpack_stays
// CHECK: smalti.pack
func.func @padded_pack_of_unpack_stays(%p: tensor<2x4xi8>) -> tensor<2x4xi8> {
  %x = smalti.unpack %p from <"A4a"> : tensor<2x4xi8> -> tensor<7xi8>
  %y = smalti.pack %x to <"A4a"> : tensor<7xi8> -> tensor<2x4xi8>
  return %y : tensor<2x4xi8>
}

// CHECK-LABEL: @copy
// CHECK-NEXT: return %arg0
func.func @copy(%x: !matrix) -> !matrix {
  %y = smalti.map [2, 2] ins(%x : !matrix) indexing [#same, #same] {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } -> !matrix
  return %y : !matrix
}

// CHECK-LABEL: @transpose_stays
// CHECK-NEXT: smalti.map
func.func @transpose_stays(%x: !matrix) -> !matrix {
  %y = smalti.map [2, 2] ins(%x : !matrix) indexing [#same, affine_map<(i, j) -> (j, i)>] {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } -> !matrix
  return %y : !matrix
}

// CHECK-LABEL: @padded_copy_stays
// CHECK-NEXT: smalti.map
!padded = tensor<2x2xf32, #smalti.layout<"aB4b">>
func.func @padded_copy_stays(%x: !padded) -> !padded {
  %y = smalti.map [2, 2] ins(%x : !padded) indexing [#same, #same] {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } -> !padded
  return %y : !padded
}
