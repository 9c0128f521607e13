// RUN: smalti-opt %s --tile-expand-functions | FileCheck %s --implicit-check-not=math.

// A power of two, made from its bits, times a polynomial.
// CHECK: tile.load
// CHECK: arith.shli
// CHECK: arith.mulf
// CHECK: tile.store
plan.kernel @exp : (memref<4xf32>) -> memref<4xf32> {
  plan.variant tasks affine_map<() -> (1)> {
  ^bb0(%x: !tile.memory, %y: !tile.memory):
    %task = tile.id task
    %v = tile.load %x[%task x 4] : vector<4xf32>
    %exp = math.exp %v : vector<4xf32>
    tile.store %exp, %y[%task x 4] : vector<4xf32>
  }
}
