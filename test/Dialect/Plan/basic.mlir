// RUN: smalti-opt %s | smalti-opt --mlir-print-local-scope | FileCheck %s
// RUN: smalti-opt %s --mlir-print-op-generic | smalti-opt --mlir-print-local-scope | FileCheck %s

// CHECK: #plan.target<"vulkan", model = "Some GPU", features = ["subgroup-size 32"], limits = {"shared-bytes" = 49152 : i64}>
module attributes {plan.target = #plan.target<"vulkan", model = "Some GPU", features = ["subgroup-size 32"], limits = {"shared-bytes" = 49152}>} {
  // CHECK: plan.kernel @kernel : (memref<2xi32>, index) -> memref<?xi32> {
  plan.kernel @kernel : (memref<2xi32>, index) -> memref<?xi32> {
    // CHECK: plan.variant when affine_set<()[s0] : (s0 - 1 == 0)> tasks affine_map<()[s0] -> (1)> attributes {index_bits = 32 : i64} {
    plan.variant when affine_set<()[n] : (n - 1 == 0)> tasks affine_map<()[n] -> (1)> attributes {index_bits = 32} {
      // CHECK-NEXT: plan.spirv "main" dense<[1, 2]> : vector<2xi32>
      plan.spirv "main" dense<[1, 2]> : vector<2xi32>
    }
    // CHECK: plan.variant {
    plan.variant {
    ^bb0(%x: tensor<2xi32>, %n: index):
      // CHECK: plan.yield %arg0 : tensor<2xi32>
      plan.yield %x : tensor<2xi32>
    }
  }

  // CHECK-LABEL: @main
  func.func @main(%y: memref<?xi32>, %n: index, %m: index) {
    // CHECK: plan.require %arg1, %arg2, "the length"
    plan.require %n, %m, "the length"
    // CHECK: %[[X:.*]] = plan.constant dense<[3, 4]> : tensor<2xi32> -> memref<2xi32>
    %x = plan.constant dense<[3, 4]> : tensor<2xi32> -> memref<2xi32>
    // CHECK: plan.dispatch @kernel[%arg1] (%[[X]]) -> (%arg0) : (memref<2xi32>) -> memref<?xi32>
    plan.dispatch @kernel[%n] (%x) -> (%y) : (memref<2xi32>) -> (memref<?xi32>)
    // CHECK: plan.dispatch {{.*}} -> (%arg0) at load :
    plan.dispatch @kernel[%n] (%x) -> (%y) at load : (memref<2xi32>) -> (memref<?xi32>)
    // CHECK: plan.dispatch {{.*}} -> (%arg0) at bind :
    plan.dispatch @kernel[%n] (%x) -> (%y) at bind : (memref<2xi32>) -> (memref<?xi32>)
    // CHECK: plan.dispatch {{.*}} -> (%arg0) :
    plan.dispatch @kernel[%n] (%x) -> (%y) at call : (memref<2xi32>) -> (memref<?xi32>)
    return
  }
}
