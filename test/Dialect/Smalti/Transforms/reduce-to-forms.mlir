// RUN: smalti-opt %s --smalti-reduce-to-forms --mlir-print-local-scope | FileCheck %s

// CHECK-LABEL: @matmul
// CHECK: %[[M:.*]] = tensor.dim %arg0
// CHECK: %[[SUMS:.*]] = smalti.contraction [%[[M]], 3, 8]
// CHECK-SAME: -> (d0, d2)>, {{.*}} -> (d1, d2)>, {{.*}} -> (d0, d1)>]
// CHECK-SAME: config = #smalti.config<family = "ukernel">
// CHECK: smalti.map {{.*}} ins(%[[SUMS]], %arg2 :
// CHECK: arith.addi
func.func @matmul(%a: tensor<?x8xi8>, %b: tensor<3x8xi8>, %c: tensor<3xi32>) -> tensor<?x3xi32> {
  %y = smalti.matmul %a, %b transposed bias(%c : tensor<3xi32>) {config = #smalti.config<family = "ukernel">}
      : tensor<?x8xi8>, tensor<3x8xi8> -> tensor<?x3xi32>
  return %y : tensor<?x3xi32>
}

// CHECK-LABEL: @mmt4d
// CHECK: smalti.contraction [32, 48, 10]
// CHECK-SAME: (d0 floordiv 8, d2 floordiv 2, d0 mod 8, d2 mod 2)
// CHECK-SAME: (d1 floordiv 16, d2 floordiv 2, d1 mod 16, d2 mod 2)
// CHECK-SAME: (d0 floordiv 8, d1 floordiv 16, d0 mod 8, d1 mod 16)
func.func @mmt4d(%a: tensor<4x5x8x2xi8>, %b: tensor<3x5x16x2xi8>) -> tensor<4x3x8x16xi32> {
  %y = smalti.mmt4d %a, %b : tensor<4x5x8x2xi8>, tensor<3x5x16x2xi8> -> tensor<4x3x8x16xi32>
  return %y : tensor<4x3x8x16xi32>
}

// CHECK-LABEL: @pack
// CHECK: smalti.map [7] {{.*}} -> (d0)>, {{.*}} -> (d0 floordiv 4, d0 mod 4)>] padding(3 : i8)
func.func @pack(%x: tensor<7xi8>) -> tensor<2x4xi8> {
  %y = smalti.pack %x to <"A4a"> padding(3 : i8) : tensor<7xi8> -> tensor<2x4xi8>
  return %y : tensor<2x4xi8>
}

// CHECK-LABEL: @unpack
// CHECK: smalti.map [7] {{.*}} -> (d0 floordiv 4, d0 mod 4)>, {{.*}} -> (d0)>]
func.func @unpack(%x: tensor<2x4xi8>) -> tensor<7xi8> {
  %y = smalti.unpack %x from <"A4a"> : tensor<2x4xi8> -> tensor<7xi8>
  return %y : tensor<7xi8>
}

// CHECK-LABEL: @unary
// CHECK: smalti.map [7] ins(%arg0 :
// CHECK: math.exp
func.func @unary(%x: tensor<7xf32>) -> tensor<7xf32> {
  %y = smalti.unary sigmoid %x : tensor<7xf32> -> tensor<7xf32>
  return %y : tensor<7xf32>
}
