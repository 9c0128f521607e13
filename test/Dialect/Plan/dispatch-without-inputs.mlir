// RUN: smalti-opt %s --smalti-to-tiles=target=%inputs/avx2.json | smalti-opt | FileCheck %s
// CHECK: plan.dispatch @{{.*}} () -> (
func.func @main() -> tensor<4xf32> {
  %one = arith.constant 1.0 : f32
  %empty = tensor.empty() : tensor<4xf32>
  %y = linalg.fill ins(%one : f32) outs(%empty : tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}
