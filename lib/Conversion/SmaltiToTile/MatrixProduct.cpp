// The GPU's product on cooperative matrices. Each subgroup keeps a grid of sum
// fragments, and feeds them from the tiles staged in shared memory.

#include "Staging.h"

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
        columns(subtile[1] / shape[1]) {}

  Launch generate() {
    Launch launch;
    launch.workgroupSize =
        getWorkgroupSize(product.config, builder.getTarget());
    launch.subgroupSize = builder.getTarget().getSubgroupSize();
    launch.summary = llvm::formatv(
        "cooperative-matrix {0}, tile {1}, {2} a subgroup", formatShape(shape),
        formatShape(tile), formatShape(subtile));

    Indices origin = product.locateTask(builder, launch.tasks);
    subgroup = builder.getId(tile::IdKind::Subgroup);
    place = builder.delinearize(subgroup,
                                {tile[0] / subtile[0], tile[1] / subtile[1]});
    Staging staging(builder, product, origin,
                    launch.workgroupSize / launch.subgroupSize *
                        getSumStagingBytes(product.config));

    Value zero = builder.getZero(builder.getType<FragmentType>(
        shape[0], shape[1], product.op.getSumType(), Role::Sum));
    Values sums = staging.accumulate(
        Values(rows * columns, zero),
        [&](ValueRange current) { return multiply(staging, current); });

    storeSums(origin, sums, staging.getMemory());
    return launch;
  }

private:
  /// The side's `index`th fragment along M or N, at `depth` along K.
  Value loadFragment(const Staging &staging, Side side, int64_t index,
                     int64_t depth) {
    bool isRhs = side == Side::Rhs;
    Indices position(product.sizes.size());
    position[product.op.getFreeDim(side)] =
        place[isRhs] * subtile[isRhs] + (index * shape[isRhs]);
    position[product.k] = depth;

    View view = staging.getView(side);
    const StagedTile &staged = staging.getTile(side);
    Index offset = view.getOffset(position);
    int64_t scale = std::gcd(getAccessScale(offset, view.getElementBits()),
                             staged.rowStride);
    auto type = builder.getType<FragmentType>(
        shape[isRhs ? 2 : 0], shape[isRhs ? 1 : 2], view.element,
        isRhs ? Role::Rhs : Role::Lhs);
    return tile::FragmentLoadOp::create(
        builder, type, view.memory, builder.getValue(offset.floorDiv(scale)),
        scale, builder.getValue(staged.rowStride / scale),
        /*column_major=*/staged.kContiguous == isRhs);
  }

  Values multiply(const Staging &staging, Values sums) {
    for (int64_t depth = 0; depth < tile[2]; depth += shape[2]) {
      Values lhs;
      for (int64_t row : llvm::seq(rows))
        lhs.push_back(loadFragment(staging, Side::Lhs, row, depth));
      for (int64_t column : llvm::seq(columns)) {
        Value rhs = loadFragment(staging, Side::Rhs, column, depth);
        for (int64_t row : llvm::seq(rows)) {
          Value &sum = sums[(row * columns) + column];
          sum = tile::MultiplyAddOp::create(builder, lhs[row], rhs, sum);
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
        product.sizes != product.padded ||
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

  void storeSums(ArrayRef<Index> origin, ArrayRef<Value> sums, Value shared) {
    Tile own = product.getTile(origin, place[0] * subtile[0],
                               place[1] * subtile[1], subtile[0], subtile[1]);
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

  /// Which lane holds which sum is the device's secret, so an epilogue or an
  /// edge takes the sums through shared memory, a row of fragments at a time.
  void storeThroughShared(const Tile &own, ArrayRef<Value> sums, Value shared) {
    int64_t elements = shape[0] * subtile[1];
    View view =
        View::getMatrix(shared, product.op.getSumType(), subgroup * elements,
                        product.m, product.n, subtile[1]);
    int64_t lanes = builder.getTarget().getSubgroupSize();
    int64_t run = std::min(subtile[1], 8 * tile::kChunkBytes /
                                           product.output.getElementBits());
    int64_t runs = elements / run;
    Index lane = builder.getId(tile::IdKind::Lane);
    TileMap epilogue = product.getEpilogue(tile[0], tile[1]);

    for (int64_t row : llvm::seq(rows)) {
      storeRow(view, subtile[1], Indices(own.origin.size()),
               sums.slice(row * columns, columns));
      builder.barrier(tile::Scope::Subgroup);
      auto emitRun = [&](Index pass) {
        Indices at = builder.delinearize(pass * lanes + lane,
                                         {shape[0], subtile[1] / run});
        Tile local = product.getTile(Indices(own.origin.size()), at[0],
                                     at[1] * run, 1, run);
        epilogue.emit(builder,
                      product.getTile(own.origin, at[0] + (row * shape[0]),
                                      at[1] * run, 1, run),
                      [&](const Tile &part) {
                        return view.load(builder, part.movedBy(local.origin));
                      });
      };
      if (runs < lanes)
        builder.ifLess(lane, runs, [&] { emitRun(0); });
      else
        builder.loop(runs / lanes, emitRun);
      builder.barrier(tile::Scope::Subgroup);
    }
  }

  KernelBuilder &builder;
  const Product &product;
  ArrayRef<int64_t> tile, subtile, shape;
  /// The subgroup's grid of sum fragments.
  int64_t rows, columns;
  Index subgroup;
  /// The subgroup's row and column in the workgroup.
  Indices place;
};

} // namespace

Launch smalti::generateMatrixProduct(KernelBuilder &builder,
                                     const Product &product) {
  return MatrixProduct(builder, product).generate();
}
