#include "smalti/Dialect/Smalti/IR/Quantization.h"

using namespace smalti;

std::optional<Layout> Parameter::getLayout(unsigned rank) const {
  ArrayRef<int64_t> shape = getType().getShape();
  SmallVector<int64_t> sizes(rank, 0);
  if (blocks)
    sizes.assign(blocks->begin(), blocks->end());
  else if (!shape.empty())
    sizes = llvm::map_to_vector(
        shape, [](int64_t size) -> int64_t { return size != 1; });
  if (sizes.size() != rank)
    return std::nullopt;

  SmallVector<Layout::Factor> factors;
  for (auto [dim, block] : llvm::enumerate(sizes)) {
    if (block > 0)
      factors.push_back({static_cast<int>(dim), block, 0});
    else if (shape.size() == rank)
      factors.push_back({Layout::kNoDim, 1, 1});
  }
  if (factors.size() != shape.size())
    return std::nullopt;
  return Layout(rank, factors);
}

Quantized::Quantized(Value tensor, Value quantization) : tensor(tensor) {
  if (auto op = quantization ? quantization.getDefiningOp<QuantizationOp>()
                             : nullptr) {
    scale = {op.getScale(), op.getScaleBlocks()};
    zeroPoint = {op.getZeroPoint(), op.getZeroPointBlocks()};
  }
}

std::pair<int64_t, int64_t> smalti::getIntegerRange(Type type) {
  unsigned width = type.getIntOrFloatBitWidth();
  if (type.isUnsignedInteger())
    return {0, llvm::maxUIntN(width)};
  return {llvm::minIntN(width), llvm::maxIntN(width)};
}

Reordering::Reordering(ReorderOp op)
    : source(op.getSource(), op.getFrom()), result(op, op.getTo()),
      sum(op.getSum(), op.getSumFrom()), seed(op.getSeed()),
      rounding(Rounding::of(op)) {}

Reordering::Reordering(QuantizeOp op)
    : source(op.getSource(), nullptr), result(op, op.getTo()),
      rounding(Rounding::of(op)) {}

Reordering::Reordering(DequantizeOp op)
    : source(op.getSource(), op.getFrom()), result(op, nullptr) {}

Reordering::Reordering(DynamicQuantizeOp op)
    : source(op.getSource(), nullptr),
      result(op.getResult(), {op.getScale(), op.getBlocks()},
             {op.getZeroPoint(), op.getBlocks()}),
      rounding(Rounding::of(op)) {}
