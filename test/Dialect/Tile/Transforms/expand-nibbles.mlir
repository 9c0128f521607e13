// RUN: smalti-opt %s --smalti-attach-target=target=%inputs/avx2.json --tile-expand-nibbles | FileCheck %s

// CHECK: tile.load {{.*}} : vector<{{[0-9]+}}xi8>
// CHECK: tile.store {{.*}} : vector<{{[0-9]+}}xi8>
plan.kernel @copy : (memref<16xi4>) -> memref<16xi4> {
  plan.variant tasks affine_map<() -> (1)> {
  ^bb0(%x: !tile.memory, %y: !tile.memory):
    %task = tile.id task
    %nibbles = tile.load %x[%task x 16] : vector<16xi4>
    tile.store %nibbles, %y[%task x 16] : vector<16xi4>
  }
}
