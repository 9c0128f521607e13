// DEFINE: %{generate} = --smalti-attach-target=target=%inputs/minimal-vulkan.json --smalti-outline-kernels --smalti-generate-kernels
// RUN: smalti-opt %s %{generate} --mlir-print-local-scope | FileCheck %s --implicit-check-not=plan.variant
// RUN: sed 's/subtile = .2, 2., //' %s | not smalti-opt %{generate} 2>&1 | FileCheck %s --check-prefix=INCOMPLETE

// INCOMPLETE: error: the contraction has no complete config

#two = #smalti.config<family = "matrix-vector", tile = [2, 16, 16], subtile = [2, 4], splits = 4, up_to = 2>
#eight = #smalti.config<family = "register-tile", tile = [8, 16, 4], subtile = [2, 2], up_to = 8>
#any = #smalti.config<family = "register-tile", tile = [32, 32, 4], subtile = [4, 4]>

// A call takes the first variant whose conditions hold.
// CHECK: plan.variant when affine_set<()[s0] : (-s0 + 2 >= 0{{.*}}matrix-vector{{.*}}M is at most 2
// CHECK: plan.variant when affine_set<()[s0] : (-s0 + 8 >= 0{{.*}}register-tile{{.*}}M is at most 8
// CHECK: plan.variant {{.*}}register-tile
// CHECK-NOT: M is at most
func.func @main(%x: tensor<?x64xf32>, %w: tensor<64x48xf32>, %m: index) -> tensor<?x48xf32> {
  %y = smalti.contraction [%m, 48, 64]
      indexing [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>]
      attributes {config = #any, narrow = [#two, #eight]}
  lhs(%x : tensor<?x64xf32>) {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } rhs(%w : tensor<64x48xf32>) {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } epilogue {
  ^bb0(%sum: f32):
    smalti.yield %sum : f32
  } -> tensor<?x48xf32>
  return %y : tensor<?x48xf32>
}
