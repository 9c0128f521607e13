// RUN: smalti-opt %s --smalti-raise-linalg --split-input-file --verify-diagnostics

func.func @buffers(%a: memref<2x2xf32>) {
  // expected-error @+1 {{it must work on tensors}}
  linalg.matmul ins(%a, %a : memref<2x2xf32>, memref<2x2xf32>) outs(%a : memref<2x2xf32>)
  return
}

// -----

func.func @unsupported_op(%a: tensor<4x4xf32>, %b: tensor<3x3xf32>, %c: tensor<2x2xf32>) {
  // expected-error @+1 {{cannot compile 'linalg.conv_2d'}}
  %y = linalg.conv_2d ins(%a, %b : tensor<4x4xf32>, tensor<3x3xf32>) outs(%c : tensor<2x2xf32>) -> tensor<2x2xf32>
  return
}

// -----

func.func @unknown_function(%a: tensor<2xf32>) -> tensor<2xf32> {
  %y = linalg.map ins(%a : tensor<2xf32>) outs(%a : tensor<2xf32>) (%v: f32, %unused: f32) {
    // expected-error @+1 {{cannot compile 'math.atan': Smalti has no such op on elements}}
    %angle = math.atan %v : f32
    linalg.yield %angle : f32
  }
  return %y : tensor<2xf32>
}

// -----

func.func @division(%a: tensor<2xi32>) {
  // expected-error @+1 {{it may trap unless its divisor is a constant above 0}}
  %y = arith.divsi %a, %a : tensor<2xi32>
  return
}

// -----

func.func @sum(%a: tensor<2xf32>, %b: tensor<f32>) {
  // expected-error @+1 {{a reduction must be a sum, a product, a minimum, a maximum}}
  %y = linalg.reduce { arith.subf } ins(%a : tensor<2xf32>) outs(%b : tensor<f32>) dimensions = [0]
  return
}

// -----

func.func @missing_data() {
  // expected-error @+1 {{the resource 'elided' has 0 bytes, and its type needs 8}}
  %y = arith.constant dense_resource<elided> : tensor<2xf32>
  return
}

// -----

func.func @run_time_tile(%x: tensor<?x?xf32>, %into: tensor<8xf32>, %tile: index) {
  // expected-error @+1 {{its tile sizes must be constants}}
  %y = linalg.unpack %x inner_dims_pos = [0] inner_tiles = [%tile] into %into : tensor<?x?xf32> -> tensor<8xf32>
  return
}

// -----

func.func @run_time_padding(%x: tensor<7xf32>, %into: tensor<2x4xf32>, %v: f32) {
  // expected-error @+1 {{its padding value must be a constant}}
  %y = linalg.pack %x padding_value(%v : f32) inner_dims_pos = [0] inner_tiles = [4] into %into : tensor<7xf32> -> tensor<2x4xf32>
  return
}

// -----

func.func @run_time_fill(%x: tensor<2xf32>, %v: f32) {
  // expected-error @+1 {{a scalar must come from constants, sizes and the elements of tensors}}
  %y = linalg.fill ins(%v : f32) outs(%x : tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

!laid_out = tensor<2x2xf32, #smalti.layout<"ba">>
func.func @layout(%a: !laid_out) {
  // expected-error @+1 {{only Smalti's ops take tensors with a layout}}
  %y = linalg.matmul ins(%a, %a : !laid_out, !laid_out) outs(%a : !laid_out) -> !laid_out
  return
}

// -----

func.func @nested_size(%n: index) {
  %1 = arith.muli %n, %n : index
  %2 = arith.muli %1, %1 : index
  %3 = arith.muli %2, %2 : index
  %4 = arith.muli %3, %3 : index
  %5 = arith.muli %4, %4 : index
  %6 = arith.muli %5, %5 : index
  %7 = arith.muli %6, %6 : index
  %8 = arith.muli %7, %7 : index
  %9 = arith.muli %8, %8 : index
  %10 = arith.muli %9, %9 : index
  %11 = arith.muli %10, %10 : index
  %12 = arith.muli %11, %11 : index
  // expected-error @+1 {{past the limit of 12 nested products and quotients}}
  %13 = arith.muli %12, %12 : index
  return
}
