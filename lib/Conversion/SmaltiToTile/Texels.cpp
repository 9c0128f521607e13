#include "Texels.h"

#include "smalti/Support/Expr.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace smalti;

namespace {
struct Texel {
  std::array<Index, 3> place;
  /// The tile's elements in it, by their numbers, each with its channel.
  SmallVector<std::pair<int64_t, Index>, kTexelElements> elements;
};
} // namespace

static SmallVector<Texel> findTexels(const View &view, const Grid &grid) {
  // Each coordinate is an offset in the array of its own axes.
  std::array<Indices, 4> coordinates;
  for (auto [coordinate, offsets] : llvm::enumerate(coordinates)) {
    View own;
    Index stride = 1;
    for (View::Axis axis : llvm::reverse(view.axes)) {
      if (axis.coordinate != coordinate)
        continue;
      axis.stride = std::exchange(stride, stride * axis.extent);
      own.axes.push_back(axis);
    }
    offsets = own.getOffsets(grid);
  }

  SmallVector<Texel> texels;
  for (auto [number, x, y, z, channel] : llvm::enumerate(
           coordinates[0], coordinates[1], coordinates[2], coordinates[3])) {
    std::array place = {x, y, z};
    Texel *texel = std::ranges::find(texels, place, &Texel::place);
    if (texel == texels.end())
      texel = &texels.emplace_back(Texel{place, {}});
    texel->elements.emplace_back(number, channel);
  }
  return texels;
}

Lanes smalti::loadTexels(KernelBuilder &builder, const View &view,
                         const Grid &grid) {
  Lanes lanes(countElements(grid));
  for (const auto &[place, elements] : findTexels(view, grid)) {
    Value words = tile::TexelLoadOp::create(
        builder, VectorType::get(kTexelElements, builder.getI32Type()),
        view.memory, builder.getValue(place[0]), builder.getValue(place[1]),
        builder.getValue(place[2]));
    Value texel =
        reinterpret(builder, words, getLaneType(builder, view.element));
    for (auto [number, channel] : elements) {
      lanes[number] = {texel, channel.getConstant()};
      if (channel.isConstant())
        continue;
      auto get = [&](int64_t index) {
        return gather(builder, Lanes{{texel, index}})[0];
      };
      Expr chosen(builder, get(0));
      for (int64_t index : llvm::seq<int64_t>(1, kTexelElements))
        chosen =
            chosen.replacedIf(builder.isLess(index - 1, channel), get(index));
      lanes[number] = {chosen, 0};
    }
  }
  return lanes;
}

void smalti::storeTexels(KernelBuilder &builder, const View &view,
                         const Tile &tile, ArrayRef<Lane> lanes) {
  for (const auto &[place, elements] : findTexels(view, tile)) {
    Lanes channels(kTexelElements);
    for (auto [number, channel] : elements)
      channels[channel.getConstant()] = lanes[number];
    tile::TexelStoreOp::create(
        builder,
        reinterpret(builder, gather(builder, channels).front(),
                    builder.getI32Type()),
        view.memory, builder.getValue(place[0]), builder.getValue(place[1]),
        builder.getValue(place[2]));
  }
}
