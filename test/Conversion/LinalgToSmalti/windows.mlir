// RUN: smalti-opt %s --smalti-raise-linalg | FileCheck %s --implicit-check-not=linalg. --implicit-check-not=tensor.extract

#each = affine_map<(i, j) -> (i, j)>

// CHECK-LABEL: @slice_drops_an_axis
// CHECK-NEXT: %[[SLICE:.*]] = smalti.slice %arg0 starts [%arg1, 1] sizes [1, 3] steps [1, 2]
// CHECK-NEXT: smalti.reshape %[[SLICE]] : tensor<1x3xf32> -> tensor<3xf32>
func.func @slice_drops_an_axis(%x: tensor<4x8xf32>, %row: index) -> tensor<3xf32> {
  %y = tensor.extract_slice %x[%row, 1] [1, 3] [1, 2] : tensor<4x8xf32> to tensor<3xf32>
  return %y : tensor<3xf32>
}

// CHECK-LABEL: @concat
// CHECK-NEXT: smalti.concat %arg0, %arg1 axis 1
func.func @concat(%a: tensor<2x?xi8>, %b: tensor<2x3xi8>) -> tensor<2x?xi8> {
  %y = tensor.concat dim(1) %a, %b : (tensor<2x?xi8>, tensor<2x3xi8>) -> tensor<2x?xi8>
  return %y : tensor<2x?xi8>
}

// An axis that a loop indexes is sliced, and one that an element indexes is gathered.
// CHECK-LABEL: @extract
// CHECK-NEXT: %[[SLICE:.*]] = smalti.slice %arg0 starts [0, 0] sizes [10, 4] steps [1, 1]
// CHECK-NEXT: %[[ROWS:.*]] = smalti.gather %[[SLICE]], %arg1 axis 0
// CHECK-NEXT: smalti.map [3, 4] ins(%[[ROWS]] :
func.func @extract(%table: tensor<10x8xf32>, %ids: tensor<3xi32>) -> tensor<3x4xf32> {
  %empty = tensor.empty() : tensor<3x4xf32>
  %y = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i)>, #each], iterator_types = ["parallel", "parallel"]}
      ins(%ids : tensor<3xi32>) outs(%empty : tensor<3x4xf32>) {
  ^bb0(%id: i32, %unused: f32):
    %row = arith.index_cast %id : i32 to index
    %column = linalg.index 1 : index
    %v = tensor.extract %table[%row, %column] : tensor<10x8xf32>
    linalg.yield %v : f32
  } -> tensor<3x4xf32>
  return %y : tensor<3x4xf32>
}

// CHECK-LABEL: @index_as_a_number
// CHECK-NEXT: %[[NUMBERS:.*]] = smalti.iota : tensor<4xi32>
// CHECK-NEXT: smalti.map [3, 4] ins(%[[NUMBERS]] :
// CHECK-NOT: i64
// CHECK: smalti.yield
func.func @index_as_a_number(%init: tensor<3x4xi32>) -> tensor<3x4xi32> {
  %y = linalg.generic {indexing_maps = [#each], iterator_types = ["parallel", "parallel"]} outs(%init : tensor<3x4xi32>) {
  ^bb0(%unused: i32):
    %column = linalg.index 1 : index
    %v = arith.index_cast %column : index to i32
    linalg.yield %v : i32
  } -> tensor<3x4xi32>
  return %y : tensor<3x4xi32>
}
