// RUN: smalti-opt %s --smalti-reduce-to-forms --mlir-print-local-scope | FileCheck %s --implicit-check-not=smalti.contraction

// A zero point comes off afterwards, times the sums of the other side.
// CHECK-LABEL: @lhs_zero_point
// CHECK: smalti.contraction [2, 3, 64]
// CHECK: %[[COLUMNS:.*]] = smalti.contraction [1, 3, 64]
// CHECK: rhs(%arg1 :
// CHECK: smalti.map {{.*}}%[[COLUMNS]]
// CHECK: arith.muli
// CHECK: arith.subi
func.func @lhs_zero_point(%a: tensor<2x64xi8>, %b: tensor<3x64xi8>, %z: tensor<i8>) -> tensor<2x3xi32> {
  %q = smalti.quantization zero_point(%z : tensor<i8>)
  %y = smalti.matmul %a from %q, %b transposed : tensor<2x64xi8>, tensor<3x64xi8> -> tensor<2x3xi32>
  return %y : tensor<2x3xi32>
}

// CHECK-LABEL: @rhs_zero_point
// CHECK: smalti.contraction [2, 3, 64]
// CHECK: %[[ROWS:.*]] = smalti.contraction [2, 1, 64] {{.*}} lhs(%arg0 :
// CHECK: smalti.map {{.*}}%[[ROWS]]
// CHECK: arith.muli
// CHECK: arith.subi
func.func @rhs_zero_point(%a: tensor<2x64xi8>, %b: tensor<3x64xi8>, %z: tensor<i8>) -> tensor<2x3xi32> {
  %q = smalti.quantization zero_point(%z : tensor<i8>)
  %y = smalti.matmul %a, %b transposed from %q : tensor<2x64xi8>, tensor<3x64xi8> -> tensor<2x3xi32>
  return %y : tensor<2x3xi32>
}

// CHECK-LABEL: @both_zero_points
// CHECK: smalti.contraction [2, 3, 64]
// CHECK: smalti.contraction [1, 3, 64]
// CHECK: smalti.contraction [2, 1, 64]
// CHECK: arith.constant 64 : i32
func.func @both_zero_points(%a: tensor<2x64xi8>, %b: tensor<3x64xi8>, %z: tensor<i8>) -> tensor<2x3xi32> {
  %q = smalti.quantization zero_point(%z : tensor<i8>)
  %y = smalti.matmul %a from %q, %b transposed from %q : tensor<2x64xi8>, tensor<3x64xi8> -> tensor<2x3xi32>
  return %y : tensor<2x3xi32>
}

// Making a factor signed moves its zero point by 128.
// CHECK-LABEL: @unsigned
// CHECK: smalti.contraction [2, 3, 64]
// CHECK: rhs(%arg1 :
// CHECK: arith.xori
// CHECK: smalti.contraction [2, 1, 64]
func.func @unsigned(%a: tensor<2x64xi8>, %b: tensor<3x64xui8>) -> tensor<2x3xi32> {
  %y = smalti.matmul %a, %b transposed : tensor<2x64xi8>, tensor<3x64xui8> -> tensor<2x3xi32>
  return %y : tensor<2x3xi32>
}

// CHECK-LABEL: @unsigned_around_128
// CHECK: smalti.contraction [2, 3, 64]
// CHECK: arith.xori
func.func @unsigned_around_128(%a: tensor<2x64xi8>, %b: tensor<3x64xui8>) -> tensor<2x3xi32> {
  %z = arith.constant dense<128> : tensor<ui8>
  %q = smalti.quantization zero_point(%z : tensor<ui8>)
  %y = smalti.matmul %a, %b transposed from %q : tensor<2x64xi8>, tensor<3x64xui8> -> tensor<2x3xi32>
  return %y : tensor<2x3xi32>
}

// The difference fits in a byte, so it needs no sums.
// CHECK-LABEL: @four_bit_zero_point
// CHECK: smalti.contraction [2, 3, 64]
// CHECK: rhs(%arg1, %arg2 :
// CHECK: smalti.yield {{.*}} : i8
func.func @four_bit_zero_point(%a: tensor<2x64xi8>, %b: tensor<3x64xui4>, %z: tensor<ui4>) -> tensor<2x3xi32> {
  %q = smalti.quantization zero_point(%z : tensor<ui4>)
  %y = smalti.matmul %a, %b transposed from %q : tensor<2x64xi8>, tensor<3x64xui4> -> tensor<2x3xi32>
  return %y : tensor<2x3xi32>
}

// CHECK-LABEL: @column_scales
// CHECK: %[[SUMS:.*]] = smalti.contraction [2, 3, 64]
// CHECK: rhs(%arg1 : tensor<3x64xi8>) {
// CHECK: } -> tensor<2x3xi32>
// CHECK: smalti.map {{.*}} ins(%[[SUMS]], %arg2 :
func.func @column_scales(%a: tensor<2x64xi8>, %b: tensor<3x64xi8>, %s: tensor<3x1xf32>) -> tensor<2x3xf32> {
  %q = smalti.quantization scale(%s : tensor<3x1xf32>)
  %y = smalti.matmul %a, %b transposed from %q : tensor<2x64xi8>, tensor<3x64xi8> -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}

// CHECK-LABEL: @integer_groups
// CHECK: smalti.contraction [2, 3, 64] {{.*}} -> (d1, d2 floordiv 32)>
// CHECK: smalti.yield {{.*}} : i8
// CHECK: rhs(%arg1, %arg2 : {{.*}}) scaled {
// CHECK: smalti.yield {{.*}} : i8
// CHECK: } -> tensor<2x3xf32>
func.func @integer_groups(%a: tensor<2x64xi8>, %b: tensor<3x64xi4>, %s: tensor<3x2xf16>) -> tensor<2x3xf32> {
  %q = smalti.quantization scale(%s : tensor<3x2xf16>) blocks [1, 32]
  %y = smalti.matmul %a, %b transposed from %q : tensor<2x64xi8>, tensor<3x64xi4> -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}

// Groups of less than 32 make both sides floats.
// CHECK-LABEL: @small_groups
// CHECK: smalti.contraction [2, 3, 64]
// CHECK: smalti.yield {{.*}} : f32
// CHECK: rhs(%arg1, %arg2 : {{.*}}) scaled {
// CHECK: smalti.yield {{.*}} : f32
// CHECK: epilogue
func.func @small_groups(%a: tensor<2x64xi8>, %b: tensor<3x64xi4>, %s: tensor<3x4xf16>) -> tensor<2x3xf32> {
  %q = smalti.quantization scale(%s : tensor<3x4xf16>) blocks [1, 16]
  %y = smalti.matmul %a, %b transposed from %q : tensor<2x64xi8>, tensor<3x64xi4> -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}

// CHECK-LABEL: @float_groups
// CHECK: smalti.contraction [2, 3, 64]
// CHECK: rhs(%arg1, %arg2 : {{.*}}) scaled {
// CHECK: smalti.yield {{.*}} : f16
// CHECK: epilogue
func.func @float_groups(%a: tensor<2x64xf16>, %b: tensor<3x64xi4>, %s: tensor<3x2xf16>) -> tensor<2x3xf32> {
  %q = smalti.quantization scale(%s : tensor<3x2xf16>) blocks [1, 32]
  %y = smalti.matmul %a, %b transposed from %q : tensor<2x64xf16>, tensor<3x64xi4> -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}

// CHECK-LABEL: @half_sums
// CHECK: smalti.contraction [2, 3, 64] {{.*}} attributes {half_sums}
func.func @half_sums(%a: tensor<2x64xf16>, %b: tensor<3x64xf16>) -> tensor<2x3xf16> {
  %y = smalti.matmul %a, %b transposed accumulate f16 : tensor<2x64xf16>, tensor<3x64xf16> -> tensor<2x3xf16>
  return %y : tensor<2x3xf16>
}

// CHECK-LABEL: @beta_zero
// CHECK: smalti.contraction [2, 3, 64]
// CHECK-NOT: %arg2
// CHECK: return
func.func @beta_zero(%a: tensor<2x64xf32>, %b: tensor<3x64xf32>, %c: tensor<3xf32>) -> tensor<2x3xf32> {
  %y = smalti.matmul %a, %b transposed bias(%c : tensor<3xf32>) beta 0.0 : tensor<2x64xf32>, tensor<3x64xf32> -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}
