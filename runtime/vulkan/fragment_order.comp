#version 460
#pragma use_vulkan_memory_model
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_buffer_reference : require
#ifdef IS_bf16
#extension GL_EXT_bfloat16 : require
#define Element bfloat16_t
#else
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#define Element float16_t
#endif

// Loads an lhs and an rhs matrix from `source`, with K running fastest, and
// writes out the elements that each invocation then holds.

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint M = 16;
layout(constant_id = 2) const uint N = 16;
layout(constant_id = 3) const uint K = 16;

const uint kPlaces = 1024;

layout(buffer_reference, buffer_reference_align = 16) buffer Probe {
  uvec4 source[kPlaces / 8];
  float held[2][kPlaces];
  uint lengths[2];
};
layout(push_constant) uniform Arguments { Probe probe; };

void main() {
  coopmat<Element, gl_ScopeSubgroup, M, K, gl_MatrixUseA> lhs;
  coopmat<Element, gl_ScopeSubgroup, K, N, gl_MatrixUseB> rhs;
  coopMatLoad(lhs, probe.source, 0, K / 8, gl_CooperativeMatrixLayoutRowMajor);
  coopMatLoad(rhs, probe.source, 0, K / 8, gl_CooperativeMatrixLayoutColumnMajor);

  uint lane = gl_SubgroupInvocationID;
  for (uint i = 0; i < lhs.length() && lane * lhs.length() + i < kPlaces; ++i)
    probe.held[0][lane * lhs.length() + i] = float(lhs[i]);
  for (uint i = 0; i < rhs.length() && lane * rhs.length() + i < kPlaces; ++i)
    probe.held[1][lane * rhs.length() + i] = float(rhs[i]);
  if (lane == 0)
    probe.lengths = uint[](lhs.length(), rhs.length());
}
