// RUN: smalti-opt %s | smalti-opt | FileCheck %s
// RUN: smalti-opt %s --mlir-print-op-generic | smalti-opt | FileCheck %s
// RUN: smalti-opt %s --emit-bytecode | smalti-opt | FileCheck %s

// CHECK-LABEL: @slices
func.func @slices(%x: tensor<?x8xf32>, %n: index) {
  // CHECK: smalti.slice %arg0 starts [0, 7] sizes [%arg1, 4] steps [1, -2] : tensor<?x8xf32> -> tensor<?x4xf32>
  %backwards = smalti.slice %x starts [0, 7] sizes [%n, 4] steps [1, -2] : tensor<?x8xf32> -> tensor<?x4xf32>
  // An empty slice may start anywhere.
  // CHECK: smalti.slice %arg0 starts [%arg1, 9] sizes [1, 0] steps [1, 1] : tensor<?x8xf32> -> tensor<1x0xf32>
  %empty = smalti.slice %x starts [%n, 9] sizes [1, 0] steps [1, 1] : tensor<?x8xf32> -> tensor<1x0xf32>
  return
}

// CHECK-LABEL: @gathers
func.func @gathers(%table: tensor<10x4xui4>, %ids: tensor<?x3xi64>, %id: tensor<i32>) {
  // CHECK: smalti.gather %arg0, %arg1 axis 0 : tensor<10x4xui4>, tensor<?x3xi64> -> tensor<?x3x4xui4>
  %rows = smalti.gather %table, %ids axis 0 : tensor<10x4xui4>, tensor<?x3xi64> -> tensor<?x3x4xui4>
  // CHECK: smalti.gather %arg0, %arg2 axis 1 : tensor<10x4xui4>, tensor<i32> -> tensor<10xui4>
  %column = smalti.gather %table, %id axis 1 : tensor<10x4xui4>, tensor<i32> -> tensor<10xui4>
  return
}

// CHECK-LABEL: @iotas
func.func @iotas(%n: index) {
  // CHECK: smalti.iota : tensor<5xi64>
  %fixed = smalti.iota : tensor<5xi64>
  // CHECK: smalti.iota [%arg0] : tensor<?xi32>
  %open = smalti.iota [%n] : tensor<?xi32>
  return
}

// CHECK-LABEL: @concat
func.func @concat(%past: tensor<?x4xf16>, %new: tensor<1x4xf16>) {
  // CHECK: smalti.concat %arg0, %arg1 axis 0 : tensor<?x4xf16>, tensor<1x4xf16> -> tensor<?x4xf16>
  %all = smalti.concat %past, %new axis 0 : tensor<?x4xf16>, tensor<1x4xf16> -> tensor<?x4xf16>
  return
}
