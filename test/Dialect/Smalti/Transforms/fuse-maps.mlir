// RUN: smalti-opt %s --smalti-reduce-to-forms --smalti-fuse-maps | FileCheck %s --implicit-check-not=smalti.map

// CHECK-LABEL: @chain
// CHECK: %[[Y:.*]] = smalti.map {{.*}} ins(%arg0, %arg1 :
// CHECK: arith.truncf {{.*}} f32 to f16
// CHECK: arith.extf {{.*}} f16 to f32
// CHECK: arith.mulf
// CHECK: return %[[Y]]
func.func @chain(%a: tensor<4x6xf32>, %b: tensor<6xf32>) -> tensor<4x6xf32> {
  %half = smalti.reorder %a : tensor<4x6xf32> -> tensor<4x6xf16>
  %y = smalti.binary mul %half, %b : tensor<4x6xf16>, tensor<6xf32> -> tensor<4x6xf32>
  return %y : tensor<4x6xf32>
}

// CHECK-LABEL: @reorders_cancel
// CHECK: return %arg0
func.func @reorders_cancel(%x: tensor<4x6xf32>) -> tensor<4x6xf32> {
  %y = smalti.reorder %x : tensor<4x6xf32> -> tensor<4x6xf32, #smalti.layout<"Ba4b">>
  %z = smalti.reorder %y : tensor<4x6xf32, #smalti.layout<"Ba4b">> -> tensor<4x6xf32>
  return %z : tensor<4x6xf32>
}

// CHECK-LABEL: @pack_and_unpack
// CHECK: return %arg0
func.func @pack_and_unpack(%x: tensor<5x6xf32>) -> tensor<5x6xf32> {
  %y = smalti.pack %x to <"AB4a2b"> : tensor<5x6xf32> -> tensor<2x3x4x2xf32>
  %z = smalti.unpack %y from <"AB4a2b"> : tensor<2x3x4x2xf32> -> tensor<5x6xf32>
  return %z : tensor<5x6xf32>
}

// CHECK-LABEL: @two_users
// CHECK: %[[SUM:.*]] = smalti.map {{.*}} ins(%arg0, %arg1 :
// CHECK: smalti.map {{.*}} ins(%[[SUM]] :
// CHECK: smalti.map {{.*}} ins(%[[SUM]] :
func.func @two_users(%a: tensor<6xf32>, %b: tensor<6xf32>) -> (tensor<6xf16>, tensor<6xi8>) {
  %sum = smalti.binary add %a, %b : tensor<6xf32>, tensor<6xf32> -> tensor<6xf32>
  %y = smalti.reorder %sum : tensor<6xf32> -> tensor<6xf16>
  %z = smalti.reorder %sum : tensor<6xf32> -> tensor<6xi8>
  return %y, %z : tensor<6xf16>, tensor<6xi8>
}
