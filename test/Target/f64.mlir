// RUN: not smalti-compile %s --target=%inputs/minimal-vulkan.json -o %t 2>&1 | FileCheck %s
// RUN: smalti-compile %s --target=%inputs/h100.json -o %t

// CHECK: error: this op's types need the feature 'float64'
func.func @main(%x: tensor<4xf64>) -> tensor<4xf32> {
  %y = smalti.reorder %x : tensor<4xf64> -> tensor<4xf32>
  return %y : tensor<4xf32>
}
