// RUN: smalti-opt %s --smalti-to-tiles=target=%inputs/minimal-vulkan.json --verify-diagnostics

!Columns = tensor<8x8xf32, #smalti.texture<"H">>
func.func @texture_packed_along_m(%x: tensor<8x8xf32>) -> !Columns {
  // expected-error @+1 {{can write only a texture that is packed along N}}
  %y = smalti.contraction [8, 8, 8]
      indexing [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>]
  lhs(%x : tensor<8x8xf32>) {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } rhs(%x : tensor<8x8xf32>) {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } epilogue {
  ^bb0(%sum: f32):
    smalti.yield %sum : f32
  } -> !Columns
  return %y : !Columns
}
