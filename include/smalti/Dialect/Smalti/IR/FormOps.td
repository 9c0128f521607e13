// The two inner forms, to which every other op reduces.

#ifndef SMALTI_FORM_OPS_TD
#define SMALTI_FORM_OPS_TD

include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "smalti/Dialect/Smalti/IR/SmaltiBase.td"

class Smalti_FormOp<string mnemonic> : Smalti_Op<mnemonic,
    [Pure, AttrSizedOperandSegments, IsolatedFromAbove, Smalti_FormOpInterface,
     SingleBlock]> {
  let results = (outs AnyRankedTensor:$result);
  let hasRegionVerifier = 1;
}

def Smalti_MapOp : Smalti_FormOp<"map"> {
  let summary = "A scalar function applied at every index";
  let description = [{
    `result[r(i)] = body(inputs[0][f0(i)], inputs[1][f1(i)], ...)` for every
    index `i` within the sizes, where `indexing` lists `f0, f1, ..., r`. Places
    in the result that no index reaches get `padding`, or zero.

    With `random`, the last input is a `tensor<i64>` seed, and in its place the
    body gets an i32 of random bits that depend on the seed and the index alone.

    `rows` groups the indices for `smalti.reduce`. It gives each loop the number
    of neighbours that share a row: 1 for none, or 0 for the whole loop.

    With `needed_from = [d, n]`, the result is unset if size `d` is below `n`.

    - C1: There is a map for each input and for the result, over as many
      dimensions as there are sizes.
    - C2: Each axis of a map is `(d floordiv a) mod b`, a part of that, or 0.
    - C3: Each tensor has the shape that its map gives to the sizes. Where an
      input's map is 0, its axis may have any static extent above 0.
    - C4: The result's map sends no two indices to one place, but see C7.
    - C5: The body takes the inputs' element types and yields the result's,
      without their signs, and holds only scalar ops without side effects.
    - C6: `padding` has the type that the body yields, and `needed_from` names
      one of the sizes.
    - C7: With `rows` there is no `random`, `padding` or `needed_from`, and the
      result has no layout, `mod` or loop twice. Its map may send each row to
      one place, if the body yields the same throughout a row.

    ```mlir
    // A transpose.
    %y = smalti.map [3, 5] ins(%x : tensor<3x5xf32>)
        indexing [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j, i)>] {
    ^bb0(%v: f32):
      smalti.yield %v : f32
    } -> tensor<5x3xf32>
    ```
  }];
  let arguments = (ins
    Variadic<AnyRankedTensor>:$inputs,
    Variadic<Index>:$dynamic_sizes,
    DenseI64ArrayAttr:$static_sizes,
    AffineMapArrayAttr:$indexing,
    OptionalAttr<TypedAttrInterface>:$padding,
    UnitAttr:$random,
    OptionalAttr<DenseI64ArrayAttr>:$rows,
    OptionalAttr<ConfinedAttr<DenseI64ArrayAttr, [DenseArrayCount<2>]>>:$needed_from
  );
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    custom<DynamicIndexList>($dynamic_sizes, $static_sizes)
    (`ins` `(` $inputs^ `:` type($inputs) `)`)? `indexing` $indexing
    (`padding` `(` $padding^ `)`)? (`random` $random^)? (`rows` $rows^)?
    attr-dict-with-keyword $region `->` type($result)
  }];
  let builders = [OpBuilder<(ins "::mlir::Type":$type,
    "::mlir::ValueRange":$inputs,
    "::llvm::ArrayRef<::mlir::OpFoldResult>":$sizes,
    "::llvm::ArrayRef<::mlir::AffineMap>":$maps, "ScalarBuilder":$body,
    CArg<"bool", "false">:$random)>];
  let extraClassDeclaration = [{
    /// Whether each index has a place in the result, and not just each row.
    bool fillsRows();
    /// Whether the input may have several values in one of the `rows`.
    bool variesInRows(unsigned input);
    ::mlir::LogicalResult verifyRows();
  }];
  let hasFolder = 1;
}

def Smalti_ReduceKind
    : Smalti_Enum<"ReduceKind", ["Add", "Mul", "Min", "Max", "MinNum", "MaxNum"]>;

def Smalti_ReduceOp : Smalti_Op<"reduce",
    [Pure, AllTypesMatch<["value", "result"]>, HasParent<"MapOp">]> {
  let summary = "A value combined over all the indices of a row";
  let description = [{
    The kind is `add`, `mul`, `min`, `max`, `minnum` or `maxnum`. The last two
    pass over NaN. Integers are signed, and wrap. The order is free, but the
    same in every call of one size, and an empty row gives the kind's identity.

    - C1: It is in the body of a map with `rows`.
    - C2: Only floats take `minnum` and `maxnum`.

    ```mlir
    // Each row divided by its sum.
    %y = smalti.map [3, 5] ins(%x : tensor<3x5xf32>)
        indexing [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>] rows [1, 0] {
    ^bb0(%v: f32):
      %sum = smalti.reduce add %v : f32
      %share = arith.divf %v, %sum : f32
      smalti.yield %share : f32
    } -> tensor<3x5xf32>
    ```
  }];
  let arguments = (ins Smalti_ReduceKind:$kind, AnyTypeOf<[F32, F64, I32, I64]>:$value);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$kind $value attr-dict `:` type($value)";
  let hasVerifier = 1;
}

def Smalti_ContractionOp : Smalti_FormOp<"contraction"> {
  let summary = "A sum of products between scalar functions";
  let description = [{
    The sizes are any batch dimensions, then M, N and K.

    `result[r(i)] = epilogue(sum over k of lhs(...) * rhs(...), ...)`

    Each of the three regions takes one element of each of its own inputs, and
    the epilogue takes the sum before those. The factors are widened to the
    sum's type before they are multiplied; integers are signed.

    The last input of a `scaled` side is no argument of its region, but a float
    that multiplies the factor. A kernel may apply it to partial sums instead, or
    round the scaled factor to its own float type. With `half_sums` a kernel may
    sum f16 factors in f16.

    `rhs_flip` promises that the rhs region yields its first argument, with those
    bits flipped, as an unsigned number plus a term of the other arguments alone.

    `config` says how to compute it, and `narrow` lists the configs that a call
    with few rows takes instead. A call with at least `copied_from` rows may read
    the values of the lhs region from `copy`, where they lie packed.

    - C1 to C5: As for `smalti.map`. `indexing` lists the maps of the lhs
      inputs, the rhs inputs, any copy, the epilogue's inputs and the result.
    - C6: There are at least three sizes. The lhs does not depend on N, the rhs
      on M, or the epilogue and result on K.
    - C7: The factors are f32, f16 or bf16 and the sum is f32; or they are i8
      or i16 and it is i32; or they are i8, it is f32, and a side is scaled, in
      groups that are multiples of 32 along K.

    ```mlir
    %y = smalti.contraction [2, 3, 8]
        indexing [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>,
                  affine_map<(m, n, k) -> (m, n)>]
    lhs(%a : tensor<2x8xi8>) {
    ^bb0(%v: i8):
      smalti.yield %v : i8
    } rhs(%b : tensor<8x3xi8>) {
    ^bb0(%v: i8):
      smalti.yield %v : i8
    } epilogue {
    ^bb0(%sum: i32):
      smalti.yield %sum : i32
    } -> tensor<2x3xi32>
    ```
  }];
  let arguments = (ins
    Variadic<AnyRankedTensor>:$lhs_inputs,
    Variadic<AnyRankedTensor>:$rhs_inputs,
    Optional<AnyRankedTensor>:$copy,
    Variadic<AnyRankedTensor>:$epilogue_inputs,
    Variadic<Index>:$dynamic_sizes,
    DenseI64ArrayAttr:$static_sizes,
    AffineMapArrayAttr:$indexing,
    UnitAttr:$lhs_scaled,
    UnitAttr:$rhs_scaled,
    UnitAttr:$half_sums,
    OptionalAttr<I64Attr>:$rhs_flip,
    OptionalAttr<Smalti_ConfigAttr>:$config,
    OptionalAttr<TypedArrayAttrBase<Smalti_ConfigAttr, "configs">>:$narrow,
    DefaultValuedOptionalAttr<I64Attr, "0">:$copied_from
  );
  let regions = (region
    SizedRegion<1>:$lhs, SizedRegion<1>:$rhs, SizedRegion<1>:$epilogue);
  let assemblyFormat = [{
    custom<DynamicIndexList>($dynamic_sizes, $static_sizes)
    `indexing` $indexing attr-dict-with-keyword
    `lhs` `(` $lhs_inputs `:` type($lhs_inputs) `)` (`scaled` $lhs_scaled^)? $lhs
    `rhs` `(` $rhs_inputs `:` type($rhs_inputs) `)` (`scaled` $rhs_scaled^)? $rhs
    (`copy` `(` $copy^ `:` type($copy) `)`)?
    `epilogue` (`(` $epilogue_inputs^ `:` type($epilogue_inputs) `)`)? $epilogue
    `->` type($result)
  }];
  let extraClassDeclaration = [{
    unsigned getRank() { return getStaticSizes().size(); }
    unsigned getDimM() { return getRank() - 3; }
    unsigned getDimN() { return getRank() - 2; }
    unsigned getDimK() { return getRank() - 1; }
    /// M for the lhs, N for the rhs.
    unsigned getFreeDim(Side side) {
      return side == Side::Lhs ? getDimM() : getDimN();
    }
    ::mlir::Region &getFactorRegion(Side side) {
      return side == Side::Lhs ? getLhs() : getRhs();
    }
    ::mlir::OperandRange getFactorInputs(Side side) {
      return side == Side::Lhs ? getLhsInputs() : getRhsInputs();
    }
    /// The position of the side's first input among all the inputs.
    unsigned getFirstInput(Side side) {
      return side == Side::Lhs ? 0 : getLhsInputs().size();
    }
    /// Replaces the side's region and its inputs, but not its scale.
    void setFactor(Side side, ::mlir::ValueRange inputs,
                   ::llvm::ArrayRef<::mlir::AffineMap> maps, ::mlir::Region &body);
    /// The same for an input that holds the factors themselves.
    void setFactor(Side side, ::mlir::Value input, ::mlir::AffineMap map);
    /// How the loops index one of the side's inputs.
    Layout getFactorLayout(Side side, unsigned index = 0);
    bool isScaled(Side side) {
      return side == Side::Lhs ? getLhsScaled() : getRhsScaled();
    }
    /// A length along K that divides every scale's groups; 0 without any.
    int64_t getGroupSize();
    /// Whether integer sums are scaled, and added up as floats.
    bool scalesIntegers();
    ::mlir::Type getFactorType(Side side);
    /// The type in which products add up before any scale.
    ::mlir::Type getPartialType();
    ::mlir::Type getSumType() { return getEpilogue().getArgument(0).getType(); }
  }];
}

def Smalti_YieldOp : Smalti_Op<"yield", [Pure, Terminator,
    ParentOneOf<["MapOp", "ContractionOp"]>]> {
  let summary = "The value of a scalar region";
  let arguments = (ins AnyTypeOf<[AnySignlessInteger, AnyFloat]>:$value);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}

#endif // SMALTI_FORM_OPS_TD
