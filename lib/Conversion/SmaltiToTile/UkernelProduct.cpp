// The CPU's product: cache-blocked loops over packed panels, around a ukernel.

#include "Generators.h"
#include "smalti/Target/Ukernels.h"

#include "llvm/Support/FormatVariadic.h"

using namespace smalti;

Launch smalti::generateUkernelProduct(KernelBuilder &builder,
                                      const Product &product) {
  const unsigned m = product.m, n = product.n, k = product.k;
  ArrayRef<int64_t> block = product.config.getTile();
  Ukernel ukernel = *findUkernel(product.op, builder.getTarget(),
                                 product.config.getInstruction());
  const auto [m0, n0, k0] = ukernel.tile;

  Launch launch;
  launch.summary =
      llvm::formatv("ukernel {0}, tile {1}", ukernel.name, formatShape(block));
  Indices origin = product.locateTask(builder, launch.tasks);
  auto countPanels = [&](unsigned dim, int64_t extent, int64_t panel) {
    Index all = product.padded[dim].ceilDiv(panel);
    return all.isMultipleOf(extent / panel)
               ? Index(extent / panel)
               : builder.min(all - origin[dim].floorDiv(panel), extent / panel);
  };
  Index rowPanels = countPanels(m, block[0], m0);
  Index columnPanels = countPanels(n, block[1], n0);
  // With K = 0 there is still one block, to write zeros.
  Index depthBlocks = builder.max(product.sizes[k].ceilDiv(block[2]), 1);

  // Sums wait in scratch memory between blocks of K, each tile contiguous.
  int64_t sumBytes = product.op.getSumType().getIntOrFloatBitWidth() / 8;
  bool keepsSums = depthBlocks != 1;
  Value scratch = tile::AllocOp::create(
      builder, sumBytes * (keepsSums ? block[0] * block[1] : m0 * n0));
  TileMap epilogue = product.getEpilogue(m0, n0);

  auto multiply = [&](Tile tile, Index slot, Index depthBlock, Index steps) {
    tile.origin[k] = depthBlock * block[2];
    auto getPanel = [&](Side side) {
      const View &view = product.getInputs(side).front();
      return builder.getValue(view.getOffset(tile.origin) *
                              (view.getElementBits() / 8));
    };
    tile::UkernelOp::create(
        builder, ukernel.name, scratch, builder.getValue(slot * sumBytes),
        product.getInputs(Side::Lhs).front().memory, getPanel(Side::Lhs),
        product.getInputs(Side::Rhs).front().memory, getPanel(Side::Rhs),
        builder.getValue(steps), builder.isLess(0, depthBlock));
  };
  // A tile that is all padding has no panels to read.
  std::function<void(const Tile &, unsigned, function_ref<void()>)> ifInside =
      [&](const Tile &tile, unsigned dim, function_ref<void()> body) {
        auto inner = [&] { ifInside(tile, dim + 1, body); };
        if (dim == k)
          body();
        else if (product.sizes[dim] == product.padded[dim])
          inner();
        else
          builder.ifLess(tile.origin[dim], product.sizes[dim], inner);
      };

  builder.loop(depthBlocks, [&](Index depthBlock) {
    Index steps = builder.min(product.sizes[k].floorDiv(k0) -
                                  (depthBlock * (block[2] / k0)),
                              block[2] / k0);
    builder.loop(columnPanels, [&](Index column) {
      builder.loop(rowPanels, [&](Index row) {
        Tile tile = product.getTile(origin, row * m0, column * n0, m0, n0);
        Index slot = keepsSums ? (column * block[0] + row * m0) * n0 : 0;
        ifInside(tile, 0, [&] { multiply(tile, slot, depthBlock, steps); });

        builder.ifLess(depthBlocks, depthBlock + 2, [&] {
          View sums =
              View::getMatrix(scratch, product.op.getSumType(), slot, m, n, n0);
          epilogue.emit(builder, tile, [&](const Tile &part) {
            return sums.load(builder, part);
          });
        });
      });
    });
  });
  return launch;
}
