#include "MapTiling.h"
#include "Product.h"
#include "Windows.h"
#include "smalti/Passes.h"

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

namespace {
/// The calls that one variant of a kernel serves.
struct Specialty {
  /// Null for a map.
  ConfigAttr config = {};
  /// Whether it takes a run-time N and K to be multiples of `kAlignedSize`.
  bool isAligned = false;
  /// Whether it is the one for every call that is left.
  bool isLast = false;
  /// Whether it reads a contraction's copy of the lhs.
  bool readsCopy = false;
  /// Whether it does nothing, for a call that does not need a map.
  bool isIdle = false;
};

using Conditions = llvm::SmallSetVector<AffineExpr, 4>;
} // namespace

static constexpr int64_t kAlignedSize = 32;

/// Adds what must be at least 0 for `specialty` to hold.
static FailureOr<Operands> getOperands(FormOp op,
                                       const KernelArguments &arguments,
                                       const Specialty &specialty,
                                       Conditions &conditions) {
  Operands operands;
  Layout result = op.getResultLayout();
  for (auto [dim, size] : llvm::enumerate(op.getSizes())) {
    FailureOr<Index> index = arguments.getIndex(size);
    if (failed(index))
      return failure();
    size_t fromLast = op.getStaticSizes().size() - 1 - dim;
    if (specialty.isAligned && fromLast < 2 && !index->isConstant()) {
      conditions.insert(
          (0 - index->mod(kAlignedSize)).getExpr(op.getContext()));
      index = index->floorDiv(kAlignedSize) * kAlignedSize;
    }
    if (specialty.config && specialty.config.getUpTo() != 0 && fromLast == 2)
      conditions.insert(
          (specialty.config.getUpTo() - *index).getExpr(op.getContext()));
    if (specialty.readsCopy && fromLast == 2)
      conditions.insert((*index - cast<ContractionOp>(*op).getCopiedFrom())
                            .getExpr(op.getContext()));
    operands.sizes.push_back(*index);
    operands.padded.push_back(result.separates(dim)
                                  ? index->roundUp(result.getPadMultiple(dim))
                                  : *index);
  }
  for (auto [index, input] : llvm::enumerate(op.getInputs())) {
    if (!isa<BlockArgument>(input) && !op.readsWindows(index))
      return op.emitOpError(
          "must read its factors and any seed from arguments");
    FailureOr<View> view =
        arguments.getView(input, op.getInputLayout(index), operands.sizes);
    if (failed(view))
      return failure();
    operands.inputs.push_back(*view);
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
  FailureOr<View> output = arguments.getOutput(
      op, op->getParentOfType<plan::VariantOp>().getPartAttr(), operands.sizes);
  if (failed(output))
    return failure();
  operands.output = *output;
  return operands;
}

/// Leaves the op with one lhs: its own, or the copy.
static void resolveCopy(ContractionOp op, bool readsCopy) {
  Value copy = op.getCopy();
  if (!copy)
    return;
  FormOp form = op;
  SmallVector<AffineMap> maps = form.getMaps();
  auto *own = maps.end() - 2 - op.getEpilogueInputs().size();
  AffineMap map = *own;
  maps.erase(own);
  form.setMaps(maps);
  op.getCopyMutable().clear();
  if (readsCopy)
    op.setFactor(Side::Lhs, copy, map);
}

static FailureOr<Launch> generateProduct(KernelBuilder &builder,
                                         ContractionOp op, ConfigAttr config,
                                         const Operands &operands) {
  Product product{operands,     op,           config,
                  op.getDimM(), op.getDimN(), op.getDimK()};
  if (operands.output.isImage &&
      operands.output.axes.back().dim != static_cast<int>(product.n))
    return op.emitOpError("can write only a texture that is packed along N");
  switch (*config.getFamily()) {
  case KernelFamily::Ukernel:
    return generateUkernelProduct(builder, product);
  case KernelFamily::CooperativeMatrix:
  case KernelFamily::DirectMatrix:
    return generateMatrixProduct(builder, product);
  case KernelFamily::RegisterTile:
    return generateRegisterProduct(builder, product);
  case KernelFamily::MatrixVector:
    return generateVectorProduct(builder, product);
  }
  llvm_unreachable("every family is handled");
}

static std::string explain(FormOp op, const Specialty &specialty,
                           const Launch &launch) {
  auto describe = [](Type type) {
    return debugString(cast<ShapedType>(type).getElementType()) +
           (getImage(type) ? " texture" : "");
  };
  std::string text = llvm::formatv(
      "{0}: {1} ({2}) -> {3}: {4}",
      op->getParentOfType<plan::KernelOp>().getSymName(),
      formatShape(op.getStaticSizes()),
      llvm::join(llvm::map_range(op.getInputs().getTypes(), describe), ", "),
      describe(op.getResultType()), launch.summary);
  if (specialty.config && specialty.config.getUpTo() != 0)
    text += llvm::formatv("; M is at most {0}", specialty.config.getUpTo());
  else if (auto reason = op->getAttrOfType<StringAttr>(kReasonAttrName))
    text += "; " + reason.str();
  return text;
}

/// A GPU's 32-bit indices are much the faster, so they are used wherever they
/// suffice. Where that depends on the call, the last variant has a copy with
/// wide ones.
static LogicalResult chooseIndexWidth(plan::VariantOp variant,
                                      Operands &operands, const Launch &launch,
                                      bool isLast, Conditions &conditions) {
  plan::TargetAttr target = plan::getTarget(variant);
  Indices extremes = {launch.tasks * launch.workgroupSize};
  extremes.append(operands.padded);
  // A kernel may divide a size that is far past any of its buffers.
  for (unsigned size : llvm::seq(variant.getKernel().getNumSizes()))
    extremes.emplace_back(getAffineSymbolExpr(size, variant.getContext()));
  for (const View *view : listViews(operands))
    extremes.push_back(view->capacity *
                       llvm::divideCeilSigned(view->getElementBits(), 8));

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
  if (isLast && !conditions.empty() && target.has("int64"))
    variant->getBlock()->getOperations().insertAfter(variant->getIterator(),
                                                     variant->clone());
  variant.setIndexBits(32);
  return success();
}

static LogicalResult generate(plan::VariantOp variant,
                              const Specialty &specialty,
                              plan::TargetAttr target) {
  FormOp op = *variant.getOps<FormOp>().begin();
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

  if (auto contraction = dyn_cast<ContractionOp>(*op))
    resolveCopy(contraction, specialty.readsCopy);
  Conditions conditions;
  FailureOr<Operands> operands = getOperands(
      op, {body, kernel.getNumBuffers() - 1}, specialty, conditions);
  if (failed(operands))
    return failure();
  auto map = dyn_cast<MapOp>(*op);
  if (specialty.isIdle) {
    ArrayRef<int64_t> needed = *map.getNeededFrom();
    conditions.insert(
        (needed[1] - 1 - operands->sizes[needed[0]]).getExpr(op.getContext()));
  }
  FailureOr<Launch> launch =
      specialty.isIdle ? Launch{0, target.isCpu() ? 0 : 1, 0, ""}
      : !map           ? generateProduct(builder, cast<ContractionOp>(*op),
                                         specialty.config, *operands)
      : map.getRows()  ? generateRows(builder, map, *operands)
                       : generateMap(builder, map, *operands);
  if (failed(launch))
    return failure();
  plan::YieldOp::create(builder);

  variant.setTasks(AffineMap::get(0, kernel.getNumSizes(),
                                  launch->tasks.getExpr(op.getContext())));
  if (!specialty.isIdle)
    variant.setExplanation(explain(op, specialty, *launch));
  variant.setWorkgroupSize(launch->workgroupSize);
  variant.setSubgroupSize(launch->subgroupSize);
  variant.removePartAttr();
  tensorBody.erase();
  if (!target.isCpu() && failed(chooseIndexWidth(variant, *operands, *launch,
                                                 specialty.isLast, conditions)))
    return failure();
  if (!conditions.empty())
    variant.setWhenAttr(IntegerSetAttr::get(
        IntegerSet::get(0, kernel.getNumSizes(), conditions.getArrayRef(),
                        SmallVector<bool>(conditions.size(), false))));
  return success();
}

static FailureOr<SmallVector<Specialty>>
listSpecialties(FormOp form, plan::TargetAttr target) {
  auto op = dyn_cast<ContractionOp>(*form);
  if (!op) {
    SmallVector<Specialty> specialties = {{.isLast = true}};
    if (cast<MapOp>(*form).getNeededFrom())
      specialties.insert(specialties.begin(), {.isIdle = true});
    return specialties;
  }
  FailureOr<SmallVector<ConfigAttr>> configs = getCheckedConfigs(op, target);
  if (failed(configs))
    return failure();
  // A GPU reads an unpadded lhs well only if it knows the rows to be aligned.
  auto isPadded = [&](Side side) {
    return op.getFactorLayout(side).getPadMultiple(op.getDimK()) > 1;
  };
  bool gainsByAligning = !target.isCpu() &&
                         ShapedType::isDynamic(op.getStaticSizes().back()) &&
                         isPadded(Side::Rhs) && !isPadded(Side::Lhs);
  SmallVector<Specialty> specialties;
  ConfigAttr general = configs->back();
  for (ConfigAttr config : *configs) {
    bool readsCopy =
        op.getCopy() &&
        (config.getUpTo() == 0 ||
         config.getUpTo() >= static_cast<int64_t>(op.getCopiedFrom()));
    specialties.push_back({.config = config,
                           .isAligned = gainsByAligning,
                           .readsCopy = readsCopy});
    if (op.getCopy() && !readsCopy)
      general = config.withUpTo(0);
  }
  if (gainsByAligning && configs->size() > 1)
    specialties.push_back({configs->front()});
  if (gainsByAligning && op.getCopy())
    specialties.push_back({.config = configs->back(), .readsCopy = true});
  if (gainsByAligning || op.getCopy())
    specialties.push_back({general});
  specialties.back().isLast = true;
  return specialties;
}

static LogicalResult generateVariants(plan::VariantOp general,
                                      plan::TargetAttr target) {
  auto forms = general.getOps<FormOp>();
  if (forms.empty())
    return success();
  FailureOr<SmallVector<Specialty>> specialties =
      listSpecialties(*forms.begin(), target);
  if (failed(specialties))
    return failure();
  for (const Specialty &specialty : *specialties)
    if (failed(generate(
            specialty.isLast
                ? general
                : cast<plan::VariantOp>(OpBuilder(general).clone(*general)),
            specialty, target)))
      return failure();
  return success();
}

namespace {
struct GenerateKernels : smalti::impl::GenerateKernelsBase<GenerateKernels> {
  void runOnOperation() override {
    plan::TargetAttr target = plan::getTarget(getOperation());
    if (!target)
      return signalPassFailure();
    for (plan::VariantOp variant : plan::getVariants(getOperation()))
      if (failed(generateVariants(variant, target)))
        return signalPassFailure();
  }
};
} // namespace
