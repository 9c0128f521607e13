// RUN: smalti-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{expected one or more variants, and nothing else}}
plan.kernel @empty : () -> () {
^bb0:
}

// -----

// expected-error @+1 {{expected a type from memrefs and then sizes, to memrefs}}
plan.kernel @sizes_first : (index, memref<f32>) -> () {
  plan.variant {}
}

// -----

// expected-error @+1 {{expected 'product_sizes' to take the sizes as symbols}}
plan.kernel @product_sizes : (index) -> () attributes {product_sizes = affine_map<(n) -> (n)>} {
  plan.variant {}
}

// -----

plan.kernel @tasks : (index) -> memref<?xf32> {
  // expected-error @+1 {{expected 'tasks' to map the kernel's 1 size}}
  plan.variant tasks affine_map<() -> (1)> {}
}

// -----

plan.kernel @when : (index) -> memref<?xf32> {
  // expected-error @+1 {{expected 'when' to take the kernel's 1 size}}
  plan.variant when affine_set<(n) : (n >= 0)> {}
}

// -----

plan.kernel @index_bits : (index) -> memref<?xf32> {
  // expected-error @+1 {{expected 'index_bits' to be 32 or 64}}
  plan.variant attributes {index_bits = 16} {}
}

// -----

plan.kernel @limits : (index) -> memref<?xf32> {
  // expected-error @+1 {{expected 'limits' to be integers}}
  plan.variant attributes {limits = {cores = "many"}} {}
}

// -----

plan.kernel @arguments : (index) -> memref<?xf32> {
  // expected-error @+1 {{expected an argument for each buffer and size}}
  plan.variant tasks affine_map<()[n] -> (n)> {
  ^bb0(%y: !tile.memory):
  }
}

// -----

func.func @no_kernel(%x: memref<3xf32>) {
  // expected-error @+1 {{expected @no_kernel to be a plan.kernel}}
  plan.dispatch @no_kernel (%x) -> (%x) : (memref<3xf32>) -> (memref<3xf32>)
  return
}

// -----

// expected-note @+1 {{the kernel has type}}
plan.kernel @kernel : (memref<2xf32>) -> memref<2xf32> {
  plan.variant {}
}
func.func @dispatch_type(%y: memref<3xf32>) {
  // expected-error @+1 {{expected the kernel's type}}
  plan.dispatch @kernel (%y) -> (%y) : (memref<3xf32>) -> (memref<3xf32>)
  return
}

// -----

func.func @constant() {
  // expected-error @+1 {{expected a value of the buffer's shape and type}}
  %x = plan.constant dense<1> : tensor<2xi32> -> memref<3xi32>
  return
}

// -----

// expected-error @+1 {{expected the kind "cpu" or "vulkan", not "abacus"}}
module @kind attributes {plan.target = #plan.target<"abacus", model = "", features = [], limits = {}>} {}

// -----

// expected-error @+1 {{expected the features to be strings}}
module @feature attributes {plan.target = #plan.target<"cpu", model = "", features = [1], limits = {}>} {}

// -----

// expected-error @+1 {{expected a subgroup size that is a power of two}}
module @subgroup attributes {plan.target = #plan.target<"vulkan", model = "", features = ["subgroup-size 24"], limits = {}>} {}

// -----

// expected-error @+1 {{there is no limit named "beads"}}
module @limit_name attributes {plan.target = #plan.target<"cpu", model = "", features = [], limits = {beads = 1}>} {}

// -----

// expected-error @+1 {{expected the limit "cores" to be from 1}}
module @limit_value attributes {plan.target = #plan.target<"cpu", model = "", features = [], limits = {cores = 0}>} {}
