// RUN: smalti-opt %s --smalti-to-tiles=target=%inputs/avx2.json | FileCheck %s --check-prefix=TILES --implicit-check-not='tensor<'
// TILES: tile.ukernel "mmt4d_avx2_
// TILES: func.func @main(%arg0: memref<211x173xi8>, %arg1: memref<173x307xi8>) -> memref<211x307xi32>
// TILES: plan.dispatch @matmul

// RUN: smalti-opt %s --smalti-to-cpu=target=%inputs/avx512vnni.json -o %t.cpu
// RUN: FileCheck %s --check-prefix=CPU --implicit-check-not=tile. < %t.cpu
// CPU: llvm.call @mmt4d_avx512vnni_i8_u8_i32_

// RUN: smalti-opt %s --smalti-to-cpu='target=%inputs/avx512vnni.json without=avx' | FileCheck %s --check-prefix=PORTABLE
// PORTABLE: llvm.call @mmt4d_portable_

// Without the signedness flags, a device takes the factors as unsigned.
// RUN: smalti-opt %s --smalti-to-spirv=target=%inputs/h100.json -o %t.spirv
// RUN: FileCheck %s --check-prefix=SPIRV --implicit-check-not=tile. --implicit-check-not='{{MulAdd [^<]* :}}' < %t.spirv
// SPIRV: spirv.module
// SPIRV: spirv.KHR.CooperativeMatrixMulAdd {{.*}} <ASigned|BSigned|CSigned|ResultSigned> : !spirv.coopmatrix<16x32xi8

// RUN: smalti-opt %s --smalti-to-spirv=target=%inputs/minimal-vulkan.json \
// RUN:   | FileCheck %s --check-prefix=MINIMAL --implicit-check-not='{{Cooperative|Int8|Int16|Int64|BitAccess|DotProduct}}'
// MINIMAL: spirv.module

// A pipeline leaves its own output alone.
// RUN: smalti-opt %t.cpu --smalti-to-cpu | diff - %t.cpu
// RUN: smalti-opt %t.spirv --smalti-to-spirv | FileCheck %s --check-prefix=SPIRV

// RUN: not smalti-opt %s --smalti-to-spirv=target=%inputs/avx2.json 2>&1 | FileCheck %s --check-prefix=KIND
// KIND: error: expected a vulkan target, not a cpu one

func.func @main(%a: tensor<211x173xi8>, %b: tensor<173x307xi8>) -> tensor<211x307xi32> {
  %y = smalti.matmul %a, %b : tensor<211x173xi8>, tensor<173x307xi8> -> tensor<211x307xi32>
  return %y : tensor<211x307xi32>
}
