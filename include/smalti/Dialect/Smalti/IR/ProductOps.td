// Matrix products, and the packing that goes with them.

#ifndef SMALTI_PRODUCT_OPS_TD
#define SMALTI_PRODUCT_OPS_TD

include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "smalti/Dialect/Smalti/IR/SmaltiBase.td"

def Smalti_MatmulOp : Smalti_Op<"matmul", [Pure, AttrSizedOperandSegments]> {
  let summary = "Matrix product";
  let description = [{
    `result = quantize(alpha * dequantize(lhs) x dequantize(rhs) + beta * bias)`

    `transposed` swaps an operand's last two dimensions; its parameters describe
    it as it is stored. The batch dimensions and the bias broadcast as in NumPy,
    along static sizes of 1. Integers accumulate exactly, wrapping in i32. Floats
    accumulate in f32, in an order that is the same from run to run.

    | Option | Meaning |
    |---|---|
    | `alpha 2.0`, `beta 0.5` | Factors. With `beta 0.0` the bias is not read |
    | `accumulate f16` | Lets a device sum f16 products in f16 |
    | `convention`, `range`, `overflow` | As for `smalti.reorder` |

    - C1: The lhs is f32, f16 or bf16 without parameters, and the rhs one of
      those or a type of 8 or 4 bits; or the lhs is i8, ui8 or i16 and the rhs
      one of those, i4 or ui4. The result is f32, f16 or bf16; i32, for integer
      operands; or, with `to`, any type of at most 16 bits.
    - C2: Both operands have rank 2 or more.
    - C3: Both operands have the same K.
    - C4: The batch dimensions broadcast together.
    - C5: The result's shape is the batch, then M and N.
    - C6: The bias broadcasts to the result's shape. It is f32, f16 or bf16; or,
      for integer operands, an i32 that is added to their sum.
    - C7: An i32 result takes no scales, `to`, `alpha` or float bias. Neither it
      nor an i32 bias goes with parameters that vary along K, or with a `beta`
      other than 0 and 1.
    - C8: Parameters and rounding are as in C3 and C4 of `smalti.reorder`.
    - C9: `accumulate` is f16, and so is the lhs.

    ```mlir
    %y = smalti.matmul %x, %w transposed from %groups bias(%b : tensor<3072xf32>)
        : tensor<?x768xf16>, tensor<3072x768xi4> -> tensor<?x3072xf16>
    // Invalid (C3): K is 8 on the left and 4 on the right.
    %z = smalti.matmul %a, %c : tensor<2x8xf32>, tensor<4x3xf32> -> tensor<2x3xf32>
    ```
  }];
  let arguments = !con((ins
    AnyRankedTensor:$lhs,
    Optional<Smalti_QuantizationType>:$lhs_from,
    AnyRankedTensor:$rhs,
    Optional<Smalti_QuantizationType>:$rhs_from,
    Optional<Smalti_QuantizationType>:$to,
    Optional<AnyRankedTensor>:$bias,
    UnitAttr:$transpose_lhs,
    UnitAttr:$transpose_rhs,
    OptionalAttr<F32Attr>:$alpha,
    OptionalAttr<F32Attr>:$beta,
    OptionalAttr<TypeAttr>:$accumulate,
    OptionalAttr<Smalti_ConfigAttr>:$config
  ), Smalti_Rounding<>.arguments);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    $lhs (`transposed` $transpose_lhs^)? (`from` $lhs_from^)? `,`
    $rhs (`transposed` $transpose_rhs^)? (`from` $rhs_from^)? (`to` $to^)?
    (`bias` `(` $bias^ `:` type($bias) `)`)?
    oilist(`alpha` $alpha | `beta` $beta | `accumulate` $accumulate |
           }] # Smalti_Rounding<>.format # [{)
    attr-dict `:` type($lhs) `,` type($rhs) `->` type($result)
  }];
  let builders = [OpBuilder<(ins "::mlir::Type":$type, "::mlir::Value":$lhs,
    "::mlir::Value":$rhs, "::mlir::Value":$bias, "bool":$transposeLhs,
    "bool":$transposeRhs), [{
    build($_builder, $_state, type, lhs, nullptr, rhs, nullptr, nullptr, bias,
          transposeLhs, transposeRhs, nullptr, nullptr, nullptr, nullptr,
          Convention::Onnx, nullptr, false);
  }]>];
  let extraClassDeclaration = [{
    Quantized getQuantized(Side side);
    /// Which of the operand's own dimensions is K.
    unsigned getDepthDim(Side side);
    bool variesAlongK(Side side, Parameter parameter);
    /// Whether the operands are integers with no parameter that varies along K.
    bool hasExactSums();
    /// The bias, unless there is none or `beta` is 0.
    ::mlir::Value getUsedBias();
  }];
  let hasVerifier = 1;
  let hasFolder = 1;
}

def Smalti_Mmt4dOp : Smalti_Op<"mmt4d", [Pure]> {
  let summary = "Matrix product on packed tiles";
  let description = [{
    `result[m, n, m0, n0] = sum(lhs[m, k, m0, k0] * rhs[n, k, n0, k0]) + acc[m, n, m0, n0]`

    The sum is over k and k0, and accumulates as in `smalti.matmul`. The tiles
    may have any size.

    - C1: Both operands are f32, f16 or bf16, and the result is that or f32; or
      the lhs is i8, ui8 or i16, the rhs one of those, i4 or ui4, and the result
      i32.
    - C2: Every tensor has rank 4, static tile sizes above 0, and no layout.
    - C3: Both operands have the same K and K0.
    - C4: The result's shape is M, N, M0, N0.
    - C5: The accumulator has the result's type.

    ```mlir
    %y = smalti.mmt4d %a, %b
        : tensor<4x32x8x2xi8>, tensor<3x32x16x2xi8> -> tensor<4x3x8x16xi32>
    // Invalid (C3): K0 is 2 on the left and 4 on the right.
    %z = smalti.mmt4d %a, %c
        : tensor<4x32x8x2xi8>, tensor<3x32x16x4xi8> -> tensor<4x3x8x16xi32>
    ```
  }];
  let arguments = (ins
    AnyRankedTensor:$lhs,
    AnyRankedTensor:$rhs,
    Optional<AnyRankedTensor>:$acc,
    OptionalAttr<Smalti_ConfigAttr>:$config
  );
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    $lhs `,` $rhs (`acc` `(` $acc^ `:` type($acc) `)`)? attr-dict
    `:` type($lhs) `,` type($rhs) `->` type($result)
  }];
  let hasVerifier = 1;
  let hasFolder = 1;
}

def Smalti_PackOp : Smalti_Op<"pack", [Pure]> {
  let summary = "A tensor as the physical array of a layout";
  let description = [{
    The result's axes are the layout's outer extents, in the tag's order, and
    then its inner blocks. Places that hold no element get `padding`, or zero.

    - C1: The layout has the source's rank.
    - C2: The packed tensor has the layout's physical shape, the same element
      type, and no layout of its own.
    - C3: `padding` has the element type, without its sign.

    ```mlir
    %p = smalti.pack %x to <"AB8a2b"> : tensor<30x64xi8> -> tensor<4x32x8x2xi8>
    // Invalid (C2): 30 rows need 4 tiles of 8.
    %q = smalti.pack %x to <"AB8a2b"> : tensor<30x64xi8> -> tensor<3x32x8x2xi8>
    ```
  }];
  let arguments = (ins
    AnyRankedTensor:$source,
    Smalti_LayoutAttr:$layout,
    OptionalAttr<TypedAttrInterface>:$padding
  );
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    $source `to` $layout (`padding` `(` $padding^ `)`)? attr-dict
    `:` type($source) `->` type($result)
  }];
  let hasVerifier = 1;
  let hasFolder = 1;
}

def Smalti_UnpackOp : Smalti_Op<"unpack", [Pure]> {
  let summary = "The tensor that a layout's physical array holds";
  let description = [{
    The inverse of `smalti.pack`. Padding hides a dimension's exact size, so
    `sizes` gives each one that the result's type leaves open.

    - C1: The layout has the result's rank.
    - C2: The packed tensor has the layout's physical shape, the same element
      type, and no layout of its own.
    - C3: There is one size for each `?` in the result.

    ```mlir
    %x = smalti.unpack %p from <"AB8a2b"> sizes(%m)
        : tensor<?x32x8x2xi8> -> tensor<?x64xi8>
    // Invalid (C3): the number of rows is missing.
    %y = smalti.unpack %p from <"AB8a2b"> : tensor<?x32x8x2xi8> -> tensor<?x64xi8>
    ```
  }];
  let arguments = (ins
    AnyRankedTensor:$source,
    Smalti_LayoutAttr:$layout,
    Variadic<Index>:$sizes
  );
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    $source `from` $layout (`sizes` `(` $sizes^ `)`)? attr-dict
    `:` type($source) `->` type($result)
  }];
  let hasVerifier = 1;
  let hasFolder = 1;
}

#endif // SMALTI_PRODUCT_OPS_TD
