func.func @main(%a: tensor<2x3xi8>, %b: tensor<3x2xi8>) -> tensor<2x2xi32> {
  %y = smalti.matmul %a, %b : tensor<2x3xi8>, tensor<3x2xi8> -> tensor<2x2xi32>
  return %y : tensor<2x2xi32>
}
