// RUN: smalti-opt %s --smalti-reduce-to-forms | FileCheck %s --implicit-check-not=smalti.map
// RUN: smalti-opt %s --smalti-reduce-to-forms --smalti-reduce-to-forms | FileCheck %s --implicit-check-not=smalti.map

#each = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>

// What comes before the reduction goes to the first stage, and what comes after to the second.
// CHECK-LABEL: @few_long_rows
// CHECK: %[[BLOCKS:.*]] = smalti.map [2, 100000] {{.*}} rows [1, 2048] {
// CHECK: arith.mulf
// CHECK-NEXT: smalti.reduce add
// CHECK-NEXT: smalti.yield
// CHECK: smalti.map [2, 49] ins(%[[BLOCKS]], %arg1 : {{.*}} rows [1, 0] {
// CHECK-NEXT: ^bb0
// CHECK-NEXT: smalti.reduce add
// CHECK-NEXT: arith.divf
func.func @few_long_rows(%x: tensor<2x100000xf32>, %divisors: tensor<2xf32>) -> tensor<2xf32> {
  %y = smalti.map [2, 100000] ins(%x, %divisors : tensor<2x100000xf32>, tensor<2xf32>)
      indexing [#each, #row, #row] rows [1, 0] {
  ^bb0(%v: f32, %divisor: f32):
    %square = arith.mulf %v, %v : f32
    %sum = smalti.reduce add %square : f32
    %share = arith.divf %sum, %divisor : f32
    smalti.yield %share : f32
  } -> tensor<2xf32>
  return %y : tensor<2xf32>
}

// CHECK-LABEL: @one_row_of_run_time_length
// CHECK: %[[BLOCKS:.*]] = smalti.map [%arg1] {{.*}} rows [4096] {
// CHECK: smalti.map [%{{.*}}] ins(%[[BLOCKS]] : tensor<?xi32>) {{.*}} rows [0] {
func.func @one_row_of_run_time_length(%x: tensor<?xi32>, %n: index) -> tensor<i32> {
  %y = smalti.map [%n] ins(%x : tensor<?xi32>) indexing [affine_map<(i) -> (i)>, affine_map<(i) -> ()>] rows [0] {
  ^bb0(%v: i32):
    %most = smalti.reduce max %v : i32
    smalti.yield %most : i32
  } -> tensor<i32>
  return %y : tensor<i32>
}

// CHECK-LABEL: @enough_rows
// CHECK: smalti.map [256, 100000] {{.*}} rows [1, 0] {
func.func @enough_rows(%x: tensor<256x100000xf32>) -> tensor<256xf32> {
  %y = smalti.map [256, 100000] ins(%x : tensor<256x100000xf32>) indexing [#each, #row] rows [1, 0] {
  ^bb0(%v: f32):
    %sum = smalti.reduce add %v : f32
    smalti.yield %sum : f32
  } -> tensor<256xf32>
  return %y : tensor<256xf32>
}
