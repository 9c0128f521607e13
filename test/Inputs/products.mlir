func.func @main(%a: tensor<70x96xi8>, %b: tensor<96x40xi8>, %x: tensor<1x64xf16>,
                %w: tensor<64x48xf16> {smalti.weight}) -> (tensor<70x40xi32>, tensor<1x48xf32>) {
  %y = smalti.matmul %a, %b : tensor<70x96xi8>, tensor<96x40xi8> -> tensor<70x40xi32>
  %z = smalti.matmul %x, %w : tensor<1x64xf16>, tensor<64x48xf16> -> tensor<1x48xf32>
  return %y, %z : tensor<70x40xi32>, tensor<1x48xf32>
}
