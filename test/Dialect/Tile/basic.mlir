// RUN: smalti-opt %s | smalti-opt | FileCheck %s
// RUN: smalti-opt %s --mlir-print-op-generic | smalti-opt | FileCheck %s

// CHECK-LABEL: @threads
func.func @threads() {
  // CHECK-NEXT: tile.id task
  %0 = tile.id task
  // CHECK-NEXT: tile.id thread
  %1 = tile.id thread
  // CHECK-NEXT: tile.id subgroup
  %2 = tile.id subgroup
  // CHECK-NEXT: tile.id lane
  %3 = tile.id lane
  // CHECK-NEXT: tile.barrier workgroup
  tile.barrier workgroup
  // CHECK-NEXT: tile.barrier subgroup
  tile.barrier subgroup
  return
}

// CHECK-LABEL: @memory
func.func @memory(%x: !tile.memory, %i: index, %word: i32, %flag: i1) {
  // CHECK-NEXT: %0 = tile.alloc 256
  %own = tile.alloc 256
  // CHECK-NEXT: %1 = tile.load %arg0[%arg1 x 8] : vector<8xf16>
  %v = tile.load %x[%i x 8] : vector<8xf16>
  // CHECK-NEXT: tile.store %1, %0[%arg1 x 1] : vector<8xf16>
  tile.store %v, %own[%i x 1] : vector<8xf16>
  // CHECK-NEXT: tile.store_low 16 of %arg2, %arg0[%arg1]
  tile.store_low 16 of %word, %x[%i]
  // CHECK-NEXT: tile.store_bits %arg2 mask %arg2, %arg0[%arg1] : i32
  tile.store_bits %word mask %word, %x[%i] : i32
  // CHECK-NEXT: tile.ukernel "name"(%0, %arg0, %arg0, %0, %arg0) at[{{.*}}] with[{{.*}}]
  tile.ukernel "name"(%own, %x, %x, %own, %x) at [%i, %i, %i, %i, %i] with [%i, %i, %i, %i, %i, %i, %i, %i, %i]
  return
}

// CHECK-LABEL: @texels
func.func @texels(%image: !tile.memory, %x: index, %y: index, %z: index) {
  // CHECK-NEXT: %0 = tile.texel_load %arg0[%arg1, %arg2, %arg3] : vector<4xi32>
  %texel = tile.texel_load %image[%x, %y, %z] : vector<4xi32>
  // CHECK-NEXT: tile.texel_store %0, %arg0[%arg3, %arg2, %arg1] : vector<4xi32>
  tile.texel_store %texel, %image[%z, %y, %x] : vector<4xi32>
  return
}

// CHECK-LABEL: @dots
func.func @dots(%floats: vector<4xf32>, %sum: f32, %bytes: vector<16xi8>, %word: i32) {
  // CHECK-NEXT: tile.dot %arg0, %arg0, %arg1 : vector<4xf32> -> f32
  %0 = tile.dot %floats, %floats, %sum : vector<4xf32> -> f32
  // CHECK-NEXT: tile.dot %arg2, %arg2, %arg3 : vector<16xi8> -> i32
  %1 = tile.dot %bytes, %bytes, %word : vector<16xi8> -> i32
  // CHECK-NEXT: tile.dot_bytes %arg3, %arg3
  %2 = tile.dot_bytes %word, %word
  return
}

!lhs = !tile.fragment<16, 32, i8, lhs>
!rhs = !tile.fragment<32, 8, i8, rhs>
!sum = !tile.fragment<16, 8, i32, sum>

// CHECK-LABEL: @fragments
func.func @fragments(%x: !tile.memory, %i: index) {
  // CHECK-NEXT: %0 = tile.fragment_zero : !tile.fragment<16, 8, i32, sum>
  %zero = tile.fragment_zero : !sum
  // CHECK-NEXT: %1 = tile.fragment_load %arg0[%arg1 x 16] stride %arg1 : !tile.fragment<16, 32, i8, lhs>
  %a = tile.fragment_load %x[%i x 16] stride %i : !lhs
  // CHECK-NEXT: %2 = tile.fragment_load %arg0[%arg1 x 16] stride %arg1 column_major : !tile.fragment<32, 8, i8, rhs>
  %b = tile.fragment_load %x[%i x 16] stride %i column_major : !rhs
  // CHECK-NEXT: %3 = tile.multiply_add %1, %2, %0 :
  %c = tile.multiply_add %a, %b, %zero : !lhs, !rhs -> !sum
  // CHECK-NEXT: tile.fragment_store %3, %arg0[%arg1 x 4] stride %arg1 :
  tile.fragment_store %c, %x[%i x 4] stride %i : !sum
  return
}

!floats = !tile.fragment<16, 8, f32, sum>

// CHECK-LABEL: @scale_add
func.func @scale_add(%sum: !floats, %partial: !sum, %scales: !floats) {
  // CHECK-NEXT: tile.scale_add %arg0, %arg1, %arg2, %arg2 : ({{.*}}) -> !tile.fragment<16, 8, f32, sum>
  %0 = tile.scale_add %sum, %partial, %scales, %scales : (!floats, !sum, !floats, !floats) -> !floats
  return
}
