// RUN: smalti-opt %s --smalti-reduce-to-forms --smalti-fuse-maps | FileCheck %s --implicit-check-not=smalti.map
// RUN: not smalti-run %s --function=skipped_reshape --input=6xf32 --input=i64=4 2>&1 | FileCheck %s --check-prefix=REFUSED

// CHECK-LABEL: @split_moves_after_the_map
// CHECK: %[[Y:.*]] = smalti.contraction [6, 4, 8]
// CHECK: epilogue(%arg2 : tensor<4xf32>)
// CHECK: smalti.reshape %[[Y]] : tensor<6x4xf32> -> tensor<2x3x4xf32>
func.func @split_moves_after_the_map(%x: tensor<6x8xf32>, %w: tensor<8x4xf32>, %bias: tensor<4xf32>) -> tensor<2x3x4xf32> {
  %flat = smalti.matmul %x, %w : tensor<6x8xf32>, tensor<8x4xf32> -> tensor<6x4xf32>
  %split = smalti.reshape %flat : tensor<6x4xf32> -> tensor<2x3x4xf32>
  %y = smalti.binary add %split, %bias : tensor<2x3x4xf32>, tensor<4xf32> -> tensor<2x3x4xf32>
  return %y : tensor<2x3x4xf32>
}

// CHECK-LABEL: @join_moves_before_the_map
// CHECK: %[[FLAT:.*]] = smalti.reshape %arg0 : tensor<2x3x4xf32> -> tensor<6x4xf32>
// CHECK: %[[Y:.*]] = smalti.map [6, 4] ins(%[[FLAT]], %arg1, %arg2 :
// CHECK: return %[[Y]]
func.func @join_moves_before_the_map(%x: tensor<2x3x4xf32>, %bias: tensor<4xf32>, %scale: tensor<6x1xf32>) -> tensor<6x4xf32> {
  %sum = smalti.binary add %x, %bias : tensor<2x3x4xf32>, tensor<4xf32> -> tensor<2x3x4xf32>
  %flat = smalti.reshape %sum : tensor<2x3x4xf32> -> tensor<6x4xf32>
  %y = smalti.binary mul %flat, %scale : tensor<6x4xf32>, tensor<6x1xf32> -> tensor<6x4xf32>
  return %y : tensor<6x4xf32>
}

// CHECK-LABEL: @map_reads_past_an_axis_of_1
// CHECK-NEXT: smalti.map [6, 4] ins(%arg0, %arg1 : tensor<6x4xf32>, tensor<6xf32>)
func.func @map_reads_past_an_axis_of_1(%x: tensor<6x4xf32>, %scale: tensor<6xf32>) -> tensor<6x4xf32> {
  %column = smalti.reshape %scale : tensor<6xf32> -> tensor<6x1xf32>
  %y = smalti.binary mul %x, %column : tensor<6x4xf32>, tensor<6x1xf32> -> tensor<6x4xf32>
  return %y : tensor<6x4xf32>
}

// CHECK-LABEL: @batch_becomes_rows
// CHECK: %[[TALL:.*]] = smalti.reshape %arg0 [%{{.*}}] : tensor<?x3x8xf32> -> tensor<?x8xf32>
// CHECK: %[[Y:.*]] = smalti.contraction [%{{.*}}, 4, 8]
// CHECK-SAME: lhs(%[[TALL]] :
// CHECK: smalti.reshape %[[Y]] [%{{.*}}] : tensor<?x4xf32> -> tensor<?x3x4xf32>
func.func @batch_becomes_rows(%x: tensor<?x3x8xf32>, %w: tensor<8x4xf32>) -> tensor<?x3x4xf32> {
  %y = smalti.matmul %x, %w : tensor<?x3x8xf32>, tensor<8x4xf32> -> tensor<?x3x4xf32>
  return %y : tensor<?x3x4xf32>
}

// CHECK-LABEL: @batch_of_both_sides_stays
// CHECK-NEXT: smalti.contraction [2, 3, 4, 8]
func.func @batch_of_both_sides_stays(%a: tensor<2x3x8xf32>, %b: tensor<2x8x4xf32>) -> tensor<2x3x4xf32> {
  %y = smalti.matmul %a, %b : tensor<2x3x8xf32>, tensor<2x8x4xf32> -> tensor<2x3x4xf32>
  return %y : tensor<2x3x4xf32>
}

// The reshapes go, but not their check.
// CHECK-LABEL: @skipped_reshape
// CHECK: plan.require
// CHECK-NEXT: return %arg0
// REFUSED: is 6, but must be 8
func.func @skipped_reshape(%x: tensor<6xf32>, %n: index) -> tensor<6xf32> {
  %pairs = smalti.reshape %x [%n] : tensor<6xf32> -> tensor<?x2xf32>
  %y = smalti.reshape %pairs : tensor<?x2xf32> -> tensor<6xf32>
  return %y : tensor<6xf32>
}
