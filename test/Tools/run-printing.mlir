// RUN: smalti-run %s --input=2x2xf32=0.1,-2.5,inf,nan --input=f16=65504 | FileCheck %s --match-full-lines
// CHECK: result 0: tensor<2x2xf32>
// CHECK-NEXT{LITERAL}: [[0.1, -2.5],
// CHECK-NEXT{LITERAL}: [inf, nan]]
// CHECK-NEXT: result 1: tensor<f16>
// CHECK-NEXT: 65504

// RUN: smalti-run %s --input=1x2xf32=7 --input=f16 | FileCheck %s --check-prefix=SPLAT
// SPLAT{LITERAL}: [[7, 7]]

// RUN: smalti-run %s --input=0x2xf32 --input=f16 | FileCheck %s --check-prefix=EMPTY
// EMPTY: result 0: tensor<0x2xf32>
// EMPTY-NEXT: []
func.func @main(%x: tensor<?x2xf32>, %y: tensor<f16>) -> (tensor<?x2xf32>, tensor<f16>) {
  return %x, %y : tensor<?x2xf32>, tensor<f16>
}

// RUN: smalti-run %s --function=integers --input=2xui8=0,255 --input=2xi8=-128,127 | FileCheck %s --check-prefix=INTEGERS
// INTEGERS: [0, 255]
// INTEGERS: [-128, 127]
func.func @integers(%x: tensor<2xui8>, %y: tensor<2xi8>) -> (tensor<2xui8>, tensor<2xi8>) {
  return %x, %y : tensor<2xui8>, tensor<2xi8>
}
