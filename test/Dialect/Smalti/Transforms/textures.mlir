// DEFINE: %{passes} = --smalti-reduce-to-forms --smalti-materialize-layouts --split-input-file
// RUN: smalti-opt %s --smalti-attach-target=target=%inputs/minimal-vulkan.json %{passes} --verify-diagnostics \
// RUN:   | FileCheck %s --check-prefix=GPU
// RUN: smalti-opt %s --smalti-attach-target=target=%inputs/avx2.json %{passes} \
// RUN:   | FileCheck %s --check-prefix=CPU --implicit-check-not=smalti.image

!Rows = tensor<2x19x64xf16, #smalti.texture<"W">>
!Channels = tensor<2x19x64xf16, #smalti.texture<"C", axes = [1, 0, 2, 2]>>

// GPU: @physical(%arg0: tensor<2x19x16x4xf16, #smalti.image<1, 1, 1>>) -> tensor<1x64x19x4xf16, #smalti.image<1, 1, 1>>
// CPU: @physical(%arg0: tensor<2x19x16x4xf16>) -> tensor<1x64x19x4xf16>
func.func @physical(%x: !Rows) -> !Channels {
  %y = smalti.reorder %x : !Rows -> !Channels
  return %y : !Channels
}

// GPU: @at_the_limit(%arg0: tensor<256x4xf32, #smalti.image<0, 0, 1>>)
func.func @at_the_limit(%x: tensor<1024xf32, #smalti.texture<"W">>) {
  return
}

// -----

// CPU: @past_the_limit(%arg0: tensor<3x257x4xf32>)
// expected-error @+1 {{this texture takes an image of 257x3x1 texels, and A Vulkan device with no optional features allows 256 along each axis}}
func.func @past_the_limit(%x: tensor<3x1025xf32, #smalti.texture<"W">>) {
  return
}
