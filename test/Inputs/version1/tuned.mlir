// tuning.json is what Smalti 0.1's tuner wrote for these products.

func.func @plain(%a: tensor<70x96xi8>, %b: tensor<96x40xi8>, %x: tensor<1x64xf16>,
                 %w: tensor<64x48xf16> {smalti.weight}) -> (tensor<70x40xi32>, tensor<1x48xf32>) {
  %y = smalti.matmul %a, %b : tensor<70x96xi8>, tensor<96x40xi8> -> tensor<70x40xi32>
  %z = smalti.matmul %x, %w : tensor<1x64xf16>, tensor<64x48xf16> -> tensor<1x48xf32>
  return %y, %z : tensor<70x40xi32>, tensor<1x48xf32>
}

func.func @scaled(%x: tensor<20x64xf32>, %w: tensor<48x64xi4> {smalti.weight},
                  %scales: tensor<48x2xf32> {smalti.weight}) -> tensor<20x48xf32> {
  %q = smalti.quantization scale(%scales : tensor<48x2xf32>) blocks [1, 32]
  %y = smalti.matmul %x, %w transposed from %q
      : tensor<20x64xf32>, tensor<48x64xi4> -> tensor<20x48xf32>
  return %y : tensor<20x48xf32>
}
