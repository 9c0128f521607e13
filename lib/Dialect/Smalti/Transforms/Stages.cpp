#include "smalti/Dialect/Smalti/Transforms/Stages.h"

#include "smalti/Dialect/Smalti/IR/Smalti.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace smalti;

/// What depends on more values than this runs in each call, so that no walk is
/// longer.
static constexpr size_t kMaxEarlyValues = 256;

Stage smalti::getStage(Value value) { return getStage(ValueRange(value)); }

Stage smalti::getStage(ValueRange values) {
  Stage stage = Stage::Load;
  SmallVector<Value> pending = llvm::to_vector(llvm::reverse(values));
  DenseSet<Value> seen;
  while (!pending.empty()) {
    Value value = pending.pop_back_val();
    if (!seen.insert(value).second)
      continue;
    if (seen.size() > kMaxEarlyValues)
      return Stage::Call;
    if (Operation *op = value.getDefiningOp()) {
      // Only buffers are kept between calls.
      if (getImage(value.getType()))
        return Stage::Call;
      llvm::append_range(pending, llvm::reverse(op->getOperands()));
      continue;
    }
    auto argument = cast<BlockArgument>(value);
    auto function = dyn_cast<func::FuncOp>(argument.getOwner()->getParentOp());
    if (!function ||
        !function.getArgAttr(argument.getArgNumber(), kWeightAttrName))
      return Stage::Call;
    stage = Stage::Bind;
  }
  return stage;
}
