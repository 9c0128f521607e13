// RUN: smalti-opt %s --smalti-attach-target=target=%inputs/avx2.json -o %t
// RUN: FileCheck %s < %t
// CHECK: plan.target = #plan.target<"cpu", model = "An AVX2 CPU", features = ["avx2", "f16c", "fma", "sse4.2", "x86_64"], limits = {cores = 4 : i64}>

// A module keeps the target that it has.
// RUN: smalti-opt %t --smalti-attach-target=target=cpu | FileCheck %s

// RUN: smalti-opt %s --smalti-attach-target='target=%inputs/avx512vnni.json without=avx512,f' | FileCheck %s --check-prefix=WITHOUT
// WITHOUT: features = ["avx2", "sse4.2", "x86_64"]

// RUN: not smalti-opt %t --smalti-attach-target=target=%inputs/h100.json 2>&1 | FileCheck %s --check-prefix=LOWERED
// LOWERED: error: the module is already lowered for cpu, not for vulkan

// RUN: not smalti-opt %s --smalti-attach-target='target=%inputs/h100.json kind=cpu' 2>&1 | FileCheck %s --check-prefix=KIND
// KIND: error: expected a cpu target, not a vulkan one

module {}
