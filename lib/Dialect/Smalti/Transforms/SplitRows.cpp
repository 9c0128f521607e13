// A few long rows would leave most threads idle, so they are reduced in blocks
// first.

#include "Reductions.h"

using namespace smalti;

static constexpr double kManyRows = 256, kLongRow = 1 << 14;
static constexpr int64_t kBlockElements = 4096, kLeastBlockElements = 64;

/// The `rows` of the first stage, or nothing if one stage will do.
static SmallVector<int64_t> chooseBlocks(MapOp op) {
  SmallVector<int64_t> blocks(*op.getRows());
  double rows = 1, length = 1;
  for (auto [block, size] : llvm::zip_equal(blocks, op.getStaticSizes())) {
    if (block > 1)
      return {};
    (block == 1 ? rows : length) *= ShapedType::isDynamic(size)
                                        ? kBlockElements
                                        : static_cast<double>(size);
  }
  // One row of run-time length may be all of a large tensor.
  bool isLong =
      length > kLongRow || (rows == 1 && !op.getDynamicSizes().empty());
  if (rows == 0 || rows >= kManyRows || !isLong)
    return {};

  int64_t budget = std::max(kBlockElements / static_cast<int64_t>(rows),
                            kLeastBlockElements);
  for (auto [block, size] :
       zip_equal(reverse(blocks), reverse(op.getStaticSizes()))) {
    if (block == 1)
      continue;
    bool isWhole = size > 0 && size <= budget;
    block =
        isWhole ? 0 : static_cast<int64_t>(llvm::bit_floor<uint64_t>(budget));
    budget = isWhole ? budget / size : 1;
  }
  return blocks;
}

/// A map that reduces each of `blocks` alone.
static MapOp reduceBlocks(ImplicitLocOpBuilder &builder, MapOp op,
                          ReduceOp reduction, ArrayRef<int64_t> blocks) {
  SmallVector<Layout::Factor> axes;
  for (auto [dim, block] : llvm::enumerate(blocks))
    axes.push_back(block == 0
                       ? Layout::Factor{Layout::kNoDim, 1, 1}
                       : Layout::Factor{static_cast<int>(dim), block, 0});
  Layout layout(blocks.size(), axes);
  auto first = cast<MapOp>(builder.cloneWithoutRegions(*op));
  SmallVector<AffineMap> maps = cast<FormOp>(*op).getMaps();
  maps.back() = layout.getMap(op.getContext());
  cast<FormOp>(*first).setMaps(maps);
  first.setRows(blocks);
  first.getResult().setType(RankedTensorType::get(
      layout.getPhysicalShape(op.getStaticSizes()), reduction.getType()));
  extractScalarRegion(reduction, op.getRegion().getArguments(),
                      first.getRegion());
  return first;
}

void smalti::splitLongRows(MapOp op) {
  auto reductions = op.getOps<ReduceOp>();
  auto isStage = [](Value input) {
    auto map = input.getDefiningOp<MapOp>();
    return map && map.getRows() && !map.fillsRows();
  };
  if (!llvm::hasSingleElement(reductions) || op.fillsRows() ||
      (!op.getInputs().empty() && isStage(op.getInputs().front())))
    return;
  SmallVector<int64_t> blocks = chooseBlocks(op);
  if (blocks.empty())
    return;

  ImplicitLocOpBuilder builder(op.getLoc(), op);
  ReduceOp reduction = *reductions.begin();
  MapOp first = reduceBlocks(builder, op, reduction, blocks);
  SmallVector<AffineMap> all = cast<FormOp>(*op).getMaps(),
                         maps = {builder.getMultiDimIdentityMap(blocks.size())};
  SmallVector<Value> inputs = {first}, given = {reduction};
  DenseSet<Value> sources = findSources(getYielded(op.getRegion()), isReduced);
  for (auto [input, argument, map] :
       zip(op.getInputs(), op.getRegion().getArguments(), all)) {
    if (!sources.contains(argument))
      continue;
    inputs.push_back(input);
    given.push_back(argument);
    maps.push_back(map);
  }
  maps.push_back(all.back());
  Region rest;
  extractScalarRegion(getYielded(op.getRegion()), given, rest);
  auto second = MapOp::create(
      builder, op.getType(), inputs, getSizes(builder, first), maps,
      [&](ImplicitLocOpBuilder &body, ValueRange arguments) {
        SmallVector<Value> values(arguments);
        values[0] = ReduceOp::create(body, reduction.getKind(), values[0]);
        return inlineScalarRegion(body, rest, values);
      });
  second.setRows(op.getRows());
  IRRewriter(op).replaceOp(op, second);
}
