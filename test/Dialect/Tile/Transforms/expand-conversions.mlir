// RUN: smalti-opt %s --smalti-attach-target=target=%inputs/avx2.json --tile-expand-conversions \
// RUN:   | FileCheck %s --check-prefixes=CHECK,F16C --implicit-check-not=arith.truncf
// RUN: smalti-opt %s --smalti-attach-target=target=%inputs/minimal-vulkan.json --tile-expand-conversions \
// RUN:   | FileCheck %s --implicit-check-not=arith.truncf --implicit-check-not=arith.extf

// F16C: arith.extf {{.*}} : vector<8xf16> to vector<8xf32>
// CHECK: %[[BITS:.*]] = arith.bitcast {{.*}} : vector<8xi8> to vector<8xf8E5M2>
// CHECK: tile.store %[[BITS]]
plan.kernel @convert : (memref<8xf16>) -> memref<8xf8E5M2> {
  plan.variant tasks affine_map<() -> (1)> {
  ^bb0(%x: !tile.memory, %y: !tile.memory):
    %task = tile.id task
    %half = tile.load %x[%task x 8] : vector<8xf16>
    %wide = arith.extf %half : vector<8xf16> to vector<8xf32>
    %narrow = arith.truncf %wide : vector<8xf32> to vector<8xf8E5M2>
    tile.store %narrow, %y[%task x 8] : vector<8xf8E5M2>
  }
}
