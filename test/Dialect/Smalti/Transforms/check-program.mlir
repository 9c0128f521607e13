// RUN: smalti-opt %s --smalti-check-program --split-input-file --verify-diagnostics

// expected-error @+1 {{expected a ranked tensor}}
func.func @unranked(%x: tensor<*xf32>) {
  return
}

// -----

// expected-error @+1 {{its element type is not supported}}
func.func @element(%x: tensor<2xi7>) {
  return
}

// -----

// expected-error @+1 {{its encoding is not a #smalti.layout or a #smalti.texture}}
func.func @encoding(%x: tensor<2xf32, "sparse">) {
  return
}

// -----

// expected-error @+1 {{buffers must be dense}}
func.func @strides(%x: memref<2xf32, strided<[2]>>) {
  return
}

// -----

// expected-error @+1 {{its rank is past the limit of 24}}
func.func @rank(%x: tensor<1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1xf32>) {
  return
}

// -----

// expected-error @+1 {{past the limit of 2^44 elements}}
func.func @elements(%x: tensor<4294967296x4294967296xi8>) {
  return
}

// -----

// expected-error @+1 {{cannot compile a function without a body}}
func.func private @declaration()

// -----

// expected-error @+1 {{cannot compile 'builtin.module' outside a func.func}}
module {}
func.func @main() {
  return
}

// -----

func.func @op() {
  // expected-error @+1 {{cannot compile 'func.call'}}
  call @op() : () -> ()
  return
}

// -----

// expected-error @+1 {{an image has its axes, and then 4 of f32 or f16}}
func.func @image(%x: tensor<2x3xf32, #smalti.image<0, 0, 1>>) {
  return
}

// -----

// expected-error @+1 {{expected only 'smalti.weight' of Smalti's attributes on an argument, and that on a tensor}}
func.func @misspelled_weight(%x: tensor<2xf32> {smalti.weights}) {
  return
}

// -----

// expected-error @+1 {{expected only 'smalti.weight' of Smalti's attributes on an argument, and that on a tensor}}
func.func @index_weight(%n: index {smalti.weight}) {
  return
}

// -----

func.func @unknown_function(%x: tensor<2xf32>) {
  %y = smalti.map [2] ins(%x : tensor<2xf32>) indexing [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>] {
  ^bb0(%v: f32):
    // expected-error @+1 {{cannot compile 'math.atan': Smalti has no such op on elements of 'f32'}}
    %angle = math.atan %v : f32
    smalti.yield %angle : f32
  } -> tensor<2xf32>
  return
}
