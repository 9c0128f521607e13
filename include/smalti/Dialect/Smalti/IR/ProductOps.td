// Matrix products, and the packing that goes with them.

#ifndef SMALTI_PRODUCT_OPS_TD
#define SMALTI_PRODUCT_OPS_TD

include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "smalti/Dialect/Smalti/IR/SmaltiBase.td"

def Smalti_MatmulOp : Smalti_Op<"matmul", [Pure]> {
  let summary = "Matrix product";
  let description = [{
    `result[..., m, n] = sum(lhs[..., m, k] * rhs[..., k, n]) + bias[..., m, n]`

    `transposed` swaps an operand's last two dimensions. The batch dimensions
    and the bias broadcast as in NumPy, along static sizes of 1. Integers
    accumulate exactly, wrapping in i32. Floats accumulate in f32, in an order
    that is the same from run to run.

    - C1: The types are f32 to f32, f16 to f32, or i8 to i32.
    - C2: Both operands have rank 2 or more.
    - C3: Both operands have the same K.
    - C4: The batch dimensions broadcast together.
    - C5: The result's shape is the batch, then M and N.
    - C6: The bias has the result's element type, and broadcasts to its shape.

    ```mlir
    %y = smalti.matmul %x, %w transposed
        : tensor<197x768xi8>, tensor<3072x768xi8> -> tensor<197x3072xi32>
    // Invalid (C3): K is 8 on the left and 4 on the right.
    %z = smalti.matmul %a, %b : tensor<2x8xf32>, tensor<4x3xf32> -> tensor<2x3xf32>
    ```
  }];
  let arguments = (ins
    AnyRankedTensor:$lhs,
    AnyRankedTensor:$rhs,
    Optional<AnyRankedTensor>:$bias,
    UnitAttr:$transpose_lhs,
    UnitAttr:$transpose_rhs,
    OptionalAttr<Smalti_ConfigAttr>:$config
  );
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    $lhs (`transposed` $transpose_lhs^)? `,` $rhs (`transposed` $transpose_rhs^)?
    (`bias` `(` $bias^ `:` type($bias) `)`)? attr-dict
    `:` type($lhs) `,` type($rhs) `->` type($result)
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

    - C1: The types are f32 to f32, f16 to f32, or i8 to i32.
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
