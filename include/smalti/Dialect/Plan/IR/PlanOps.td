#ifndef SMALTI_PLAN_OPS_TD
#define SMALTI_PLAN_OPS_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Plan_Dialect : Dialect {
  let name = "plan";
  let cppNamespace = "::smalti::plan";
  let summary = "Kernels, and the straight-line plan that dispatches them";
  let description = [{
    A planned `func.func` takes and returns memrefs. It reads its run-time sizes
    with `memref.dim`, combines them with `affine.apply`, checks them with
    `plan.require`, makes buffers with `memref.alloc` and `plan.constant`, and
    runs kernels with `plan.dispatch`. It has no control flow: each dispatch
    picks among its kernel's variants by size. An `index` argument is a size too.
    A result's `plan.in_place` lists the arguments whose memory it may be given.
  }];
  let useDefaultAttributePrinterParser = 1;
}

class Plan_Op<string mnemonic, list<Trait> traits = []>
    : Op<Plan_Dialect, mnemonic, traits>;

def Plan_Stage : I32EnumAttr<"Stage", "when a dispatch runs", [
  I32EnumAttrCase<"Load", 0, "load">,
  I32EnumAttrCase<"Bind", 1, "bind">,
  I32EnumAttrCase<"Call", 2, "call">
]> {
  let cppNamespace = "::smalti::plan";
}

def Plan_TargetAttr : AttrDef<Plan_Dialect, "Target"> {
  let mnemonic = "target";
  let summary = "The device that a module is compiled for";
  let description = [{
    The device's JSON description as an attribute, kept on the module as
    `plan.target`.

    ```mlir
    #plan.target<"vulkan", model = "Some GPU",
        features = ["cooperative-matrix 16x16x16 f16 f16 f32", "subgroup-size 32"],
        limits = {"push-constant-bytes" = 128, "shared-bytes" = 49152, "workgroup-size" = 1024}>
    ```
  }];
  let parameters = (ins
    StringRefParameter<>:$kind,
    StringRefParameter<>:$model,
    "::mlir::ArrayAttr":$features,
    "::mlir::DictionaryAttr":$limits
  );
  let assemblyFormat = [{
    `<` $kind `,` `model` `=` $model `,` `features` `=` $features `,`
    `limits` `=` $limits `>`
  }];
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    bool isCpu() const { return getKind() == "cpu"; }
    bool has(::llvm::StringRef feature) const;
    /// What follows `name` and a space, in each feature that starts so.
    ::llvm::SmallVector<::llvm::StringRef>
    getFeatureValues(::llvm::StringRef name) const;
    /// The limit, or a modest value where the description has none.
    int64_t getLimit(::llvm::StringRef name) const;
    int64_t getSubgroupSize() const;
    /// The M, N and K of its cooperative matrices of these types, largest first.
    ::llvm::SmallVector<::llvm::SmallVector<int64_t, 3>>
    getMatrixShapes(::mlir::Type factor, ::mlir::Type sum) const;
    FragmentSteps getFragmentOrder(::mlir::Type factor,
                                   ::llvm::ArrayRef<int64_t> shape) const;
    bool hasFusedMultiplyAdd() const { return has("fma") || has("aarch64"); }
    /// Whether its f16 arithmetic and conversions round as IEEE 754 has it.
    bool hasExactHalves() const {
      return has("float16") && has("float16-subnormals") && has("float16-round-to-even");
    }
  }];
}

def Plan_KernelOp : Plan_Op<"kernel", [Symbol, IsolatedFromAbove, NoTerminator,
    SingleBlock, NoRegionArguments, HasParent<"::mlir::ModuleOp">]> {
  let summary = "Interchangeable variants of one computation";
  let description = [{
    The type lists the buffers that the kernel reads and its run-time sizes,
    then the buffers that it writes. A dispatch runs the first variant whose
    condition holds. `product_sizes` maps the run-time sizes to those of a
    product's loops, from which the tools work out rates.
  }];
  let arguments = (ins
    SymbolNameAttr:$sym_name,
    TypeAttrOf<FunctionType>:$function_type,
    OptionalAttr<AffineMapAttr>:$product_sizes
  );
  let regions = (region SizedRegion<1>:$variants);
  let assemblyFormat = [{
    $sym_name `:` $function_type attr-dict-with-keyword $variants
  }];
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    unsigned getNumSizes();
    /// Those read and those written.
    unsigned getNumBuffers();
    ::llvm::SmallVector<::mlir::MemRefType> getBufferTypes();
  }];
}

def Plan_VariantOp : Plan_Op<"variant", [IsolatedFromAbove,
    HasParent<"KernelOp">, SingleBlockImplicitTerminator<"YieldOp">]> {
  let summary = "One way to run a kernel";
  let description = [{
    `when` and `tasks` take the kernel's run-time sizes as symbols. `tasks` is
    the number of workgroups, or of CPU tasks. `features` and `limits` are what
    the variant needs of the device. If its form writes only a part of the
    kernel's buffer, `part` maps the sizes to where that starts, and then to the
    buffer's shape.

    The body goes through three stages:

    1. One inner form, on the kernel's inputs as tensors and its sizes.
    2. `tile` ops, on the kernel's buffers (read, then written) and its sizes.
    3. A `spirv.module`, a `builtin.module` of the LLVM dialect, or a
       `plan.spirv`.
  }];
  let arguments = (ins
    OptionalAttr<IntegerSetAttr>:$when,
    OptionalAttr<AffineMapAttr>:$tasks,
    DefaultValuedStrAttr<StrAttr, "">:$explanation,
    DefaultValuedAttr<I64Attr, "64">:$index_bits,
    DefaultValuedAttr<I64Attr, "0">:$workgroup_size,
    DefaultValuedAttr<I64Attr, "0">:$subgroup_size,
    DefaultValuedAttr<I64Attr, "0">:$scratch_bytes,
    OptionalAttr<StrArrayAttr>:$features,
    OptionalAttr<DictionaryAttr>:$limits,
    OptionalAttr<AffineMapAttr>:$part
  );
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    (`when` $when^)? (`tasks` $tasks^)? attr-dict-with-keyword $region
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    KernelOp getKernel() { return (*this)->getParentOfType<KernelOp>(); }
    /// The name of its entry point, unique within the module.
    std::string getEntryName();
    /// Whether the body is at stage 2.
    bool isTiled();
  }];
}

def Plan_YieldOp : Plan_Op<"yield", [Pure, Terminator, HasParent<"VariantOp">]> {
  let summary = "The end of a variant, with its results while they are tensors";
  let arguments = (ins Variadic<AnyRankedTensor>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
  let builders = [OpBuilder<(ins), [{ /* No values. */ }]>];
}

def Plan_SpirvOp : Plan_Op<"spirv", [HasParent<"VariantOp">]> {
  let summary = "A ready-made SPIR-V kernel";
  let description = [{
    The words of a compute shader, such as glslang makes. Its push constants are
    64 bits each: the addresses of the kernel's buffers, its sizes, and a number
    to add to the x of the workgroup ID.
  }];
  let arguments = (ins StrAttr:$entry, I32ElementsAttr:$words);
  let assemblyFormat = "$entry $words attr-dict";
}

def Plan_DispatchOp : Plan_Op<"dispatch", [AttrSizedOperandSegments,
    DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Runs a kernel, after all earlier dispatches";
  let description = [{
    One `at load` runs when the module loads, and one `at bind` when the
    function's weights are bound, or else in each call. Those make up the
    initializer: what they write is kept, and what only they read is dropped.

    ```mlir
    plan.dispatch @matmul_0[%m] (%a, %b) -> (%y)
        : (memref<?x8xf32>, memref<8x3xf32>) -> memref<?x3xf32>
    ```
  }];
  let arguments = (ins
    FlatSymbolRefAttr:$kernel,
    Arg<Variadic<AnyMemRef>, "", [MemRead]>:$inputs,
    Variadic<Index>:$sizes,
    Arg<Variadic<AnyMemRef>, "", [MemWrite]>:$outputs,
    DefaultValuedAttr<Plan_Stage, "Stage::Call">:$stage
  );
  let assemblyFormat = [{
    $kernel (`[` $sizes^ `]`)? ` ` `(` $inputs `)` `->` `(` $outputs `)`
    (`at` $stage^)? attr-dict
    `:` functional-type($inputs, $outputs)
  }];
}

def Plan_ConstantOp : Plan_Op<"constant", [Pure]> {
  let summary = "A buffer that is filled when the module loads";
  let arguments = (ins ElementsAttr:$value);
  let results = (outs AnyStaticShapeMemRef:$result);
  let assemblyFormat = "$value attr-dict `->` type($result)";
  let hasVerifier = 1;
}

def Plan_ViewOp : Plan_Op<"view", [Pure]> {
  let summary = "A buffer's memory with another shape";
  let description = [{
    There is one size for each `?` in the result. Guards see to it that both
    have the same number of elements.

    ```mlir
    %v = plan.view %b [%rows] : memref<?x4x8xf32> -> memref<?x32xf32>
    ```
  }];
  let arguments = (ins AnyMemRef:$source, Variadic<Index>:$sizes);
  let results = (outs AnyMemRef:$result);
  let assemblyFormat = [{
    $source (` ` `[` $sizes^ `]`)? attr-dict `:` type($source) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Plan_RequireOp : Plan_Op<"require"> {
  let summary = "Refuses a call unless two sizes are equal";
  let description = [{
    With `at_most`, the first may also be the smaller. The message names it.

    ```mlir
    plan.require %rows, %k, "dimension 0 of input 1"
    ```
  }];
  let arguments = (ins Index:$size, Index:$expected, StrAttr:$message,
                       UnitAttr:$at_most);
  let assemblyFormat = "$size `,` (`at_most` $at_most^)? $expected `,` $message attr-dict";
}

#endif // SMALTI_PLAN_OPS_TD
