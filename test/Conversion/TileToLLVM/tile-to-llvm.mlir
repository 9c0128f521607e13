// RUN: smalti-opt %s --smalti-attach-target=target=%inputs/avx2.json --convert-tile-to-llvm | FileCheck %s --implicit-check-not=tile.

// CHECK: plan.variant {{.*}}scratch_bytes = 384
// CHECK: llvm.func @kernel_0(
// CHECK: llvm.call @mmt4d_avx2_f32_f32_f32_6x16x1(
// CHECK: %[[ROW:.*]] = llvm.load {{.*}} -> vector<16xf32>
// CHECK: llvm.store %[[ROW]]
plan.kernel @kernel : (memref<?xf32>, index) -> memref<16xf32> {
  plan.variant tasks affine_map<()[n] -> (1)> {
  ^bb0(%x: !tile.memory, %y: !tile.memory, %n: index):
    %task = tile.id task
    %sums = tile.alloc 384
    tile.ukernel "mmt4d_avx2_f32_f32_f32_6x16x1"(%sums, %x, %x, %sums, %x)
        at [%task, %task, %task, %task, %task] with [%n, %n, %n, %n, %n, %n, %n, %n, %n]
    %row = tile.load %sums[%task x 16] : vector<16xf32>
    tile.store %row, %y[%task x 16] : vector<16xf32>
  }
}
