// RUN: smalti-opt %s --smalti-attach-target=target=%inputs/minimal-vulkan.json --tile-expand-divisions | FileCheck %s

// The device's quotient is corrected in integers before it is stored.
// CHECK: arith.divf
// CHECK: arith.muli
// CHECK: tile.store
plan.kernel @divide : (memref<4xf32>, memref<4xf32>) -> memref<4xf32> {
  plan.variant tasks affine_map<() -> (1)> {
  ^bb0(%a: !tile.memory, %b: !tile.memory, %y: !tile.memory):
    %task = tile.id task
    %lhs = tile.load %a[%task x 4] : vector<4xf32>
    %rhs = tile.load %b[%task x 4] : vector<4xf32>
    %quotient = arith.divf %lhs, %rhs : vector<4xf32>
    tile.store %quotient, %y[%task x 4] : vector<4xf32>
  }
}
