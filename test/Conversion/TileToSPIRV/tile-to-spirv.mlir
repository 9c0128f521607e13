// RUN: smalti-opt %s --smalti-attach-target=target=%inputs/h100.json --convert-tile-to-spirv | FileCheck %s --implicit-check-not=tile.

!lhs = !tile.fragment<16, 32, i8, lhs>
!rhs = !tile.fragment<32, 16, i8, rhs>
!sum = !tile.fragment<16, 16, i32, sum>

// CHECK: spirv.module PhysicalStorageBuffer64 Vulkan {{.*}}CooperativeMatrixKHR
// CHECK: spirv.KHR.CooperativeMatrixLoad {{.*}}<RowMajor>{{.*}} -> !spirv.coopmatrix<16x32xi8, Subgroup, MatrixA>
// CHECK: spirv.KHR.CooperativeMatrixLoad {{.*}}<ColumnMajor>{{.*}} -> !spirv.coopmatrix<32x16xi8, Subgroup, MatrixB>
// CHECK: spirv.KHR.CooperativeMatrixMulAdd {{.*}} <ASigned|BSigned|CSigned|ResultSigned>
// CHECK: spirv.ControlBarrier <Workgroup>
// CHECK: spirv.KHR.CooperativeMatrixStore
// CHECK: spirv.EntryPoint "GLCompute" @kernel_0
// CHECK: spirv.ExecutionMode @kernel_0 "LocalSize", 32, 1, 1
plan.kernel @kernel : (memref<16x32xi8>) -> memref<16x16xi32> {
  plan.variant tasks affine_map<() -> (1)> attributes {index_bits = 32, workgroup_size = 32, subgroup_size = 32} {
  ^bb0(%x: !tile.memory, %y: !tile.memory):
    %task = tile.id task
    %c2 = arith.constant 2 : index
    %c4 = arith.constant 4 : index
    %zero = tile.fragment_zero : !sum
    %a = tile.fragment_load %x[%task x 16] stride %c2 : !lhs
    %b = tile.fragment_load %x[%task x 16] stride %c2 column_major : !rhs
    %c = tile.multiply_add %a, %b, %zero : !lhs, !rhs -> !sum
    tile.barrier workgroup
    tile.fragment_store %c, %y[%task x 4] stride %c4 : !sum
  }
}
