// DEFINE: %{forms} = smalti-opt %s --smalti-reduce-to-forms
// DEFINE: %{generate} = --smalti-assign-layouts --smalti-outline-kernels | smalti-opt --smalti-generate-kernels

// RUN: %{forms} --smalti-attach-target=target=%inputs/avx2.json --smalti-select-config='config="instruction = [6, 16, 1]"' \
// RUN:   %{generate} | FileCheck %s --check-prefixes=CHECK,UKERNEL
// RUN: %{forms} --smalti-attach-target=target=%inputs/h100.json --smalti-select-config='config="instruction = [16, 16, 16]"' \
// RUN:   %{generate} | FileCheck %s --check-prefixes=CHECK,MATRIX
// RUN: %{forms} --smalti-attach-target=target=%inputs/minimal-vulkan.json --smalti-select-config \
// RUN:   %{generate} | FileCheck %s --check-prefixes=CHECK,REGISTER --implicit-check-not=tile.fragment

// CHECK-LABEL: plan.kernel @matmul
// CHECK: tile.id task
// UKERNEL: tile.ukernel "mmt4d_avx2_{{.*}}_6x16x1"
// MATRIX: tile.fragment_load
// MATRIX: tile.multiply_add {{.*}} : !tile.fragment<16, 16, f16, lhs>, !tile.fragment<16, 16, f16, rhs> -> !tile.fragment<16, 16, f32, sum>
// MATRIX: tile.fragment_store
// REGISTER: tile.load
// REGISTER: tile.store
func.func @main(%a: tensor<211x173xf16>, %b: tensor<173x307xf16>) -> tensor<211x307xf32> {
  %y = smalti.matmul %a, %b : tensor<211x173xf16>, tensor<173x307xf16> -> tensor<211x307xf32>
  return %y : tensor<211x307xf32>
}
