#ifndef SMALTI_BASE_TD
#define SMALTI_BASE_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/TensorEncoding.td"

def Smalti_Dialect : Dialect {
  let name = "smalti";
  let cppNamespace = "::smalti";
  let summary = "Quantized and low-precision tensor kernels";
  let description = [{
    Ops on value-semantic tensors, of static or run-time size. The ops that
    users write each reduce to one of two inner forms, `smalti.map` and
    `smalti.contraction`, and only those are compiled.

    `i8` is signed and `ui8` unsigned. Each op's constraints are numbered, and
    its errors cite the numbers.
  }];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::math::MathDialect"];
}

class Smalti_Op<string mnemonic, list<Trait> traits = []>
    : Op<Smalti_Dialect, mnemonic, traits>;

class Smalti_Enum<string name, list<string> cases> : I32EnumAttr<name, name,
    !foreach(i, !range(cases), I32EnumAttrCase<cases[i], i, !tolower(cases[i])>)> {
  let cppNamespace = "::smalti";
}

def Smalti_QuantizationType : TypeDef<Smalti_Dialect, "Quantization"> {
  let mnemonic = "quantization";
  let summary = "the result of smalti.quantization";
}

def Smalti_Convention : Smalti_Enum<"Convention", ["Onnx", "Torch", "OneDnn"]>;

// How an op that quantizes rounds and saturates.
class Smalti_Rounding {
  dag arguments = (ins
    DefaultValuedAttr<Smalti_Convention, "Convention::Onnx">:$convention,
    OptionalAttr<ConfinedAttr<I64ArrayAttr, [ArrayCount<2>]>>:$range,
    UnitAttr:$overflow
  );
  string format = "`convention` $convention | `range` $range | `overflow` $overflow";
}

def Smalti_LayoutAttr : AttrDef<Smalti_Dialect, "Layout",
    [DeclareAttrInterfaceMethods<VerifiableTensorEncoding>]> {
  let mnemonic = "layout";
  let summary = "How a tensor's elements lie in memory";
  let description = [{
    A oneDNN tag, as a tensor's encoding: a letter for each dimension, slowest
    first (`a` is dimension 0; upper case if it is blocked), then the inner
    blocks, slowest first.

    ```mlir
    tensor<2x17x5x5xf16, #smalti.layout<"aBcd16b">>
    ```

    ExecuTorch's packed layouts go by name too: `4W`, `4C`, `4C1W`, `4W4C` and
    `4H4W`. Each dimension is padded to the product of its blocks. Results have zeros
    in their padding, and the padding of an operand is never used.
  }];
  let parameters = (ins StringRefParameter<>:$tag);
  let builders = [AttrBuilder<(ins "const Layout &":$layout), [{
    return $_get($_ctxt, layout.getTag());
  }]>];
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{ Layout getLayout() const; }];
}

def Smalti_TextureAttr : AttrDef<Smalti_Dialect, "Texture",
    [DeclareAttrInterfaceMethods<VerifiableTensorEncoding>]> {
  let mnemonic = "texture";
  let summary = "A layout that Vulkan keeps in a 3-D image";
  let description = [{
    For an f32 or f16 tensor of rank 1 to 4, whose dimensions are the last of N,
    C, H and W. A texel holds four consecutive elements of the packed dimension.

    `axes` gives the image axis (0 for x, 1 for y, 2 for z) that W, H and C each
    take, and then which of those three (0 for W, 1 for H, 2 for C) has the
    batches laid end to end along it. It is `[0, 1, 2, 2]` by default.

    ```mlir
    tensor<2x19x64xf16, #smalti.texture<"W">>
    tensor<2x3x19x64xf32, #smalti.texture<"C", axes = [1, 0, 2, 0]>>
    ```

    The physical array lists the dimensions on z, on y and on x, and then the
    texel. On the CPU it is an array like any other.
  }];
  let parameters = (ins StringRefParameter<>:$packed,
                        OptionalArrayRefParameter<"int64_t">:$axes);
  let assemblyFormat = "`<` $packed (`,` `axes` `=` ` ` `[` $axes^ `]`)? `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    /// The tensor's dimensions that lie on z, y and x, each slowest first.
    std::array<::llvm::SmallVector<int64_t, 2>, 3> groupDims(int64_t rank) const;
    /// Negative if the tensor has too few dimensions.
    int64_t getPackedDim(int64_t rank) const;
    Layout getLayout(int64_t rank) const;
  }];
}

def Smalti_ImageAttr : AttrDef<Smalti_Dialect, "Image"> {
  let mnemonic = "image";
  let summary = "Marks a physical array as a 3-D image";
  let description = [{
    What is left of a `#smalti.texture` once its layout is materialized: how
    many of the array's axes lie on z, y and x. The last axis is the texel.
  }];
  let parameters = (ins "unsigned":$z, "unsigned":$y, "unsigned":$x);
  let assemblyFormat = "`<` $z `,` $y `,` $x `>`";
  let extraClassDeclaration = [{
    /// The image axis that an axis of the array lies on; 3 for the texel.
    unsigned getCoordinate(unsigned axis) const {
      if (axis < getZ() + getY())
        return axis < getZ() ? 2 : 1;
      return axis < getZ() + getY() + getX() ? 0 : 3;
    }
  }];
}

def Smalti_KernelFamily : I32Enum<"KernelFamily", "a kernel family", [
  I32EnumCase<"Ukernel", 0, "ukernel">,
  I32EnumCase<"CooperativeMatrix", 1, "cooperative-matrix">,
  I32EnumCase<"RegisterTile", 2, "register-tile">,
  I32EnumCase<"MatrixVector", 3, "matrix-vector">,
  I32EnumCase<"DirectMatrix", 4, "cooperative-matrix-direct">
]> {
  let cppNamespace = "::smalti";
}

def Smalti_ConfigAttr : AttrDef<Smalti_Dialect, "Config"> {
  let mnemonic = "config";
  let summary = "How a contraction is computed";
  let description = [{
    A heuristic fills in whatever is left out.

    | Field | Sizes | Meaning |
    |---|---|---|
    | `family` | | `"ukernel"`, `"cooperative-matrix"`, `"cooperative-matrix-direct"`, `"register-tile"` or `"matrix-vector"` |
    | `tile` | M, N, K | What a workgroup or CPU task computes, and its step along K |
    | `subtile` | M, N | What a subgroup (with cooperative matrices) or an invocation computes |
    | `instruction` | M, N, K | The cooperative-matrix shape, or the ukernel's tile |
    | `splits` | | How many subgroups or invocations share a subtile, each with a part of every step along K |
    | `up_to` | | Among a contraction's `narrow` configs, the greatest M that this one serves |

    ```mlir
    #smalti.config<family = "register-tile", tile = [64, 64, 16], subtile = [4, 4]>
    ```
  }];
  let parameters = (ins
    OptionalParameter<"::mlir::StringAttr">:$familyName,
    OptionalArrayRefParameter<"int64_t">:$tile,
    OptionalArrayRefParameter<"int64_t">:$subtile,
    OptionalArrayRefParameter<"int64_t">:$instruction,
    OptionalParameter<"int64_t">:$splits,
    OptionalParameter<"int64_t">:$upTo
  );
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    std::optional<KernelFamily> getFamily() const;
    bool usesMatrices() const {
      return getFamily() == KernelFamily::CooperativeMatrix ||
             getFamily() == KernelFamily::DirectMatrix;
    }
    int64_t countSplits() const { return std::max<int64_t>(getSplits(), 1); }
    static ConfigAttr getEmpty(::mlir::MLIRContext *context) {
      return get(context, ::mlir::StringAttr(), {}, {}, {}, 0, 0);
    }
    ConfigAttr withUpTo(int64_t rows) const;
    /// What is between the brackets of its printed form.
    std::string getFields() const;
  }];
  let builders = [AttrBuilder<(ins "KernelFamily":$family,
      "::llvm::ArrayRef<int64_t>":$tile, "::llvm::ArrayRef<int64_t>":$subtile,
      "::llvm::ArrayRef<int64_t>":$instruction, CArg<"int64_t", "1">:$splits), [{
    return $_get($_ctxt, ::mlir::StringAttr::get($_ctxt, stringifyKernelFamily(family)),
                 tile, subtile, instruction, splits == 1 ? 0 : splits, 0);
  }]>];
}

def Smalti_FormOpInterface : OpInterface<"FormOp"> {
  let cppNamespace = "::smalti";
  let description = [{
    An inner form: loops of given sizes, which index each input and the result
    through a map. The operands are the inputs and then the run-time sizes.
  }];
  let methods = [
    InterfaceMethod<"", "::llvm::ArrayRef<int64_t>", "getStaticSizes">,
    InterfaceMethod<"", "::mlir::OperandRange", "getDynamicSizes">,
    InterfaceMethod<"", "void", "setStaticSizes",
                    (ins "::llvm::ArrayRef<int64_t>":$sizes)>,
    InterfaceMethod<"", "::mlir::MutableOperandRange", "getDynamicSizesMutable">,
    InterfaceMethod<"", "::mlir::ArrayAttr", "getIndexing">,
    InterfaceMethod<"", "void", "setIndexingAttr",
                    (ins "::mlir::ArrayAttr":$maps)>
  ];
  let extraClassDeclaration = [{
    ::mlir::OperandRange getInputs();
    ::llvm::SmallVector<::mlir::OpFoldResult> getSizes();
    void setSizes(::llvm::ArrayRef<::mlir::OpFoldResult> sizes);
    /// The inputs' maps, then the result's.
    ::llvm::SmallVector<::mlir::AffineMap> getMaps();
    void setMaps(::llvm::ArrayRef<::mlir::AffineMap> maps);
    Layout getInputLayout(unsigned index);
    /// Whether a kernel can read that input through a window.
    bool readsWindows(unsigned index);
    Layout getResultLayout();
    ::mlir::RankedTensorType getResultType();
  }];
}

#endif // SMALTI_BASE_TD
