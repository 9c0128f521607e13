// RUN: smalti-opt %s --split-input-file --verify-diagnostics

func.func @matmul_c1(%a: tensor<2x8xf32>, %b: tensor<8x3xf32>) {
  // expected-error @+1 {{(C1)}}
  %y = smalti.matmul %a, %b : tensor<2x8xf32>, tensor<8x3xf32> -> tensor<2x3xi32>
  return
}

// -----

func.func @matmul_c2(%a: tensor<8xf32>, %b: tensor<8x3xf32>) {
  // expected-error @+1 {{(C2) expected operands of rank 2 or more}}
  %y = smalti.matmul %a, %b : tensor<8xf32>, tensor<8x3xf32> -> tensor<3xf32>
  return
}

// -----

func.func @matmul_c3(%a: tensor<2x8xf32>, %b: tensor<4x3xf32>) {
  // expected-error @+1 {{(C3) expected the same K on both sides, not 8 and 4}}
  %y = smalti.matmul %a, %b : tensor<2x8xf32>, tensor<4x3xf32> -> tensor<2x3xf32>
  return
}

// -----

func.func @matmul_c4(%a: tensor<5x2x8xf32>, %b: tensor<7x8x3xf32>) {
  // expected-error @+1 {{(C4) expected batches that broadcast}}
  %y = smalti.matmul %a, %b : tensor<5x2x8xf32>, tensor<7x8x3xf32> -> tensor<5x2x3xf32>
  return
}

// -----

func.func @matmul_c5(%a: tensor<2x8xf32>, %b: tensor<8x3xf32>) {
  // expected-error @+1 {{(C5) expected the result to be}}
  %y = smalti.matmul %a, %b : tensor<2x8xf32>, tensor<8x3xf32> -> tensor<3x2xf32>
  return
}

// -----

func.func @matmul_c6_shape(%a: tensor<2x8xf32>, %b: tensor<8x3xf32>, %c: tensor<2xf32>) {
  // expected-error @+1 {{(C6) expected a bias that broadcasts}}
  %y = smalti.matmul %a, %b bias(%c : tensor<2xf32>) : tensor<2x8xf32>, tensor<8x3xf32> -> tensor<2x3xf32>
  return
}

// -----

func.func @matmul_c6_type(%a: tensor<2x8xf32>, %b: tensor<8x3xf32>, %c: tensor<3xi32>) {
  // expected-error @+1 {{(C6)}}
  %y = smalti.matmul %a, %b bias(%c : tensor<3xi32>) : tensor<2x8xf32>, tensor<8x3xf32> -> tensor<2x3xf32>
  return
}

// -----

func.func @matmul_c1_integer_by_float(%a: tensor<2x2xi8>, %b: tensor<2x2xf32>) {
  // expected-error @+1 {{(C1) cannot multiply 'i8' by 'f32'}}
  %y = smalti.matmul %a, %b : tensor<2x2xi8>, tensor<2x2xf32> -> tensor<2x2xf32>
  return
}

// -----

func.func @matmul_c1_narrow_lhs(%x: tensor<2x2xi4>) {
  // expected-error @+1 {{(C1) cannot multiply 'i4' by 'i4'}}
  %y = smalti.matmul %x, %x : tensor<2x2xi4>, tensor<2x2xi4> -> tensor<2x2xi32>
  return
}

// -----

func.func @matmul_c1_float_parameters(%x: tensor<2x2xf16>, %s: tensor<f32>) {
  %q = smalti.quantization scale(%s : tensor<f32>)
  // expected-error @+1 {{(C1) expected a float lhs to have no parameters}}
  %y = smalti.matmul %x from %q, %x : tensor<2x2xf16>, tensor<2x2xf16> -> tensor<2x2xf32>
  return
}

// -----

func.func @matmul_c1_result(%x: tensor<2x2xi8>) {
  // expected-error @+1 {{(C1) expected a result of i32, f32, f16 or bf16, or one of at most 16 bits with 'to', not 'i8'}}
  %y = smalti.matmul %x, %x : tensor<2x2xi8>, tensor<2x2xi8> -> tensor<2x2xi8>
  return
}

// -----

func.func @matmul_c6_integer_bias(%x: tensor<2x2xf32>, %b: tensor<2xi32>) {
  // expected-error @+1 {{(C6) expected a bias of f32, f16 or bf16, not 'i32'}}
  %y = smalti.matmul %x, %x bias(%b : tensor<2xi32>) : tensor<2x2xf32>, tensor<2x2xf32> -> tensor<2x2xf32>
  return
}

// -----

func.func @matmul_c7_scale(%x: tensor<2x2xi8>, %s: tensor<f32>) {
  %q = smalti.quantization scale(%s : tensor<f32>)
  // expected-error @+1 {{(C7) expected an i32 result to have no scales, 'to', 'range', 'alpha' or float bias}}
  %y = smalti.matmul %x, %x from %q : tensor<2x2xi8>, tensor<2x2xi8> -> tensor<2x2xi32>
  return
}

// -----

func.func @matmul_c7_alpha(%x: tensor<2x2xi8>) {
  // expected-error @+1 {{(C7) expected an i32 result to have no}}
  %y = smalti.matmul %x, %x alpha 2.0 : tensor<2x2xi8>, tensor<2x2xi8> -> tensor<2x2xi32>
  return
}

// -----

func.func @matmul_c7_float_bias(%x: tensor<2x2xi8>, %b: tensor<2xf32>) {
  // expected-error @+1 {{(C7) expected an i32 result to have no}}
  %y = smalti.matmul %x, %x bias(%b : tensor<2xf32>) : tensor<2x2xi8>, tensor<2x2xi8> -> tensor<2x2xi32>
  return
}

// -----

func.func @matmul_c7_along_k(%x: tensor<2x2xi8>, %z: tensor<2x1xi8>) {
  %q = smalti.quantization zero_point(%z : tensor<2x1xi8>)
  // expected-error @+1 {{(C7) expected no parameter to vary along K, with an i32 result or bias}}
  %y = smalti.matmul %x, %x from %q : tensor<2x2xi8>, tensor<2x2xi8> -> tensor<2x2xi32>
  return
}

// -----

func.func @matmul_c7_beta(%x: tensor<2x2xi8>, %b: tensor<2xi32>) {
  // expected-error @+1 {{(C7) expected 'beta' to be 0 or 1, with an i32 bias}}
  %y = smalti.matmul %x, %x bias(%b : tensor<2xi32>) beta 0.5 : tensor<2x2xi8>, tensor<2x2xi8> -> tensor<2x2xf32>
  return
}

// -----

func.func @matmul_c8_groups(%x: tensor<2x2xi8>, %s: tensor<2x2xf32>) {
  %q = smalti.quantization scale(%s : tensor<2x2xf32>) blocks [32, 1]
  // expected-error @+1 {{(C8) expected the rhs's scale to be 1x2 for blocks of [32, 1], not 2x2}}
  %y = smalti.matmul %x, %x from %q : tensor<2x2xi8>, tensor<2x2xi8> -> tensor<2x2xf32>
  return
}

// -----

func.func @matmul_c8_zero_point(%x: tensor<2x2xi8>, %z: tensor<f32>) {
  %q = smalti.quantization zero_point(%z : tensor<f32>)
  // expected-error @+1 {{(C8) expected the lhs's zero point to be an integer}}
  %y = smalti.matmul %x from %q, %x : tensor<2x2xi8>, tensor<2x2xi8> -> tensor<2x2xf32>
  return
}

// -----

func.func @matmul_c8_range(%x: tensor<2x2xi8>, %s: tensor<f32>) {
  %q = smalti.quantization scale(%s : tensor<f32>)
  // expected-error @+1 {{(C8) expected a range [lo, hi] within [-128, 127]}}
  %y = smalti.matmul %x, %x to %q range [0, 255] : tensor<2x2xi8>, tensor<2x2xi8> -> tensor<2x2xi8>
  return
}

// -----

func.func @matmul_c8_overflow(%x: tensor<2x2xf32>) {
  // expected-error @+1 {{(C8) expected 'overflow' only with f8E4M3FN or f8E5M2}}
  %y = smalti.matmul %x, %x overflow : tensor<2x2xf32>, tensor<2x2xf32> -> tensor<2x2xf32>
  return
}

// -----

func.func @matmul_c9_lhs(%x: tensor<2x2xf32>) {
  // expected-error @+1 {{(C9) expected 'accumulate' only of f16, with an f16 lhs}}
  %y = smalti.matmul %x, %x accumulate f16 : tensor<2x2xf32>, tensor<2x2xf32> -> tensor<2x2xf32>
  return
}

// -----

func.func @matmul_c9_type(%x: tensor<2x2xf16>) {
  // expected-error @+1 {{(C9) expected 'accumulate' only of f16, with an f16 lhs}}
  %y = smalti.matmul %x, %x accumulate bf16 : tensor<2x2xf16>, tensor<2x2xf16> -> tensor<2x2xf32>
  return
}

// -----

func.func @mmt4d_c1(%a: tensor<4x5x8x2xf32>, %b: tensor<3x5x16x2xf32>) {
  // expected-error @+1 {{(C1)}}
  %y = smalti.mmt4d %a, %b : tensor<4x5x8x2xf32>, tensor<3x5x16x2xf32> -> tensor<4x3x8x16xi32>
  return
}

// -----

func.func @mmt4d_c2_rank(%a: tensor<8x2xi8>, %b: tensor<3x5x16x2xi8>) {
  // expected-error @+1 {{(C2) expected rank 4}}
  %y = smalti.mmt4d %a, %b : tensor<8x2xi8>, tensor<3x5x16x2xi8> -> tensor<4x3x8x16xi32>
  return
}

// -----

func.func @mmt4d_c2_tile(%a: tensor<4x5x?x2xi8>, %b: tensor<3x5x16x2xi8>) {
  // expected-error @+1 {{(C2) expected rank 4, static tile sizes}}
  %y = smalti.mmt4d %a, %b : tensor<4x5x?x2xi8>, tensor<3x5x16x2xi8> -> tensor<4x3x8x16xi32>
  return
}

// -----

func.func @mmt4d_c3(%a: tensor<4x5x8x2xi8>, %b: tensor<3x5x16x4xi8>) {
  // expected-error @+1 {{(C3) expected the same K and K0}}
  %y = smalti.mmt4d %a, %b : tensor<4x5x8x2xi8>, tensor<3x5x16x4xi8> -> tensor<4x3x8x16xi32>
  return
}

// -----

func.func @mmt4d_c4(%a: tensor<4x5x8x2xi8>, %b: tensor<3x5x16x2xi8>) {
  // expected-error @+1 {{(C4) expected the result to be}}
  %y = smalti.mmt4d %a, %b : tensor<4x5x8x2xi8>, tensor<3x5x16x2xi8> -> tensor<3x4x8x16xi32>
  return
}

// -----

func.func @mmt4d_c5(%a: tensor<4x5x8x2xi8>, %b: tensor<3x5x16x2xi8>, %c: tensor<1x3x8x16xi32>) {
  // expected-error @+1 {{(C5) expected an accumulator of type}}
  %y = smalti.mmt4d %a, %b acc(%c : tensor<1x3x8x16xi32>) : tensor<4x5x8x2xi8>, tensor<3x5x16x2xi8> -> tensor<4x3x8x16xi32>
  return
}

// -----

func.func @pack_c1(%x: tensor<30xi8>) {
  // expected-error @+1 {{(C1) expected a layout of rank 1}}
  %y = smalti.pack %x to <"AB8a2b"> : tensor<30xi8> -> tensor<4x32x8x2xi8>
  return
}

// -----

func.func @pack_c2(%x: tensor<30x64xi8>) {
  // expected-error @+1 {{(C2) expected the packed type 'tensor<4x32x8x2xi8>'}}
  %y = smalti.pack %x to <"AB8a2b"> : tensor<30x64xi8> -> tensor<3x32x8x2xi8>
  return
}

// -----

func.func @pack_c3(%x: tensor<7xi8>) {
  // expected-error @+1 {{(C3) expected padding of type 'i8'}}
  %y = smalti.pack %x to <"A4a"> padding(1 : i32) : tensor<7xi8> -> tensor<2x4xi8>
  return
}

// -----

func.func @unpack_c1(%x: tensor<2x4xi8>) {
  // expected-error @+1 {{(C1) expected a layout of rank 2}}
  %y = smalti.unpack %x from <"A4a"> : tensor<2x4xi8> -> tensor<2x4xi8>
  return
}

// -----

func.func @unpack_c2(%x: tensor<2x4xi8>) {
  // expected-error @+1 {{(C2) expected the packed type 'tensor<2x4xui8>'}}
  %y = smalti.unpack %x from <"A4a"> : tensor<2x4xi8> -> tensor<7xui8>
  return
}

// -----

func.func @unpack_c3(%x: tensor<?x4xi8>) {
  // expected-error @+1 {{(C3) expected 1 size}}
  %y = smalti.unpack %x from <"A4a"> : tensor<?x4xi8> -> tensor<?xi8>
  return
}

// -----

func.func @map_c1_maps(%x: tensor<4xf32>) {
  // expected-error @+1 {{(C1) expected 2 maps}}
  %y = smalti.map [4] ins(%x : tensor<4xf32>) indexing [affine_map<(i) -> (i)>] {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } -> tensor<4xf32>
  return
}

// -----

func.func @map_c1_sizes(%x: tensor<4xf32>) {
  // expected-error @+1 {{(C1) expected sizes of 0 or more}}
  %y = smalti.map [-4] ins(%x : tensor<4xf32>) indexing [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>] {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } -> tensor<4xf32>
  return
}

// -----

func.func @map_c2(%x: tensor<4xf32>) {
  // expected-error @+1 {{(C2) expected each axis to be a digit of one dimension}}
  %y = smalti.map [4] ins(%x : tensor<4xf32>) indexing [affine_map<(i) -> (i + 1)>, affine_map<(i) -> (i)>] {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } -> tensor<4xf32>
  return
}

// -----

func.func @map_c3(%x: tensor<4xf32>) {
  // expected-error @+1 {{(C3) expected 'tensor<5xf32>' to be}}
  %y = smalti.map [4] ins(%x : tensor<4xf32>) indexing [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>] {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } -> tensor<5xf32>
  return
}

// -----

func.func @map_c4(%x: tensor<4xf32>) {
  // expected-error @+1 {{(C4) expected the result's map to give each index its own place}}
  %y = smalti.map [4] ins(%x : tensor<4xf32>) indexing [affine_map<(i) -> (i)>, affine_map<(i) -> (i floordiv 2)>] {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } -> tensor<2xf32>
  return
}

// -----

func.func @map_c5_arguments(%x: tensor<4xf32>) {
  // expected-error @+1 {{(C5) expected a region with the arguments}}
  %y = smalti.map [4] ins(%x : tensor<4xf32>) indexing [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>] {
  ^bb0(%v: i32):
    smalti.yield %v : i32
  } -> tensor<4xf32>
  return
}

// -----

func.func @map_c5_yield(%x: tensor<4xf32>) {
  // expected-error @+1 {{(C5) expected a region that yields 'i32'}}
  %y = smalti.map [4] ins(%x : tensor<4xf32>) indexing [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>] {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } -> tensor<4xi32>
  return
}

// -----

func.func @map_c5_effects(%x: tensor<4xf32>) {
  // expected-error @+1 {{(C5) expected only scalar ops without side effects}}
  %y = smalti.map [4] ins(%x : tensor<4xf32>) indexing [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>] {
  ^bb0(%v: f32):
    // expected-note @+1 {{see}}
    tile.barrier workgroup
    smalti.yield %v : f32
  } -> tensor<4xf32>
  return
}

// -----

func.func @map_c6(%x: tensor<4xf32>) {
  // expected-error @+1 {{(C6) expected padding of type 'f32'}}
  %y = smalti.map [4] ins(%x : tensor<4xf32>) indexing [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>] padding(1 : i32) {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } -> tensor<4xf32>
  return
}

// -----

func.func @contraction_c1(%x: tensor<2x2xf32>) {
  // expected-error @+1 {{(C1) expected 3 maps}}
  %y = smalti.contraction [2, 2, 2]
      indexing [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>]
  lhs(%x : tensor<2x2xf32>) {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } rhs(%x : tensor<2x2xf32>) {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } epilogue {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } -> tensor<2x2xf32>
  return
}

// -----

func.func @contraction_c2(%x: tensor<2x2xf32>) {
  // expected-error @+1 {{(C2)}}
  %y = smalti.contraction [2, 2, 2]
      indexing [affine_map<(m, n, k) -> (m + k, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>]
  lhs(%x : tensor<2x2xf32>) {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } rhs(%x : tensor<2x2xf32>) {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } epilogue {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } -> tensor<2x2xf32>
  return
}

// -----

func.func @contraction_c3(%x: tensor<2x2xf32>) {
  // expected-error @+1 {{(C3)}}
  %y = smalti.contraction [2, 2, 3]
      indexing [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>]
  lhs(%x : tensor<2x2xf32>) {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } rhs(%x : tensor<2x2xf32>) {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } epilogue {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } -> tensor<2x2xf32>
  return
}

// -----

func.func @contraction_c4(%x: tensor<2x2xf32>) {
  // expected-error @+1 {{(C4)}}
  %y = smalti.contraction [2, 2, 2]
      indexing [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, m)>]
  lhs(%x : tensor<2x2xf32>) {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } rhs(%x : tensor<2x2xf32>) {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } epilogue {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } -> tensor<2x2xf32>
  return
}

// -----

func.func @contraction_c5(%x: tensor<2x2xf32>) {
  // expected-error @+1 {{(C5)}}
  %y = smalti.contraction [2, 2, 2]
      indexing [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>]
  lhs(%x : tensor<2x2xf32>) {
  ^bb0(%v: f16):
    smalti.yield %v : f16
  } rhs(%x : tensor<2x2xf32>) {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } epilogue {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } -> tensor<2x2xf32>
  return
}

// -----

func.func @contraction_c6_sizes(%x: tensor<2x2xf32>) {
  // expected-error @+1 {{(C6) expected the sizes M, N and K}}
  %y = smalti.contraction [2, 2]
      indexing [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>]
  lhs(%x : tensor<2x2xf32>) {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } rhs(%x : tensor<2x2xf32>) {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } epilogue {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } -> tensor<2x2xf32>
  return
}

// -----

func.func @contraction_c6_lhs(%x: tensor<2x2xf32>) {
  // expected-error @+1 {{(C6) expected map 0 not to use dimension 1}}
  %y = smalti.contraction [2, 2, 2]
      indexing [affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>]
  lhs(%x : tensor<2x2xf32>) {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } rhs(%x : tensor<2x2xf32>) {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } epilogue {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } -> tensor<2x2xf32>
  return
}

// -----

func.func @contraction_c6_rhs(%x: tensor<2x2xf32>) {
  // expected-error @+1 {{(C6) expected map 1 not to use dimension 0}}
  %y = smalti.contraction [2, 2, 2]
      indexing [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, m)>, affine_map<(m, n, k) -> (m, n)>]
  lhs(%x : tensor<2x2xf32>) {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } rhs(%x : tensor<2x2xf32>) {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } epilogue {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } -> tensor<2x2xf32>
  return
}

// -----

func.func @contraction_c6_only_a_scale(%x: tensor<2x64xf32>, %s: tensor<2x2xf32>) {
  // expected-error @+1 {{(C6) expected the sizes M, N and K, an input on}}
  %y = smalti.contraction [2, 2, 64]
      indexing [affine_map<(m, n, k) -> (m, k)>,
                affine_map<(m, n, k) -> (n, k floordiv 32)>, affine_map<(m, n, k) -> (m, n)>]
  lhs(%x : tensor<2x64xf32>) {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } rhs(%s : tensor<2x2xf32>) scaled {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } epilogue {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } -> tensor<2x2xf32>
  return
}

// -----

func.func @contraction_c7_scaled_integer_sum(%x: tensor<2x64xi8>, %s: tensor<2x2xf32>) {
  // expected-error @+1 {{(C7)}}
  %y = smalti.contraction [2, 2, 64]
      indexing [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>,
                affine_map<(m, n, k) -> (n, k floordiv 32)>, affine_map<(m, n, k) -> (m, n)>]
  lhs(%x : tensor<2x64xi8>) {
  ^bb0(%v: i8):
    smalti.yield %v : i8
  } rhs(%x, %s : tensor<2x64xi8>, tensor<2x2xf32>) scaled {
  ^bb0(%v: i8):
    smalti.yield %v : i8
  } epilogue {
  ^bb0(%v: i32):
    smalti.yield %v : i32
  } -> tensor<2x2xi32>
  return
}

// -----

func.func @contraction_c7_small_groups(%x: tensor<2x64xi8>, %s: tensor<2x4xf32>) {
  // expected-error @+1 {{(C7)}}
  %y = smalti.contraction [2, 2, 64]
      indexing [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>,
                affine_map<(m, n, k) -> (n, k floordiv 16)>, affine_map<(m, n, k) -> (m, n)>]
  lhs(%x : tensor<2x64xi8>) {
  ^bb0(%v: i8):
    smalti.yield %v : i8
  } rhs(%x, %s : tensor<2x64xi8>, tensor<2x4xf32>) scaled {
  ^bb0(%v: i8):
    smalti.yield %v : i8
  } epilogue {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } -> tensor<2x2xf32>
  return
}

// -----

func.func @contraction_c7_scale_type(%x: tensor<2x64xf32>, %s: tensor<2x2xi8>) {
  // expected-error @+1 {{(C7) expected a scale of f32, f16, bf16 or f8E8M0FNU without a layout}}
  %y = smalti.contraction [2, 2, 64]
      indexing [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>,
                affine_map<(m, n, k) -> (n, k floordiv 32)>, affine_map<(m, n, k) -> (m, n)>]
  lhs(%x : tensor<2x64xf32>) {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } rhs(%x, %s : tensor<2x64xf32>, tensor<2x2xi8>) scaled {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } epilogue {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } -> tensor<2x2xf32>
  return
}

// -----

func.func @contraction_c7(%x: tensor<2x2xf32>) {
  // expected-error @+1 {{(C7) cannot sum products of 'f32' and 'f32' in 'i32'}}
  %y = smalti.contraction [2, 2, 2]
      indexing [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>]
  lhs(%x : tensor<2x2xf32>) {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } rhs(%x : tensor<2x2xf32>) {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } epilogue {
  ^bb0(%v: i32):
    smalti.yield %v : i32
  } -> tensor<2x2xi32>
  return
}

// -----

func.func @stray_yield(%v: f32) {
  // expected-error @+1 {{expects parent op}}
  smalti.yield %v : f32
}

// -----

// expected-error @+1 {{in the layout "ab4b", expected 'B' among the dimensions}}
func.func private @layout_tag(tensor<2x2xf32, #smalti.layout<"ab4b">>)

// -----

// expected-error @+1 {{expected a layout of rank 2, but "abc" has rank 3}}
func.func private @layout_rank(tensor<2x2xf32, #smalti.layout<"abc">>)

// -----

// expected-error @+1 {{expected the family "ukernel"}}
func.func private @config_family() attributes {config = #smalti.config<family = "fast">}

// -----

// expected-error @+1 {{expected 'family', 'tile'}}
func.func private @config_field() attributes {config = #smalti.config<speed = [1]>}

// -----

// expected-error @+1 {{expected 'tile' to be 3 sizes}}
func.func private @config_count() attributes {config = #smalti.config<tile = [8, 8]>}

// -----

// expected-error @+1 {{expected 'subtile' to be 2 sizes from 1}}
func.func private @config_zero() attributes {config = #smalti.config<subtile = [0, 8]>}

// -----

// expected-error @+1 {{expected 'splits' to be from 1 to}}
func.func private @splits() attributes {config = #smalti.config<splits = -1>}

// -----

// expected-error @+1 {{'up_to' to be above 0}}
func.func private @up_to() attributes {config = #smalti.config<up_to = -1>}

// -----

// expected-error @+1 {{expected the packed dimension "W", "H" or "C", not "N"}}
func.func private @texture_packed(tensor<4xf32, #smalti.texture<"N">>)

// -----

// expected-error @+1 {{expected 'axes' to be 0, 1 and 2 in any order, and then one of them again}}
func.func private @texture_axes_repeat(tensor<4xf32, #smalti.texture<"W", axes = [0, 0, 2, 2]>>)

// -----

// expected-error @+1 {{expected 'axes' to be 0, 1 and 2 in any order, and then one of them again}}
func.func private @texture_axes_count(tensor<4xf32, #smalti.texture<"W", axes = [0, 1, 2]>>)

// -----

// expected-error @+1 {{expected a texture of f32 or f16, not 'i8'}}
func.func private @texture_element(tensor<4xi8, #smalti.texture<"W">>)

// -----

// expected-error @+1 {{expected a texture packed along C to have rank 3 to 4, not 2}}
func.func private @texture_low_rank(tensor<4x4xf32, #smalti.texture<"C">>)

// -----

// expected-error @+1 {{expected a texture packed along W to have rank 1 to 4, not 5}}
func.func private @texture_high_rank(tensor<1x1x1x1x4xf32, #smalti.texture<"W">>)
