// The GPU's product of a few rows. Nothing is staged, since each element of the
// rhs is read just once: an invocation takes a few columns and a share of K,
// and the shares meet in shared memory at the end.

#include "Parcel.h"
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
      sums = addRuns(sums, depth.floorDiv(run), launch.tasks);
      sums =
          builder.loopInTurns(depth.mod(run), split, splits, sums,
                              [&](Index at, ValueRange current) {
                                at = at + (depth.floorDiv(run) * run);
                                return multiply(current, load(Side::Lhs, at, 1),
                                                load(Side::Rhs, at, 1));
                              });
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

  int64_t countLines(Side side) const {
    return side == Side::Rhs ? columns : rows;
  }

  /// For each of the side's inputs, and each of the invocation's rows or
  /// columns, `length` along K.
  SmallVector<Lanes> load(Side side, Index depth, int64_t length) {
    bool isRhs = side == Side::Rhs;
    int64_t together = isRhs && !alongK ? columns : 1;
    SmallVector<Lanes> lines;
    for (size_t input : llvm::seq(product.getInputs(side).size())) {
      for (int64_t index = 0; index < countLines(side); index += together) {
        Lanes lanes = product.loadInside(
            builder, side, input,
            product.getTile(side, origin, isRhs ? getColumn(index) : index,
                            depth, together, length),
            /*mayPassK=*/false);
        for (int64_t line : llvm::seq(together))
          lines.emplace_back(ArrayRef(lanes).slice(line * length, length));
      }
    }
    return lines;
  }

  Values getFactors(Side side, ArrayRef<Lanes> loaded) {
    const Factors &own = factors[side == Side::Rhs];
    return llvm::map_to_vector(llvm::seq(countLines(side)), [&](int64_t line) {
      SmallVector<Lanes> inputs;
      for (size_t input : llvm::seq(own.countInputs()))
        inputs.push_back(loaded[(input * countLines(side)) + line]);
      return gather(builder, own.apply(builder, inputs)).front();
    });
  }

  /// Empty unless the side has scales for the partial sums.
  Values getScales(Side side, ArrayRef<Lanes> loaded) {
    if (!scalesSums || !product.op.isScaled(side))
      return {};
    return llvm::map_to_vector(
        loaded.take_back(countLines(side)), [&](const Lanes &lanes) {
          return getScale(builder, product, side, lanes[0]);
        });
  }

  Values multiply(Values sums, ArrayRef<Lanes> lhsInputs,
                  ArrayRef<Lanes> rhsInputs) {
    Values lhs = getFactors(Side::Lhs, lhsInputs),
           rhs = getFactors(Side::Rhs, rhsInputs);
    Values rowScales = getScales(Side::Lhs, lhsInputs),
           columnScales = getScales(Side::Rhs, rhsInputs);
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

  /// Adds this invocation's share of `count` runs. The rhs is read a run ahead.
  Values addRuns(Values sums, Index count, Index tasks) {
    if (count == 0)
      return sums;
    Parcel parcel;
    auto fetch = [&](Index number) {
      // As a symbol, so that every fetch has the same loads.
      number = builder.wrap(builder.getValue(builder.min(number, count - 1)));
      return parcel.pack(load(Side::Rhs, number * run, run));
    };
    size_t sumCount = sums.size();
    sums.append(Product::fetchFirst(builder, tasks, count,
                                    [&] { return fetch(split); }));
    sums = builder.loopInTurns(
        count, split, splits, sums, [&](Index number, ValueRange state) {
          SmallVector<Lanes> lhs = load(Side::Lhs, number * run, run);
          Values next = fetch(number + splits);
          Values updated = multiply(state.take_front(sumCount), lhs,
                                    parcel.unpack(state.drop_front(sumCount)));
          updated.append(next);
          return updated;
        });
    sums.truncate(sumCount);
    return sums;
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
