// DEFINE: %{forms} = smalti-opt %s --smalti-reduce-to-forms
// RUN: %{forms} --smalti-attach-target=target=%inputs/avx2.json | smalti-opt --smalti-select-config | FileCheck %s --check-prefix=AVX2
// RUN: %{forms} --smalti-attach-target=target=%inputs/avx512vnni.json --smalti-select-config | FileCheck %s --check-prefix=VNNI
// RUN: %{forms} --smalti-attach-target=target=%inputs/h100.json --smalti-select-config | FileCheck %s --check-prefix=H100
// RUN: %{forms} --smalti-attach-target=target=%inputs/minimal-vulkan.json --smalti-select-config | FileCheck %s --check-prefix=MINIMAL
// RUN: not %{forms} --smalti-select-config 2>&1 | FileCheck %s --check-prefix=NO-TARGET

// NO-TARGET: error: the module has no target; run --smalti-attach-target first

// AVX2: family = "ukernel", tile = [{{.*}}], instruction = [{{.*}}]>, smalti.reason = "avx2 {{.*}} i8"
// VNNI: family = "ukernel", {{.*}} smalti.reason = "avx512vnni {{.*}} i8"
// H100: family = "cooperative-matrix", tile = [{{.*}}], subtile = [{{.*}}], instruction = [16, {{16|8}}, 32]
// MINIMAL: family = "register-tile", {{.*}} "the device has no cooperative matrices of i8"
func.func @i8(%a: tensor<509x509xi8>) -> tensor<509x509xi32> {
  %y = smalti.matmul %a, %a : tensor<509x509xi8>, tensor<509x509xi8> -> tensor<509x509xi32>
  return %y : tensor<509x509xi32>
}

// Narrowing to f16 for the matrix cores would lose precision.
// AVX2: family = "ukernel", {{.*}} smalti.reason = "avx2 {{.*}} f32"
// VNNI: family = "ukernel", {{.*}} smalti.reason = "avx512 {{.*}} f32"
// H100: family = "register-tile", {{.*}} "the device has no cooperative matrices of f32"
// MINIMAL: family = "register-tile"
func.func @f32(%a: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %y = smalti.matmul %a, %a : tensor<?x?xf32>, tensor<?x?xf32> -> tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}
