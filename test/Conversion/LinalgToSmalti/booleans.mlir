// RUN: smalti-opt %s --smalti-raise-linalg | FileCheck %s --implicit-check-not='xi1>'
// RUN: smalti-run %s --function=invert --input=3xui8=0,1,2 | FileCheck %s --check-prefix=INVERTED

// CHECK-LABEL: @constant() -> tensor<2xui8>
// CHECK-NEXT: arith.constant dense<[1, 0]> : tensor<2xui8>
func.func @constant() -> tensor<2xi1> {
  %flags = arith.constant dense<[true, false]> : tensor<2xi1>
  return %flags : tensor<2xi1>
}

// CHECK-LABEL: @invert(%arg0: tensor<3xui8>) -> tensor<3xui8>
// CHECK: arith.cmpi ne
// CHECK: arith.xori %{{.*}} : i1
// CHECK: %[[BYTE:.*]] = arith.select %{{.*}} : i8
// CHECK-NEXT: smalti.yield %[[BYTE]]
// Any byte but 0 is true.
// INVERTED: [1, 0, 0]
func.func @invert(%flags: tensor<3xi1>) -> tensor<3xi1> {
  %true = arith.constant dense<true> : tensor<3xi1>
  %y = arith.xori %flags, %true : tensor<3xi1>
  return %y : tensor<3xi1>
}

// CHECK-LABEL: @any(%arg0: tensor<3xui8>, %arg1: tensor<ui8>) -> tensor<ui8>
// CHECK: smalti.reduce max %{{.*}} : i32
// CHECK: arith.ori
func.func @any(%flags: tensor<3xi1>, %init: tensor<i1>) -> tensor<i1> {
  %y = linalg.reduce { arith.ori } ins(%flags : tensor<3xi1>) outs(%init : tensor<i1>) dimensions = [0]
  return %y : tensor<i1>
}
