// RUN: smalti-opt %s --smalti-reduce-to-forms --smalti-fuse-maps | FileCheck %s --implicit-check-not=smalti.map

!f32 = tensor<8x8xf32>
!f16 = tensor<8x8xf16>
!i8 = tensor<8x8xi8>

// CHECK-LABEL: @epilogue
// CHECK: %[[Y:.*]] = smalti.contraction
// CHECK: epilogue(%arg1, %arg2 :
// CHECK: arith.addf
// CHECK: arith.truncf {{.*}} f32 to f16
// CHECK: arith.extf {{.*}} f16 to f32
// CHECK: math.exp
// CHECK: return %[[Y]]
func.func @epilogue(%x: !f32, %bias: tensor<8xf32>, %residual: !f32) -> !f32 {
  %h = smalti.matmul %x, %x bias(%bias : tensor<8xf32>) : !f32, !f32 -> !f16
  %g = smalti.unary silu %h : !f16 -> !f32
  %y = smalti.binary add %g, %residual : !f32, !f32 -> !f32
  return %y : !f32
}

// CHECK-LABEL: @used_twice_by_one_op
// CHECK: epilogue {
// CHECK: arith.mulf
func.func @used_twice_by_one_op(%x: !f32) -> !f32 {
  %h = smalti.matmul %x, %x : !f32, !f32 -> !f32
  %y = smalti.binary mul %h, %h : !f32, !f32 -> !f32
  return %y : !f32
}

// CHECK-LABEL: @unpack
// CHECK: smalti.contraction [7, 5, 6]
// CHECK: } -> tensor<7x5xf32>
func.func @unpack(%x: tensor<2x3x4x2xf32>) -> tensor<7x5xf32> {
  %h = smalti.mmt4d %x, %x : tensor<2x3x4x2xf32>, tensor<2x3x4x2xf32> -> tensor<2x2x4x4xf32>
  %y = smalti.unpack %h from <"AB4a4b"> : tensor<2x2x4x4xf32> -> tensor<7x5xf32>
  return %y : tensor<7x5xf32>
}

!Rows = tensor<8x8xf32, #smalti.texture<"W">>
!Columns = tensor<8x8xf32, #smalti.texture<"H">>

// CHECK-LABEL: @textures
// CHECK: smalti.contraction
// CHECK: } -> {{.*}}#smalti.texture<"W">
// CHECK: %[[H:.*]] = smalti.contraction
// CHECK: smalti.map {{.*}} ins(%[[H]] :
// CHECK: } -> {{.*}}#smalti.texture<"H">
func.func @textures(%x: !f32) -> (!Rows, !Columns) {
  %y = smalti.matmul %x, %x : !f32, !f32 -> !Rows
  %z = smalti.matmul %x, %x : !f32, !f32 -> !Columns
  return %y, %z : !Rows, !Columns
}

// CHECK-LABEL: @another_user
// CHECK: %[[H:.*]] = smalti.contraction
// CHECK: smalti.map {{.*}} ins(%[[H]] :
func.func @another_user(%x: !f32) -> (!f32, !f32) {
  %h = smalti.matmul %x, %x : !f32, !f32 -> !f32
  %y = smalti.unary relu %h : !f32 -> !f32
  return %h, %y : !f32, !f32
}

// CHECK-LABEL: @broadcast_result
// CHECK: %[[H:.*]] = smalti.contraction
// CHECK: smalti.map [2, 8, 8] ins(%[[H]], %arg1 :
func.func @broadcast_result(%x: !f32, %batch: tensor<2x8x8xf32>) -> tensor<2x8x8xf32> {
  %h = smalti.matmul %x, %x : !f32, !f32 -> !f32
  %y = smalti.binary add %h, %batch : !f32, tensor<2x8x8xf32> -> tensor<2x8x8xf32>
  return %y : tensor<2x8x8xf32>
}

// Fusing would move the product from the binding into every call.
// CHECK-LABEL: @product_of_weights
// CHECK: %[[H:.*]] = smalti.contraction
// CHECK: smalti.map {{.*}} ins(%[[H]], %arg1 :
func.func @product_of_weights(%w: !f32 {smalti.weight}, %x: !f32) -> !f32 {
  %h = smalti.matmul %w, %w : !f32, !f32 -> !f32
  %y = smalti.binary add %h, %x : !f32, !f32 -> !f32
  return %y : !f32
}

// CHECK-LABEL: @factors
// CHECK: lhs(%arg0 :
// CHECK: arith.truncf {{.*}} f32 to f16
// CHECK: rhs(%arg1, %arg2 :
// CHECK: arith.mulf
// CHECK: epilogue
func.func @factors(%x: !f32, %w: !i8, %s: tensor<f32>) -> !f32 {
  %q = smalti.quantization scale(%s : tensor<f32>)
  %a = smalti.reorder %x : !f32 -> !f16
  %b = smalti.dequantize %w from %q : !i8 -> !f16
  %y = smalti.matmul %a, %b : !f16, !f16 -> !f32
  return %y : !f32
}

// A kernel reads each element of a factor many times.
// CHECK-LABEL: @costly_factor
// CHECK: %[[A:.*]] = smalti.map {{.*}} ins(%arg0 :
// CHECK: lhs(%[[A]] :
func.func @costly_factor(%x: !f32, %w: !f32) -> !f32 {
  %a = smalti.unary gelu %x : !f32 -> !f32
  %y = smalti.matmul %a, %w : !f32, !f32 -> !f32
  return %y : !f32
}

// CHECK-LABEL: @factor_with_another_user
// CHECK: %[[A:.*]] = smalti.map {{.*}} ins(%arg0 :
// CHECK: lhs(%[[A]] :
func.func @factor_with_another_user(%x: !f32, %w: !f16) -> (!f16, !f32) {
  %a = smalti.reorder %x : !f32 -> !f16
  %y = smalti.matmul %a, %w : !f16, !f16 -> !f32
  return %a, %y : !f16, !f32
}
