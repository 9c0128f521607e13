// RUN: smalti-opt %s --smalti-attach-target=target=%inputs/minimal-vulkan.json --tile-split-vectors \
// RUN:   | FileCheck %s --implicit-check-not='{{xi8>$}}'

// CHECK: tile.load %arg0{{.*}} : vector<4xi32>
// CHECK-COUNT-16: arith.muli {{.*}} : i32
// CHECK: tile.store {{.*}} : vector<4xi32>
plan.kernel @square : (memref<16xi8>) -> memref<16xi8> {
  plan.variant tasks affine_map<() -> (1)> attributes {index_bits = 32, workgroup_size = 1} {
  ^bb0(%x: !tile.memory, %y: !tile.memory):
    %task = tile.id task
    %v = tile.load %x[%task x 16] : vector<16xi8>
    %square = arith.muli %v, %v : vector<16xi8>
    tile.store %square, %y[%task x 16] : vector<16xi8>
  }
}
