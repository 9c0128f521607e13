// RUN: smalti-opt %s --smalti-to-tiles=target=%inputs/avx2.json | FileCheck %s --implicit-check-not=plan.dispatch
// RUN: smalti-opt %s --smalti-to-tiles=target=%inputs/h100.json | FileCheck %s --implicit-check-not=plan.dispatch

!x = tensor<?x64xf32>
!w = tensor<64x48xf32>
!y = tensor<?x48xf32>

// CHECK-LABEL: func.func @weight
// CHECK: plan.dispatch {{.*}} (%arg1) -> (%[[PACKED:[a-z_0-9]*]]) at bind :
// CHECK: plan.dispatch {{.*}} (%arg0, %[[PACKED]]) -> (%{{[a-z_0-9]*}}) :
func.func @weight(%x: !x, %w: !w {smalti.weight}) -> !y {
  %y = smalti.matmul %x, %w : !x, !w -> !y
  return %y : !y
}

// CHECK-LABEL: func.func @constant
// CHECK: %[[W:.*]] = plan.constant
// CHECK: plan.dispatch {{.*}} (%[[W]]) -> (%[[PACKED:[a-z_0-9]*]]) at load :
// CHECK: plan.dispatch {{.*}} (%arg0, %[[PACKED]]) -> (%{{[a-z_0-9]*}}) :
func.func @constant(%x: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %w = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %y = smalti.matmul %x, %w : tensor<?x2xf32>, tensor<2x2xf32> -> tensor<?x2xf32>
  return %y : tensor<?x2xf32>
}

// The sums of the weights' columns are ready before the calls.
// CHECK-LABEL: func.func @zero_point
// CHECK-COUNT-2: plan.dispatch {{.*}} at bind :
// CHECK: plan.dispatch {{.*}} (%arg0, {{.*}}) -> (%{{[a-z_0-9]*}}) :
func.func @zero_point(%x: tensor<?x64xi8>, %z: tensor<i8>, %w: tensor<64x48xi8> {smalti.weight}) -> tensor<?x48xi32> {
  %q = smalti.quantization zero_point(%z : tensor<i8>)
  %y = smalti.matmul %x from %q, %w : tensor<?x64xi8>, tensor<64x48xi8> -> tensor<?x48xi32>
  return %y : tensor<?x48xi32>
}

// Each call has its own result to write.
// CHECK-LABEL: func.func @result
// CHECK: plan.dispatch {{.*}} (%arg0) -> (%{{[a-z_0-9]*}}) :
func.func @result(%w: !w {smalti.weight}) -> !w {
  %y = smalti.unary relu %w : !w -> !w
  return %y : !w
}
