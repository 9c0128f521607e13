#include "smalti/Dialect/Smalti/Transforms/Config.h"
#include "smalti/Passes.h"
#include "smalti/Target/Ukernels.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace smalti {
#define GEN_PASS_DEF_ASSIGNLAYOUTS
#include "smalti/Passes.h.inc"
} // namespace smalti

using namespace smalti;

/// A GPU loads this much at once, from an address aligned to it.
static constexpr int64_t kGpuLoadBits = 128;

namespace {
/// A side in panels of `rows` rows (or columns) by `depth` along K.
struct Packing {
  Type element;
  int64_t rows;
  int64_t depth;
  /// Whether the side is not already good enough.
  bool isNeeded;
};
} // namespace

static bool isKnownMultiple(OpFoldResult size, int64_t divisor) {
  if (std::optional<int64_t> constant = getConstantIntValue(size))
    return *constant % divisor == 0;
  auto apply = cast<Value>(size).getDefiningOp<affine::AffineApplyOp>();
  return divisor == 1 ||
         (apply && apply.getMap().getResult(0).isMultipleOf(divisor));
}

/// The loops along which the side varies: some of the batch, M or N, and K.
static SmallVector<unsigned> getLoops(ContractionOp op, Side side) {
  SmallVector<unsigned> dims;
  for (unsigned dim : llvm::seq(op.getDimM()))
    if (llvm::any_of(llvm::seq(op.getFactorInputs(side).size()), [&](size_t i) {
          return cast<FormOp>(*op)
              .getInputLayout(op.getFirstInput(side) + i)
              .uses(dim);
        }))
      dims.push_back(dim);
  dims.append({op.getFreeDim(side), op.getDimK()});
  return dims;
}

static AffineMap getPackedMap(ContractionOp op, Side side,
                              const Packing &packing) {
  SmallVector<unsigned> dims = getLoops(op, side);
  SmallVector<Layout::Factor> factors;
  for (unsigned dim : ArrayRef(dims).drop_back(2))
    factors.push_back({static_cast<int>(dim), 1, 0});
  int free = op.getFreeDim(side), k = op.getDimK();
  factors.append({{free, packing.rows, 0},
                  {k, packing.depth, 0},
                  {free, 1, packing.rows},
                  {k, 1, packing.depth}});
  return Layout(op.getRank(), factors).getMap(op.getContext());
}

static Packing getCpuPacking(ContractionOp op, Side side,
                             const Ukernel &ukernel) {
  Packing packing{ukernel.getType(side), ukernel.tile[side == Side::Rhs],
                  ukernel.tile[2], true};
  AffineMap map = getPackedMap(op, side, packing);
  FormOp form = op;
  packing.isNeeded =
      !isIdentity(op.getFactorRegion(side)) ||
      op.getFactorType(side) != packing.element ||
      form.getMaps()[op.getFirstInput(side)] != map ||
      failed(verifyCompatibleShape(
          cast<ShapedType>(op.getFactorInputs(side)[0].getType()).getShape(),
          Layout::fromMap(map)->getPhysicalShape(op.getStaticSizes()))) ||
      // Padding along K would join the sum, and may hold anything.
      !isKnownMultiple(form.getSizes().back(), packing.depth);
  return packing;
}

bool smalti::isPackedForUkernel(ContractionOp op, plan::TargetAttr target) {
  std::optional<Ukernel> ukernel =
      findUkernel(op, target, op.getConfigAttr().getInstruction());
  return ukernel && llvm::none_of(kSides, [&](Side side) {
           return getCpuPacking(op, side, *ukernel).isNeeded;
         });
}

/// A GPU kernel reads any layout, but fastest in aligned 16-byte runs, which
/// for bytes must lie along K. Packing pays if the side is read several times.
static Packing getGpuPacking(ContractionOp op, Side side, ConfigAttr config) {
  Type element = op.getFactorType(side);
  int64_t run = kGpuLoadBits / element.getIntOrFloatBitWidth();
  FormOp form = op;
  bool alongK = isKContiguous(op, side);
  unsigned dim = alongK ? op.getDimK() : op.getFreeDim(side);
  Layout layout = form.getInputLayout(op.getFirstInput(side));
  bool hasRuns = isKnownMultiple(form.getSizes()[dim], run) &&
                 llvm::all_of(layout.getFactors(), [&](Layout::Factor factor) {
                   return factor.dim != static_cast<int>(dim) ||
                          factor.divisor != 1 || factor.block % run == 0;
                 });
  bool isFast = config.getFamily() == KernelFamily::RegisterTile
                    ? hasRuns || element.isF32()
                    : hasRuns && (alongK || !element.isInteger(8));

  constexpr int64_t kReadsThatPay = 4;
  ProblemSize size(op);
  int64_t reads = side == Side::Lhs ? size.n / config.getTile()[1]
                                    : size.m / config.getTile()[0];
  bool isNeeded = !isFast && reads >= kReadsThatPay;
  // In panels, the rows of a tile follow each other in memory.
  constexpr int64_t kPanelRows = 16;
  int64_t step = config.getTile()[2];
  if (step > run && isKnownMultiple(form.getSizes().back(), step))
    return {element, kPanelRows, step, isNeeded};
  return {element, 1, run, isNeeded};
}

/// Moves the side's region into a map that writes the packed form.
static void pack(ContractionOp op, Side side, const Packing &packing) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  FormOp form = op;
  SmallVector<AffineMap> maps = form.getMaps();
  auto *firstMap = maps.begin() + op.getFirstInput(side);
  auto *lastMap = firstMap + op.getFactorInputs(side).size();
  AffineMap packedMap = getPackedMap(op, side, packing);

  llvm::SmallBitVector unused(op.getRank(), true);
  SmallVector<OpFoldResult> sizes;
  for (unsigned dim : getLoops(op, side)) {
    unused.reset(dim);
    sizes.push_back(form.getSizes()[dim]);
  }
  SmallVector<AffineMap> packMaps(firstMap, lastMap);
  packMaps.push_back(packedMap);
  for (AffineMap &map : packMaps)
    map = compressDims(map, unused);

  Region &region = op.getFactorRegion(side);
  auto type = RankedTensorType::get(
      Layout::fromMap(packedMap)->getPhysicalShape(op.getStaticSizes()),
      packing.element);
  Value packed = MapOp::create(
      builder, type, op.getFactorInputs(side), sizes, packMaps,
      [&](ImplicitLocOpBuilder &body, ValueRange elements) {
        return widenFactor(body, inlineScalarRegion(body, region, elements),
                           packing.element);
      });

  *firstMap = packedMap;
  maps.erase(firstMap + 1, lastMap);
  form.setMaps(maps);
  (side == Side::Lhs ? op.getLhsInputsMutable() : op.getRhsInputsMutable())
      .assign(packed);
  region.getBlocks().clear();
  buildScalarRegion(region, op.getLoc(), type, buildIdentity);
}

/// Extends K over the zeros that packing put after it on both sides.
static void padDepth(ContractionOp op, int64_t depth) {
  OpBuilder builder(op);
  SmallVector<OpFoldResult> sizes = cast<FormOp>(*op).getSizes();
  if (int64_t k = op.getStaticSizes().back(); ShapedType::isStatic(k))
    op->setAttr(kUnpaddedAttrName, builder.getI64IntegerAttr(k));
  sizes.back() = affine::makeComposedFoldedAffineApply(
      builder, op.getLoc(),
      builder.getAffineSymbolExpr(0).ceilDiv(depth) * depth, {sizes.back()});
  auto [staticSizes, dynamicSizes] = decomposeMixedValues(sizes);
  op.setStaticSizes(staticSizes);
  op.getDynamicSizesMutable().assign(dynamicSizes);
}

static LogicalResult assignLayouts(ContractionOp op, plan::TargetAttr target) {
  FailureOr<ConfigAttr> config = getCheckedConfig(op, target);
  if (failed(config))
    return failure();
  std::optional<Ukernel> ukernel =
      target.isCpu() ? findUkernel(op, target, config->getInstruction())
                     : std::nullopt;
  auto packings = llvm::map_to_vector(kSides, [&](Side side) {
    return ukernel ? getCpuPacking(op, side, *ukernel)
                   : getGpuPacking(op, side, *config);
  });
  if (!packings[0].isNeeded && !packings[1].isNeeded)
    return success();

  int64_t depth = std::max(packings[0].depth, packings[1].depth);
  bool padsDepth = !isKnownMultiple(cast<FormOp>(*op).getSizes().back(), depth);
  for (auto [side, packing] : llvm::zip_equal(kSides, packings)) {
    packing.depth = depth;
    if (packing.isNeeded || padsDepth)
      pack(op, side, packing);
  }
  if (padsDepth)
    padDepth(op, depth);
  return success();
}

namespace {
struct AssignLayouts : smalti::impl::AssignLayoutsBase<AssignLayouts> {
  void runOnOperation() override {
    plan::TargetAttr target = plan::getTarget(getOperation());
    if (!target)
      return signalPassFailure();
    for (auto function : getOperation().getOps<func::FuncOp>())
      for (ContractionOp op : function.getOps<ContractionOp>())
        if (failed(assignLayouts(op, target)))
          return signalPassFailure();
  }
};
} // namespace
