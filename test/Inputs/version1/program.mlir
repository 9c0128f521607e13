// The source of the files beside it, which Smalti 0.1 made and no later build may remake:
//   smalti-compile program.mlir --target='{"kind": "cpu", "features": ["x86_64"]}' -o cpu.smalti
//   smalti-compile program.mlir --target=../minimal-vulkan.json -o vulkan.smalti \
//     --config='family = "register-tile", tile = [8, 4, 4], subtile = [1, 1]'

// Run-time sizes with a guard, a weight that is packed when bound, and a constant that is
// packed when loaded.
func.func @layers(%x: tensor<?x?xi8>, %w: tensor<?x4xi8> {smalti.weight}) -> tensor<?x2xf32> {
  %sums = smalti.matmul %x, %w : tensor<?x?xi8>, tensor<?x4xi8> -> tensor<?x4xi32>
  %h = smalti.reorder %sums : tensor<?x4xi32> -> tensor<?x4xf32>
  %c = arith.constant dense<[[1.0, 0.5], [-2.0, 0.0], [3.0, -1.0], [0.0, 2.0]]> : tensor<4x2xf32>
  %y = smalti.matmul %h, %c : tensor<?x4xf32>, tensor<4x2xf32> -> tensor<?x2xf32>
  return %y : tensor<?x2xf32>
}

// A size that is an argument's value, and one that is a quotient.
func.func @unblock(%array: tensor<?x3xf16, #smalti.layout<"Ab4a">>, %rows: index)
    -> tensor<?x3xf32> {
  %x = smalti.sized %array [%rows] : tensor<?x3xf16, #smalti.layout<"Ab4a">>
  %y = smalti.reorder %x : tensor<?x3xf16, #smalti.layout<"Ab4a">> -> tensor<?x3xf32>
  return %y : tensor<?x3xf32>
}
