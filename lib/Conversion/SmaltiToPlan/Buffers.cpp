#include "Buffers.h"

#include "smalti/Dialect/Smalti/Transforms/Sizes.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace smalti;

SmallVector<int32_t> smalti::findReusableArguments(Value result) {
  SmallVector<int32_t> numbers;
  auto map = result.getDefiningOp<MapOp>();
  if (!map || map.getRows())
    return numbers;
  SmallVector<AffineMap> maps = cast<FormOp>(*map).getMaps();
  for (BlockArgument argument : map->getBlock()->getArguments()) {
    auto isHarmless = [&](OpOperand &use) {
      if (use.getOwner() == map)
        return maps[use.getOperandNumber()] == maps.back();
      return isa<tensor::DimOp>(use.getOwner()) ||
             (!isa<ReshapeOp, SliceOp, GatherOp>(use.getOwner()) &&
              use.getOwner()->isBeforeInBlock(map));
    };
    auto type = dyn_cast<RankedTensorType>(argument.getType());
    if (type && !getImage(type) && !getImage(map.getType()) &&
        type.getElementTypeBitWidth() ==
            map.getType().getElementTypeBitWidth() &&
        llvm::is_contained(map.getInputs(), argument) &&
        llvm::all_of(argument.getUses(), isHarmless))
      numbers.push_back(static_cast<int32_t>(argument.getArgNumber()));
  }
  return numbers;
}

ConcatOp smalti::findWhole(Operation *op) {
  auto map = dyn_cast_if_present<MapOp>(op);
  if (!map || !map->hasOneUse() || map.getNeededFrom() ||
      (!map.getRows() &&
       cast<FormOp>(op).getResultLayout().hasPadding(map.getStaticSizes())))
    return nullptr;
  return dyn_cast<ConcatOp>(*map->user_begin());
}

/// Has each part come from a map of its own, just before the concatenation.
static void prepareParts(ConcatOp op) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  for (OpOperand &part : op.getPartsMutable()) {
    Operation *map = part.get().getDefiningOp();
    // Its kernel takes two more sizes: where it starts, and the whole length.
    if (!findWhole(map) ||
        countKernelArguments(map, SmallVector<Value>(map->getOperands())) + 2 >
            kMaxKernelArguments)
      part.set(buildCopy(builder, part.get(), part.get().getType()));
  }
  for (Value part : op.getParts())
    part.getDefiningOp()->moveBefore(op);
}

Stage smalti::findStage(Value tensor) {
  return llvm::all_of(tensor.getUsers(), llvm::IsaPred<func::ReturnOp>)
             ? Stage::Call
             : getStage(tensor);
}

/// Gives each result a buffer of its own, which a kernel writes.
static void prepareResults(func::ReturnOp op) {
  ImplicitLocOpBuilder builder(op.getLoc(), op);
  auto copyIf = [&](function_ref<bool(Value)> isUnfit) {
    for (OpOperand &result : op->getOpOperands()) {
      Value written = result.get();
      while (auto reshape = written.getDefiningOp<ReshapeOp>())
        written = reshape.getSource();
      if (isUnfit(written))
        result.set(buildCopy(builder, result.get(), result.get().getType()));
    }
  };
  DenseSet<Value> returned;
  copyIf([&](Value written) {
    return !isa_and_present<FormOp, ConcatOp>(written.getDefiningOp()) ||
           !returned.insert(written).second;
  });
  // Only now is it known what serves as more than a result.
  copyIf([](Value written) { return findStage(written) != Stage::Call; });
}

void smalti::copyWhereNeeded(func::FuncOp function) {
  llvm::for_each(llvm::to_vector(function.getOps<ConcatOp>()), prepareParts);
  prepareResults(cast<func::ReturnOp>(function.front().back()));
}
