// RUN: smalti-opt %s --split-input-file --verify-diagnostics

func.func @slice_c1_count(%x: tensor<8xf32>) {
  // expected-error @+1 {{(C1) expected 1 starts, sizes and steps of at most 2^44, and no step of 0}}
  %y = smalti.slice %x starts [0, 0] sizes [4] steps [1] : tensor<8xf32> -> tensor<4xf32>
  return
}

// -----

func.func @slice_c1_step(%x: tensor<8xf32>) {
  // expected-error @+1 {{(C1) expected 1 starts, sizes and steps of at most 2^44, and no step of 0}}
  %y = smalti.slice %x starts [0] sizes [4] steps [0] : tensor<8xf32> -> tensor<4xf32>
  return
}

// -----

func.func @slice_c2_element(%x: tensor<8xf32>) {
  // expected-error @+1 {{(C2) expected one element type, and no layout}}
  %y = smalti.slice %x starts [0] sizes [4] steps [1] : tensor<8xf32> -> tensor<4xf16>
  return
}

// -----

func.func @slice_c2_layout(%x: tensor<8xf32, #smalti.layout<"A4a">>) {
  // expected-error @+1 {{(C2) expected one element type, and no layout}}
  %y = smalti.slice %x starts [0] sizes [4] steps [1] : tensor<8xf32, #smalti.layout<"A4a">> -> tensor<4xf32>
  return
}

// -----

func.func @slice_c3_result(%x: tensor<8xf32>) {
  // expected-error @+1 {{(C3) expected the result to be 4}}
  %y = smalti.slice %x starts [0] sizes [4] steps [1] : tensor<8xf32> -> tensor<5xf32>
  return
}

// -----

func.func @slice_c3_past_the_end(%x: tensor<8xf32>) {
  // expected-error @+1 {{(C3) expected the slice to lie within the 8 elements of dimension 0}}
  %y = smalti.slice %x starts [5] sizes [4] steps [1] : tensor<8xf32> -> tensor<4xf32>
  return
}

// -----

func.func @slice_c3_before_the_start(%x: tensor<8xf32>) {
  // expected-error @+1 {{(C3) expected the slice to lie within the 8 elements of dimension 0}}
  %y = smalti.slice %x starts [5] sizes [4] steps [-2] : tensor<8xf32> -> tensor<4xf32>
  return
}

// -----

func.func @gather_c1_axis(%x: tensor<8xf32>, %i: tensor<3xi32>) {
  // expected-error @+1 {{(C1) expected an axis of the source, and indices of i32 or i64}}
  %y = smalti.gather %x, %i axis 1 : tensor<8xf32>, tensor<3xi32> -> tensor<3xf32>
  return
}

// -----

func.func @gather_c1_indices(%x: tensor<8xf32>, %i: tensor<3xf32>) {
  // expected-error @+1 {{(C1) expected an axis of the source, and indices of i32 or i64}}
  %y = smalti.gather %x, %i axis 0 : tensor<8xf32>, tensor<3xf32> -> tensor<3xf32>
  return
}

// -----

func.func @gather_c2(%x: tensor<8xf32>, %i: tensor<3xi32>) {
  // expected-error @+1 {{(C2) expected one element type, and no layout}}
  %y = smalti.gather %x, %i axis 0 : tensor<8xf32>, tensor<3xi32> -> tensor<3xi32>
  return
}

// -----

func.func @gather_c3(%x: tensor<8xf32>, %i: tensor<3xi32>) {
  // expected-error @+1 {{(C3) expected the result to be 3}}
  %y = smalti.gather %x, %i axis 0 : tensor<8xf32>, tensor<3xi32> -> tensor<8xf32>
  return
}

// -----

func.func @iota_c1_rank() {
  // expected-error @+1 {{(C1) expected i32 or i64 of rank 1}}
  %y = smalti.iota : tensor<2x3xi32>
  return
}

// -----

func.func @iota_c1_element() {
  // expected-error @+1 {{(C1) expected i32 or i64 of rank 1}}
  %y = smalti.iota : tensor<2xf32>
  return
}

// -----

func.func @iota_c2_missing() {
  // expected-error @+1 {{(C2) expected a size for a '?', and only for that}}
  %y = smalti.iota : tensor<?xi32>
  return
}

// -----

func.func @iota_c2_spare(%n: index) {
  // expected-error @+1 {{(C2) expected a size for a '?', and only for that}}
  %y = smalti.iota [%n] : tensor<2xi32>
  return
}

// -----

func.func @concat_c1(%x: tensor<8xf32>) {
  // expected-error @+1 {{(C1) expected parts, and an axis of the result}}
  %y = smalti.concat %x axis 1 : tensor<8xf32> -> tensor<8xf32>
  return
}

// -----

func.func @concat_c2(%x: tensor<8xf32>, %i: tensor<3xi32>) {
  // expected-error @+1 {{(C2) expected one element type, and no layout}}
  %y = smalti.concat %x, %i axis 0 : tensor<8xf32>, tensor<3xi32> -> tensor<11xf32>
  return
}

// -----

func.func @concat_c3_length(%x: tensor<8xf32>) {
  // expected-error @+1 {{(C3) expected the result to have 16 elements along the axis}}
  %y = smalti.concat %x, %x axis 0 : tensor<8xf32>, tensor<8xf32> -> tensor<17xf32>
  return
}

// -----

func.func @concat_c3_other_size(%a: tensor<2x3xf32>, %b: tensor<2x4xf32>) {
  // expected-error @+1 {{(C3) expected 'tensor<2x4xf32>' to be ?x3}}
  %y = smalti.concat %a, %b axis 0 : tensor<2x3xf32>, tensor<2x4xf32> -> tensor<4x3xf32>
  return
}
