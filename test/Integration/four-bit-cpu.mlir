// RUN: smalti-run %s --input=3xi4=-8,7,-1 | FileCheck %s
// CHECK: [-8, 7, -1]
func.func @main(%x: tensor<3xi4>) -> tensor<3xi4> {
  return %x : tensor<3xi4>
}
