// The GPU's product on cooperative matrices. Each subgroup keeps a grid of sum
// fragments, and feeds them from tiles staged in shared memory, or directly
// from the buffers.

#include "Staging.h"
#include "Streaming.h"

#include "smalti/Support/Expr.h"

#include "llvm/Support/FormatVariadic.h"

#include <numeric>

using namespace smalti;
using tile::FragmentType;
using tile::Role;

namespace {

class MatrixProduct {
public:
  MatrixProduct(KernelBuilder &builder, const Product &product)
      : builder(builder), product(product), tile(product.config.getTile()),
        subtile(product.config.getSubtile()),
        shape(product.config.getInstruction()), rows(subtile[0] / shape[0]),
        columns(subtile[1] / shape[1]), splits(product.config.countSplits()),
        partialType(getMatrixSumType(product.op, builder.getTarget(), shape)),
        sumType(product.op.scalesIntegers() ? product.op.getSumType()
                                            : partialType) {}

  Launch generate() {
    Launch launch;
    launch.workgroupSize =
        getWorkgroupSize(product.config, builder.getTarget());
    launch.subgroupSize = builder.getTarget().getSubgroupSize();
    launch.summary = llvm::formatv("{0} {1}, tile {2}, {3} a subgroup",
                                   product.config.getFamilyName().getValue(),
                                   formatShape(shape), formatShape(tile),
                                   formatShape(subtile));
    if (splits != 1)
      launch.summary += llvm::formatv(", split-K by {0}", splits);
    if (sumType.isF16())
      launch.summary += ", f16 sums";

    Indices origin = product.locateTask(builder, launch.tasks);
    place = builder.delinearize(
        builder.getId(tile::IdKind::Subgroup),
        {splits, tile[0] / subtile[0], tile[1] / subtile[1]});
    split = place.front();
    place.erase(place.begin());
    int64_t sumBytes = launch.workgroupSize / launch.subgroupSize * shape[0] *
                       subtile[1] * sumType.getIntOrFloatBitWidth() / 8;
    Values sums(rows * columns, builder.getZero(getSumFragment(sumType)));
    Tile own = product.getTile(origin, place[0] * subtile[0],
                               place[1] * subtile[1], subtile[0], subtile[1]);
    Value shared;
    if (product.config.getFamily() == KernelFamily::DirectMatrix) {
      sums =
          Streaming(builder, product, own.origin)
              .accumulate(sums, split, launch.tasks,
                          [&](Values current, ValueRange lhs, ValueRange rhs) {
                            return multiply(std::move(current), lhs, rhs);
                          });
      shared = tile::AllocOp::create(builder, sumBytes);
    } else {
      Staging staging(builder, product, origin, sumBytes);
      sums = staging.accumulate(
          sums, [&](ValueRange current) { return multiply(staging, current); });
      shared = staging.getMemory();
    }
    storeSums(origin, own, sums, shared);
    return launch;
  }

private:
  FragmentType getSumFragment(Type element) const {
    return builder.getType<FragmentType>(shape[0], shape[1], element,
                                         Role::Sum);
  }

  /// From the side's `index`th fragment along M or N, at `depth` along K.
  Value load(FragmentType type, const View &view, Side side, int64_t index,
             Index depth, int64_t stride, bool isColumnMajor) {
    bool isRhs = side == Side::Rhs;
    Indices corner(product.sizes.size());
    Index offset = view.getOffset(
        product
            .getTile(side, corner,
                     place[isRhs] * subtile[isRhs] + (index * shape[isRhs]),
                     depth, 1, 1)
            .origin);
    int64_t scale =
        std::gcd(getAccessScale(offset, view.getElementBits()), stride);
    return tile::FragmentLoadOp::create(
        builder, type, view.memory, builder.getValue(offset.floorDiv(scale)),
        scale, builder.getValue(stride / scale), isColumnMajor);
  }

  Value loadFactors(const Staging &staging, Side side, int64_t index,
                    Index depth) {
    const StagedTile &staged = staging.getTile(side);
    return load(product.getFragmentType(side), staging.getView(side), side,
                index, depth, staged.rowStride,
                staged.kContiguous == (side == Side::Rhs));
  }

  /// With a stride of 0, every row or column of the fragment is the same.
  Values loadScales(const Staging &staging, Side side, int64_t index,
                    Index depth) {
    const View *scales = staging.getScales(side);
    if (!scales)
      return {};
    return {load(getSumFragment(sumType), *scales, side, index, depth,
                 /*stride=*/0, side == Side::Lhs)};
  }

  Values multiply(Values sums, ValueRange lhs, ValueRange rhs) {
    for (auto [index, sum] : llvm::enumerate(sums))
      sum = tile::MultiplyAddOp::create(builder, lhs[index / columns],
                                        rhs[index % columns], sum);
    return sums;
  }

  Values multiply(const Staging &staging, Values sums) {
    // Integers are summed for a stretch, whose lhs fragments stay in registers.
    int64_t length = tile[2] / splits;
    int64_t stretch =
        sumType == partialType
            ? shape[2]
            : std::min({staging.getGroup(), length, 2 * shape[2]});
    for (int64_t done = 0; done < length; done += stretch) {
      Index depth = (split * length) + done;
      auto loadStretch = [&](Side side, int64_t index) {
        Values fragments;
        for (int64_t at = 0; at < stretch; at += shape[2])
          fragments.push_back(loadFactors(staging, side, index, depth + at));
        return std::pair(fragments, loadScales(staging, side, index, depth));
      };
      auto lhs = llvm::map_to_vector(llvm::seq(rows), [&](int64_t row) {
        return loadStretch(Side::Lhs, row);
      });
      for (int64_t column : llvm::seq(columns)) {
        auto [rhs, columnScales] = loadStretch(Side::Rhs, column);
        for (int64_t row : llvm::seq(rows)) {
          Value &sum = sums[(row * columns) + column];
          Values scales = lhs[row].second;
          scales.append(columnScales);
          Value partial = scales.empty()
                              ? sum
                              : builder.getZero(getSumFragment(partialType));
          for (auto [a, b] : llvm::zip_equal(lhs[row].first, rhs))
            partial = tile::MultiplyAddOp::create(builder, a, b, partial);
          sum = scales.empty()
                    ? partial
                    : tile::ScaleAddOp::create(builder, sum, partial, scales);
        }
      }
    }
    return sums;
  }

  /// Stores a row of fragments into a matrix view, from `origin`.
  void storeRow(const View &view, Index rowStride, ArrayRef<Index> origin,
                ArrayRef<Value> fragments) {
    for (auto [column, fragment] : llvm::enumerate(fragments)) {
      Index offset = view.getOffset(origin) + Index(column) * shape[1];
      int64_t scale = getAccessScale(offset, view.getElementBits());
      tile::FragmentStoreOp::create(
          builder, fragment, view.memory,
          builder.getValue(offset.floorDiv(scale)), scale,
          builder.getValue(rowStride.floorDiv(scale)));
    }
  }

  /// The stride between the result's rows, if fragments can go straight there.
  std::optional<Index> getDirectRowStride() const {
    ArrayRef<View::Axis> axes = product.output.axes;
    int64_t chunk = 8 * tile::kChunkBytes / product.output.getElementBits();
    if (!isIdentity(product.op.getEpilogue()) || axes.size() < 2 ||
        splits != 1 || product.output.isImage ||
        product.output.element != sumType || product.sizes != product.padded ||
        !llvm::all_of(axes,
                      [](const auto &axis) {
                        return axis.divisor == 1 && axis.isOuter();
                      }) ||
        axes.back().dim != static_cast<int>(product.n) ||
        !axes.back().extent.isMultipleOf(chunk))
      return std::nullopt;
    for (const View::Axis &axis : axes)
      if (axis.dim == static_cast<int>(product.m))
        return axis.stride;
    return std::nullopt;
  }

  void storeSums(ArrayRef<Index> origin, const Tile &own, ArrayRef<Value> sums,
                 Value shared) {
    auto throughShared = [&] { storeThroughShared(own, sums, shared); };
    std::optional<Index> rowStride = getDirectRowStride();
    if (!rowStride)
      return throughShared();

    auto directly = [&] {
      for (int64_t row : llvm::seq(rows))
        storeRow(product.output, *rowStride,
                 product.getTile(own.origin, row * shape[0], 0, 1, 1).origin,
                 sums.slice(row * columns, columns));
    };
    if (product.sizes[product.m].isMultipleOf(tile[0]) &&
        product.sizes[product.n].isMultipleOf(tile[1]))
      return directly();
    // The whole workgroup goes one way: lavapipe mishandles a subgroup barrier
    // that other subgroups skip.
    auto reach = [&](unsigned dim) {
      return builder.max(origin[dim] + tile[dim - product.m],
                         product.sizes[dim]) -
             product.sizes[dim];
    };
    builder.ifLess(reach(product.m) + reach(product.n), 1, directly,
                   throughShared);
  }

  /// Which lane holds which sum is the device's secret, so an epilogue, an edge
  /// or a split takes the sums through shared memory, a row of fragments at a
  /// time.
  void storeThroughShared(const Tile &own, ArrayRef<Value> sums, Value shared) {
    int64_t elements = shape[0] * subtile[1];
    int64_t across = tile[1] / subtile[1],
            subtiles = tile[0] / subtile[0] * across;
    View view = View::getMatrix(shared, sumType,
                                (place[0] * across + place[1]) * elements,
                                product.m, product.n, subtile[1]);
    View written = view;
    written.base = view.base + (split * (subtiles * elements));

    int64_t lanes = builder.getTarget().getSubgroupSize();
    int64_t run =
        product.output.isImage
            ? kTexelElements
            : std::min(subtile[1],
                       8 * tile::kChunkBytes / product.output.getElementBits());
    int64_t runs = elements / run, workers = lanes * splits;
    Index worker = (split * lanes) + builder.getId(tile::IdKind::Lane);
    tile::Scope scope =
        splits == 1 ? tile::Scope::Subgroup : tile::Scope::Workgroup;
    TileMap epilogue = product.getEpilogue(tile[0], tile[1]);
    Indices corner(own.origin.size());

    // One copy of the epilogue serves every row.
    builder.loop(rows, [&](Index row) {
      for (int64_t index : llvm::seq(rows))
        builder.ifElse(Expr(builder, builder.getValue(row)).equals(index), [&] {
          storeRow(written, subtile[1], corner,
                   sums.slice(index * columns, columns));
        });
      builder.barrier(scope);
      auto emitRun = [&](Index pass) {
        Indices at = builder.delinearize(pass * workers + worker,
                                         {shape[0], subtile[1] / run});
        Tile local = product.getTile(corner, at[0], at[1] * run, 1, run);
        epilogue.emit(builder,
                      product.getTile(own.origin, at[0] + (row * shape[0]),
                                      at[1] * run, 1, run),
                      [&](const Tile &part) {
                        return product.addSplits(builder, view, splits,
                                                 subtiles * elements,
                                                 part.movedBy(local.origin));
                      });
      };
      if (runs < workers)
        builder.ifLess(worker, runs, [&] { emitRun(0); });
      else
        builder.loop(runs / workers, emitRun);
      builder.barrier(scope);
    });
  }

  KernelBuilder &builder;
  const Product &product;
  ArrayRef<int64_t> tile, subtile, shape;
  /// The subgroup's grid of sum fragments.
  int64_t rows, columns, splits;
  /// Those of the multiply-adds, and of what is kept from step to step.
  Type partialType, sumType;
  /// The subgroup's part of each step along K.
  Index split;
  /// The subgroup's row and column in the workgroup.
  Indices place;
};

} // namespace

Launch smalti::generateMatrixProduct(KernelBuilder &builder,
                                     const Product &product) {
  return MatrixProduct(builder, product).generate();
}
