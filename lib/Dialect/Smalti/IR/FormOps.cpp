#include "Parameters.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

#include <numeric>

using namespace smalti;

//===----------------------------------------------------------------------===//
// FormOp
//===----------------------------------------------------------------------===//

AffineMap smalti::composeIndexing(AffineMap outer, AffineMap inner) {
  return outer.replaceDimsAndSymbols(inner.getResults(), {}, inner.getNumDims(),
                                     0);
}

OperandRange FormOp::getInputs() {
  return getOperation()->getOperands().drop_back(getDynamicSizes().size());
}

SmallVector<OpFoldResult> FormOp::getSizes() {
  return getMixedValues(getStaticSizes(), getDynamicSizes(), getContext());
}

void FormOp::setSizes(ArrayRef<OpFoldResult> sizes) {
  auto [staticSizes, dynamicSizes] = decomposeMixedValues(sizes);
  setStaticSizes(staticSizes);
  getDynamicSizesMutable().assign(dynamicSizes);
}

SmallVector<AffineMap> FormOp::getMaps() {
  return llvm::to_vector(getIndexing().getAsValueRange<AffineMapAttr>());
}

void FormOp::setMaps(ArrayRef<AffineMap> maps) {
  setIndexingAttr(Builder(getContext()).getAffineMapArrayAttr(maps));
}

Layout FormOp::getInputLayout(unsigned index) {
  // The verifier has seen to it that this succeeds.
  return *Layout::fromMap(getMaps()[index]);
}

Layout FormOp::getResultLayout() { return getInputLayout(getInputs().size()); }

bool FormOp::readsWindows(unsigned index) {
  size_t fromLast = getInputs().size() - 1 - index;
  if (auto map = dyn_cast<MapOp>(getOperation()))
    return !map.getRandom() || fromLast != 0;
  return fromLast <
         cast<ContractionOp>(getOperation()).getEpilogueInputs().size();
}

RankedTensorType FormOp::getResultType() {
  return cast<RankedTensorType>(getOperation()->getResult(0).getType());
}

/// C1 to C4. The result must separate the first `parallelDims` dimensions.
static LogicalResult verifyIndexing(FormOp op, unsigned parallelDims) {
  ArrayRef<int64_t> sizes = op.getStaticSizes();
  SmallVector<AffineMap> maps = op.getMaps();
  SmallVector<Type> types(op.getInputs().getTypes());
  types.push_back(op.getResultType());
  if (llvm::count_if(sizes, ShapedType::isDynamic) !=
          static_cast<int64_t>(op.getDynamicSizes().size()) ||
      !llvm::all_of(sizes, [](int64_t size) {
        return size >= 0 || ShapedType::isDynamic(size);
      }))
    return violates(op, 1) << "expected sizes of 0 or more";
  if (maps.size() != types.size() || llvm::any_of(maps, [&](AffineMap map) {
        return map.getNumDims() != sizes.size();
      }))
    return violates(op, 1) << "expected " << types.size() << " maps over "
                           << sizes.size() << " dimensions";

  for (auto [index, map, type] : llvm::enumerate(maps, types)) {
    std::optional<Layout> layout = Layout::fromMap(map);
    if (!layout)
      return violates(op, 2) << "expected each axis to be a digit of one "
                                "dimension, in "
                             << AffineMapAttr::get(map);
    SmallVector<int64_t> shape = layout->getPhysicalShape(sizes);
    ArrayRef<int64_t> actual = cast<ShapedType>(type).getShape();
    // A broadcast dimension of 1 may be padded to a whole block.
    if (index < op.getInputs().size())
      for (auto [factor, extent, given] :
           llvm::zip(layout->getFactors(), shape, actual))
        if (factor.dim == Layout::kNoDim && given > 0)
          extent = given;
    if (failed(verifyCompatibleShape(shape, actual)))
      return violates(op, 3)
             << "expected " << type << " to be " << formatShape(shape);
  }
  for (unsigned dim : llvm::seq(parallelDims))
    if (sizes[dim] != 1 && !op.getResultLayout().separates(dim))
      return violates(op, 4) << "expected the result's map to give each index "
                                "its own place, along dimension "
                             << dim;
  return success();
}

/// C5. A null `yielded` allows any type.
static LogicalResult verifyScalarRegion(Operation *op, Region &region,
                                        TypeRange inputs, Type yielded) {
  SmallVector<Type> arguments = llvm::map_to_vector(inputs, getScalarType);
  if (!llvm::equal(region.getArgumentTypes(), arguments))
    return violates(op, 5) << "expected a region with the arguments ("
                           << arguments << ")";
  if (region.front().empty() || !isa<YieldOp>(region.front().back()))
    return violates(op, 5) << "expected a region that ends in 'smalti.yield'";
  if (yielded && getYielded(region).getType() != getScalarType(yielded))
    return violates(op, 5) << "expected a region that yields "
                           << getScalarType(yielded);
  for (Operation &inner : region.front().without_terminator()) {
    if (isMemoryEffectFree(&inner) && inner.getNumRegions() == 0 &&
        inner.getNumResults() == 1 && inner.getResultTypes()[0].isIntOrFloat())
      continue;
    InFlightDiagnostic error = violates(op, 5);
    error << "expected only scalar ops without side effects";
    error.attachNote(inner.getLoc()) << "see " << inner.getName();
    return error;
  }
  return success();
}

//===----------------------------------------------------------------------===//
// MapOp
//===----------------------------------------------------------------------===//

static SmallVector<Type> getArgumentTypes(ValueRange inputs, bool random) {
  SmallVector<Type> types(inputs.getTypes());
  if (random)
    types.back() = IntegerType::get(types.back().getContext(), 32);
  return types;
}

void MapOp::build(OpBuilder &builder, OperationState &state, Type type,
                  ValueRange inputs, ArrayRef<OpFoldResult> sizes,
                  ArrayRef<AffineMap> maps, ScalarBuilder body, bool random) {
  auto [staticSizes, dynamicSizes] = decomposeMixedValues(sizes);
  build(builder, state, type, inputs, dynamicSizes, staticSizes,
        builder.getAffineMapArrayAttr(maps), /*padding=*/nullptr, random,
        /*rows=*/nullptr, /*needed_from=*/nullptr);
  buildScalarRegion(*state.regions.front(), state.location,
                    getArgumentTypes(inputs, random), body);
}

LogicalResult MapOp::verifyRegions() {
  if (getRandom() &&
      (getInputs().empty() ||
       getInputs().back().getType() !=
           RankedTensorType::get({}, IntegerType::get(getContext(), 64))))
    return violates(*this, 5)
           << "expected the last input to be a tensor<i64> seed";
  if (failed(verifyIndexing(*this, getRows() ? 0 : getStaticSizes().size())) ||
      failed(verifyScalarRegion(*this, getRegion(),
                                getArgumentTypes(getInputs(), getRandom()),
                                getType())))
    return failure();
  if (getPadding() && getPaddingAttr().getType() != getScalarType(getType()))
    return violates(*this, 6)
           << "expected padding of type " << getScalarType(getType());
  if (getNeededFrom() &&
      static_cast<size_t>(getNeededFrom()->front()) >= getStaticSizes().size())
    return violates(*this, 6) << "expected 'needed_from' to name a size";
  return getRows() ? verifyRows() : success();
}

OpFoldResult MapOp::fold(FoldAdaptor) {
  // Once it is a kernel of its own, a copy is there to fill another buffer.
  if (!isa<FunctionOpInterface>((*this)->getParentOp()))
    return {};
  // A run-time size still has to be checked against the input.
  FormOp form = *this;
  if (isIdentity(getRegion()) && getDynamicSizes().empty() &&
      getType().hasStaticShape() && !getRows() && !isWindow(getInputs()[0]) &&
      getInputs()[0].getType() == getType() &&
      getIndexing()[0] == getIndexing()[1] &&
      !form.getResultLayout().hasPadding(getStaticSizes()) &&
      !smalti::getLayout(getType()).hasPadding(getType().getShape()))
    return getInputs()[0];
  return {};
}

//===----------------------------------------------------------------------===//
// ContractionOp
//===----------------------------------------------------------------------===//

Type ContractionOp::getFactorType(Side side) {
  return getYielded(getFactorRegion(side)).getType();
}

Type ContractionOp::getPartialType() {
  return scalesIntegers() ? IntegerType::get(getContext(), 32) : getSumType();
}

Layout ContractionOp::getFactorLayout(Side side, unsigned index) {
  return cast<FormOp>(**this).getInputLayout(getFirstInput(side) + index);
}

void ContractionOp::setFactor(Side side, ValueRange inputs,
                              ArrayRef<AffineMap> maps, Region &body) {
  FormOp form = *this;
  unsigned count = getFactorRegion(side).getNumArguments();
  SmallVector<AffineMap> all = form.getMaps();
  auto *first = all.begin() + getFirstInput(side);
  all.insert(all.erase(first, first + count), maps.begin(), maps.end());
  form.setMaps(all);
  SmallVector<Value> tensors(inputs);
  llvm::append_range(tensors, getFactorInputs(side).drop_front(count));
  (side == Side::Lhs ? getLhsInputsMutable() : getRhsInputsMutable())
      .assign(tensors);
  getFactorRegion(side).takeBody(body);
  if (side == Side::Rhs)
    removeRhsFlipAttr();
}

void ContractionOp::setFactor(Side side, Value input, AffineMap map) {
  Region identity;
  buildScalarRegion(identity, getLoc(), input.getType(), buildIdentity);
  setFactor(side, input, map, identity);
}

bool ContractionOp::scalesIntegers() {
  return getSumType().isF32() && getFactorType(Side::Lhs).isInteger();
}

int64_t ContractionOp::getGroupSize() {
  int64_t size = 0;
  for (Side side : kSides) {
    if (!isScaled(side))
      continue;
    Layout layout = getFactorLayout(side, getFactorInputs(side).size() - 1);
    for (const Layout::Factor &factor : layout.getFactors())
      if (factor.dim == static_cast<int>(getDimK()))
        size = std::gcd(size, factor.divisor);
  }
  return size;
}

/// C7.
static LogicalResult verifyFactorTypes(ContractionOp op) {
  Type lhs = op.getFactorType(Side::Lhs), rhs = op.getFactorType(Side::Rhs);
  bool isScaled = op.getLhsScaled() || op.getRhsScaled();
  auto suits = [&](Type factor) {
    if (op.getSumType().isInteger(32))
      return !isScaled && (factor.isInteger(8) || factor.isInteger(16));
    if (op.scalesIntegers())
      return factor.isInteger(8) && op.getGroupSize() != 0 &&
             op.getGroupSize() % kIntegerGroupUnit == 0;
    return op.getSumType().isF32() && isComputeFloat(factor);
  };
  if (!suits(lhs) || !suits(rhs))
    return violates(op, 7) << "cannot sum products of " << lhs << " and " << rhs
                           << " in " << op.getSumType();
  for (Side side : kSides)
    if (op.isScaled(side) &&
        !isScaleType(op.getFactorInputs(side).back().getType()))
      return violates(op, 7) << "expected a scale of f32, f16, bf16 or "
                                "f8E8M0FNU without a layout";
  return success();
}

LogicalResult ContractionOp::verifyRegions() {
  if (getRank() < 3 || getLhsInputs().size() <= getLhsScaled() ||
      getRhsInputs().size() <= getRhsScaled() ||
      getEpilogue().getNumArguments() == 0)
    return violates(*this, 6)
           << "expected the sizes M, N and K, an input on "
              "each side, and an epilogue that takes the sum";
  SmallVector<Type> epilogueTypes = {getSumType()};
  llvm::append_range(epilogueTypes, getEpilogueInputs().getTypes());
  if (failed(verifyIndexing(*this, getDimK())) ||
      failed(
          verifyScalarRegion(*this, getEpilogue(), epilogueTypes, getType())))
    return failure();

  FormOp form = *this;
  unsigned input = 0;
  for (auto [count, unusedDim] :
       {std::pair(getLhsInputs().size(), getDimN()),
        std::pair(getRhsInputs().size(), getDimM()),
        std::pair(size_t{bool(getCopy())}, getDimN()),
        std::pair(getEpilogueInputs().size() + 1, getDimK())})
    for (size_t i = 0; i < count; ++i, ++input)
      if (form.getInputLayout(input).uses(unusedDim))
        return violates(*this, 6) << "expected map " << input
                                  << " not to use dimension " << unusedDim;

  for (Side side : kSides)
    if (failed(verifyScalarRegion(
            *this, getFactorRegion(side),
            getFactorInputs(side).drop_back(isScaled(side)).getTypes(),
            nullptr)))
      return failure();
  if (getCopy() &&
      getScalarType(getCopy().getType()) != getFactorType(Side::Lhs))
    return violates(*this, 5)
           << "expected a copy of " << getFactorType(Side::Lhs);
  return verifyFactorTypes(*this);
}
