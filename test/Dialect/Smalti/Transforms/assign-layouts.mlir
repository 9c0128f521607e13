// RUN: smalti-opt %s --smalti-reduce-to-forms --smalti-attach-target=target=%inputs/avx2.json --smalti-select-config \
// RUN:   | smalti-opt --smalti-assign-layouts | FileCheck %s
// RUN: not smalti-opt %s --smalti-reduce-to-forms --smalti-attach-target=target=%inputs/avx2.json --smalti-assign-layouts 2>&1 \
// RUN:   | FileCheck %s --check-prefix=NO-CONFIG

// NO-CONFIG: error: the contraction has no complete config; run --smalti-select-config first

#config = #smalti.config<instruction = [6, 16, 1]>

// CHECK-LABEL: @packs_for_the_ukernel
// CHECK-DAG: %[[LHS:.*]] = smalti.map {{.*}} ins(%arg0 :
// CHECK-DAG: %[[RHS:.*]] = smalti.map {{.*}} ins(%arg1 :
// CHECK: lhs(%[[LHS]] : tensor<17x50x6{{(x1)?}}xf32>)
// CHECK: rhs(%[[RHS]] : tensor<5x50x16{{(x1)?}}xf32>)
func.func @packs_for_the_ukernel(%a: tensor<100x50xf32>, %b: tensor<50x70xf32>) -> tensor<100x70xf32> {
  %y = smalti.matmul %a, %b {config = #config} : tensor<100x50xf32>, tensor<50x70xf32> -> tensor<100x70xf32>
  return %y : tensor<100x70xf32>
}

// CHECK-LABEL: @already_packed
// CHECK-NOT: smalti.map
// CHECK: lhs(%arg0 :
// CHECK: rhs(%arg1 :
func.func @already_packed(%a: tensor<2x9x6x1xf32>, %b: tensor<3x9x16x1xf32>) -> tensor<2x3x6x16xf32> {
  %y = smalti.mmt4d %a, %b {config = #config} : tensor<2x9x6x1xf32>, tensor<3x9x16x1xf32> -> tensor<2x3x6x16xf32>
  return %y : tensor<2x3x6x16xf32>
}
