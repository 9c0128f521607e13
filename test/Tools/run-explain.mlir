// RUN: smalti-run %s --explain --check | FileCheck %s --check-prefixes=CHECK,UKERNEL
// UKERNEL: matmul_{{[0-9]+}}: 40x40x40 {{.*}}: ukernel mmt4d_{{.*}}, tile {{[0-9]+x[0-9]+x[0-9]+}}{{.*}}; {{.+}}

// RUN: smalti-run %s --explain --check --device=vulkan | FileCheck %s --check-prefixes=CHECK,MATRIX
// MATRIX: matmul_{{[0-9]+}}: {{.*}}: cooperative-matrix {{[0-9]+x[0-9]+x[0-9]+}}, tile {{.*}}; the device has cooperative matrices of i8

// RUN: smalti-run %s --explain --check --device=vulkan --without=cooperative-matrix | FileCheck %s --check-prefixes=CHECK,REGISTER
// REGISTER: matmul_{{[0-9]+}}: {{.*}}: register-tile{{.*}}; the device has no cooperative matrices of i8

// RUN: smalti-run %s --explain --check --device=vulkan --config='family = "register-tile", tile = [16, 32, 16], subtile = [4, 4]' \
// RUN:   | FileCheck %s --check-prefixes=CHECK,FLAG
// FLAG: register-tile, tile 16x32x16, 4x4 {{.*}}; as configured

// An op's own config wins over the flag.
// RUN: sed 's/%a, %a :/%a, %a {config = #smalti.config<tile = [8, 16, 8], instruction = [4, 8, 2]>} :/' %s \
// RUN:   | smalti-run - --explain --check --without=avx --config='tile = [16, 16, 16]' | FileCheck %s --check-prefixes=CHECK,ATTRIBUTE
// ATTRIBUTE: ukernel mmt4d_portable_i16_i16_i32_4x8x2, tile 8x16x8

// A large result is abridged, so that it does not bury the report.
// CHECK: check: the results match the reference
// CHECK: result 0: tensor<40x40xi32>
// CHECK-NEXT: , ...,

func.func @main(%a: tensor<40x40xi8>) -> tensor<40x40xi32> {
  %y = smalti.matmul %a, %a : tensor<40x40xi8>, tensor<40x40xi8> -> tensor<40x40xi32>
  return %y : tensor<40x40xi32>
}
