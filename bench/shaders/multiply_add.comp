#version 460
#pragma use_vulkan_memory_model
#extension GL_GOOGLE_include_directive : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#include "arguments.glsl"

// Multiply-adds with no memory traffic: a subgroup adds one product of M0, N0,
// K0 to each of SUMS matrices, STEPS times.

layout(local_size_x = SUBGROUP) in;

#define Matrix(type, rows, columns, use) \
  coopmat<type, gl_ScopeSubgroup, rows, columns, gl_MatrixUse##use>

const int rowMajor = gl_CooperativeMatrixLayoutRowMajor;

void main() {
  Matrix(Element, M0, K0, A) a;
  Matrix(Element, K0, N0, B) b;
  coopMatLoad(a, lhs.at, 0, K0, rowMajor);
  coopMatLoad(b, rhs.at, 0, N0, rowMajor);
  Matrix(Sum, M0, N0, Accumulator) sums[SUMS];
  [[unroll]] for (uint i = 0; i < SUMS; ++i)
    sums[i] = Matrix(Sum, M0, N0, Accumulator)(Sum(i));
  for (uint step = 0; step < STEPS; ++step)
    [[unroll]] for (uint i = 0; i < SUMS; ++i)
      sums[i] = coopMatMulAdd(a, b, sums[i]);
  [[unroll]] for (uint i = 1; i < SUMS; ++i)
    sums[0] += sums[i];
  coopMatStore(sums[0], result.at, (gl_WorkGroupID.x + firstWorkgroup) * M0 * N0, N0, rowMajor);
}
