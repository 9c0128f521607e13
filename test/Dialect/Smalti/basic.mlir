// RUN: smalti-opt %s | smalti-opt --mlir-print-local-scope | FileCheck %s
// RUN: smalti-opt %s --mlir-print-op-generic | smalti-opt --mlir-print-local-scope | FileCheck %s

// A layout's name prints as its tag.
// CHECK-LABEL: @layouts
// CHECK-SAME: #smalti.layout<"aBcd16b">
// CHECK-SAME: #smalti.layout<"acdb">
// CHECK-SAME: #smalti.layout<"acDB4d4b">
func.func private @layouts(tensor<2x17x5x5xf16, #smalti.layout<"aBcd16b">>,
                           tensor<2x17x5x5xf32, #smalti.layout<"nhwc">>,
                           tensor<2x?x5x5xi8, #smalti.layout<"4W4C">>)

// CHECK-LABEL: @textures
// CHECK-SAME: #smalti.texture<"W">
// CHECK-SAME: #smalti.texture<"C", axes = [1, 0, 2, 0]>
// CHECK-SAME: #smalti.image<1, 1, 1>
func.func private @textures(tensor<?x64xf16, #smalti.texture<"W">>,
                            tensor<2x3x19x64xf32, #smalti.texture<"C", axes = [1, 0, 2, 0]>>,
                            tensor<2x19x16x4xf16, #smalti.image<1, 1, 1>>)

// CHECK-LABEL: @configs
// CHECK-SAME: empty = #smalti.config<>
// CHECK-SAME: full = #smalti.config<family = "cooperative-matrix", tile = [64, 64, 32], subtile = [32, 32], instruction = [16, 16, 16]>
// CHECK-SAME: narrow = #smalti.config<family = "matrix-vector", splits = 4, up_to = 2>
func.func private @configs() attributes {
  empty = #smalti.config<>,
  full = #smalti.config<instruction = [16, 16, 16], subtile = [32, 32], tile = [64, 64, 32], family = "cooperative-matrix">,
  narrow = #smalti.config<up_to = 2, splits = 4, family = "matrix-vector">
}

// CHECK-LABEL: @matmul
func.func @matmul(%a: tensor<?x8xf16>, %b: tensor<8x3xf16>, %c: tensor<5x1x8x2xi8>, %d: tensor<7x3x8xi8>, %bias: tensor<3xi32>) {
  // CHECK: smalti.matmul %arg0, %arg1 : tensor<?x8xf16>, tensor<8x3xf16> -> tensor<?x3xf32>
  %0 = smalti.matmul %a, %b : tensor<?x8xf16>, tensor<8x3xf16> -> tensor<?x3xf32>
  // CHECK: smalti.matmul %arg2 transposed, %arg3 transposed bias(%arg4 : tensor<3xi32>) {config = #smalti.config<family = "ukernel">} : {{.*}} -> tensor<5x7x2x3xi32>
  %1 = smalti.matmul %c transposed, %d transposed bias(%bias : tensor<3xi32>) {config = #smalti.config<family = "ukernel">}
      : tensor<5x1x8x2xi8>, tensor<7x3x8xi8> -> tensor<5x7x2x3xi32>
  return
}

// CHECK-LABEL: @quantized_matmul
// CHECK-SAME: tensor<3x8xi4> {smalti.weight}
func.func @quantized_matmul(%a: tensor<2x8xui8>, %w: tensor<3x8xi4> {smalti.weight}, %h: tensor<2x8xf16>,
                            %bias: tensor<3xf32>, %s: tensor<f32>) {
  %q = smalti.quantization scale(%s : tensor<f32>)
  // CHECK: smalti.matmul %arg0 from %0, %arg1 transposed from %0 to %0 convention onednn range [-127, 127] :
  %0 = smalti.matmul %a from %q, %w transposed from %q to %q range [-127, 127] convention onednn
      : tensor<2x8xui8>, tensor<3x8xi4> -> tensor<2x3xi8>
  // CHECK: smalti.matmul %arg2, %arg1 transposed to %0 bias(%arg3 : tensor<3xf32>) alpha 2.0{{.*}} beta 5.0{{.*}} accumulate f16 overflow :
  %1 = smalti.matmul %h, %w transposed to %q bias(%bias : tensor<3xf32>) overflow accumulate f16 beta 0.5 alpha 2.0
      : tensor<2x8xf16>, tensor<3x8xi4> -> tensor<2x3xf8E4M3FN>
  return
}

// CHECK-LABEL: @mmt4d
func.func @mmt4d(%a: tensor<4x?x8x2xi8>, %b: tensor<3x?x16x2xi8>) {
  // CHECK: %[[SUM:.*]] = smalti.mmt4d %arg0, %arg1 : tensor<4x?x8x2xi8>, tensor<3x?x16x2xi8> -> tensor<4x3x8x16xi32>
  %0 = smalti.mmt4d %a, %b : tensor<4x?x8x2xi8>, tensor<3x?x16x2xi8> -> tensor<4x3x8x16xi32>
  // CHECK: smalti.mmt4d %arg0, %arg1 acc(%[[SUM]] : tensor<4x3x8x16xi32>) :
  %1 = smalti.mmt4d %a, %b acc(%0 : tensor<4x3x8x16xi32>) : tensor<4x?x8x2xi8>, tensor<3x?x16x2xi8> -> tensor<4x3x8x16xi32>
  return
}

// CHECK-LABEL: @pack_and_unpack
func.func @pack_and_unpack(%x: tensor<?x64xui8>, %m: index) {
  // CHECK: %[[PACKED:.*]] = smalti.pack %arg0 to <"AB8a2b"> padding(3 : i8) : tensor<?x64xui8> -> tensor<?x32x8x2xui8>
  %0 = smalti.pack %x to <"AB8a2b"> padding(3 : i8) : tensor<?x64xui8> -> tensor<?x32x8x2xui8>
  // CHECK: smalti.unpack %[[PACKED]] from <"AB8a2b"> sizes(%arg1) : tensor<?x32x8x2xui8> -> tensor<?x64xui8>
  %1 = smalti.unpack %0 from <"AB8a2b"> sizes(%m) : tensor<?x32x8x2xui8> -> tensor<?x64xui8>
  return
}

// CHECK-LABEL: @map
// CHECK: smalti.map [%arg1] ins(%arg0 : tensor<?xf32>) indexing [affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0 floordiv 4, d0 mod 4)>] padding(1.000000e+00 : f32) {
// CHECK: %[[NEGATED:.*]] = arith.negf
// CHECK-NEXT: smalti.yield %[[NEGATED]] : f32
// CHECK-NEXT: } -> tensor<?x4xf32>
func.func @map(%x: tensor<?xf32>, %n: index) {
  %0 = smalti.map [%n] ins(%x : tensor<?xf32>)
      indexing [affine_map<(i) -> (i)>, affine_map<(i) -> (i floordiv 4, i mod 4)>] padding(1.0 : f32) {
  ^bb0(%v: f32):
    %negated = arith.negf %v : f32
    smalti.yield %negated : f32
  } -> tensor<?x4xf32>
  return
}

// CHECK-LABEL: @contraction
// CHECK: smalti.contraction [2, 3, 8] indexing [{{.*}}] lhs(%arg0 : tensor<2x8xi8>) {
// CHECK: } rhs(%arg1 : tensor<8x3xi8>) {
// CHECK: } epilogue(%arg2 : tensor<3xi32>) {
// CHECK: } -> tensor<2x3xi32>
func.func @contraction(%a: tensor<2x8xi8>, %b: tensor<8x3xi8>, %bias: tensor<3xi32>) {
  %0 = smalti.contraction [2, 3, 8]
      indexing [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>,
                affine_map<(m, n, k) -> (n)>, affine_map<(m, n, k) -> (m, n)>]
  lhs(%a : tensor<2x8xi8>) {
  ^bb0(%v: i8):
    smalti.yield %v : i8
  } rhs(%b : tensor<8x3xi8>) {
  ^bb0(%v: i8):
    smalti.yield %v : i8
  } epilogue(%bias : tensor<3xi32>) {
  ^bb0(%sum: i32, %v: i32):
    %total = arith.addi %sum, %v : i32
    smalti.yield %total : i32
  } -> tensor<2x3xi32>
  return
}

// CHECK-LABEL: @scaled_contraction
// CHECK: attributes {half_sums, narrow = [#smalti.config<family = "matrix-vector", up_to = 2>]} lhs(%arg0 : tensor<2x64xf16>) {
// CHECK: } rhs(%arg0, %arg1 : tensor<2x64xf16>, tensor<2x2xf32>) scaled {
func.func @scaled_contraction(%x: tensor<2x64xf16>, %scales: tensor<2x2xf32>) {
  %0 = smalti.contraction [2, 2, 64]
      indexing [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>,
                affine_map<(m, n, k) -> (n, k floordiv 32)>, affine_map<(m, n, k) -> (m, n)>]
      attributes {half_sums, narrow = [#smalti.config<family = "matrix-vector", up_to = 2>]}
  lhs(%x : tensor<2x64xf16>) {
  ^bb0(%v: f16):
    smalti.yield %v : f16
  } rhs(%x, %scales : tensor<2x64xf16>, tensor<2x2xf32>) scaled {
  ^bb0(%v: f16):
    smalti.yield %v : f16
  } epilogue {
  ^bb0(%sum: f32):
    smalti.yield %sum : f32
  } -> tensor<2x2xf32>
  return
}
