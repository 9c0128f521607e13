// Every pass, in the order of the pipelines. Each leaves alone what is already
// past its stage, so a pipeline can resume from the IR of any stage.

#ifndef SMALTI_PASSES_TD
#define SMALTI_PASSES_TD

include "mlir/Pass/PassBase.td"

def RaiseLinalg : Pass<"smalti-raise-linalg", "::mlir::ModuleOp"> {
  let summary = "Raise linalg, tensor and quant ops to Smalti's";
  let description = [{
    Raises contractions, elementwise ops, reductions, softmax, packs, reshapes,
    slices, concatenations and quantizing casts on tensors. Any other op of those
    dialects is an error. Tensors of i1 become ui8.
  }];
  let dependentDialects = ["::smalti::SmaltiDialect",
                           "::smalti::plan::PlanDialect",
                           "::mlir::affine::AffineDialect",
                           "::mlir::tensor::TensorDialect"];
}

def MatchQuantized : Pass<"smalti-match-quantized", "::mlir::ModuleOp"> {
  let summary = "Merge dequantizes and quantizes into the ops between them";
  let description = [{
    A product of dequantized integers becomes an integer product. That changes
    how it rounds, for the better, and is what such a pattern is written to mean.
  }];
}

def CheckProgram : Pass<"smalti-check-program", "::mlir::ModuleOp"> {
  let summary = "Refuse ops and types that Smalti cannot compile";
}

def AttachTarget : Pass<"smalti-attach-target", "::mlir::ModuleOp"> {
  let summary = "Record the device to compile for";
  let description = [{
    A module that already has a target of the same kind keeps it.
  }];
  let options = [
    Option<"target", "target", "std::string", [{"cpu"}],
           "cpu, vulkan, vulkan:N, or a JSON device description or its path">,
    Option<"kind", "kind", "std::string", "",
           "If set, the kind of device that the target must be">,
    ListOption<"without", "without", "std::string",
               "Leave out the features that start with any of these">
  ];
  let dependentDialects = ["::smalti::plan::PlanDialect"];
}

def ReduceToForms : Pass<"smalti-reduce-to-forms", "::mlir::ModuleOp"> {
  let summary = "Rewrite every tensor op as a map or a contraction";
  let description = [{
    If the module has a target, weights are decoded to the type that suits it.
  }];
  let dependentDialects = ["::smalti::SmaltiDialect",
                           "::mlir::affine::AffineDialect",
                           "::mlir::tensor::TensorDialect"];
}

def FuseMaps : Pass<"smalti-fuse-maps", "::mlir::ModuleOp"> {
  let summary = "Merge each chain of maps into one, or into a contraction";
  let description = [{
    The regions are composed as they stand, so every rounding is kept. Reshapes
    move out of the way where loops can merge, and a batch that shares its rhs
    merges into M.
  }];
  let dependentDialects = ["::smalti::plan::PlanDialect",
                           "::mlir::tensor::TensorDialect",
                           "::mlir::affine::AffineDialect"];
}

def ProveFormulas : Pass<"smalti-prove-formulas", "::mlir::ModuleOp"> {
  let summary = "Use cheaper formulas that give the same bits for every input";
  let description = [{
    A map whose inputs have 16 bits or fewer in all is tried on every value. It
    may become fixed-point arithmetic, multiply where it divided, or lose checks
    that never apply.
  }];
}

def MaterializeLayouts
    : Pass<"smalti-materialize-layouts", "::mlir::ModuleOp"> {
  let summary = "Turn tensors with layouts into their physical arrays";
  let description = [{
    Each layout moves from a tensor's type into the maps that index it, since
    upstream passes drop encodings silently.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

def SelectConfig : Pass<"smalti-select-config", "::mlir::ModuleOp"> {
  let summary = "Choose each contraction's kernel family and tiles";
  let description = [{
    Completes each contraction's `#smalti.config`, and checks it against the
    target. A run-time M gets configs for few rows too. The reason for the choice is kept in `smalti.reason`.
  }];
  let options = [
    Option<"config", "config", "std::string", "",
           "The fields of a #smalti.config, for ops that have none">,
    Option<"tuningFile", "tuning", "std::string", "",
           "A file of tuned configs, for ops that have neither">
  ];
  let dependentDialects = ["::smalti::SmaltiDialect"];
}

def AssignLayouts : Pass<"smalti-assign-layouts", "::mlir::ModuleOp"> {
  let summary = "Pack each contraction's operands as its kernel wants them";
  let dependentDialects = ["::mlir::affine::AffineDialect"];
}

def OutlineKernels : Pass<"smalti-outline-kernels", "::mlir::ModuleOp"> {
  let summary = "Split functions into kernels and the plan that runs them";
  let description = [{
    Each inner form becomes a kernel, and equal kernels are shared. Those that
    depend only on constants or weights are dispatched ahead of the calls.
  }];
  let dependentDialects = ["::mlir::tensor::TensorDialect",
                           "::smalti::SmaltiDialect",
                           "::smalti::plan::PlanDialect",
                           "::mlir::affine::AffineDialect",
                           "::mlir::memref::MemRefDialect"];
}

def GenerateKernels : Pass<"smalti-generate-kernels", "::mlir::ModuleOp"> {
  let summary = "Write each kernel out as loops over tiles";
  let dependentDialects = ["::smalti::tile::TileDialect",
                           "::mlir::arith::ArithDialect",
                           "::mlir::math::MathDialect",
                           "::mlir::scf::SCFDialect",
                           "::mlir::vector::VectorDialect"];
}

def SimplifyKernels : Pass<"tile-simplify", "::mlir::ModuleOp"> {
  let summary = "Fold, share and hoist the ops of tile-level kernels";
  let description = [{
    Unlike `--canonicalize`, this brings in no new kinds of op and leaves the
    kernel's structure as it was generated.
  }];
}

def ExpandFunctions : Pass<"tile-expand-functions", "::mlir::ModuleOp"> {
  let summary = "Compute math functions of f32 without a library";
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::math::MathDialect"];
}

def ExpandConversions : Pass<"tile-expand-conversions", "::mlir::ModuleOp"> {
  let summary = "Convert narrow floats with integer code";
  let description = [{
    Only a conversion, or a rounding to an integer, that the target is known to
    get exactly right is kept.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::math::MathDialect"];
}

def ExpandDivisions : Pass<"tile-expand-divisions", "::mlir::ModuleOp"> {
  let summary = "Make a GPU's f32 division exact";
  let description = [{
    Vulkan's is good to 2.5 ULP, so the quotient is corrected in integers. One
    that is only rounded further is corrected only near a tie.
  }];
  let dependentDialects = ["::mlir::math::MathDialect", "::mlir::scf::SCFDialect",
                           "::mlir::vector::VectorDialect"];
}

def ExpandNibbles : Pass<"tile-expand-nibbles", "::mlir::ModuleOp"> {
  let summary = "Move a CPU kernel's 4-bit elements as bytes";
  let dependentDialects = ["::mlir::scf::SCFDialect",
                           "::mlir::vector::VectorDialect"];
}

def SplitVectors : Pass<"tile-split-vectors", "::mlir::ModuleOp"> {
  let summary = "Rewrite a GPU kernel in scalars of 32 bits or more";
  let description = [{
    Vectors remain only as the whole words that loads and stores move, so a
    kernel needs no 8- or 16-bit arithmetic.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::math::MathDialect",
                           "::mlir::scf::SCFDialect",
                           "::mlir::vector::VectorDialect"];
}

def ConvertTileToSPIRV : Pass<"convert-tile-to-spirv", "::mlir::ModuleOp"> {
  let summary = "Convert each kernel to a spirv.module";
  let dependentDialects = ["::mlir::spirv::SPIRVDialect"];
}

def ConvertTileToLLVM : Pass<"convert-tile-to-llvm", "::mlir::ModuleOp"> {
  let summary = "Convert each kernel to the LLVM dialect";
  let dependentDialects = ["::mlir::LLVM::LLVMDialect",
                           "::mlir::cf::ControlFlowDialect"];
}

#endif // SMALTI_PASSES_TD
