#include "smalti/Dialect/Plan/IR/Plan.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace smalti;
using namespace smalti::plan;

#include "smalti/Dialect/Plan/IR/PlanDialect.cpp.inc"
#include "smalti/Dialect/Plan/IR/PlanEnums.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "smalti/Dialect/Plan/IR/PlanAttrs.cpp.inc"
#define GET_OP_CLASSES
#include "smalti/Dialect/Plan/IR/PlanOps.cpp.inc"

void PlanDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "smalti/Dialect/Plan/IR/PlanAttrs.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "smalti/Dialect/Plan/IR/PlanOps.cpp.inc"
      >();
}

unsigned KernelOp::getNumSizes() {
  return llvm::count_if(getFunctionType().getInputs(),
                        llvm::IsaPred<IndexType>);
}

unsigned KernelOp::getNumBuffers() {
  FunctionType type = getFunctionType();
  return type.getNumInputs() + type.getNumResults() - getNumSizes();
}

SmallVector<MemRefType> KernelOp::getBufferTypes() {
  FunctionType type = getFunctionType();
  return llvm::map_to_vector(
      llvm::concat<const Type>(type.getInputs().drop_back(getNumSizes()),
                               type.getResults()),
      llvm::CastTo<MemRefType>);
}

LogicalResult KernelOp::verifyRegions() {
  if (getBody()->empty() || !llvm::all_of(*getBody(), llvm::IsaPred<VariantOp>))
    return emitOpError("expected one or more variants, and nothing else");
  FunctionType type = getFunctionType();
  if (!all_of(type.getInputs().drop_back(getNumSizes()),
              llvm::IsaPred<MemRefType>) ||
      !all_of(type.getResults(), llvm::IsaPred<MemRefType>))
    return emitOpError(
        "expected a type from memrefs and then sizes, to memrefs");
  if (std::optional<AffineMap> sizes = getProductSizes();
      sizes &&
      (sizes->getNumDims() != 0 || sizes->getNumSymbols() != getNumSizes()))
    return emitOpError("expected 'product_sizes' to take the sizes as symbols");
  return success();
}

LogicalResult VariantOp::verify() {
  unsigned sizes = getKernel().getNumSizes();
  if (std::optional<AffineMap> tasks = getTasks();
      tasks && (tasks->getNumDims() != 0 || tasks->getNumSymbols() != sizes ||
                tasks->getNumResults() != 1))
    return emitOpError("expected 'tasks' to map the kernel's ")
           << sizes << " sizes, as symbols, to one number";
  if (std::optional<IntegerSet> when = getWhen();
      when && (when->getNumDims() != 0 || when->getNumSymbols() != sizes))
    return emitOpError("expected 'when' to take the kernel's ")
           << sizes << " sizes as symbols";
  if (std::optional<AffineMap> part = getPart();
      part && (part->getNumDims() != 0 || part->getNumSymbols() != sizes))
    return emitOpError("expected 'part' to take the kernel's ")
           << sizes << " sizes as symbols";
  if (getIndexBits() != 32 && getIndexBits() != 64)
    return emitOpError("expected 'index_bits' to be 32 or 64");
  if (getLimits() && !llvm::all_of(getLimitsAttr(), [](NamedAttribute limit) {
        return isa<IntegerAttr>(limit.getValue());
      }))
    return emitOpError("expected 'limits' to be integers");
  if (isTiled() &&
      getRegion().getNumArguments() != getKernel().getNumBuffers() + sizes)
    return emitOpError("expected an argument for each buffer and size");
  return success();
}

std::string VariantOp::getEntryName() {
  KernelOp kernel = getKernel();
  return (kernel.getSymName() + "_" +
          Twine(
              std::distance(kernel.getBody()->begin(), (*this)->getIterator())))
      .str();
}

bool VariantOp::isTiled() {
  return getTasks() && getRegion().getNumArguments() != 0;
}

LogicalResult DispatchOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto kernel =
      symbols.lookupNearestSymbolFrom<KernelOp>(*this, getKernelAttr());
  if (!kernel)
    return emitOpError("expected ")
           << getKernelAttr() << " to be a plan.kernel";
  auto type = FunctionType::get(
      getContext(), getOperands().drop_back(getOutputs().size()).getTypes(),
      getOutputs().getTypes());
  if (type == kernel.getFunctionType())
    return success();
  InFlightDiagnostic error = emitOpError("expected the kernel's type, not ");
  error << type;
  error.attachNote(kernel.getLoc())
      << "the kernel has type " << kernel.getFunctionType();
  return error;
}

LogicalResult ViewOp::verify() {
  if (getSizes().size() != getType().getNumDynamicDims() ||
      getType().getElementType() != getSource().getType().getElementType())
    return emitOpError("expected one size for each '?', and one element type");
  return success();
}

LogicalResult ConstantOp::verify() {
  ShapedType type = getValue().getShapedType();
  if (type.getShape() != getType().getShape() ||
      type.getElementType() != getType().getElementType())
    return emitOpError("expected a value of the buffer's shape and type");
  return success();
}

SmallVector<VariantOp> plan::getVariants(ModuleOp module) {
  SmallVector<VariantOp> variants;
  for (KernelOp kernel : module.getOps<KernelOp>())
    llvm::append_range(variants, kernel.getOps<VariantOp>());
  return variants;
}
