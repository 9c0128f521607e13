// RUN: smalti-opt %s --split-input-file --verify-diagnostics

func.func @quantization_c1_scale(%s: tensor<i32>) {
  // expected-error @+1 {{(C1) expected a scale of f32, f16, bf16 or f8E8M0FNU without a layout}}
  %q = smalti.quantization scale(%s : tensor<i32>)
  return
}

// -----

func.func @quantization_c1_layout(%s: tensor<2x2xf32, #smalti.layout<"ba">>) {
  // expected-error @+1 {{(C1) expected a scale of f32, f16, bf16 or f8E8M0FNU without a layout}}
  %q = smalti.quantization scale(%s : tensor<2x2xf32, #smalti.layout<"ba">>)
  return
}

// -----

func.func @quantization_c1_zero_point(%z: tensor<i64>) {
  // expected-error @+1 {{(C1) expected a zero point of at most 32 bits}}
  %q = smalti.quantization zero_point(%z : tensor<i64>)
  return
}

// -----

func.func @quantization_c2_zero() {
  %s = arith.constant dense<0.0> : tensor<f32>
  // expected-error @+1 {{(C2) expected a scale that is finite and not zero, but element 0 is}}
  %q = smalti.quantization scale(%s : tensor<f32>)
  return
}

// -----

func.func @quantization_c2_negative_zero() {
  %s = arith.constant dense<[1.0, -0.0]> : tensor<2xf16>
  // expected-error @+1 {{(C2) expected a scale that is finite and not zero, but element 1 is}}
  %q = smalti.quantization scale(%s : tensor<2xf16>)
  return
}

// -----

func.func @quantization_c2_infinity() {
  %s = arith.constant dense<[1.0, 2.0, 0x7F800000]> : tensor<3xf32>
  // expected-error @+1 {{(C2) expected a scale that is finite and not zero, but element 2 is}}
  %q = smalti.quantization scale(%s : tensor<3xf32>)
  return
}

// -----

func.func @quantization_c2_nan() {
  %s = arith.constant dense<0xFF> : tensor<f8E8M0FNU>
  // expected-error @+1 {{(C2) expected a scale that is finite and not zero, but element 0 is}}
  %q = smalti.quantization scale(%s : tensor<f8E8M0FNU>)
  return
}

// -----

func.func @quantization_c3_negative(%s: tensor<2xf32>) {
  // expected-error @+1 {{(C3) expected blocks from 0 to}}
  %q = smalti.quantization scale(%s : tensor<2xf32>) blocks [-1]
  return
}

// -----

func.func @quantization_c3_no_tensor() {
  // expected-error-re @+1 {{(C3) {{.*}}after their tensor}}
  %q = smalti.quantization {scale_blocks = array<i64: 1>}
  return
}

// -----

func.func @reorder_c1(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{(C1) expected the result to be 2x3, not 3x2}}
  %y = smalti.reorder %x : tensor<2x3xf32> -> tensor<3x2xf32>
  return
}

// -----

func.func @reorder_c2_e8m0(%x: tensor<2xf32>) {
  // expected-error @+1 {{(C2) cannot convert 'f32' to 'f8E8M0FNU'}}
  %y = smalti.reorder %x : tensor<2xf32> -> tensor<2xf8E8M0FNU>
  return
}

// -----

func.func @reorder_c2_i64(%x: tensor<2xi64>) {
  // expected-error @+1 {{(C2) cannot convert 'i64' to 'i32'}}
  %y = smalti.reorder %x : tensor<2xi64> -> tensor<2xi32>
  return
}

// -----

func.func @reorder_c3_shape(%x: tensor<4x6xi8>, %s: tensor<6xf32>) {
  %q = smalti.quantization scale(%s : tensor<6xf32>)
  // expected-error @+1 {{(C3) expected the source's scale to be a scalar, or 4x6 with any sizes made 1, not 6}}
  %y = smalti.reorder %x from %q : tensor<4x6xi8> -> tensor<4x6xf32>
  return
}

// -----

func.func @reorder_c3_groups(%x: tensor<4x7xf32>, %s: tensor<4x3xf32>) {
  %q = smalti.quantization scale(%s : tensor<4x3xf32>) blocks [1, 2]
  // expected-error @+1 {{(C3) expected the result's scale to be 4x4 for blocks of [1, 2], not 4x3}}
  %y = smalti.reorder %x to %q : tensor<4x7xf32> -> tensor<4x7xi8>
  return
}

// -----

func.func @reorder_c3_block_count(%x: tensor<4x6xf32>, %s: tensor<4xf32>) {
  %q = smalti.quantization scale(%s : tensor<4xf32>) blocks [1]
  // expected-error-re @+1 {{(C3) {{.*}}to have 2 blocks, not 1}}
  %y = smalti.reorder %x to %q : tensor<4x6xf32> -> tensor<4x6xi8>
  return
}

// -----

func.func @reorder_c3_zero_point(%x: tensor<2xi8>, %z: tensor<f32>) {
  %q = smalti.quantization zero_point(%z : tensor<f32>)
  // expected-error @+1 {{(C3) expected the source's zero point to be an integer}}
  %y = smalti.reorder %x from %q : tensor<2xi8> -> tensor<2xf32>
  return
}

// -----

func.func @reorder_c3_sum(%x: tensor<2xi8>, %s: tensor<3xf32>) {
  %q = smalti.quantization scale(%s : tensor<3xf32>)
  // expected-error @+1 {{(C3) expected the sum's scale}}
  %y = smalti.reorder %x sum(%x : tensor<2xi8>) from %q : tensor<2xi8> -> tensor<2xi8>
  return
}

// -----

func.func @reorder_c3_argument(%x: tensor<2xi8>, %q: !smalti.quantization) {
  // expected-error @+1 {{(C3) expected each quantization to come from smalti.quantization}}
  %y = smalti.reorder %x from %q : tensor<2xi8> -> tensor<2xf32>
  return
}

// -----

func.func @reorder_c4_wide_range(%x: tensor<2xf32>) {
  // expected-error @+1 {{(C4) expected a range [lo, hi] within [-8, 7]}}
  %y = smalti.reorder %x range [-8, 8] : tensor<2xf32> -> tensor<2xi4>
  return
}

// -----

func.func @reorder_c4_reversed_range(%x: tensor<2xf32>) {
  // expected-error @+1 {{(C4) expected a range [lo, hi] within [0, 255]}}
  %y = smalti.reorder %x range [5, 1] : tensor<2xf32> -> tensor<2xui8>
  return
}

// -----

func.func @reorder_c4_float_range(%x: tensor<2xf32>) {
  // expected-error @+1 {{(C4) expected 'range' only with integers}}
  %y = smalti.reorder %x range [0, 1] : tensor<2xf32> -> tensor<2xf16>
  return
}

// -----

func.func @reorder_c4_overflow(%x: tensor<2xf32>) {
  // expected-error @+1 {{(C4) expected 'overflow' only with f8E4M3FN or f8E5M2}}
  %y = smalti.reorder %x overflow : tensor<2xf32> -> tensor<2xf16>
  return
}

// -----

func.func @reorder_c5(%x: tensor<2xf32>) {
  // expected-error @+1 {{(C5) expected a sum of type 'tensor<2xi8>'}}
  %y = smalti.reorder %x sum(%x : tensor<2xf32>) : tensor<2xf32> -> tensor<2xi8>
  return
}

// -----

func.func @reorder_c6_seed(%x: tensor<2xf32>, %s: tensor<i32>) {
  // expected-error @+1 {{(C6) expected a tensor<i64> seed}}
  %y = smalti.reorder %x seed(%s : tensor<i32>) : tensor<2xf32> -> tensor<2xf16>
  return
}

// -----

func.func @reorder_c6_result(%x: tensor<2xf32>, %s: tensor<i64>) {
  // expected-error-re @+1 {{(C6) {{.*}}a float result narrower than f64}}
  %y = smalti.reorder %x seed(%s : tensor<i64>) : tensor<2xf32> -> tensor<2xi8>
  return
}

// -----

func.func @quantize_c1(%x: tensor<2xf32>, %s: tensor<f32>) {
  %q = smalti.quantization scale(%s : tensor<f32>)
  // expected-error @+1 {{(C1) expected the result to be 2, not 3}}
  %y = smalti.quantize %x to %q : tensor<2xf32> -> tensor<3xi8>
  return
}

// -----

func.func @quantize_c2(%x: tensor<2xf32>, %s: tensor<f32>) {
  %q = smalti.quantization scale(%s : tensor<f32>)
  // expected-error @+1 {{(C2) cannot convert}}
  %y = smalti.quantize %x to %q : tensor<2xf32> -> tensor<2xi64>
  return
}

// -----

func.func @quantize_c3(%x: tensor<2xf32>, %s: tensor<3xf32>) {
  %q = smalti.quantization scale(%s : tensor<3xf32>)
  // expected-error @+1 {{(C3) expected the result's scale}}
  %y = smalti.quantize %x to %q : tensor<2xf32> -> tensor<2xi8>
  return
}

// -----

func.func @dequantize_c1(%x: tensor<2xi8>, %s: tensor<f32>) {
  %q = smalti.quantization scale(%s : tensor<f32>)
  // expected-error @+1 {{(C1) expected the result to be 2, not 3}}
  %y = smalti.dequantize %x from %q : tensor<2xi8> -> tensor<3xf32>
  return
}

// -----

func.func @dequantize_c2(%x: tensor<2xi8>, %s: tensor<f32>) {
  %q = smalti.quantization scale(%s : tensor<f32>)
  // expected-error @+1 {{(C2) cannot convert}}
  %y = smalti.dequantize %x from %q : tensor<2xi8> -> tensor<2xi64>
  return
}

// -----

func.func @dequantize_c3(%x: tensor<2xi8>, %s: tensor<3xf32>) {
  %q = smalti.quantization scale(%s : tensor<3xf32>)
  // expected-error @+1 {{(C3) expected the source's scale}}
  %y = smalti.dequantize %x from %q : tensor<2xi8> -> tensor<2xf32>
  return
}

// -----

func.func @quantize_c4(%x: tensor<2xf32>, %s: tensor<f32>) {
  %q = smalti.quantization scale(%s : tensor<f32>)
  // expected-error @+1 {{(C4) expected 'overflow' only}}
  %y = smalti.quantize %x to %q overflow : tensor<2xf32> -> tensor<2xi8>
  return
}

// -----

func.func @dynamic_quantize_c1(%x: tensor<4xf32>) {
  // expected-error @+1 {{(C1) expected the result to be 4, not 5}}
  %y:2 = smalti.dynamic_quantize %x : tensor<4xf32> -> tensor<5xi8>, tensor<f32>
  return
}

// -----

func.func @dynamic_quantize_c2(%x: tensor<4xf32>) {
  // expected-error @+1 {{(C2) cannot convert}}
  %y:2 = smalti.dynamic_quantize %x : tensor<4xf32> -> tensor<4xf8E8M0FNU>, tensor<f32>
  return
}

// -----

func.func @dynamic_quantize_c3_shape(%x: tensor<4xf32>) {
  // expected-error-re @+1 {{(C3) {{.*}}to be 2 for blocks of [2], not 3}}
  %y:2 = smalti.dynamic_quantize %x blocks [2] : tensor<4xf32> -> tensor<4xi8>, tensor<3xf32>
  return
}

// -----

func.func @dynamic_quantize_c3_negative(%x: tensor<4xf32>) {
  // expected-error @+1 {{(C3) expected blocks from 0 to}}
  %y:2 = smalti.dynamic_quantize %x blocks [-2] : tensor<4xf32> -> tensor<4xi8>, tensor<2xf32>
  return
}

// -----

func.func @dynamic_quantize_c4(%x: tensor<4xf32>) {
  // expected-error-re @+1 {{(C4) {{.*}}within [-128, 127]}}
  %y:2 = smalti.dynamic_quantize %x range [-200, 127] : tensor<4xf32> -> tensor<4xi8>, tensor<f32>
  return
}

// -----

func.func @dynamic_quantize_c5_source(%x: tensor<4xi32>) {
  // expected-error @+1 {{(C5) expected f32, f16 or bf16, to a type of at most 16 bits}}
  %y:2 = smalti.dynamic_quantize %x : tensor<4xi32> -> tensor<4xi8>, tensor<f32>
  return
}

// -----

func.func @dynamic_quantize_c5_result(%x: tensor<4xf32>) {
  // expected-error @+1 {{(C5) expected f32, f16 or bf16, to a type of at most 16 bits}}
  %y:2 = smalti.dynamic_quantize %x : tensor<4xf32> -> tensor<4xi32>, tensor<f32>
  return
}

// -----

func.func @dynamic_quantize_c6_scale(%x: tensor<4xf32>) {
  // expected-error @+1 {{(C6) expected a scale of f32, f16, bf16 or f8E8M0FNU without a layout}}
  %y:2 = smalti.dynamic_quantize %x : tensor<4xf32> -> tensor<4xi8>, tensor<f64>
  return
}

// -----

func.func @dynamic_quantize_c6_zero_point(%x: tensor<4xf32>) {
  // expected-error-re @+1 {{(C6) {{.*}}a zero point of type 'tensor<i8>'}}
  %y:3 = smalti.dynamic_quantize %x : tensor<4xf32> -> tensor<4xi8>, tensor<f32>, tensor<ui8>
  return
}

// -----

func.func @dynamic_quantize_c6_unsigned(%x: tensor<4xf32>) {
  // expected-error @+1 {{(C6) expected a zero point among the results, for the range [0, 255]}}
  %y:2 = smalti.dynamic_quantize %x : tensor<4xf32> -> tensor<4xui8>, tensor<f32>
  return
}

// -----

func.func @binary_c1_operands(%a: tensor<2xf32>, %b: tensor<3xf32>) {
  // expected-error @+1 {{(C1) expected operands that broadcast, not 2 and 3}}
  %y = smalti.binary mul %a, %b : tensor<2xf32>, tensor<3xf32> -> tensor<3xf32>
  return
}

// -----

func.func @binary_c1_result(%a: tensor<2xf32>, %b: tensor<3x1xf32>) {
  // expected-error @+1 {{(C1) expected the result to be 3x2, not 2}}
  %y = smalti.binary mul %a, %b : tensor<2xf32>, tensor<3x1xf32> -> tensor<2xf32>
  return
}

// -----

func.func @binary_c2_operand(%a: tensor<2xf32>, %b: tensor<2xf64>) {
  // expected-error @+1 {{(C2) expected types of at most 32 bits}}
  %y = smalti.binary add %a, %b : tensor<2xf32>, tensor<2xf64> -> tensor<2xf32>
  return
}

// -----

func.func @binary_c2_result(%a: tensor<2xf32>, %b: tensor<2xf32>) {
  // expected-error-re @+1 {{(C2) {{.*}}a result other than f8E8M0FNU}}
  %y = smalti.binary add %a, %b : tensor<2xf32>, tensor<2xf32> -> tensor<2xf8E8M0FNU>
  return
}

// -----

func.func @binary_c3(%a: tensor<2xf32>, %b: tensor<1xi8>, %s: tensor<2xf32>) {
  %q = smalti.quantization scale(%s : tensor<2xf32>)
  // expected-error @+1 {{(C3) expected the rhs's scale}}
  %y = smalti.binary add %a, %b from %q : tensor<2xf32>, tensor<1xi8> -> tensor<2xf32>
  return
}

// -----

func.func @binary_c4(%a: tensor<2xf32>, %b: tensor<2xf32>) {
  // expected-error-re @+1 {{(C4) {{.*}}within [0, 255]}}
  %y = smalti.binary add %a, %b range [-1, 1] : tensor<2xf32>, tensor<2xf32> -> tensor<2xui8>
  return
}

// -----

func.func @binary_c5(%a: tensor<2xf32>, %b: tensor<2xf32>) {
  // expected-error @+1 {{(C5) expected 'alpha' only with add or sub}}
  %y = smalti.binary mul %a, %b alpha 2.0 : tensor<2xf32>, tensor<2xf32> -> tensor<2xf32>
  return
}

// -----

func.func @binary_c6_order(%a: tensor<2xf32>, %b: tensor<2xf32>) {
  // expected-error @+1 {{(C6) expected 'at_least' to be at most 'at_most'}}
  %y = smalti.binary add %a, %b at_least 1.0 at_most 0.0 : tensor<2xf32>, tensor<2xf32> -> tensor<2xf32>
  return
}

// -----

func.func @binary_c6_nan(%a: tensor<2xf32>, %b: tensor<2xf32>) {
  // expected-error @+1 {{(C6) expected 'at_least' to be at most 'at_most'}}
  %y = smalti.binary add %a, %b at_most 0x7FC00000 : tensor<2xf32>, tensor<2xf32> -> tensor<2xf32>
  return
}

// -----

func.func @sized_c1(%x: tensor<?x?xf32>, %n: index) {
  // expected-error @+1 {{(C1) expected 2 sizes, one for each '?'}}
  %y = smalti.sized %x [%n] : tensor<?x?xf32>
  return
}

// -----

func.func @map_c5_seed(%x: tensor<4xf32>) {
  // expected-error @+1 {{(C5) expected the last input to be a tensor<i64> seed}}
  %y = smalti.map [4] ins(%x : tensor<4xf32>) indexing [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>] random {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } -> tensor<4xf32>
  return
}

// -----

// expected-error @+1 {{each letter from 'a' to 'b' once, but found 'a'}}
func.func private @tag_repeated(tensor<2x2xf32, #smalti.layout<"aa">>)

// -----

// expected-error @+1 {{each letter from 'a' to 'b' once, but found 'c'}}
func.func private @tag_gap(tensor<2x2xf32, #smalti.layout<"ac">>)

// -----

// expected-error @+1 {{a block such as '16b', since 'B' is upper case}}
func.func private @tag_no_block(tensor<2x2xf32, #smalti.layout<"aB">>)

// -----

// expected-error @+1 {{a block such as '16b' at "4"}}
func.func private @tag_no_letter(tensor<2x2xf32, #smalti.layout<"aB4">>)

// -----

// expected-error @+1 {{a block such as '16b' at "0b"}}
func.func private @tag_zero_block(tensor<2x2xf32, #smalti.layout<"aB0b">>)

// -----

// expected-error @+1 {{elements in the blocks}}
func.func private @tag_huge_block(tensor<2x2xf32, #smalti.layout<"aB99999999999b">>)

// -----

// expected-error @+1 {{a letter for each dimension first}}
func.func private @tag_unknown_name(tensor<2x2xf32, #smalti.layout<"8W">>)

// -----

// expected-error @+1 {{at most 12 blocks}}
func.func private @tag_many_blocks(tensor<2x2xf32, #smalti.layout<"aB1b1b1b1b1b1b1b1b1b1b1b1b1b">>)

// -----

func.func @unary_c1(%x: tensor<2x3xf32>) {
  // expected-error @+1 {{(C1) expected the result to be 2x3, not 3x2}}
  %y = smalti.unary relu %x : tensor<2x3xf32> -> tensor<3x2xf32>
  return
}

// -----

func.func @unary_c2(%x: tensor<2xf64>) {
  // expected-error @+1 {{(C2)}}
  %y = smalti.unary relu %x : tensor<2xf64> -> tensor<2xf64>
  return
}

// -----

func.func @unary_c3(%x: tensor<2xi8>, %s: tensor<3xf32>) {
  %q = smalti.quantization scale(%s : tensor<3xf32>)
  // expected-error @+1 {{(C3) expected the source's scale to be}}
  %y = smalti.unary relu %x from %q : tensor<2xi8> -> tensor<2xf32>
  return
}

// -----

func.func @unary_c4(%x: tensor<2xf32>) {
  // expected-error @+1 {{(C4) expected 'range' only with integers}}
  %y = smalti.unary relu %x range [0, 6] : tensor<2xf32> -> tensor<2xf32>
  return
}
