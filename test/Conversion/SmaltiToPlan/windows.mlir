// RUN: smalti-opt %s --smalti-reduce-to-forms --smalti-fuse-maps --smalti-outline-kernels | smalti-opt --mlir-print-local-scope | FileCheck %s
// RUN: not smalti-run %s --function=window --input=4x8xf32 --input=2xi32 --input=i64=7 2>&1 | FileCheck %s --check-prefix=OUTSIDE
// RUN: not smalti-run %s --function=window --input=0x8xf32 --input=2xi32 --input=i64=0 2>&1 | FileCheck %s --check-prefix=EMPTY

// OUTSIDE: the end of a slice of dimension 1 of input 0 is 10, but must be at most 8
// EMPTY: the number of indices into an empty dimension

// Windows go into the kernel that reads through them, and their checks stay outside.
// CHECK: plan.kernel @[[READER:.*]] : (memref<?x8xf32>, memref<2xi32>, index, index) -> memref<2x3xf32>
// CHECK: %[[TABLE:.*]] = smalti.sized
// CHECK: %[[SLICE:.*]] = smalti.slice %[[TABLE]]
// CHECK: %[[ROWS:.*]] = smalti.gather %[[SLICE]]
// CHECK: smalti.map [2, 3] ins(%[[ROWS]] :

// CHECK: func.func @window
// CHECK: plan.require %{{.*}}, at_most %{{.*}}, "the end of a slice of dimension 1 of input 0"
// CHECK: %[[Y:.*]] = memref.alloc() : memref<2x3xf32>
// CHECK-NEXT: plan.dispatch @[[READER]][{{.*}}] (%arg0, %arg1) -> (%[[Y]])
// CHECK-NEXT: return %[[Y]]
func.func @window(%table: tensor<?x8xf32>, %ids: tensor<2xi32>, %start: index) -> tensor<2x3xf32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %table, %c0 : tensor<?x8xf32>
  %columns = smalti.slice %table starts [0, %start] sizes [%n, 3] steps [1, 1] : tensor<?x8xf32> -> tensor<?x3xf32>
  %y = smalti.gather %columns, %ids axis 0 : tensor<?x3xf32>, tensor<2xi32> -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}

// The map that makes a part writes it in place. An argument has to be copied.
// CHECK: plan.kernel @[[COPY:.*]] : (memref<?x4xf32>, index) -> memref<?x4xf32>
// CHECK-NEXT: part = affine_map<()[s0] -> (0, 0, s0 + 1, 4)>
// CHECK: plan.kernel @[[CONVERT:.*]] : (memref<1x4xf16>, index) -> memref<?x4xf32>
// CHECK-NEXT: part = affine_map<()[s0] -> (s0, 0, s0 + 1, 4)>
// CHECK: arith.extf

// CHECK: func.func @parts
// CHECK: %[[ALL:.*]] = memref.alloc
// CHECK-NEXT: plan.dispatch @[[COPY]][%{{.*}}] (%arg0) -> (%[[ALL]])
// CHECK-NEXT: plan.dispatch @[[CONVERT]][%{{.*}}] (%arg1) -> (%[[ALL]])
// CHECK-NEXT: return %[[ALL]]
func.func @parts(%past: tensor<?x4xf32>, %new: tensor<1x4xf16>) -> tensor<?x4xf32> {
  %wide = smalti.reorder %new : tensor<1x4xf16> -> tensor<1x4xf32>
  %all = smalti.concat %past, %wide axis 0 : tensor<?x4xf32>, tensor<1x4xf32> -> tensor<?x4xf32>
  return %all : tensor<?x4xf32>
}
