// RUN: smalti-opt %s --split-input-file --verify-diagnostics

func.func @reduce_c1(%x: tensor<4xf32>) {
  %y = smalti.map [4] ins(%x : tensor<4xf32>) indexing [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>] {
  ^bb0(%v: f32):
    // expected-error @+1 {{(C1) expected a map with 'rows'}}
    %sum = smalti.reduce add %v : f32
    smalti.yield %sum : f32
  } -> tensor<4xf32>
  return
}

// -----

func.func @reduce_c2(%x: tensor<4xi32>) {
  %y = smalti.map [4] ins(%x : tensor<4xi32>) indexing [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>] rows [0] {
  ^bb0(%v: i32):
    // expected-error @+1 {{(C2) expected a float}}
    %most = smalti.reduce maxnum %v : i32
    smalti.yield %most : i32
  } -> tensor<4xi32>
  return
}

// -----

func.func @map_c7_count(%x: tensor<4xf32>) {
  // expected-error @+1 {{(C7) expected 'rows' to give each size a block from 0 to 2^31 - 1}}
  %y = smalti.map [4] ins(%x : tensor<4xf32>) indexing [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>] rows [1, 0] {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } -> tensor<4xf32>
  return
}

// -----

func.func @map_c7_negative(%x: tensor<4xf32>) {
  // expected-error @+1 {{(C7) expected 'rows' to give each size a block from 0 to 2^31 - 1}}
  %y = smalti.map [4] ins(%x : tensor<4xf32>) indexing [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>] rows [-1] {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } -> tensor<4xf32>
  return
}

// -----

func.func @map_c7_padding(%x: tensor<4xf32>) {
  // expected-error @+1 {{(C7) expected a plain result, with a place for each index or for each row}}
  %y = smalti.map [4] ins(%x : tensor<4xf32>) indexing [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>] padding(1.0 : f32) rows [0] {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } -> tensor<4xf32>
  return
}

// -----

func.func @map_c7_layout(%x: tensor<4xf32>) {
  // expected-error @+1 {{(C7) expected a plain result, with a place for each index or for each row}}
  %y = smalti.map [4] ins(%x : tensor<4xf32>) indexing [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>] rows [0] {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } -> tensor<4xf32, #smalti.layout<"A2a">>
  return
}

// -----

func.func @map_c7_mod(%x: tensor<4xf32>) {
  // expected-error @+1 {{(C7) expected a plain result, with a place for each index or for each row}}
  %y = smalti.map [4] ins(%x : tensor<4xf32>) indexing [affine_map<(i) -> (i)>, affine_map<(i) -> (i floordiv 2, i mod 2)>] rows [0] {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } -> tensor<2x2xf32>
  return
}

// -----

func.func @map_c7_two_rows_in_a_place(%x: tensor<4xf32>) {
  // expected-error @+1 {{(C7) expected a plain result, with a place for each index or for each row}}
  %y = smalti.map [4] ins(%x : tensor<4xf32>) indexing [affine_map<(i) -> (i)>, affine_map<(i) -> ()>] rows [2] {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } -> tensor<f32>
  return
}

// -----

func.func @map_c7_varies(%x: tensor<4xf32>) {
  // expected-error @+1 {{(C7) expected one value for each row, but it depends on input 0, which varies within a row}}
  %y = smalti.map [4] ins(%x : tensor<4xf32>) indexing [affine_map<(i) -> (i)>, affine_map<(i) -> ()>] rows [0] {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } -> tensor<f32>
  return
}
