// RUN: smalti-opt %s --smalti-raise-linalg | FileCheck %s --implicit-check-not=linalg.

// CHECK-LABEL: @sum_joins_the_init
// CHECK: smalti.map [4, 6] ins(%arg0, %arg1 : {{.*}} rows [0, 1] {
// CHECK-NEXT: ^bb0(%[[X:.*]]: f32, %[[INIT:.*]]: f32):
// CHECK-NEXT: %[[SUM:.*]] = smalti.reduce add %[[X]]
// CHECK-NEXT: arith.addf %[[INIT]], %[[SUM]]
func.func @sum_joins_the_init(%x: tensor<4x6xf32>, %init: tensor<6xf32>) -> tensor<6xf32> {
  %y = linalg.reduce { arith.addf } ins(%x : tensor<4x6xf32>) outs(%init : tensor<6xf32>) dimensions = [0]
  return %y : tensor<6xf32>
}

// CHECK-LABEL: @narrow_floats_combine_in_f32
// CHECK: %[[WIDE:.*]] = arith.extf %{{.*}} : f16 to f32
// CHECK-NEXT: %[[MOST:.*]] = smalti.reduce max %[[WIDE]] : f32
// CHECK-NEXT: arith.truncf %[[MOST]] : f32 to f16
func.func @narrow_floats_combine_in_f32(%x: tensor<6xf16>, %init: tensor<f16>) -> tensor<f16> {
  %y = linalg.reduce { arith.maximumf } ins(%x : tensor<6xf16>) outs(%init : tensor<f16>) dimensions = [0]
  return %y : tensor<f16>
}

// CHECK-LABEL: @unsigned_order_flips_the_top_bit
// CHECK: %[[TOP:.*]] = arith.constant -2147483648
// CHECK: %[[FLIPPED:.*]] = arith.xori %{{.*}}, %[[TOP]]
// CHECK: %[[LEAST:.*]] = smalti.reduce min %[[FLIPPED]]
// CHECK: arith.xori %[[LEAST]]
func.func @unsigned_order_flips_the_top_bit(%x: tensor<6xi32>, %init: tensor<i32>) -> tensor<i32> {
  %y = linalg.reduce { arith.minui } ins(%x : tensor<6xi32>) outs(%init : tensor<i32>) dimensions = [0]
  return %y : tensor<i32>
}

// CHECK-LABEL: @softmax
// CHECK: smalti.map [2, 6, 3] ins(%arg0 : {{.*}} rows [1, 0, 1] {
// CHECK: smalti.reduce maxnum
// CHECK: %[[POWER:.*]] = math.exp
// CHECK-NEXT: smalti.reduce add %[[POWER]]
// CHECK: arith.mulf %[[POWER]]
func.func @softmax(%x: tensor<2x6x3xf32>) -> tensor<2x6x3xf32> {
  %y = linalg.softmax dimension(1) ins(%x : tensor<2x6x3xf32>) outs(%x : tensor<2x6x3xf32>) -> tensor<2x6x3xf32>
  return %y : tensor<2x6x3xf32>
}
