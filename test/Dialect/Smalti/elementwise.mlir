// RUN: smalti-opt %s | smalti-opt --mlir-print-local-scope | FileCheck %s
// RUN: smalti-opt %s --mlir-print-op-generic | smalti-opt --mlir-print-local-scope | FileCheck %s
// RUN: smalti-opt %s --emit-bytecode | smalti-opt --mlir-print-local-scope | FileCheck %s

// CHECK-LABEL: @quantization
func.func @quantization(%s: tensor<4x2xf16>, %z: tensor<4xui4>) {
  // CHECK: smalti.quantization{{ *$}}
  %none = smalti.quantization
  // CHECK: smalti.quantization zero_point(%arg1 : tensor<4xui4>){{$}}
  %zero = smalti.quantization zero_point(%z : tensor<4xui4>)
  // CHECK: smalti.quantization scale(%arg0 : tensor<4x2xf16>) blocks [1, 32] zero_point(%arg1 : tensor<4xui4>) blocks [1, 0]
  %both = smalti.quantization scale(%s : tensor<4x2xf16>) blocks [1, 32] zero_point(%z : tensor<4xui4>) blocks [1, 0]
  return
}

// CHECK-LABEL: @reorders
func.func @reorders(%x: tensor<8xf32>, %d: tensor<8xi8>, %s: tensor<f32>, %seed: tensor<i64>) {
  // CHECK: %[[Q:.*]] = smalti.quantization
  %q = smalti.quantization scale(%s : tensor<f32>)
  // CHECK: smalti.reorder %arg0 : tensor<8xf32> -> tensor<8xf16, #smalti.layout<"A3a">>
  %0 = smalti.reorder %x : tensor<8xf32> -> tensor<8xf16, #smalti.layout<"A3a">>
  // CHECK: smalti.reorder %arg0 from %[[Q]] to %[[Q]] sum(%arg1 : tensor<8xi8>) from %[[Q]] convention onednn range [-127, 127] :
  %1 = smalti.reorder %x from %q to %q sum(%d : tensor<8xi8>) from %q range [-127, 127] convention onednn : tensor<8xf32> -> tensor<8xi8>
  // CHECK: smalti.reorder %arg0 seed(%arg3 : tensor<i64>) overflow :
  %2 = smalti.reorder %x seed(%seed : tensor<i64>) overflow : tensor<8xf32> -> tensor<8xf8E5M2>
  // CHECK: smalti.quantize %arg0 to %[[Q]] convention torch : tensor<8xf32> -> tensor<8xi4>
  %3 = smalti.quantize %x to %q convention torch : tensor<8xf32> -> tensor<8xi4>
  // CHECK: smalti.dequantize %arg1 from %[[Q]] : tensor<8xi8> -> tensor<8xbf16>
  %4 = smalti.dequantize %d from %q : tensor<8xi8> -> tensor<8xbf16>
  return
}

// CHECK-LABEL: @dynamic_quantize
func.func @dynamic_quantize(%x: tensor<4x7xf32>) {
  // CHECK: smalti.dynamic_quantize %arg0 : tensor<4x7xf32> -> tensor<4x7xui8>, tensor<f32>, tensor<ui8>
  %0:3 = smalti.dynamic_quantize %x : tensor<4x7xf32> -> tensor<4x7xui8>, tensor<f32>, tensor<ui8>
  // CHECK: smalti.dynamic_quantize %arg0 blocks [1, 4] range [-7, 7] : tensor<4x7xf32> -> tensor<4x7xi4>, tensor<4x2xf16>
  %1:2 = smalti.dynamic_quantize %x blocks [1, 4] range [-7, 7] : tensor<4x7xf32> -> tensor<4x7xi4>, tensor<4x2xf16>
  return
}

// CHECK-LABEL: @binary
func.func @binary(%a: tensor<?x3xi8>, %b: tensor<3xui8>, %s: tensor<f32>) {
  // CHECK: %[[Q:.*]] = smalti.quantization
  %q = smalti.quantization scale(%s : tensor<f32>)
  // CHECK: smalti.binary max %arg0, %arg1 : tensor<?x3xi8>, tensor<3xui8> -> tensor<?x3xf32>
  %0 = smalti.binary max %a, %b : tensor<?x3xi8>, tensor<3xui8> -> tensor<?x3xf32>
  // CHECK: smalti.binary sub %arg0 from %[[Q]], %arg1 from %[[Q]] to %[[Q]] alpha 2.0{{.*}} at_least 0.0{{.*}} at_most 6.0{{.*}} convention torch :
  %1 = smalti.binary sub %a from %q, %b from %q to %q alpha 2.0 at_least 0.0 at_most 6.0 convention torch : tensor<?x3xi8>, tensor<3xui8> -> tensor<?x3xi8>
  return
}

// CHECK-LABEL: @unary
func.func @unary(%x: tensor<?xf32>, %s: tensor<f32>) {
  %q = smalti.quantization scale(%s : tensor<f32>)
  // CHECK: smalti.unary relu %arg0 : tensor<?xf32> -> tensor<?xf16>
  %0 = smalti.unary relu %x : tensor<?xf32> -> tensor<?xf16>
  // CHECK: smalti.unary gelu %arg0 :
  %1 = smalti.unary gelu %x : tensor<?xf32> -> tensor<?xf32>
  // CHECK: smalti.unary gelu_tanh %arg0 :
  %2 = smalti.unary gelu_tanh %x : tensor<?xf32> -> tensor<?xf32>
  // CHECK: %[[Y:.*]] = smalti.unary silu %arg0 to %0 :
  %3 = smalti.unary silu %x to %q : tensor<?xf32> -> tensor<?xi8>
  // CHECK: smalti.unary sigmoid %[[Y]] from %0 to %0 convention torch range [0, 127] :
  %4 = smalti.unary sigmoid %3 from %q to %q range [0, 127] convention torch : tensor<?xi8> -> tensor<?xi8>
  return
}

// CHECK-LABEL: @sized
func.func @sized(%x: tensor<2x?xf32, #smalti.layout<"aB4b">>, %n: index) {
  // CHECK: smalti.sized %arg0 [%arg1] : tensor<2x?xf32, #smalti.layout<"aB4b">>
  %0 = smalti.sized %x [%n] : tensor<2x?xf32, #smalti.layout<"aB4b">>
  return
}

// CHECK-LABEL: @maps
func.func @maps(%x: tensor<4xf32>, %seed: tensor<i64>) {
  // CHECK: smalti.map [4] ins(%arg1 : tensor<i64>) {{.*}} random {
  %0 = smalti.map [4] ins(%seed : tensor<i64>) indexing [affine_map<(i) -> ()>, affine_map<(i) -> (i)>] random {
  ^bb0(%bits: i32):
    smalti.yield %bits : i32
  } -> tensor<4xi32>
  // CHECK: smalti.map [4] ins(%arg0 : tensor<4xf32>) {{.*}} rows [2] {
  // CHECK: smalti.reduce maxnum %{{.*}} : f32
  %1 = smalti.map [4] ins(%x : tensor<4xf32>) indexing [affine_map<(i) -> (i)>, affine_map<(i) -> (i floordiv 2)>] rows [2] {
  ^bb0(%v: f32):
    %most = smalti.reduce maxnum %v : f32
    smalti.yield %most : f32
  } -> tensor<2xf32>
  return
}
