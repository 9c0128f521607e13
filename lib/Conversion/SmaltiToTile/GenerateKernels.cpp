#include "Generators.h"
#include "smalti/Dialect/Smalti/Transforms/Config.h"
#include "smalti/Passes.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Support/DebugStringHelper.h"
#include "llvm/Support/FormatVariadic.h"

namespace smalti {
#define GEN_PASS_DEF_GENERATEKERNELS
#include "smalti/Passes.h.inc"
} // namespace smalti

using namespace smalti;

/// Leaves 32-bit indices room to run a tile past the end without wrapping.
static constexpr int64_t kMaxNarrowIndex = (int64_t{1} << 31) - (1 << 24);

/// `size` in terms of the kernel's sizes, which are the block's last arguments.
static std::optional<Index> getIndex(OpFoldResult size, unsigned firstSize) {
  if (std::optional<int64_t> constant = getConstantIntValue(size))
    return Index(*constant);
  MLIRContext *context = cast<Value>(size).getContext();
  if (auto argument = dyn_cast<BlockArgument>(cast<Value>(size)))
    return Index(
        getAffineSymbolExpr(argument.getArgNumber() - firstSize, context));
  auto apply = cast<Value>(size).getDefiningOp<affine::AffineApplyOp>();
  if (!apply)
    return std::nullopt;
  SmallVector<AffineExpr> operands;
  for (Value operand : apply.getOperands()) {
    std::optional<Index> index = getIndex(operand, firstSize);
    if (!index)
      return std::nullopt;
    operands.push_back(index->getExpr(context));
  }
  unsigned dims = apply.getMap().getNumDims();
  return Index(apply.getMap().getResult(0).replaceDimsAndSymbols(
      ArrayRef(operands).take_front(dims),
      ArrayRef(operands).drop_front(dims)));
}

static FailureOr<Operands> getOperands(FormOp op, unsigned inputCount,
                                       Block &body) {
  Operands operands;
  Layout result = op.getResultLayout();
  for (auto [dim, size] : llvm::enumerate(op.getSizes())) {
    std::optional<Index> index = getIndex(size, inputCount);
    if (!index)
      return op.emitOpError("has a size that is not an affine.apply");
    operands.sizes.push_back(*index);
    operands.padded.push_back(result.separates(dim)
                                  ? index->roundUp(result.getPadMultiple(dim))
                                  : *index);
  }
  for (auto [index, input] : llvm::enumerate(op.getInputs())) {
    auto argument = dyn_cast<BlockArgument>(input);
    if (!argument)
      return op.emitOpError("must read only the kernel's arguments");
    operands.inputs.push_back(
        View::get(body.getArgument(argument.getArgNumber()),
                  cast<ShapedType>(input.getType()), op.getInputLayout(index),
                  operands.sizes));
  }
  if (auto map = dyn_cast<MapOp>(*op); map && map.getRandom()) {
    View &bits = operands.inputs.back();
    bits =
        View::get(bits.memory,
                  RankedTensorType::get(op.getStaticSizes(),
                                        IntegerType::get(op.getContext(), 32)),
                  Layout::getRowMajor(operands.sizes.size()), operands.sizes);
    bits.isRandom = true;
  }
  operands.output = View::get(body.getArgument(inputCount), op.getResultType(),
                              result, operands.sizes);
  return operands;
}

static FailureOr<Launch> generateProduct(KernelBuilder &builder,
                                         ContractionOp op,
                                         const Operands &operands) {
  FailureOr<ConfigAttr> config = getCheckedConfig(op, builder.getTarget());
  if (failed(config))
    return failure();
  Product product{operands,     op,           *config,
                  op.getDimM(), op.getDimN(), op.getDimK()};
  if (config->getFamily() == KernelFamily::CooperativeMatrix)
    return generateMatrixProduct(builder, product);
  if (config->getFamily() == KernelFamily::RegisterTile)
    return generateRegisterProduct(builder, product);
  if (!isPackedForUkernel(op, builder.getTarget()))
    return op.emitOpError("is not packed for its ukernel; run "
                          "--smalti-assign-layouts before outlining");
  return generateUkernelProduct(builder, product);
}

static std::string explain(FormOp op, const Launch &launch) {
  auto describe = [](Type type) {
    return debugString(cast<ShapedType>(type).getElementType());
  };
  SmallVector<int64_t> sizes(op.getStaticSizes());
  if (auto k = op->getAttrOfType<IntegerAttr>(kUnpaddedAttrName);
      k && !sizes.empty())
    sizes.back() = k.getValue().getSExtValue();
  std::string text = llvm::formatv(
      "{0}: {1} ({2}) -> {3}: {4}",
      op->getParentOfType<plan::KernelOp>().getSymName(), formatShape(sizes),
      llvm::join(llvm::map_range(op.getInputs().getTypes(), describe), ", "),
      describe(op.getResultType()), launch.summary);
  if (auto reason = op->getAttrOfType<StringAttr>(kReasonAttrName))
    text += "; " + reason.str();
  return text;
}

/// A GPU's 32-bit indices are much the faster, so they are used wherever they
/// suffice. Where that depends on the call, there is a variant for each width.
static LogicalResult chooseIndexWidth(plan::VariantOp variant,
                                      const Operands &operands,
                                      const Launch &launch,
                                      plan::TargetAttr target) {
  Indices extremes = {launch.tasks * launch.workgroupSize};
  extremes.append(operands.padded);
  for (const View &view :
       llvm::concat<const View>(operands.inputs, ArrayRef(operands.output)))
    if (!view.axes.empty())
      extremes.push_back(view.axes[0].extent * view.axes[0].stride *
                         llvm::divideCeilSigned(view.getElementBits(), 8));

  llvm::SmallSetVector<AffineExpr, 4> conditions;
  for (Index extreme : extremes) {
    if (!extreme.isConstant()) {
      conditions.insert(
          (kMaxNarrowIndex - extreme).getExpr(variant.getContext()));
    } else if (extreme.getConstant() > kMaxNarrowIndex) {
      if (!target.has("int64"))
        return emitError(variant.getLoc()) << "a tensor of 2 GiB or more needs "
                                              "a device with 64-bit integers";
      return success();
    }
  }
  if (!conditions.empty()) {
    if (target.has("int64"))
      variant->getBlock()->getOperations().insertAfter(variant->getIterator(),
                                                       variant->clone());
    variant.setWhenAttr(IntegerSetAttr::get(IntegerSet::get(
        0, variant.getKernel().getNumSizes(), conditions.getArrayRef(),
        SmallVector<bool>(conditions.size(), false))));
  }
  variant.setIndexBits(32);
  return success();
}

static LogicalResult generate(plan::VariantOp variant, FormOp op,
                              plan::TargetAttr target) {
  plan::KernelOp kernel = variant.getKernel();
  Block &tensorBody = *variant.getBody();
  FunctionType type = kernel.getFunctionType();
  if (type.getNumResults() != 1 ||
      tensorBody.getNumArguments() != type.getNumInputs() ||
      !llvm::equal(tensorBody.back().getOperands(), op->getResults()))
    return variant.emitOpError("must yield one inner form of its arguments");

  Block &body = variant.getRegion().emplaceBlock();
  for (unsigned i = 0; i < kernel.getNumBuffers(); ++i)
    body.addArgument(tile::MemoryType::get(op.getContext()), op.getLoc());
  for (unsigned i = 0; i < kernel.getNumSizes(); ++i)
    body.addArgument(IndexType::get(op.getContext()), op.getLoc());
  KernelBuilder builder(op.getLoc(), target,
                        body.getArguments().take_back(kernel.getNumSizes()));
  builder.setInsertionPointToStart(&body);

  FailureOr<Operands> operands =
      getOperands(op, kernel.getNumBuffers() - 1, body);
  if (failed(operands))
    return failure();
  auto map = dyn_cast<MapOp>(*op);
  FailureOr<Launch> launch =
      !map ? generateProduct(builder, cast<ContractionOp>(*op), *operands)
      : map.getMaximum() ? generateMaximum(builder, map, *operands)
                         : generateMap(builder, map, *operands);
  if (failed(launch))
    return failure();
  plan::YieldOp::create(builder);

  variant.setTasks(AffineMap::get(0, kernel.getNumSizes(),
                                  launch->tasks.getExpr(op.getContext())));
  variant.setExplanation(explain(op, *launch));
  variant.setWorkgroupSize(launch->workgroupSize);
  variant.setSubgroupSize(launch->subgroupSize);
  tensorBody.erase();
  return target.isCpu() ? success()
                        : chooseIndexWidth(variant, *operands, *launch, target);
}

namespace {
struct GenerateKernels : smalti::impl::GenerateKernelsBase<GenerateKernels> {
  void runOnOperation() override {
    plan::TargetAttr target = plan::getTarget(getOperation());
    if (!target)
      return signalPassFailure();
    for (plan::VariantOp variant : plan::getVariants(getOperation()))
      if (auto forms = variant.getOps<FormOp>();
          !forms.empty() && failed(generate(variant, *forms.begin(), target)))
        return signalPassFailure();
  }
};
} // namespace
