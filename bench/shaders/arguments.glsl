// The arguments of a product's kernel, as Smalti's runtime passes them.
// M, N, K, Element and Sum are defined on the command line.

#extension GL_EXT_buffer_reference : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_explicit_arithmetic_types : require

layout(buffer_reference, buffer_reference_align = 16) readonly buffer Operand {
  Element at[];
};
layout(buffer_reference, buffer_reference_align = 16) writeonly buffer Result {
  Sum at[];
};

layout(push_constant) uniform Arguments {
  Operand lhs;
  Operand rhs;
  Result result;
  uint firstWorkgroup;
};
