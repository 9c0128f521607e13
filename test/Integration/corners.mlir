// RUN: smalti-run %s --function=moved_size --input=2xf32=1,2 --input=1xf32=0 | FileCheck %s --check-prefix=MOVED
// RUN: smalti-run %s --function=first_only --input=3xf32=1,2,3 | FileCheck %s --check-prefix=FIRST
// RUN: smalti-run %s --function=twice | FileCheck %s --check-prefix=TWICE
// RUN: smalti-run %s --function=flags | FileCheck %s --check-prefix=FLAGS

// Raising the exp moves the size after it, while earlier casts have been erased.
// MOVED: [1,{{ +}}2]
!q = !quant.uniform<i8:f32, 0.5:1>
func.func @moved_size(%x: tensor<?xf32>, %z: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>) {
  %c0 = arith.constant 0 : index
  %q = quant.qcast %x : tensor<?xf32> to tensor<?x!q>
  %y = quant.dcast %q : tensor<?x!q> to tensor<?xf32>
  %e = math.exp %z : tensor<?xf32>
  %n = tensor.dim %z, %c0 : tensor<?xf32>
  return %y, %e : tensor<?xf32>, tensor<?xf32>
}

// FIRST: [2,{{ +}}2,{{ +}}2,{{ +}}2]
func.func @first_only(%x: tensor<3xf32>) -> tensor<4xf32> {
  %a = arith.addf %x, %x : tensor<3xf32>
  %y = smalti.map [4] ins(%a : tensor<3xf32>) indexing [affine_map<(i) -> (0)>, affine_map<(i) -> (i)>] {
  ^bb0(%v: f32):
    smalti.yield %v : f32
  } -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// TWICE-COUNT-2: [0,{{ +}}1,{{ +}}2]
func.func @twice() -> (tensor<3xi32>, tensor<3xi32>) {
  %y = smalti.iota : tensor<3xi32>
  return %y, %y : tensor<3xi32>, tensor<3xi32>
}

// FLAGS: [1,{{ +}}0]
func.func @flags() -> tensor<2xi1> {
  %y = arith.constant dense_resource<flags> : tensor<2xi1>
  return %y : tensor<2xi1>
}

{-# dialect_resources: { builtin: { flags: "0x010000000100" } } #-}
