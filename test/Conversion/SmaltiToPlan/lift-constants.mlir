// RUN: smalti-opt %s --smalti-reduce-to-forms --smalti-fuse-maps --smalti-outline-kernels | FileCheck %s
// RUN: smalti-run %s --function=many --input=1x2xf32=1,-2 --input=2x2xf32=1,0,0,1 | FileCheck %s --check-prefix=RESULT

// Products that differ only in a constant share a kernel that takes it as an input.
// CHECK-LABEL: func.func @many
// CHECK: %[[TWO:.*]] = plan.constant dense<2.000000e+00> : tensor<f32>
// CHECK: plan.dispatch @[[SHARED:[a-z_0-9]*]]{{.*}}(%arg0, %arg1, %[[TWO]])
// CHECK-COUNT-3: plan.dispatch @[[SHARED]]{{[^0-9]}}
// RESULT{LITERAL}: [[210, -420]]
func.func @many(%x: tensor<1x2xf32>, %w: tensor<2x2xf32>) -> tensor<1x2xf32> {
  %y0 = smalti.matmul %x, %w alpha 2.0 : tensor<1x2xf32>, tensor<2x2xf32> -> tensor<1x2xf32>
  %y1 = smalti.matmul %y0, %w alpha 3.0 : tensor<1x2xf32>, tensor<2x2xf32> -> tensor<1x2xf32>
  %y2 = smalti.matmul %y1, %w alpha 5.0 : tensor<1x2xf32>, tensor<2x2xf32> -> tensor<1x2xf32>
  %y3 = smalti.matmul %y2, %w alpha 7.0 : tensor<1x2xf32>, tensor<2x2xf32> -> tensor<1x2xf32>
  return %y3 : tensor<1x2xf32>
}

// CHECK-LABEL: func.func @few
// CHECK-NOT: plan.constant
// CHECK: plan.dispatch @[[FIRST:[a-z_0-9]*]]
// CHECK-NOT: @[[FIRST]]
// CHECK: return
func.func @few(%x: tensor<3x2xf32>, %w: tensor<2x2xf32>) -> tensor<3x2xf32> {
  %y0 = smalti.matmul %x, %w alpha 2.0 : tensor<3x2xf32>, tensor<2x2xf32> -> tensor<3x2xf32>
  %y1 = smalti.matmul %y0, %w alpha 3.0 : tensor<3x2xf32>, tensor<2x2xf32> -> tensor<3x2xf32>
  return %y1 : tensor<3x2xf32>
}
