// Reorders, quantization and binary ops. docs/numerics.md has their arithmetic.

#ifndef SMALTI_ELEMENTWISE_OPS_TD
#define SMALTI_ELEMENTWISE_OPS_TD

include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "smalti/Dialect/Smalti/IR/SmaltiBase.td"

def Smalti_BinaryKind
    : Smalti_Enum<"BinaryKind", ["Add", "Sub", "Mul", "Div", "Min", "Max"]>;
def Smalti_UnaryKind : I32EnumAttr<"UnaryKind", "UnaryKind", [
  I32EnumAttrCase<"Relu", 0, "relu">,
  I32EnumAttrCase<"Gelu", 1, "gelu">,
  I32EnumAttrCase<"GeluTanh", 2, "gelu_tanh">,
  I32EnumAttrCase<"Silu", 3, "silu">,
  I32EnumAttrCase<"Sigmoid", 4, "sigmoid">
]> {
  let cppNamespace = "::smalti";
}

def Smalti_QuantizationOp : Smalti_Op<"quantization",
    [Pure, AttrSizedOperandSegments]> {
  let summary = "A scale and a zero point, for any op to use";
  let description = [{
    Each is optional, and is a constant or a tensor given at run time. Each is
    dense and row-major over the *logical* dimensions of the tensor that it
    describes, whatever that tensor's layout, and has its own `blocks`:

    - Without `blocks`, it has rank 0, or the tensor's rank with each size
      either 1 or the tensor's.
    - `blocks` gives, for each dimension, how many elements share a value; 0
      means all. The size there is `ceil(size / block)`. It may leave out the
      dimensions whose block is 0.

    Constraints:

    - C1: The scale is f32, f16, bf16 or f8E8M0FNU, and the zero point an
      integer or float of at most 32 bits. Neither has a layout.
    - C2: A constant scale is finite and not zero.
    - C3: `blocks` come with their tensor, and are 0 or more.

    ```mlir
    // For a 64x256 tensor: a scale for each 32 along a row, a zero point a row.
    %q = smalti.quantization scale(%s : tensor<64x8xf16>) blocks [1, 32]
        zero_point(%z : tensor<64x1xui4>)
    // Invalid (C1): the scale is an integer.
    %r = smalti.quantization scale(%i : tensor<i32>)
    ```
  }];
  let arguments = (ins
    Optional<AnyRankedTensor>:$scale,
    Optional<AnyRankedTensor>:$zero_point,
    OptionalAttr<DenseI64ArrayAttr>:$scale_blocks,
    OptionalAttr<DenseI64ArrayAttr>:$zero_point_blocks
  );
  let results = (outs Smalti_QuantizationType:$result);
  let assemblyFormat = [{
    (`scale` `(` $scale^ `:` type($scale) `)` (`blocks` $scale_blocks^)?)?
    (`zero_point` `(` $zero_point^ `:` type($zero_point) `)`
     (`blocks` $zero_point_blocks^)?)? attr-dict
  }];
  let hasVerifier = 1;
}

def Smalti_ReorderOp : Smalti_Op<"reorder", [Pure, AttrSizedOperandSegments]> {
  let summary = "Changes layout, type and quantization in one pass";
  let description = [{
    `result = quantize(dequantize(source) + dequantize(sum))`

    `from` and `to` name each tensor's `smalti.quantization`. Absent terms are
    skipped, and equal types with no parameters copy bits. `sum` is an earlier
    destination, and a caller may pass the same memory for it and the result.

    | Option | Meaning |
    |---|---|
    | `convention onnx`, `torch` or `onednn` | Whose rounding to follow; `onnx` by default |
    | `range [lo, hi]` | Saturate an integer result to less than its type allows |
    | `overflow` | Let an 8-bit float overflow to NaN or infinity instead of saturating |
    | `seed(%s : tensor<i64>)` | Round to a float stochastically |

    - C1: The source and the result have the same shape.
    - C2: Only a copy writes f8E8M0FNU, or reads or writes i64.
    - C3: Each parameter has the shape that its blocks give, and an integer
      tensor has an integer zero point.
    - C4: `range` lies within an integer result's type, and `overflow` is for
      f8E4M3FN and f8E5M2.
    - C5: The sum has the result's type.
    - C6: The seed is a `tensor<i64>`, and the result a float narrower than f64.

    ```mlir
    %y = smalti.reorder %x
        : tensor<2x17x5x5xf32> -> tensor<2x17x5x5xf16, #smalti.layout<"aBcd16b">>
    %z = smalti.reorder %a from %qa to %qz sum(%d : tensor<8xi8>) from %qd
        convention onednn : tensor<8xui8> -> tensor<8xi8>
    // Invalid (C1): a reorder moves data, but keeps the logical shape.
    %t = smalti.reorder %m : tensor<2x3xf32> -> tensor<3x2xf32>
    ```
  }];
  let arguments = !con((ins
    AnyRankedTensor:$source,
    Optional<Smalti_QuantizationType>:$from,
    Optional<Smalti_QuantizationType>:$to,
    Optional<AnyRankedTensor>:$sum,
    Optional<Smalti_QuantizationType>:$sum_from,
    Optional<AnyRankedTensor>:$seed
  ), Smalti_Rounding<>.arguments);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    $source (`from` $from^)? (`to` $to^)?
    (`sum` `(` $sum^ `:` type($sum) `)` (`from` $sum_from^)?)?
    (`seed` `(` $seed^ `:` type($seed) `)`)?
    oilist(}] # Smalti_Rounding<>.format # [{) attr-dict `:` type($source) `->` type($result)
  }];
  let hasVerifier = 1;
  let hasFolder = 1;
}

def Smalti_QuantizeOp : Smalti_Op<"quantize", [Pure]> {
  let summary = "A reorder with only the result's parameters";
  let description = [{
    The options and constraints are those of `smalti.reorder`.

    ```mlir
    %y = smalti.quantize %x to %q convention torch : tensor<8xf32> -> tensor<8xi8>
    ```
  }];
  let arguments = !con((ins AnyRankedTensor:$source, Smalti_QuantizationType:$to),
                       Smalti_Rounding<>.arguments);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    $source `to` $to oilist(}] # Smalti_Rounding<>.format # [{) attr-dict
    `:` type($source) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Smalti_DequantizeOp : Smalti_Op<"dequantize", [Pure]> {
  let summary = "A reorder with only the source's parameters";
  let description = [{
    The constraints are those of `smalti.reorder`.

    ```mlir
    %x = smalti.dequantize %y from %q : tensor<8xi8> -> tensor<8xf32>
    ```
  }];
  let arguments = (ins AnyRankedTensor:$source, Smalti_QuantizationType:$from);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    $source `from` $from attr-dict `:` type($source) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Smalti_DynamicQuantizeOp : Smalti_Op<"dynamic_quantize", [Pure]> {
  let summary = "Quantizes with parameters that it works out from the data";
  let description = [{
    The scale's shape, and `blocks`, say which elements share parameters, as in
    `smalti.quantization`. With a zero point among the results, the range from
    the least to the greatest element, and zero, fills the result's range.
    Without one, the greatest magnitude becomes its top.

    - C1 to C4: As for `smalti.reorder`.
    - C5: The source is f32, f16 or bf16, and the result has at most 16 bits.
    - C6: The scale is f32, f16, bf16 or f8E8M0FNU. A zero point has the scale's
      shape and the result's integer type; without one, the result's range has
      values on both sides of zero.

    ```mlir
    %y, %scale, %zero = smalti.dynamic_quantize %x
        : tensor<64x256xf32> -> tensor<64x256xui8>, tensor<f32>, tensor<ui8>
    %w, %scales = smalti.dynamic_quantize %x blocks [1, 32]
        : tensor<64x256xf32> -> tensor<64x256xi4>, tensor<64x8xf16>
    // Invalid (C6): unsigned values need a zero point.
    %u, %s = smalti.dynamic_quantize %x
        : tensor<64x256xf32> -> tensor<64x256xui8>, tensor<f32>
    ```
  }];
  let arguments = !con((ins AnyRankedTensor:$source,
                            OptionalAttr<DenseI64ArrayAttr>:$blocks),
                       Smalti_Rounding<>.arguments);
  let results = (outs AnyRankedTensor:$result, AnyRankedTensor:$scale,
                      Optional<AnyRankedTensor>:$zero_point);
  let assemblyFormat = [{
    $source (`blocks` $blocks^)? oilist(}] # Smalti_Rounding<>.format # [{) attr-dict
    `:` type($source) `->` type($result) `,` type($scale) (`,` type($zero_point)^)?
  }];
  let hasVerifier = 1;
}

def Smalti_BinaryOp : Smalti_Op<"binary", [Pure, AttrSizedOperandSegments]> {
  let summary = "Dequantizes two tensors, combines them, and quantizes";
  let description = [{
    `result = quantize(clamp(dequantize(lhs) op alpha * dequantize(rhs)))`

    The op is `add`, `sub`, `mul`, `div`, `min` or `max`, in f32. The operands
    broadcast as in NumPy, along static sizes of 1. Each of the three tensors
    has its own type, layout and parameters. `at_least 0.0` is a ReLU.

    - C1: The operands broadcast to the result's shape.
    - C2: No tensor is f64 or i64, and the result is not f8E8M0FNU.
    - C3, C4: As for `smalti.reorder`, whose rounding options it takes.
    - C5: Only `add` and `sub` take `alpha`.
    - C6: `at_least` is not above `at_most`, and neither is NaN.

    ```mlir
    %y = smalti.binary add %a from %qa, %b from %qb to %qy alpha 2.0 at_least 0.0
        : tensor<1x8x4x4xi8, #smalti.layout<"4W4C">>, tensor<8x1x1xui8>
        -> tensor<1x8x4x4xi8, #smalti.layout<"4C1W">>
    // Invalid (C1): 2 and 3 do not broadcast.
    %z = smalti.binary mul %c, %d : tensor<2xf32>, tensor<3xf32> -> tensor<3xf32>
    ```
  }];
  let arguments = !con((ins
    Smalti_BinaryKind:$kind,
    AnyRankedTensor:$lhs,
    Optional<Smalti_QuantizationType>:$lhs_from,
    AnyRankedTensor:$rhs,
    Optional<Smalti_QuantizationType>:$rhs_from,
    Optional<Smalti_QuantizationType>:$to,
    OptionalAttr<F32Attr>:$alpha,
    OptionalAttr<F32Attr>:$at_least,
    OptionalAttr<F32Attr>:$at_most
  ), Smalti_Rounding<>.arguments);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    $kind $lhs (`from` $lhs_from^)? `,` $rhs (`from` $rhs_from^)? (`to` $to^)?
    oilist(`alpha` $alpha | `at_least` $at_least | `at_most` $at_most |
           }] # Smalti_Rounding<>.format # [{)
    attr-dict `:` type($lhs) `,` type($rhs) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Smalti_UnaryOp : Smalti_Op<"unary", [Pure, AttrSizedOperandSegments]> {
  let summary = "Dequantizes a tensor, applies an activation, and quantizes";
  let description = [{
    `result = quantize(function(dequantize(source)))`

    The function is `relu`, `gelu`, `gelu_tanh`, `silu` or `sigmoid`, in f32.

    - C1: The source and the result have the same shape.
    - C2 to C4: As for `smalti.binary`, whose rounding options it takes.

    ```mlir
    %y = smalti.unary gelu %x to %q : tensor<8x64xf32> -> tensor<8x64xi8>
    // Invalid (C1): the shapes differ.
    %z = smalti.unary relu %x : tensor<8x64xf32> -> tensor<64x8xf32>
    ```
  }];
  let arguments = !con((ins
    Smalti_UnaryKind:$kind,
    AnyRankedTensor:$source,
    Optional<Smalti_QuantizationType>:$from,
    Optional<Smalti_QuantizationType>:$to
  ), Smalti_Rounding<>.arguments);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    $kind $source (`from` $from^)? (`to` $to^)?
    oilist(}] # Smalti_Rounding<>.format # [{) attr-dict `:` type($source) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Smalti_SizedOp : Smalti_Op<"sized",
    [Pure, AllTypesMatch<["source", "result"]>]> {
  let summary = "States the run-time sizes of an argument with a layout";
  let description = [{
    A function receives only a tensor's physical array, in which padding hides
    the size of a blocked dimension. Such an argument goes through this op, which
    fuses with any map after it. A size may be an `index` argument, or `tensor.dim` of another
    tensor. A call whose array does not fit the sizes is refused.

    - C1: There is one size for each `?`.

    ```mlir
    %x = smalti.sized %array [%channels]
        : tensor<1x?x5x5xf32, #smalti.layout<"aBcd16b">>
    ```
  }];
  let arguments = (ins AnyRankedTensor:$source, Variadic<Index>:$sizes);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = "$source ` ` `[` $sizes `]` attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Smalti_ReshapeOp : Smalti_Op<"reshape", [Pure]> {
  let summary = "The same elements in row-major order, with another shape";
  let description = [{
    It moves no data, unless an argument or a constant goes straight to a
    result. A call whose sizes give another number of elements is refused.

    - C1: There is one size for each `?` in the result.
    - C2: Both tensors have the same element type, and no layout.
    - C3: Both have the same number of elements.

    ```mlir
    %y = smalti.reshape %x [%rows] : tensor<?x4x8xf32> -> tensor<?x32xf32>
    // Invalid (C3): 6 elements are not 8.
    %z = smalti.reshape %m : tensor<2x3xf32> -> tensor<8xf32>
    ```
  }];
  let arguments = (ins AnyRankedTensor:$source, Variadic<Index>:$sizes);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    $source (` ` `[` $sizes^ `]`)? attr-dict `:` type($source) `->` type($result)
  }];
  let extraClassDeclaration = [{
    ::llvm::SmallVector<::mlir::OpFoldResult> getMixedSizes();
  }];
  let hasVerifier = 1;
  let hasCanonicalizeMethod = 1;
}

#endif // SMALTI_ELEMENTWISE_OPS_TD
