// Maps that reduce rows.

#include "Shapes.h"
#include "smalti/Dialect/Smalti/IR/Smalti.h"

using namespace smalti;

bool smalti::isReduced(Value value) { return value.getDefiningOp<ReduceOp>(); }

bool MapOp::fillsRows() {
  Layout layout = cast<FormOp>(**this).getResultLayout();
  return llvm::all_of(llvm::enumerate(getStaticSizes()), [&](auto loop) {
    return loop.value() == 1 || layout.separates(loop.index());
  });
}

bool MapOp::variesInRows(unsigned input) {
  Layout layout = cast<FormOp>(**this).getInputLayout(input);
  return llvm::any_of(layout.getFactors(), [&](Layout::Factor factor) {
    if (factor.dim == Layout::kNoDim || getStaticSizes()[factor.dim] == 1)
      return false;
    int64_t block = (*getRows())[factor.dim];
    return block == 0 || factor.divisor % block != 0;
  });
}

/// Whether the result has a place for each index, or else for each row.
static bool placesRows(MapOp op) {
  Layout layout = cast<FormOp>(*op).getResultLayout();
  SmallVector<int64_t> divisors(layout.getRank(), 0);
  for (Layout::Factor factor : layout.getFactors())
    if (factor.dim != Layout::kNoDim &&
        (!factor.isOuter() ||
         std::exchange(divisors[factor.dim], factor.divisor) != 0))
      return false;
  return op.fillsRows() ||
         llvm::all_of(llvm::seq(layout.getRank()), [&](unsigned dim) {
           return op.getStaticSizes()[dim] == 1 ||
                  divisors[dim] == (*op.getRows())[dim];
         });
}

LogicalResult MapOp::verifyRows() {
  ArrayRef<int64_t> rows = *getRows();
  if (rows.empty() || rows.size() != getStaticSizes().size() ||
      llvm::any_of(
          rows, [](int64_t block) { return block < 0 || block > INT32_MAX; }))
    return violates(*this, 7)
           << "expected 'rows' to give each size a block from 0 to 2^31 - 1";
  if (getRandom() || getPadding() || getNeededFrom() ||
      getType().getEncoding() || !placesRows(*this))
    return violates(*this, 7) << "expected a plain result, with a place for "
                                 "each index or for each row";
  if (fillsRows())
    return success();
  DenseSet<Value> sources = findSources(getYielded(getRegion()), isReduced);
  for (BlockArgument argument : getRegion().getArguments())
    if (sources.contains(argument) && variesInRows(argument.getArgNumber()))
      return violates(*this, 7)
             << "expected one value for each row, but it depends on input "
             << argument.getArgNumber() << ", which varies within a row";
  return success();
}

LogicalResult ReduceOp::verify() {
  if (!cast<MapOp>((*this)->getParentOp()).getRows())
    return violates(*this, 1) << "expected a map with 'rows'";
  if (getType().isInteger() &&
      (getKind() == ReduceKind::MinNum || getKind() == ReduceKind::MaxNum))
    return violates(*this, 2) << "expected a float";
  return success();
}
