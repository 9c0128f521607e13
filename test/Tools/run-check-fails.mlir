// MLIR leaves this conversion undefined, and a CPU and the reference choose differently.
// RUN: not smalti-run %s --check --input=1xf32=1e20 2>&1 | FileCheck %s
// CHECK: error: check failed: result 0 differs from the reference in 1 of 1 elements; [0] is {{-?[0-9]+}}, not 0

func.func @main(%a: tensor<1xf32>) -> tensor<1xi32> {
  %y = arith.fptosi %a : tensor<1xf32> to tensor<1xi32>
  return %y : tensor<1xi32>
}
