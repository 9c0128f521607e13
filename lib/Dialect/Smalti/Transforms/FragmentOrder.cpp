#include "smalti/Dialect/Smalti/Transforms/FragmentOrder.h"

#include "smalti/Dialect/Tile/IR/Tile.h"

using namespace smalti;

std::optional<FragmentOrder> FragmentOrder::get(ContractionOp op, Side side,
                                                plan::TargetAttr target,
                                                ArrayRef<int64_t> shape) {
  Type factor = op.getFactorType(Side::Lhs);
  if (factor != op.getFactorType(Side::Rhs) || shape.size() != 3)
    return std::nullopt;
  auto [feature, steps] = target.getFragmentOrder(factor, shape);
  if (feature.empty())
    return std::nullopt;

  int64_t depth = shape[2];
  SmallVector<int64_t> alongK;
  llvm::copy_if(steps[1], std::back_inserter(alongK),
                [&](int64_t step) { return step < depth; });
  SmallVector<Layout::Factor> bits;
  for (int64_t step : steps[side == Side::Rhs]) {
    if (step < depth)
      bits.push_back({static_cast<int>(op.getDimK()),
                      int64_t{1} << (llvm::find(alongK, step) - alongK.begin()),
                      2});
    else
      bits.push_back({static_cast<int>(op.getFreeDim(side)), step / depth, 2});
  }
  auto *lanes = bits.end() - llvm::Log2_64(target.getSubgroupSize());
  return FragmentOrder{{bits.begin(), lanes}, {lanes, bits.end()}, depth};
}

int64_t FragmentOrder::getChunkDepth(int64_t bits) const {
  return depth * std::max<int64_t>(
                     (8 * tile::kChunkBytes / bits) >> elementBits.size(), 1);
}
