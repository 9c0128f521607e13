// RUN: smalti-opt %s | smalti-opt | FileCheck %s
// RUN: smalti-opt %s --mlir-print-op-generic | smalti-opt | FileCheck %s
// RUN: smalti-opt %s --emit-bytecode | smalti-opt | FileCheck %s

#each = affine_map<(i, j) -> (i, j)>

// CHECK-LABEL: @a_place_for_each_index
// CHECK: smalti.map [3, 5] {{.*}} rows [1, 0] {
// CHECK: smalti.reduce add %{{.*}} : f32
// CHECK-NEXT: smalti.reduce mul %{{.*}} : f32
// CHECK-NEXT: smalti.reduce minnum %{{.*}} : f32
// CHECK-NEXT: smalti.reduce maxnum %{{.*}} : f32
func.func @a_place_for_each_index(%x: tensor<3x5xf32>) {
  %y = smalti.map [3, 5] ins(%x : tensor<3x5xf32>) indexing [#each, #each] rows [1, 0] {
  ^bb0(%v: f32):
    %sum = smalti.reduce add %v : f32
    %product = smalti.reduce mul %v : f32
    %least = smalti.reduce minnum %v : f32
    %greatest = smalti.reduce maxnum %v : f32
    smalti.yield %v : f32
  } -> tensor<3x5xf32>
  return
}

// CHECK-LABEL: @a_place_for_each_block
// CHECK: smalti.map [3, 5] {{.*}} rows [1, 2] {
// CHECK: smalti.reduce min %{{.*}} : i64
// CHECK-NEXT: smalti.reduce max %{{.*}} : i64
// CHECK: -> tensor<3x3xi64>
func.func @a_place_for_each_block(%x: tensor<3x5xi64>) {
  %y = smalti.map [3, 5] ins(%x : tensor<3x5xi64>)
      indexing [#each, affine_map<(i, j) -> (i, j floordiv 2)>] rows [1, 2] {
  ^bb0(%v: i64):
    %least = smalti.reduce min %v : i64
    %greatest = smalti.reduce max %v : i64
    %range = arith.subi %greatest, %least : i64
    smalti.yield %range : i64
  } -> tensor<3x3xi64>
  return
}
