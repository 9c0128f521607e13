// RUN: smalti-opt %s --smalti-reduce-to-forms --smalti-fuse-maps | smalti-opt --smalti-outline-kernels | FileCheck %s
// RUN: not smalti-opt %s --smalti-outline-kernels 2>&1 | FileCheck %s --check-prefix=NOT-FORMS

// NOT-FORMS: error: 'smalti.matmul' op is not an inner form, so it has no kernel

// CHECK: plan.kernel @[[SHARED:.*]] : (memref<?x4xf32>, memref<4x4xf32>, index) -> memref<?x4xf32>
// CHECK: smalti.contraction
// CHECK: plan.yield

// CHECK-LABEL: func.func @two_layers(%arg0: memref<?x4xf32>, %arg1: memref<4x4xf32>) -> memref<?x4xf32>
// CHECK: %[[M:.*]] = memref.dim %arg0
// CHECK: %[[HIDDEN:.*]] = memref.alloc(%[[M]])
// CHECK: plan.dispatch @[[SHARED]][%[[M]]] (%arg0, %arg1) -> (%[[HIDDEN]])
// CHECK: plan.dispatch @[[SHARED]][%{{.*}}] (%[[HIDDEN]], %arg1) -> (%[[Y:[a-z_0-9]*]])
// CHECK: return %[[Y]]
func.func @two_layers(%x: tensor<?x4xf32>, %w: tensor<4x4xf32>) -> tensor<?x4xf32> {
  %hidden = smalti.matmul %x, %w : tensor<?x4xf32>, tensor<4x4xf32> -> tensor<?x4xf32>
  %y = smalti.matmul %hidden, %w : tensor<?x4xf32>, tensor<4x4xf32> -> tensor<?x4xf32>
  return %y : tensor<?x4xf32>
}

// CHECK-LABEL: func.func @run_time_k
// CHECK-DAG: plan.require {{.*}}, "dimension 1 of input 0"
// CHECK-DAG: %[[W:.*]] = plan.constant dense<{{.*}}> : tensor<2x1xf32>
// CHECK: plan.dispatch {{.*}}(%arg0, %[[W]])
func.func @run_time_k(%x: tensor<3x?xf32>) -> tensor<3x1xf32> {
  %w = arith.constant dense<[[1.0], [2.0]]> : tensor<2x1xf32>
  %y = smalti.matmul %x, %w : tensor<3x?xf32>, tensor<2x1xf32> -> tensor<3x1xf32>
  return %y : tensor<3x1xf32>
}
