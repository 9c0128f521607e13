#version 460
#pragma use_vulkan_memory_model
#extension GL_GOOGLE_include_directive : require
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#include "arguments.glsl"

// A subgroup sums a GRID by GRID square of matrices of the shape M0, N0, K0,
// straight from the buffers. The sizes must be whole numbers of those.

layout(local_size_x = SUBGROUP) in;

#define Matrix(type, rows, columns, use) \
  coopmat<type, gl_ScopeSubgroup, rows, columns, gl_MatrixUse##use>

const int rowMajor = gl_CooperativeMatrixLayoutRowMajor;

void main() {
  const uint tilesInRow = N / (GRID * N0);
  uint tile = gl_WorkGroupID.x + firstWorkgroup;
  uint top = tile / tilesInRow * GRID * M0, left = tile % tilesInRow * GRID * N0;

  Matrix(Sum, M0, N0, Accumulator) sums[GRID * GRID];
  [[unroll]] for (uint i = 0; i < GRID * GRID; ++i)
    sums[i] = Matrix(Sum, M0, N0, Accumulator)(Sum(0));
  for (uint k = 0; k < K; k += K0) {
    Matrix(Element, M0, K0, A) column[GRID];
    Matrix(Element, K0, N0, B) row[GRID];
    [[unroll]] for (uint i = 0; i < GRID; ++i) {
      coopMatLoad(column[i], lhs.at, (top + i * M0) * K + k, K, rowMajor);
      coopMatLoad(row[i], rhs.at, k * N + left + i * N0, N, rowMajor);
    }
    [[unroll]] for (uint i = 0; i < GRID * GRID; ++i)
      sums[i] = coopMatMulAdd(column[i / GRID], row[i % GRID], sums[i]);
  }
  [[unroll]] for (uint i = 0; i < GRID * GRID; ++i)
    coopMatStore(sums[i], result.at,
                 (top + i / GRID * M0) * N + left + i % GRID * N0, N, rowMajor);
}
