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

def Smalti_KernelFamily : I32Enum<"KernelFamily", "a kernel family", [
  I32EnumCase<"Ukernel", 0, "ukernel">,
  I32EnumCase<"CooperativeMatrix", 1, "cooperative-matrix">,
  I32EnumCase<"RegisterTile", 2, "register-tile">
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
    | `family` | | `"ukernel"`, `"cooperative-matrix"` or `"register-tile"` |
    | `tile` | M, N, K | What a workgroup or CPU task computes, and its step along K |
    | `subtile` | M, N | What a subgroup (`cooperative-matrix`) or an invocation (`register-tile`) computes |
    | `instruction` | M, N, K | The cooperative-matrix shape, or the ukernel's tile |

    ```mlir
    #smalti.config<family = "register-tile", tile = [64, 64, 16], subtile = [4, 4]>
    ```
  }];
  let parameters = (ins
    OptionalParameter<"::mlir::StringAttr">:$familyName,
    OptionalArrayRefParameter<"int64_t">:$tile,
    OptionalArrayRefParameter<"int64_t">:$subtile,
    OptionalArrayRefParameter<"int64_t">:$instruction
  );
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    std::optional<KernelFamily> getFamily() const;
  }];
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
    InterfaceMethod<"", "::mlir::ArrayAttr", "getIndexing">,
    InterfaceMethod<"", "void", "setIndexingAttr",
                    (ins "::mlir::ArrayAttr":$maps)>
  ];
  let extraClassDeclaration = [{
    ::mlir::OperandRange getInputs();
    ::llvm::SmallVector<::mlir::OpFoldResult> getSizes();
    /// The inputs' maps, then the result's.
    ::llvm::SmallVector<::mlir::AffineMap> getMaps();
    void setMaps(::llvm::ArrayRef<::mlir::AffineMap> maps);
    Layout getInputLayout(unsigned index);
    Layout getResultLayout();
    ::mlir::RankedTensorType getResultType();
  }];
}

#endif // SMALTI_BASE_TD
