// The sum overflows to infinity in f32, on the way to a finite exact value.
// RUN: not smalti-run %s --check --input=1x3xf32=3e38,3e38,-3e38 2>&1 | FileCheck %s
// CHECK: error: check failed: result 0 differs from the reference in 1 of 1 elements; [0, 0] is inf, not 3

func.func @main(%a: tensor<1x3xf32>) -> tensor<1x1xf32> {
  %ones = arith.constant dense<1.0> : tensor<3x1xf32>
  %y = smalti.matmul %a, %ones : tensor<1x3xf32>, tensor<3x1xf32> -> tensor<1x1xf32>
  return %y : tensor<1x1xf32>
}
