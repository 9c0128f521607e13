// A function from bytes to bytes is a table where AVX2 can look it up.

// RUN: smalti-opt %s --smalti-to-tiles=target=%inputs/avx2.json | smalti-opt | FileCheck %s --check-prefix=TABLE
// RUN: smalti-opt %s --smalti-to-cpu=target=%inputs/avx2.json | FileCheck %s --check-prefix=LLVM --implicit-check-not=tile.lookup
// RUN: smalti-opt %s --smalti-to-tiles=target=%inputs/h100.json | FileCheck %s --check-prefix=GPU --implicit-check-not=tile.lookup

// 0, 1, 2 and 3 have these bits in f8E4M3FN.
// TABLE: tile.lookup %{{.*}} in [0, 56, 64, 68,
// LLVM: pshuf.b
// GPU: tile.store
func.func @main(%x: tensor<1024x1024xi8>) -> tensor<1024x1024xf8E4M3FN> {
  %y = smalti.reorder %x : tensor<1024x1024xi8> -> tensor<1024x1024xf8E4M3FN>
  return %y : tensor<1024x1024xf8E4M3FN>
}
