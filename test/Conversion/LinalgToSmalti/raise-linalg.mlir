// RUN: smalti-opt %s --smalti-raise-linalg | FileCheck %s --implicit-check-not=linalg. --implicit-check-not=tensor.empty

// CHECK-LABEL: @matmul_into_zeros
// CHECK-NEXT: smalti.matmul %arg0, %arg1 {config = #smalti.config<family = "ukernel">} :
func.func @matmul_into_zeros(%a: tensor<2x8xi8>, %b: tensor<8x3xi8>) -> tensor<2x3xi32> {
  %zero = arith.constant 0 : i32
  %empty = tensor.empty() : tensor<2x3xi32>
  %init = linalg.fill ins(%zero : i32) outs(%empty : tensor<2x3xi32>) -> tensor<2x3xi32>
  %y = linalg.matmul {smalti.config = #smalti.config<family = "ukernel">}
      ins(%a, %b : tensor<2x8xi8>, tensor<8x3xi8>) outs(%init : tensor<2x3xi32>) -> tensor<2x3xi32>
  return %y : tensor<2x3xi32>
}

// CHECK-LABEL: @transposed_matmul
// CHECK-NEXT: smalti.matmul %arg0, %arg1 transposed bias(%arg2 :
func.func @transposed_matmul(%a: tensor<2x8xf32>, %b: tensor<3x8xf32>, %c: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %y = linalg.matmul
      indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]
      ins(%a, %b : tensor<2x8xf32>, tensor<3x8xf32>) outs(%c : tensor<2x3xf32>) -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}

// CHECK-LABEL: @batch_matmul
// CHECK-NEXT: smalti.matmul %arg0, %arg0 bias(%arg1 :
func.func @batch_matmul(%a: tensor<5x2x2xf16>, %c: tensor<5x2x2xf32>) -> tensor<5x2x2xf32> {
  %y = linalg.batch_matmul ins(%a, %a : tensor<5x2x2xf16>, tensor<5x2x2xf16>) outs(%c : tensor<5x2x2xf32>) -> tensor<5x2x2xf32>
  return %y : tensor<5x2x2xf32>
}

// CHECK-LABEL: @mmt4d
// CHECK-NEXT: smalti.mmt4d %arg0, %arg0 acc(%arg1 :
func.func @mmt4d(%a: tensor<3x5x8x2xi8>, %c: tensor<3x3x8x8xi32>) -> tensor<3x3x8x8xi32> {
  %y = linalg.mmt4d ins(%a, %a : tensor<3x5x8x2xi8>, tensor<3x5x8x2xi8>) outs(%c : tensor<3x3x8x8xi32>) -> tensor<3x3x8x8xi32>
  return %y : tensor<3x3x8x8xi32>
}

// CHECK-LABEL: @pack
// CHECK-NEXT: smalti.pack %arg0 to <"BA16b2a"> padding(7 : i8) : tensor<9x40xi8> -> tensor<3x5x16x2xi8>
func.func @pack(%x: tensor<9x40xi8>) -> tensor<3x5x16x2xi8> {
  %padding = arith.constant 7 : i8
  %empty = tensor.empty() : tensor<3x5x16x2xi8>
  %y = linalg.pack %x padding_value(%padding : i8) outer_dims_perm = [1, 0] inner_dims_pos = [1, 0] inner_tiles = [16, 2]
      into %empty : tensor<9x40xi8> -> tensor<3x5x16x2xi8>
  return %y : tensor<3x5x16x2xi8>
}

// CHECK-LABEL: @unpack
// CHECK-NEXT: smalti.unpack %arg0 from <"A4a"> sizes(%arg1)
func.func @unpack(%x: tensor<?x4xf32>, %n: index) -> tensor<?xf32> {
  %empty = tensor.empty(%n) : tensor<?xf32>
  %y = linalg.unpack %x inner_dims_pos = [0] inner_tiles = [4] into %empty : tensor<?x4xf32> -> tensor<?xf32>
  return %y : tensor<?xf32>
}

// CHECK-LABEL: @fill
// CHECK-NEXT: smalti.map [%arg0]
// CHECK-NEXT: arith.constant 5 : i32
func.func @fill(%n: index) -> tensor<?xi32> {
  %five = arith.constant 5 : i32
  %empty = tensor.empty(%n) : tensor<?xi32>
  %y = linalg.fill ins(%five : i32) outs(%empty : tensor<?xi32>) -> tensor<?xi32>
  return %y : tensor<?xi32>
}
