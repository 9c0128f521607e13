// RUN: smalti-opt %s --smalti-materialize-layouts --split-input-file --verify-diagnostics --mlir-print-local-scope \
// RUN:   | FileCheck %s --implicit-check-not=smalti.layout

!blocked = tensor<3x17xf32, #smalti.layout<"aB16b">>
!transposed = tensor<3x17xf32, #smalti.layout<"ba">>
#same = affine_map<(i, j) -> (i, j)>

// CHECK: @map(%arg0: tensor<3x2x16xf32>) -> tensor<17x3xf32>
// CHECK: smalti.map [3, 17] {{.*}} -> (d0, d1 floordiv 16, d1 mod 16)>, {{.*}} -> (d1, d0)>]
func.func @map(%x: !blocked) -> !transposed {
  %y = smalti.map [3, 17] ins(%x : !blocked) indexing [#same, #same] {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } -> !transposed
  return %y : !transposed
}

// -----

!transposed = tensor<2x2xf32, #smalti.layout<"ba">>
func.func @not_a_form(%x: tensor<2x2xf32>) -> !transposed {
  // expected-error @+1 {{cannot keep a layout; only inner forms can}}
  %y = smalti.matmul %x, %x : tensor<2x2xf32>, tensor<2x2xf32> -> !transposed
  return %y : !transposed
}
