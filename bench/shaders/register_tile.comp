#version 460
#extension GL_GOOGLE_include_directive : require
#include "arguments.glsl"

// Each invocation sums a 4x4 tile straight from the buffers.

layout(local_size_x = 64) in;

void main() {
  const uint tilesInRow = (N + 3) / 4;
  uint tile = (gl_WorkGroupID.x + firstWorkgroup) * 64 + gl_LocalInvocationIndex;
  uint top = tile / tilesInRow * 4, left = tile % tilesInRow * 4;

  Sum sums[4][4];
  [[unroll]] for (uint i = 0; i < 16; ++i)
    sums[i / 4][i % 4] = Sum(0);
  for (uint k = 0; k < K; ++k) {
    Sum column[4], row[4];
    [[unroll]] for (uint i = 0; i < 4; ++i) {
      column[i] = Sum(lhs.at[min(top + i, M - 1) * K + k]);
      row[i] = Sum(rhs.at[k * N + min(left + i, N - 1)]);
    }
    [[unroll]] for (uint i = 0; i < 16; ++i)
      sums[i / 4][i % 4] += column[i / 4] * row[i % 4];
  }
  [[unroll]] for (uint i = 0; i < 16; ++i)
    if (top + i / 4 < M && left + i % 4 < N)
      result.at[(top + i / 4) * N + left + i % 4] = sums[i / 4][i % 4];
}
