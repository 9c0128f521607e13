// DEFINE: %{forms} = smalti-opt %s --smalti-reduce-to-forms --smalti-fuse-maps
// RUN: %{forms} --smalti-attach-target=target=%inputs/avx2.json --smalti-select-config | FileCheck %s --check-prefixes=CHECK,CPU
// RUN: %{forms} --smalti-attach-target=target=%inputs/h100.json --smalti-select-config | FileCheck %s --check-prefixes=CHECK,GPU
// RUN: %{forms} --smalti-attach-target=target=%inputs/h100.json --smalti-select-config='config="tile = [64, 64, 32]"' \
// RUN:   | FileCheck %s --check-prefix=TILE --implicit-check-not=narrow

// CHECK-LABEL: @run_time_m
// CPU: narrow = [#smalti.config<family = "ukernel", {{[^>]*}}up_to = 32>
// GPU: config = #smalti.config<family = "cooperative-matrix"
// GPU-SAME: narrow = [#smalti.config<family = "matrix-vector", {{[^>]*}}up_to = 1>
// TILE: tile = [64, 64, 32]
func.func @run_time_m(%x: tensor<?x1024xf16>, %w: tensor<1024x1024xf16>) -> tensor<?x1024xf32> {
  %y = smalti.matmul %x, %w : tensor<?x1024xf16>, tensor<1024x1024xf16> -> tensor<?x1024xf32>
  return %y : tensor<?x1024xf32>
}

// CHECK-LABEL: @one_row
// GPU: config = #smalti.config<family = "matrix-vector"
// CHECK-NOT: narrow
func.func @one_row(%x: tensor<1x1024xf16>, %w: tensor<1024x?xf16>) -> tensor<1x?xf32> {
  %y = smalti.matmul %x, %w : tensor<1x1024xf16>, tensor<1024x?xf16> -> tensor<1x?xf32>
  return %y : tensor<1x?xf32>
}
