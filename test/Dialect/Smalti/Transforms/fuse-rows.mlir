// RUN: smalti-opt %s --smalti-raise-linalg --smalti-reduce-to-forms --smalti-fuse-maps | FileCheck %s --implicit-check-not=smalti.map
// RUN: smalti-run %s --function=layer_norm --check

// CHECK-LABEL: @layer_norm
// CHECK: %[[Y:.*]] = smalti.map [4, 8] ins(%arg0, %arg1 : {{.*}} rows [1, 0] {
// CHECK: smalti.reduce add
// CHECK: smalti.reduce add
// CHECK-NOT: smalti.reduce
// CHECK: math.rsqrt
// CHECK: return %[[Y]]
func.func @layer_norm(%x: tensor<4x8xf32>, %scale: tensor<8xf32>) -> tensor<4x8xf32> {
  %zeros = arith.constant dense<0.0> : tensor<4xf32>
  %eighth = arith.constant dense<0.125> : tensor<4xf32>
  %empty = tensor.empty() : tensor<4x8xf32>
  %sum = linalg.reduce { arith.addf } ins(%x : tensor<4x8xf32>) outs(%zeros : tensor<4xf32>) dimensions = [1]
  %mean = arith.mulf %sum, %eighth : tensor<4xf32>
  %means = linalg.broadcast ins(%mean : tensor<4xf32>) outs(%empty : tensor<4x8xf32>) dimensions = [1]
  %centered = arith.subf %x, %means : tensor<4x8xf32>
  %squares = arith.mulf %centered, %centered : tensor<4x8xf32>
  %total = linalg.reduce { arith.addf } ins(%squares : tensor<4x8xf32>) outs(%zeros : tensor<4xf32>) dimensions = [1]
  %variance = arith.mulf %total, %eighth : tensor<4xf32>
  %inverse = math.rsqrt %variance : tensor<4xf32>
  %inverses = linalg.broadcast ins(%inverse : tensor<4xf32>) outs(%empty : tensor<4x8xf32>) dimensions = [1]
  %normal = arith.mulf %centered, %inverses : tensor<4x8xf32>
  %y = smalti.binary mul %normal, %scale : tensor<4x8xf32>, tensor<8xf32> -> tensor<4x8xf32>
  return %y : tensor<4x8xf32>
}

// In one map, each row would be summed once for each of the 3 columns.
// CHECK-LABEL: @broadcast_along_another_loop
// CHECK: %[[SUM:.*]] = smalti.map [4, 8] {{.*}} rows [1, 0] {
// CHECK: smalti.map [4, 3] ins(%[[SUM]] :
func.func @broadcast_along_another_loop(%x: tensor<4x8xf32>, %init: tensor<4xf32>) -> tensor<4x3xf32> {
  %empty = tensor.empty() : tensor<4x3xf32>
  %sum = linalg.reduce { arith.addf } ins(%x : tensor<4x8xf32>) outs(%init : tensor<4xf32>) dimensions = [1]
  %y = linalg.broadcast ins(%sum : tensor<4xf32>) outs(%empty : tensor<4x3xf32>) dimensions = [1]
  return %y : tensor<4x3xf32>
}

// CHECK-LABEL: @rows_that_cross
// CHECK: %[[ACROSS:.*]] = smalti.map [4, 4] {{.*}} rows [1, 0] {
// CHECK: smalti.map [4, 4] ins(%[[ACROSS]] : {{.*}} rows [0, 1] {
func.func @rows_that_cross(%x: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %across = linalg.softmax dimension(1) ins(%x : tensor<4x4xf32>) outs(%x : tensor<4x4xf32>) -> tensor<4x4xf32>
  %down = linalg.softmax dimension(0) ins(%across : tensor<4x4xf32>) outs(%x : tensor<4x4xf32>) -> tensor<4x4xf32>
  return %down : tensor<4x4xf32>
}
