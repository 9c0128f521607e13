// RUN: smalti-opt %s --split-input-file --verify-diagnostics

!lhs = !tile.fragment<16, 32, i8, lhs>
!rhs = !tile.fragment<16, 8, i8, rhs>
!sum = !tile.fragment<16, 8, i32, sum>
func.func @multiply_add_k(%a: !lhs, %b: !rhs, %c: !sum) {
  // expected-error @+1 {{expected an MxK lhs, a KxN rhs and an MxN sum}}
  %y = tile.multiply_add %a, %b, %c : !lhs, !rhs -> !sum
  return
}

// -----

!lhs = !tile.fragment<16, 32, i8, lhs>
!rhs = !tile.fragment<32, 8, i8, rhs>
!sum = !tile.fragment<8, 16, i32, sum>
func.func @multiply_add_sum(%a: !lhs, %b: !rhs, %c: !sum) {
  // expected-error @+1 {{expected an MxK lhs, a KxN rhs and an MxN sum}}
  %y = tile.multiply_add %a, %b, %c : !lhs, !rhs -> !sum
  return
}

// -----

!lhs = !tile.fragment<16, 32, i8, rhs>
!rhs = !tile.fragment<32, 8, i8, rhs>
!sum = !tile.fragment<16, 8, i32, sum>
func.func @multiply_add_role(%a: !lhs, %b: !rhs, %c: !sum) {
  // expected-error @+1 {{expected an MxK lhs, a KxN rhs and an MxN sum}}
  %y = tile.multiply_add %a, %b, %c : !lhs, !rhs -> !sum
  return
}

// -----

func.func @alloc() {
  // expected-error @+1 {{attribute 'bytes' failed to satisfy constraint}}
  %x = tile.alloc 0
  return
}

// -----

func.func @scale(%x: !tile.memory, %i: index) {
  // expected-error @+1 {{attribute 'scale' failed to satisfy constraint}}
  %v = tile.load %x[%i x 0] : vector<4xf32>
  return
}

// -----

func.func @store_low(%x: !tile.memory, %i: index, %v: i32) {
  // expected-error @+1 {{attribute 'bits' failed to satisfy constraint}}
  tile.store_low 32 of %v, %x[%i]
  return
}

// -----

func.func @texel(%image: !tile.memory, %i: index) {
  // expected-error @+1 {{result #0 must be}}
  %v = tile.texel_load %image[%i, %i, %i] : vector<3xi32>
  return
}

// -----

func.func @dot(%v: vector<4xf16>, %sum: f32) {
  // expected-error @+1 {{operand #0 must be}}
  %y = tile.dot %v, %v, %sum : vector<4xf16> -> f32
  return
}
