// RUN: smalti-opt %s --smalti-reduce-to-forms --smalti-fuse-maps --smalti-attach-target=target=%inputs/avx2.json --smalti-select-config \
// RUN:   | smalti-opt --smalti-assign-layouts | FileCheck %s
// RUN: not smalti-opt %s --smalti-reduce-to-forms --smalti-fuse-maps --smalti-attach-target=target=%inputs/avx2.json --smalti-assign-layouts 2>&1 \
// RUN:   | FileCheck %s --check-prefix=NO-CONFIG

// NO-CONFIG: error: the contraction has no complete config; run --smalti-select-config first

#config = #smalti.config<tile = [24, 32, 64], instruction = [6, 16, 1]>

// The kernel packs the lhs itself, a block at a time.
// CHECK-LABEL: @read_often
// CHECK: %[[RHS:.*]] = smalti.map {{.*}} ins(%arg1 :
// CHECK: lhs(%arg0 :
// CHECK: rhs(%[[RHS]] : tensor<5x50x16x1xf32>)
func.func @read_often(%a: tensor<600x50xf32>, %b: tensor<50x70xf32>) -> tensor<600x70xf32> {
  %y = smalti.matmul %a, %b {config = #config} : tensor<600x50xf32>, tensor<50x70xf32> -> tensor<600x70xf32>
  return %y : tensor<600x70xf32>
}

// CHECK-LABEL: @read_once
// CHECK-NOT: smalti.map
// CHECK: lhs(%arg0 :
// CHECK: rhs(%arg1 :
func.func @read_once(%a: tensor<6x50xf32>, %b: tensor<50x70xf32>) -> tensor<6x70xf32> {
  %y = smalti.matmul %a, %b {config = #config} : tensor<6x50xf32>, tensor<50x70xf32> -> tensor<6x70xf32>
  return %y : tensor<6x70xf32>
}

// CHECK-LABEL: @weight
// CHECK: %[[RHS:.*]] = smalti.map {{.*}} ins(%arg1 :
// CHECK: lhs(%arg0 :
// CHECK: rhs(%[[RHS]] : tensor<5x50x16x1xf32>)
func.func @weight(%a: tensor<6x50xf32>, %b: tensor<50x70xf32> {smalti.weight}) -> tensor<6x70xf32> {
  %y = smalti.matmul %a, %b {config = #config} : tensor<6x50xf32>, tensor<50x70xf32> -> tensor<6x70xf32>
  return %y : tensor<6x70xf32>
}

// Weights stay four bits wide, and their scales go in panels too.
// CHECK-LABEL: @quantized_weight
// CHECK: %[[RHS:.*]] = smalti.map {{.*}} ins(%arg1 :
// CHECK: %[[SCALES:.*]] = smalti.map {{.*}} ins(%arg2 :
// CHECK: rhs(%[[RHS]], %[[SCALES]] : tensor<3x64x16x1xi4>, tensor<3x2x16xf16>) scaled
func.func @quantized_weight(%a: tensor<6x64xf32>, %w: tensor<48x64xi4> {smalti.weight},
                            %s: tensor<48x2xf16> {smalti.weight}) -> tensor<6x48xf32> {
  %q = smalti.quantization scale(%s : tensor<48x2xf16>) blocks [1, 32]
  %y = smalti.matmul %a, %w transposed from %q {config = #config} : tensor<6x64xf32>, tensor<48x64xi4> -> tensor<6x48xf32>
  return %y : tensor<6x48xf32>
}

// CHECK-LABEL: @already_packed
// CHECK-NOT: smalti.map
// CHECK: lhs(%arg0 :
// CHECK: rhs(%arg1 :
func.func @already_packed(%a: tensor<2x9x6x1xf32>, %b: tensor<3x9x16x1xf32>) -> tensor<2x3x6x16xf32> {
  %y = smalti.mmt4d %a, %b {config = #config} : tensor<2x9x6x1xf32>, tensor<3x9x16x1xf32> -> tensor<2x3x6x16xf32>
  return %y : tensor<2x3x6x16xf32>
}
