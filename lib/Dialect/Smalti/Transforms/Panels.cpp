#include "Panels.h"

#include "smalti/Dialect/Smalti/Transforms/Config.h"
#include "smalti/Dialect/Tile/IR/Tile.h"
#include "smalti/Target/Ukernels.h"

using namespace smalti;
using Factor = Layout::Factor;

static constexpr int64_t kChunkPanelRows = 16;

/// `rows` rows or columns by `depth` of K, and in those the `inner` digits.
static Panels getPanels(ContractionOp op, Side side, int64_t rows,
                        int64_t depth, ArrayRef<Factor> inner) {
  Panels panels = {{static_cast<int>(op.getFreeDim(side)), rows, 0},
                   {static_cast<int>(op.getDimK()), depth, 0}};
  for (Factor digit : inner) {
    Factor &last = panels.back();
    if (!last.isOuter() && last.dim == digit.dim &&
        last.divisor == digit.divisor * digit.block)
      last = {digit.dim, digit.divisor, last.block * digit.block};
    else
      panels.push_back(digit);
  }
  return panels;
}

/// The bits of `count` steps along `dim`, lowest first.
static SmallVector<Factor> getBits(unsigned dim, int64_t step, int64_t count) {
  SmallVector<Factor> bits;
  for (int64_t at = 1; at < count; at *= 2)
    bits.push_back({static_cast<int>(dim), step * at, 2});
  return bits;
}

/// Reorders the `bits` of a compressed element's place, lowest first, so that a
/// shift and a mask put neighbours into one word of bytes or halves.
static void interleaveWords(ContractionOp op, Side side,
                            MutableArrayRef<Factor> bits) {
  auto countBits = [&](int64_t width) {
    return std::min<size_t>(llvm::Log2_64(tile::kWordBits / width),
                            bits.size());
  };
  if (isCompressed(op, side))
    std::rotate(bits.begin(),
                bits.begin() +
                    countBits(op.getFactorType(side).isInteger(8) ? 8 : 16),
                bits.begin() + countBits(getStoredBits(op, side)));
}

static int64_t getPackedBits(ContractionOp op, Side side) {
  return isCompressed(op, side)
             ? getStoredBits(op, side)
             : op.getFactorType(side).getIntOrFloatBitWidth();
}

Panels smalti::getUkernelPanels(ContractionOp op, const Ukernel &ukernel) {
  auto [m0, n0, k0] = ukernel.tile;
  int k = op.getDimK();
  SmallVector<Factor> inner = {{static_cast<int>(op.getDimN()), 1, n0},
                               {k, 1, k0}};
  if (ukernel.rhs.isInteger(4)) {
    inner.back().block /= 2;
    inner.push_back({k, k0 / 2, 2});
  }
  return getPanels(op, Side::Rhs, n0, k0, inner);
}

Panels smalti::getChunkPanels(ContractionOp op, Side side) {
  int64_t depth = 8 * tile::kChunkBytes / getPackedBits(op, side);
  SmallVector<Factor> bits = getBits(op.getDimK(), 1, depth);
  interleaveWords(op, side, bits);
  bits.append(getBits(op.getFreeDim(side), 1, kChunkPanelRows));
  std::ranges::reverse(bits);
  return getPanels(op, side, kChunkPanelRows, depth, bits);
}

Panels smalti::getFragmentPanels(ContractionOp op, Side side,
                                 const FragmentOrder &order) {
  SmallVector<Factor> bits = order.elementBits;
  // The words of an lhs go into registers by rows first, so this spares moves.
  if (side == Side::Lhs)
    std::stable_partition(bits.begin() + 1, bits.end(), [&](Factor bit) {
      return bit.dim == static_cast<int>(op.getDimM());
    });
  int64_t depth = order.getChunkDepth(getPackedBits(op, side));
  int64_t elements = int64_t{1} << (bits.size() + order.laneBits.size());
  bits.append(getBits(op.getDimK(), order.depth, depth / order.depth));
  interleaveWords(op, side, bits);
  bits.append(order.laneBits);
  std::ranges::reverse(bits);
  return getPanels(op, side, elements / order.depth, depth, bits);
}

Panels smalti::getGroupPanels(const Panels &panels, int k, int64_t group) {
  int64_t depth = panels[1].divisor;
  Panels result = {panels[0], {k, depth % group == 0 ? depth / group : 1, 0}};
  for (Factor digit : llvm::drop_begin(panels, 2)) {
    int64_t start = std::max(digit.divisor, group),
            end = digit.divisor * digit.block;
    if (digit.dim != k)
      result.push_back(digit);
    else if (depth % group == 0 && start < end)
      result.push_back({k, start / group, end / start});
  }
  return result;
}
