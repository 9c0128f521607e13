// The GPU's product of a few rows. Nothing is staged, since each element of the
// rhs is read just once: an invocation takes a few columns and a share of K,
// and the shares meet in shared memory at the end.

#include "Product.h"
#include "smalti/Support/Expr.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/Support/FormatVariadic.h"

using namespace smalti;

namespace {

class VectorProduct {
public:
  VectorProduct(KernelBuilder &builder, const Product &product)
      : builder(builder), product(product), tile(product.config.getTile()),
        rows(tile[0]), columns(product.config.getSubtile()[1]),
        splits(product.config.countSplits()), run(tile[2] / splits),
        alongK(isKContiguous(product.op, Side::Rhs)),
        scalesSums(product.op.getGroupSize() % run == 0) {
    Type lhs = product.op.getFactorType(Side::Lhs);
    type = lhs.isInteger(8) && lhs == product.op.getFactorType(Side::Rhs)
               ? lhs
               : product.op.getPartialType();
    for (Side side : kSides)
      factors.emplace_back(builder, product, side, type, !scalesSums);
  }

  Launch generate() {
    Launch launch;
    launch.workgroupSize =
        getWorkgroupSize(product.config, builder.getTarget());
    launch.summary =
        llvm::formatv("matrix-vector, tile {0}, {1} an invocation",
                      formatShape(tile), formatShape({rows, columns}));
    origin = product.locateTask(builder, launch.tasks);
    placeInvocation();

    Values sums(rows * columns, builder.getZero(product.op.getSumType()));
    Index depth = product.sizes[product.k];
    if (!llvm::is_contained(product.sizes, Index(0))) {
      sums = accumulate(sums, 0, depth.floorDiv(run), run);
      sums = accumulate(sums, depth.floorDiv(run) * run, depth.mod(run), 1);
    }
    storeSums(sums, launch.workgroupSize);
    return launch;
  }

private:
  /// Neighbouring invocations read neighbouring memory.
  void placeInvocation() {
    int64_t across = tile[1] / columns;
    Index invocation = builder.getId(tile::IdKind::Thread);
    bool isInPanels =
        product.op.getFactorLayout(Side::Rhs).getPadMultiple(product.n) > 1;
    bool splitsFirst = alongK && !isInPanels;
    split = splitsFirst ? invocation.mod(splits) : invocation.floorDiv(across);
    place = splitsFirst ? invocation.floorDiv(splits) : invocation.mod(across);
  }

  Index getColumn(int64_t index) const {
    return alongK ? place + (index * (tile[1] / columns))
                  : (place * columns) + index;
  }

  /// For each of the invocation's rows or columns, `length` along K of an
  /// input.
  SmallVector<Lanes> load(Side side, size_t input, Index depth,
                          int64_t length) {
    bool isRhs = side == Side::Rhs;
    int64_t together = isRhs && !alongK ? columns : 1;
    SmallVector<Lanes> lines;
    for (int64_t index = 0; index < (isRhs ? columns : rows);
         index += together) {
      Lanes lanes = product.loadInside(
          builder, side, input,
          product.getTile(side, origin, isRhs ? getColumn(index) : index, depth,
                          together, length),
          /*mayPassK=*/false);
      for (int64_t line : llvm::seq(together))
        lines.emplace_back(ArrayRef(lanes).slice(line * length, length));
    }
    return lines;
  }

  Values loadFactors(Side side, Index depth, int64_t length) {
    const Factors &own = factors[side == Side::Rhs];
    SmallVector<SmallVector<Lanes>> byLine(side == Side::Rhs ? columns : rows);
    for (size_t input : llvm::seq(own.countInputs()))
      for (auto [inputs, lanes] :
           zip_equal(byLine, load(side, input, depth, length)))
        inputs.push_back(lanes);
    return llvm::map_to_vector(byLine, [&](ArrayRef<Lanes> inputs) {
      return gather(builder, own.apply(builder, inputs)).front();
    });
  }

  /// Empty unless the side has scales for the partial sums.
  Values loadScales(Side side, Index depth) {
    if (!scalesSums || !product.op.isScaled(side))
      return {};
    return llvm::map_to_vector(
        load(side, product.getInputs(side).size() - 1, depth, 1),
        [&](const Lanes &lanes) {
          return getScale(builder, product, side, lanes[0]);
        });
  }

  Values multiply(Values sums, Index depth, int64_t length) {
    Values lhs = loadFactors(Side::Lhs, depth, length),
           rhs = loadFactors(Side::Rhs, depth, length);
    Values rowScales = loadScales(Side::Lhs, depth),
           columnScales = loadScales(Side::Rhs, depth);
    for (auto [index, sum] : llvm::enumerate(sums)) {
      size_t row = index / columns, column = index % columns;
      auto dot = [&](Value start) {
        return Expr(builder, tile::DotOp::create(builder, start.getType(),
                                                 lhs[row], rhs[column], start));
      };
      if (rowScales.empty() && columnScales.empty()) {
        sum = dot(sum);
        continue;
      }
      Expr term = dot(builder.getZero(product.op.getPartialType()))
                      .convert<arith::SIToFPOp>(sum.getType());
      if (!rowScales.empty() && !columnScales.empty())
        term = term * rowScales[row];
      sum = term.apply<math::FmaOp>(
          columnScales.empty() ? rowScales[row] : columnScales[column], sum);
    }
    return sums;
  }

  /// Adds this invocation's share of `count` stretches of `length` from
  /// `first`.
  Values accumulate(ValueRange sums, Index first, Index count, int64_t length) {
    Index trips =
        count.isMultipleOf(splits)
            ? count.floorDiv(splits)
            : builder.fix(count + (splits - 1) - split).floorDiv(splits);
    return builder.loop(trips, sums, [&](Index trip, ValueRange current) {
      return multiply(current, first + (((trip * splits) + split) * length),
                      length);
    });
  }

  void storeSums(ArrayRef<Value> sums, int64_t invocations) {
    Type sumType = product.op.getSumType();
    int64_t elements = rows * tile[1];
    Value shared = tile::AllocOp::create(
        builder, splits * elements * sumType.getIntOrFloatBitWidth() / 8);
    View view = View::getMatrix(shared, sumType, split * elements, product.m,
                                product.n, tile[1]);
    Indices corner(origin.size());
    for (auto [index, sum] : llvm::enumerate(sums))
      view.store(builder,
                 product.getTile(corner, index / columns,
                                 getColumn(index % columns), 1, 1),
                 getLanes(splat(builder, sum, 1)));
    builder.barrier();

    view.base = 0;
    TileMap epilogue = product.getEpilogue(rows, tile[1]);
    builder.shareOut(elements / kTexelElements, invocations, [&](Index job) {
      Indices at = builder.delinearize(job, {rows, tile[1] / kTexelElements});
      Tile local = product.getTile(corner, at[0], at[1] * kTexelElements, 1,
                                   kTexelElements);
      epilogue.emit(builder, local.movedBy(origin), [&](const Tile &part) {
        return product.addSplits(builder, view, splits, elements,
                                 part.movedBy(local.origin));
      });
    });
  }

  KernelBuilder &builder;
  const Product &product;
  ArrayRef<int64_t> tile;
  /// What one invocation computes, and its stretch of each step along K.
  int64_t rows, columns, splits, run;
  bool alongK;
  /// Whether a scale holds for a whole run, and so can wait for its sum.
  bool scalesSums;
  Type type;
  SmallVector<Factors, 2> factors;
  Indices origin;
  Index split, place;
};

} // namespace

Launch smalti::generateVectorProduct(KernelBuilder &builder,
                                     const Product &product) {
  return VectorProduct(builder, product).generate();
}
