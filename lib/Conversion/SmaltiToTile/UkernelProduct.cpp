// The CPU's product: cache-blocked loops around a ukernel. A task goes through
// its panels of the rhs in the order of memory, a chunk at a time, and passes
// all its rows by each chunk while the next one is prefetched.

#include "UkernelOperands.h"
#include "smalti/Support/Expr.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/Support/FormatVariadic.h"

#include <numeric>

using namespace smalti;

namespace {

class UkernelProduct {
public:
  UkernelProduct(KernelBuilder &builder, const Product &product,
                 const Ukernel &ukernel, ArrayRef<Index> origin)
      : builder(builder), product(product), block(product.config.getTile()),
        ukernel(ukernel), m0(ukernel.tile[0]), n0(ukernel.tile[1]),
        k0(ukernel.tile[2]), lanes(std::min(builder.getVectorBytes() / 4, n0)),
        origin(origin), operands(builder, product, ukernel, origin),
        // With K = 0 there is still one block, to write zeros.
        depth(builder.max(product.sizes[product.k], 1)) {
    // Sums wait in scratch memory for the rest of K, each tile contiguous.
    auto fits = [&](int64_t length) {
      return depth.isConstant() && depth.getConstant() <= length;
    };
    sums = allocateSums(product.op.getSumType(),
                        fits(operands.chunk) ? m0 : block[0],
                        fits(block[2]) ? n0 : block[1]);
    if (operands.isStretched)
      partials = allocateSums(product.op.getPartialType(), m0, n0);
    if (ukernel.takesCodes() && !operands.needsRowSums())
      bases = allocateSums(product.op.getSumType(), 1, n0);
  }

  void generate() {
    int64_t chunk = operands.chunk;
    Index rowPanels = countStepsBelow(builder, product.padded[product.m],
                                      origin[product.m], m0, block[0] / m0);
    Index columnPanels = countStepsBelow(builder, product.padded[product.n],
                                         origin[product.n], n0, block[1] / n0);
    builder.loop(depth.ceilDiv(block[2]), [&](Index depthBlock) {
      Index first = depthBlock * block[2];
      ifInBatch(0, [&] { operands.prepareRows(first); });
      builder.loop(columnPanels, [&](Index column) {
        builder.loop(
            countStepsBelow(builder, depth, first, chunk, block[2] / chunk),
            [&](Index step) {
              Index at = first + (step * chunk);
              ifInBatch(0, [&] { operands.preparePanel(column * n0, at); });
              builder.loop(rowPanels, [&](Index row) {
                Tile tile =
                    product.getTile(origin, row * m0, column * n0, m0, n0);
                tile.origin[product.k] = at;
                ifInBatch(0, [&] { multiplyInside(tile, row); });
                builder.ifLess(depth, at + chunk + 1, [&] { finish(tile); });
              });
            });
      });
    });
  }

private:
  View allocateSums(Type element, int64_t rows, int64_t columns) {
    return {allocateScratch(builder, element, rows * columns),
            element,
            0,
            {getDigit(product.n, n0, columns / n0, rows * n0),
             getDigit(product.m, 1, rows, n0), getDigit(product.n, 1, n0, 1)}};
  }

  /// A batch that is all padding has nothing to read.
  void ifInBatch(unsigned dim, function_ref<void()> body) {
    auto inner = [&] { ifInBatch(dim + 1, body); };
    if (dim == product.m)
      body();
    else if (product.sizes[dim] == product.padded[dim])
      inner();
    else
      builder.ifLess(origin[dim], product.sizes[dim], inner);
  }

  /// Calls `body` with the tile cut down to the first of the descending
  /// `extents` of which more than the next lies inside along `dim`.
  void cutToFit(Tile tile, unsigned dim, ArrayRef<int64_t> extents,
                function_ref<void(const Tile &)> body) {
    if (extents.empty())
      return;
    tile.shape[dim] = extents.consume_front();
    if (extents.empty() && product.sizes[dim] == product.padded[dim])
      return body(tile);
    builder.ifLess(
        tile.origin[dim] + (extents.empty() ? 0 : extents[0]),
        product.sizes[dim], [&] { body(tile); },
        [&] { cutToFit(tile, dim, extents, body); });
  }

  /// A narrower ukernel takes each edge.
  void multiplyInside(const Tile &tile, Index rowPanel) {
    auto listExtents = [&](Index size, int64_t whole, int64_t unit) {
      Shape extents;
      for (int64_t extent = whole; extent > 0; extent -= unit) {
        int64_t known = size.getConstant();
        if (size.isConstant()
                ? (extent == whole && known >= whole) ||
                      llvm::alignTo(known % whole, unit) ==
                          static_cast<uint64_t>(extent)
                : extent % std::gcd(size.getKnownDivisor(), whole) == 0)
          extents.push_back(extent);
      }
      return extents;
    };
    Index width = product.sizes[product.n];
    Shape rows = listExtents(product.sizes[product.m], m0, 1);
    llvm::erase_if(rows,
                   [&](int64_t count) { return count > product.getMaxRows(); });
    Shape columns = listExtents(width, n0, lanes);
    if (!width.isConstant() || (rows.size() > 2 && columns.size() > 1))
      columns = {n0};
    cutToFit(tile, product.m, rows, [&](const Tile &shorter) {
      cutToFit(shorter, product.n, columns,
               [&](const Tile &inside) { multiply(inside, rowPanel); });
    });
  }

  void multiply(Tile tile, Index rowPanel) {
    Index first = tile.origin[product.k];
    if (!operands.isStretched)
      return callUkernel(tile, sums, operands.chunk, builder.min(first, 1),
                         first, rowPanel);

    builder.ifLess(first, 1, [&] {
      sums.store(builder, tile,
                 Lanes(tile.countElements(),
                       {builder.getZero(VectorType::get(1, sums.element))}));
    });
    int64_t stretch = operands.stretch;
    builder.loop(product.countSteps(builder, product.k, first, stretch,
                                    operands.chunk / stretch),
                 [&](Index step) {
                   tile.origin[product.k] = first + (step * stretch);
                   callUkernel(tile, partials, stretch, 0, first, rowPanel);
                   addPartials(tile);
                 });
  }

  /// Over at most `length` of K, from where the tile is in the chunk at
  /// `first`.
  void callUkernel(const Tile &tile, const View &into, int64_t length,
                   Index accumulates, Index first, Index rowPanel) {
    auto locate = [&](const View &view, ArrayRef<Index> position) {
      return (view.getOffset(position) * view.getElementBits()).floorDiv(8);
    };
    if (bases.memory) {
      Tile columns = tile;
      columns.shape[product.m] = 1;
      bases.store(builder, columns, getLanes(operands.getBases(columns)));
    }

    // Each pass over a chunk asks for its share of the next one.
    const auto &[lhs, rhs] = std::tie(operands.lhs, operands.rhs);
    Index ahead, aheadStride;
    int64_t aheadLines = 0;
    if (isStreamed()) {
      Index rows = product.countSteps(builder, product.m, origin[product.m], 1,
                                      block[0]);
      int64_t bytes = ukernel.getStepBytes(), own = tile.shape[product.m];
      // What a step of one row asks for.
      Index share =
          rows.isConstant()
              ? llvm::divideCeilSigned(bytes, rows.getConstant())
              : builder.wrap(
                    Expr(builder, builder.getValue(rows + (bytes - 1))) /
                    builder.getValue(rows));
      aheadStride = share * own;
      int64_t most = product.getMaxRows() <= block[0] ? bytes : 1;
      aheadLines = llvm::divideCeilSigned(
          share.isConstant() ? aheadStride.getConstant() : most,
          tile::kCacheLineBytes);
      Indices start = tile.origin;
      start[product.k] = first;
      Index steps = product.countSteps(builder, product.k, first, k0,
                                       operands.chunk / k0);
      ahead = locate(rhs.view, start) + (operands.chunk / k0 * bytes) +
              (((rowPanel * m0 * steps) +
                ((tile.origin[product.k] - first).floorDiv(k0) * own)) *
               share);
    }

    auto getValues = [&](ArrayRef<Index> numbers) {
      return llvm::map_to_vector(
          numbers, [&](Index number) { return builder.getValue(number); });
    };
    tile::UkernelOp::create(
        builder, ukernel.name,
        ValueRange{into.memory, lhs.view.memory, rhs.view.memory,
                   bases.memory ? bases.memory : into.memory, rhs.view.memory},
        getValues({locate(into, tile.origin), locate(lhs.view, tile.origin),
                   locate(rhs.view, tile.origin), 0, ahead}),
        getValues({accumulates, tile.shape[product.m], tile.shape[product.n],
                   product.countSteps(builder, product.k,
                                      tile.origin[product.k], k0, length / k0),
                   lhs.stride, rhs.stride, operands.flip, aheadStride,
                   aheadLines}));
  }

  /// Whether the rhs is in panels that may not be in the nearer caches.
  bool isStreamed() const {
    Index bytes = product.sizes[product.n] * product.sizes[product.k] *
                  (operands.rhs.view.getElementBits() / 4);
    return isPackedFor(ukernel, product.op) &&
           (!bytes.isConstant() ||
            bytes.getConstant() > builder.getTarget().getLimit("l2-bytes"));
  }

  /// Those of a tile of one row, with what their codes lack.
  Expr addBases(Value codeSums, const Tile &tile, Value columnBases) {
    return (Expr(builder, columnBases) *
            splat(builder, operands.getRowSum(tile), tile.countElements())) +
           codeSums;
  }

  Value loadScales(Side side, const Tile &tile) {
    if (!product.op.isScaled(side) ||
        (side == Side::Lhs && !product.op.scalesIntegers()))
      return nullptr;
    size_t last = product.getInputs(side).size() - 1;
    Lanes scales =
        side == Side::Lhs
            ? product.getInputs(side)[last].load(builder, tile)
            : product.loadInside(builder, side, last, tile, /*mayPassK=*/false);
    return widenFactor(builder,
                       reinterpret(builder, gather(builder, scales).front(),
                                   product.getInputs(side)[last].element),
                       builder.getF32Type());
  }

  void addPartials(const Tile &tile) {
    for (int64_t column = 0; column < tile.shape[product.n]; column += lanes) {
      Tile part = product.getTile(tile.origin, 0, column, 1, lanes);
      Value columnScales = loadScales(Side::Rhs, part);
      Value columnBases =
          operands.needsRowSums() ? operands.getBases(part) : nullptr;
      for (int64_t row : llvm::seq(tile.shape[product.m])) {
        part = product.getTile(tile.origin, row, column, 1, lanes);
        auto load = [&](const View &view) {
          return Expr(builder,
                      gather(builder, view.load(builder, part)).front());
        };
        Expr term = columnBases ? addBases(load(partials), part, columnBases)
                                : load(partials);
        term = term.convert<arith::SIToFPOp>(sums.element);
        Values scales = {columnScales, loadScales(Side::Lhs, part)};
        llvm::erase(scales, nullptr);
        if (scales.size() == 2)
          term = term * scales.pop_back_val();
        if (scales.empty())
          term = term + load(sums);
        else if (builder.getTarget().hasFusedMultiplyAdd())
          term = term.apply<math::FmaOp>(scales[0], load(sums));
        else
          term = (term * scales[0]) + load(sums);
        sums.store(builder, part, getLanes(term));
      }
    }
  }

  /// A function's long chain of steps needs several vectors to hide behind.
  int64_t countRowsAtOnce(int64_t columns) const {
    constexpr int64_t kFewVectors = 2;
    bool hasFunctions =
        llvm::any_of(product.op.getEpilogue().getOps(), [](Operation &op) {
          return isa<math::MathDialect>(op.getDialect()) &&
                 !isa<math::RoundEvenOp>(op);
        });
    return hasFunctions && m0 % 2 == 0 && columns <= kFewVectors * lanes &&
                   !operands.needsRowSums()
               ? m0 / 2
               : 1;
  }

  /// A few rows at a time, so that one copy of the epilogue serves all.
  void finish(Tile tile) {
    tile.origin[product.k] = 0;
    Index width = product.padded[product.n];
    int64_t columns = width.isConstant() ? n0 : lanes;
    int64_t rows = countRowsAtOnce(columns);
    TileMap epilogue = product.getEpilogue(rows, columns);
    View local =
        View::getMatrix(sums.memory, sums.element, sums.getOffset(tile.origin),
                        product.m, product.n, n0);
    auto getSums = [&](Tile part) {
      Lanes own = local.load(builder, part);
      part = part.movedBy(tile.origin);
      if (operands.isStretched || !operands.needsRowSums())
        return own;
      return getLanes(addBases(gather(builder, own).front(), part,
                               operands.getBases(part)));
    };
    builder.loop(
        countStepsBelow(builder, product.padded[product.m],
                        tile.origin[product.m], rows, m0 / rows),
        [&](Index row) {
          builder.loop(
              countStepsBelow(builder, width, tile.origin[product.n], columns,
                              n0 / columns),
              [&](Index step) {
                Tile own = product.getTile(Indices(origin.size()), row * rows,
                                           step * columns, rows, columns);
                epilogue.emit(builder, own.movedBy(tile.origin),
                              [&](const Tile &part) {
                                return getSums(part.movedBy(own.origin));
                              });
              });
        });
  }

  KernelBuilder &builder;
  const Product &product;
  ArrayRef<int64_t> block;
  const Ukernel &ukernel;
  int64_t m0, n0, k0, lanes;
  Indices origin;
  UkernelOperands operands;
  Index depth;
  /// The sums so far; those of one stretch; and what a float code lacks.
  View sums, partials, bases;
};

} // namespace

FailureOr<Launch> smalti::generateUkernelProduct(KernelBuilder &builder,
                                                 const Product &product) {
  Ukernel ukernel = *findUkernel(product.op, builder.getTarget(),
                                 product.config.getInstruction());
  if (ukernel.decodes() && !isPackedFor(ukernel, product.op))
    return emitError(product.op.getLoc())
           << ukernel.name
           << " needs its rhs packed; run --smalti-assign-layouts first";
  Launch launch;
  launch.summary = llvm::formatv("ukernel {0}, tile {1}", ukernel.name,
                                 formatShape(product.config.getTile()));
  Indices origin = product.locateTask(builder, launch.tasks);
  if (launch.tasks != 0)
    UkernelProduct(builder, product, ukernel, origin).generate();
  return launch;
}
