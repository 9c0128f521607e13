// RUN: smalti-opt %s --tile-simplify | FileCheck %s

// The product is shared and hoisted, and adding zero folds away.
// CHECK: %[[TASK:.*]] = tile.id task
// CHECK: %[[ROW:.*]] = arith.muli %[[TASK]], %arg2
// CHECK: scf.for
// CHECK-NEXT: %[[VALUE:.*]] = tile.load %arg0[%[[ROW]] x 1]
// CHECK-NEXT: tile.store %[[VALUE]], %arg1[%[[ROW]] x 1]
plan.kernel @copy : (memref<?xf32>, index) -> memref<?xf32> {
  plan.variant tasks affine_map<()[n] -> (1)> {
  ^bb0(%x: !tile.memory, %y: !tile.memory, %n: index):
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %task = tile.id task
    scf.for %i = %c0 to %n step %c1 {
      %row = arith.muli %task, %n : index
      %again = arith.muli %task, %n : index
      %at = arith.addi %again, %c0 : index
      %v = tile.load %x[%row x 1] : vector<1xf32>
      tile.store %v, %y[%at x 1] : vector<1xf32>
    }
  }
}
