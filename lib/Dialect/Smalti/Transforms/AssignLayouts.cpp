#include "Panels.h"
#include "smalti/Dialect/Smalti/Transforms/Config.h"
#include "smalti/Dialect/Smalti/Transforms/Stages.h"
#include "smalti/Passes.h"
#include "smalti/Support/Expr.h"
#include "smalti/Target/Ukernels.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace smalti {
#define GEN_PASS_DEF_ASSIGNLAYOUTS
#include "smalti/Passes.h.inc"
} // namespace smalti

using namespace smalti;
using Factor = Layout::Factor;

/// A GPU loads this much at once, from an address aligned to it.
static constexpr int64_t kGpuLoadBits = 128;
/// Marks a contraction whose rhs this pass has padded, with zeros.
static constexpr StringLiteral kCleanPaddingAttrName = "smalti.clean_padding";
/// Packing in each call pays for a side that is read this many times.
static constexpr int64_t kReadsThatPay = 4;

bool smalti::isKnownMultiple(OpFoldResult size, int64_t divisor) {
  if (std::optional<int64_t> constant = getConstantIntValue(size))
    return *constant % divisor == 0;
  auto apply = cast<Value>(size).getDefiningOp<affine::AffineApplyOp>();
  return divisor == 1 ||
         (apply && apply.getMap().getResult(0).isMultipleOf(divisor));
}

/// The inputs that packing the side takes. Compressed factors stay as they are
/// stored, and others are computed on the way.
static ValueRange getPackedInputs(ContractionOp op, Side side) {
  return op.getFactorInputs(side).take_front(
      isCompressed(op, side) ? 1 : op.getFactorRegion(side).getNumArguments());
}

bool smalti::isWeight(ContractionOp op, Side side) {
  SmallVector<Value> sources(getPackedInputs(op, side));
  SmallVector<OpFoldResult> sizes = cast<FormOp>(*op).getSizes();
  Layout layout = op.getFactorLayout(side);
  for (auto [dim, size] : llvm::enumerate(sizes))
    if (isa<Value>(size) && layout.uses(dim))
      sources.push_back(cast<Value>(size));
  return layout.uses(op.getDimK()) &&
         getStage(sources) < getStage(op.getResult());
}

bool smalti::isCompressed(ContractionOp op, Side side) {
  return widens(op.getFactorRegion(side));
}

int64_t smalti::getStoredBits(ContractionOp op, Side side) {
  return op.getFactorRegion(side)
      .getArgument(0)
      .getType()
      .getIntOrFloatBitWidth();
}

bool smalti::isKContiguous(ContractionOp op, Side side) {
  Layout layout = op.getFactorLayout(side);
  for (const Factor &factor : llvm::reverse(layout.getFactors()))
    if (factor.dim != Layout::kNoDim && op.getStaticSizes()[factor.dim] != 1)
      return factor.dim != static_cast<int>(op.getFreeDim(side));
  return true;
}

/// The batch dimensions along which any of `layouts` varies.
static SmallVector<Factor> getBatchAxes(ContractionOp op,
                                        ArrayRef<Layout> layouts) {
  SmallVector<Factor> axes;
  for (unsigned dim : llvm::seq(op.getDimM()))
    if (llvm::any_of(layouts, [&](const Layout &one) { return one.uses(dim); }))
      axes.push_back({static_cast<int>(dim), 1, 0});
  return axes;
}

static AffineMap getPanelMap(ContractionOp op, const Panels &panels,
                             ArrayRef<Layout> sources) {
  SmallVector<Factor> axes = getBatchAxes(op, sources);
  axes.append(panels);
  return Layout(op.getRank(), axes).getMap(op.getContext());
}

static bool liesIn(const Panels &panels, ContractionOp op, Side side) {
  AffineMap map = getPanelMap(op, panels, op.getFactorLayout(side));
  return op.getFactorLayout(side).getMap(op.getContext()) == map &&
         succeeded(verifyCompatibleShape(
             cast<ShapedType>(op.getFactorInputs(side)[0].getType()).getShape(),
             Layout::fromMap(map)->getPhysicalShape(op.getStaticSizes())));
}

bool smalti::isPackedFor(const Ukernel &ukernel, ContractionOp op) {
  // Padding along K may hold anything, so it must meet zeros in the lhs. Zero
  // times a float's padding might not be zero.
  bool isStored =
      op.getRhs().getArgument(0).getType() == ukernel.getType(Side::Rhs);
  bool isReadable =
      isIdentity(op.getRhs()) && (!op.getRhsScaled() || op.scalesIntegers());
  if (ukernel.takesCodes())
    isReadable =
        op.getRhsFlip() && getParameterPeriod(op) % ukernel.tile[2] == 0;
  return isStored && isReadable &&
         liesIn(getUkernelPanels(op, ukernel), op, Side::Rhs) &&
         (!isa<FloatType>(ukernel.rhs) || op->hasAttr(kCleanPaddingAttrName) ||
          isKnownMultiple(cast<FormOp>(*op).getSizes().back(),
                          ukernel.tile[2]));
}

/// A map over the loops that `maps` use, the last of which is its result's.
static Value createPack(ContractionOp op, ValueRange inputs,
                        SmallVector<AffineMap> maps,
                        SmallVector<OpFoldResult> sizes, Type element,
                        ScalarBuilder body) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  auto type = RankedTensorType::get(
      Layout::fromMap(maps.back())
          ->getPhysicalShape(decomposeMixedValues(sizes).first),
      element);
  llvm::SmallBitVector unused = getUnusedDimsBitVector(maps);
  for (AffineMap &map : maps)
    map = compressDims(map, unused);
  SmallVector<OpFoldResult> used;
  for (auto [dim, size] : llvm::enumerate(sizes))
    if (!unused[dim])
      used.push_back(size);
  return MapOp::create(builder, type, inputs, used, maps, body);
}

static void setInput(ContractionOp op, unsigned position, Value tensor,
                     AffineMap map) {
  FormOp form = op;
  SmallVector<AffineMap> maps = form.getMaps();
  maps[position] = map;
  form.setMaps(maps);
  op->setOperand(position, tensor);
}

/// Lays a parameter of groups along K out as its weights are, in
/// `panels`.
static void packParameter(ContractionOp op, Side side, unsigned index,
                          const Panels &panels) {
  Layout layout = op.getFactorLayout(side, index);
  int free = op.getFreeDim(side), k = op.getDimK();
  if (!layout.separates(free) || !layout.uses(k) ||
      !llvm::all_of(layout.getFactors(), [&](Factor axis) {
        return axis.dim == Layout::kNoDim ||
               (axis.isOuter() && (axis.dim == k || axis.divisor == 1));
      }))
    return;
  int64_t group = layout.getPadMultiple(k);
  SmallVector<Factor> from(layout.getFactors()),
      to = getGroupPanels(panels, k, group);
  llvm::replace(from, Factor{k, group, 0}, Factor{k, 1, 0});

  OpBuilder builder(op);
  SmallVector<OpFoldResult> sizes = cast<FormOp>(*op).getSizes();
  sizes[k] = affine::makeComposedFoldedAffineApply(
      builder, op.getLoc(), builder.getAffineSymbolExpr(0).ceilDiv(group),
      {sizes[k]});
  Value tensor = op.getFactorInputs(side)[index];
  Value packed = createPack(op, tensor,
                            {Layout(op.getRank(), from).getMap(op.getContext()),
                             getPanelMap(op, to, layout)},
                            sizes, getElementTypeOrSelf(tensor), buildIdentity);
  for (Factor &axis : to)
    axis.divisor *= axis.dim == k ? group : 1;
  setInput(op, op.getFirstInput(side) + index, packed,
           getPanelMap(op, to, layout));
}

static std::pair<Value, AffineMap> createPanels(ContractionOp op, Side side,
                                                const Panels &panels,
                                                int64_t flip = 0) {
  Region &region = op.getFactorRegion(side);
  bool isKept = isCompressed(op, side);
  ValueRange inputs = getPackedInputs(op, side);
  SmallVector<Layout> layouts;
  SmallVector<AffineMap> maps;
  for (unsigned index : llvm::seq(inputs.size())) {
    layouts.push_back(op.getFactorLayout(side, index));
    maps.push_back(layouts.back().getMap(op.getContext()));
  }
  maps.push_back(getPanelMap(op, panels, layouts));

  auto compute = [&](ImplicitLocOpBuilder &body, ValueRange elements) {
    if (isKept)
      return elements[0];
    Expr factor(body, inlineScalarRegion(body, region, elements));
    return Value(flip == 0 ? factor : factor ^ flip);
  };
  return {createPack(op, inputs, maps, cast<FormOp>(*op).getSizes(),
                     isKept ? getElementTypeOrSelf(inputs[0])
                            : op.getFactorType(side),
                     compute),
          maps.back()};
}

/// With `asCodes`, bytes are stored unsigned.
static void pack(ContractionOp op, Side side, const Panels &panels,
                 bool asCodes = false) {
  auto [packed, map] = createPanels(op, side, panels, asCodes ? kSignBit : 0);
  if (isCompressed(op, side)) {
    setInput(op, op.getFirstInput(side), packed, map);
  } else if (asCodes) {
    Region back;
    buildScalarRegion(
        back, op.getLoc(), packed.getType(),
        [](ImplicitLocOpBuilder &body, ValueRange codes) -> Value {
          return Expr(body, codes[0]) ^ kSignBit;
        });
    op.setFactor(side, packed, map, back);
    op.setRhsFlip(0);
  } else {
    op.setFactor(side, packed, map);
  }
  if (isWeight(op, side))
    for (unsigned index :
         llvm::seq<unsigned>(1, op.getFactorInputs(side).size()))
      if (getStage(op.getFactorInputs(side)[index]) < getStage(op.getResult()))
        packParameter(op, side, index, panels);
}

/// Packs the lhs only in calls of at least `rows`.
static void addCopy(ContractionOp op, const Panels &panels, int64_t rows) {
  auto [packed, map] = createPanels(op, Side::Lhs, panels);
  auto producer = packed.getDefiningOp<MapOp>();
  producer.setNeededFrom(
      ArrayRef<int64_t>{std::ssize(producer.getStaticSizes()) - 2, rows});
  FormOp form = op;
  SmallVector<AffineMap> maps = form.getMaps();
  maps.insert(maps.end() - 1 - op.getEpilogueInputs().size(), map);
  form.setMaps(maps);
  op.getCopyMutable().assign(packed);
  op.setCopiedFrom(rows);
}

static bool isReadOften(ContractionOp op, Side side, ConfigAttr config) {
  ProblemSize size(op);
  return op.getFactorLayout(side).uses(op.getDimK()) &&
         (side == Side::Lhs ? size.n / config.getTile()[1]
                            : size.m / config.getTile()[0]) >= kReadsThatPay;
}

/// The kernel packs blocks of the lhs itself, and of the rhs if it must. The
/// config of the fewest rows has the most to gain, so it picks the layout.
static void assignCpuLayouts(ContractionOp op, ArrayRef<ConfigAttr> configs,
                             plan::TargetAttr target) {
  Ukernel ukernel = *findUkernel(op, target, configs.front().getInstruction());
  Panels panels = getUkernelPanels(op, ukernel);
  bool compressed = isCompressed(op, Side::Rhs);
  if (compressed || isIdentity(op.getRhs())
          ? liesIn(panels, op, Side::Rhs) &&
                (compressed || !isWeight(op, Side::Rhs) ||
                 !ukernel.takesCodes())
          : isPackedFor(ukernel, op))
    return;
  if (!isWeight(op, Side::Rhs) && !ukernel.decodes() &&
      (compressed || !isReadOften(op, Side::Rhs, configs.back())))
    return;
  pack(op, Side::Rhs, panels, ukernel.takesCodes() && !compressed);
  if (isa<FloatType>(ukernel.rhs) && ukernel.tile[2] > 1)
    op->setAttr(kCleanPaddingAttrName, UnitAttr::get(op.getContext()));
}

/// A GPU kernel reads any layout, but fastest in aligned 16-byte runs, which
/// for bytes must lie along K.
static bool isQuickToRead(ContractionOp op, Side side, ConfigAttr config) {
  int64_t bits = getStoredBits(op, side), run = kGpuLoadBits / bits;
  bool alongK = isKContiguous(op, side);
  unsigned dim = alongK ? op.getDimK() : op.getFreeDim(side);
  Layout layout = op.getFactorLayout(side);
  OpFoldResult size = cast<FormOp>(*op).getSizes()[dim];
  // Weights seldom have a ragged K, and a variant serves those that do.
  bool isAligned = layout.getPadMultiple(dim) % run == 0 ||
                   isKnownMultiple(size, run) ||
                   (isa<Value>(size) && alongK &&
                    getStage(cast<Value>(size)) != Stage::Call);
  bool hasRuns =
      isAligned && llvm::all_of(layout.getFactors(), [&](Factor axis) {
        return axis.dim != static_cast<int>(dim) || axis.divisor != 1 ||
               axis.block % run == 0;
      });
  return config.getFamily() == KernelFamily::CooperativeMatrix
             ? hasRuns && (alongK || !op.getFactorType(side).isInteger(8))
             : hasRuns || bits == 32;
}

static void assignGpuLayouts(ContractionOp op, ConfigAttr config) {
  for (Side side : kSides) {
    Panels panels = getChunkPanels(op, side);
    if (liesIn(panels, op, side))
      continue;
    bool narrows = getStoredBits(op, side) >
                   op.getFactorType(side).getIntOrFloatBitWidth();
    // A call of few rows would not repay the dispatch.
    bool paysToNarrow =
        narrows && !op.getNarrow() &&
        ProblemSize(op).m >= kReadsThatPay * config.getTile()[0];
    if (isWeight(op, side) ||
        (isReadOften(op, side, config) &&
         config.getFamily() != KernelFamily::MatrixVector &&
         !getImage(op.getFactorInputs(side)[0].getType()) &&
         (paysToNarrow || !isQuickToRead(op, side, config))))
      pack(op, side, panels);
  }
}

/// Whether the kernel that makes the lhs can write it packed, at no cost.
static bool hasOwnProducer(ContractionOp op) {
  Operation *producer = op.getLhsInputs()[0].getDefiningOp();
  return isa_and_present<FormOp>(producer) && producer->hasOneUse();
}

static void assignFragmentLayouts(ContractionOp op, ConfigAttr config,
                                  plan::TargetAttr target) {
  for (Side side : kSides) {
    Panels panels = getFragmentPanels(
        op, side,
        *FragmentOrder::get(op, side, target, config.getInstruction()));
    if (liesIn(panels, op, side) ||
        !op.getFactorLayout(side).uses(op.getDimK()))
      continue;
    int64_t rows = op.getStaticSizes()[op.getDimM()];
    if (side == Side::Rhs || isWeight(op, side) || hasOwnProducer(op) ||
        rows > kMaxUnpackedRows)
      pack(op, side, panels);
    else if (ShapedType::isDynamic(rows) && !op.getCopy() &&
             !isCompressed(op, side) &&
             op.getFactorLayout(side).uses(op.getDimM()))
      addCopy(op, panels, kMaxUnpackedRows + 1);
  }
}

namespace {
struct AssignLayouts : smalti::impl::AssignLayoutsBase<AssignLayouts> {
  void runOnOperation() override {
    plan::TargetAttr target = plan::getTarget(getOperation());
    if (!target)
      return signalPassFailure();
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      for (ContractionOp op : function.getOps<ContractionOp>()) {
        FailureOr<SmallVector<ConfigAttr>> configs =
            getCheckedConfigs(op, target);
        if (failed(configs))
          return signalPassFailure();
        if (target.isCpu())
          assignCpuLayouts(op, *configs, target);
        else if (op.getConfigAttr().getFamily() == KernelFamily::DirectMatrix)
          assignFragmentLayouts(op, op.getConfigAttr(), target);
        else
          assignGpuLayouts(op, op.getConfigAttr());
      }
    }
  }
};
} // namespace
