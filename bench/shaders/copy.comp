#version 460
#extension GL_EXT_buffer_reference : require

// Each invocation copies 16 bytes.

layout(local_size_x = 256) in;

layout(buffer_reference, buffer_reference_align = 16) buffer Chunks {
  uvec4 at[];
};

layout(push_constant) uniform Arguments {
  Chunks source;
  Chunks result;
  uint firstWorkgroup;
};

void main() {
  uint chunk = firstWorkgroup * 256 + gl_GlobalInvocationID.x;
  result.at[chunk] = source.at[chunk];
}
