// Ops that pick elements out of tensors, or join tensors. Slices, gathers and
// iotas are *windows*: they are never stored, as maps read through them.

#ifndef SMALTI_WINDOW_OPS_TD
#define SMALTI_WINDOW_OPS_TD

include "mlir/Interfaces/SideEffectInterfaces.td"
include "smalti/Dialect/Smalti/IR/SmaltiBase.td"

class Smalti_PickingOp<string mnemonic> : Smalti_Op<mnemonic, [Pure]> {
  let results = (outs AnyRankedTensor:$result);
  let hasVerifier = 1;
}

def Smalti_SliceOp : Smalti_Op<"slice", [Pure, AttrSizedOperandSegments]> {
  let summary = "Evenly spaced elements along each dimension";
  let description = [{
    `result[i] = source[starts + i * steps]`

    Starts and sizes may be given at run time. A call whose slice leaves the
    source is refused.

    - C1: There is a start, a size and a step for each dimension, and no step
      is 0.
    - C2: Both tensors have the same element type, and no layout.
    - C3: The result has the sizes, and a static slice lies within the source.

    ```mlir
    %y = smalti.slice %x starts [0, 7] sizes [%rows, 4] steps [1, -2]
        : tensor<?x8xf32> -> tensor<?x4xf32>
    // Invalid (C3): the last element would be number 8.
    %z = smalti.slice %v starts [5] sizes [4] steps [1] : tensor<8xf32> -> tensor<4xf32>
    ```
  }];
  let arguments = (ins
    AnyRankedTensor:$source,
    Variadic<Index>:$dynamic_starts,
    Variadic<Index>:$dynamic_sizes,
    DenseI64ArrayAttr:$static_starts,
    DenseI64ArrayAttr:$static_sizes,
    DenseI64ArrayAttr:$steps
  );
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    $source `starts` custom<DynamicIndexList>($dynamic_starts, $static_starts)
    `sizes` custom<DynamicIndexList>($dynamic_sizes, $static_sizes)
    `steps` $steps attr-dict `:` type($source) `->` type($result)
  }];
  let builders = [OpBuilder<(ins "::mlir::Value":$source,
    "::llvm::ArrayRef<::mlir::OpFoldResult>":$starts,
    "::llvm::ArrayRef<::mlir::OpFoldResult>":$sizes,
    "::llvm::ArrayRef<int64_t>":$steps)>];
  let extraClassDeclaration = [{
    ::llvm::SmallVector<::mlir::OpFoldResult> getStarts();
    ::llvm::SmallVector<::mlir::OpFoldResult> getSizes();
  }];
  let hasVerifier = 1;
}

def Smalti_GatherOp : Smalti_PickingOp<"gather"> {
  let summary = "Elements picked along one dimension by a tensor of indices";
  let description = [{
    `result[a..., i..., b...] = source[a..., indices[i...], b...]`

    A negative index counts from the end. One that is still outside takes the
    nearest element, so no index reads outside the source.

    - C1: `axis` is a dimension of the source, and the indices are i32 or i64.
    - C2: The source and the result have the same element type, and no tensor
      has a layout.
    - C3: The result has the source's shape, with that of the indices for `axis`.

    ```mlir
    %y = smalti.gather %table, %ids axis 0
        : tensor<1000x64xf32>, tensor<?x?xi64> -> tensor<?x?x64xf32>
    // Invalid (C1): the indices are floats.
    %z = smalti.gather %v, %f axis 0 : tensor<8xf32>, tensor<3xf32> -> tensor<3xf32>
    ```
  }];
  let arguments = (ins AnyRankedTensor:$source, AnyRankedTensor:$indices, I64Attr:$axis);
  let assemblyFormat = [{
    $source `,` $indices `axis` $axis attr-dict
    `:` type($source) `,` type($indices) `->` type($result)
  }];
  let builders = [OpBuilder<(ins "::mlir::Value":$source, "::mlir::Value":$indices,
                                 "int64_t":$axis)>];
}

def Smalti_IotaOp : Smalti_PickingOp<"iota"> {
  let summary = "The numbers from 0 up";
  let description = [{
    `result[i] = i`

    - C1: The result is i32 or i64, of rank 1, with no layout.
    - C2: There is a size if and only if the result has a `?`.

    ```mlir
    %positions = smalti.iota [%length] : tensor<?xi32>
    // Invalid (C1): the rank is 2.
    %z = smalti.iota : tensor<2x3xi32>
    ```
  }];
  let arguments = (ins Optional<Index>:$dynamic_size);
  let assemblyFormat = "(` ` `[` $dynamic_size^ `]`)? attr-dict `:` type($result)";
  let extraClassDeclaration = [{ ::mlir::OpFoldResult getSize(); }];
}

def Smalti_ConcatOp : Smalti_PickingOp<"concat"> {
  let summary = "Tensors laid end to end along one dimension";
  let description = [{
    The map that makes a part writes it straight into the result.

    - C1: There is at least one part, and `axis` is a dimension of the result.
    - C2: All tensors have the same element type, and no layout.
    - C3: The parts' sizes along `axis` add up to the result's, and their other
      sizes equal its.

    ```mlir
    %y = smalti.concat %past, %new axis 0
        : tensor<?x64xf16>, tensor<1x64xf16> -> tensor<?x64xf16>
    // Invalid (C3): 2 and 3 are not 6.
    %z = smalti.concat %a, %b axis 0 : tensor<2xf32>, tensor<3xf32> -> tensor<6xf32>
    ```
  }];
  let arguments = (ins Variadic<AnyRankedTensor>:$parts, I64Attr:$axis);
  let assemblyFormat = "$parts `axis` $axis attr-dict `:` type($parts) `->` type($result)";
}

#endif // SMALTI_WINDOW_OPS_TD
