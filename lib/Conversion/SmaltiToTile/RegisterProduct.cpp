// The GPU's product without cooperative matrices. Each invocation keeps a small
// matrix of sums, and adds outer products of columns and rows to it.

#include "Staging.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/Support/FormatVariadic.h"

using namespace smalti;

/// Staged elements in one 16-byte read.
static constexpr int64_t kReadLength = 4;

namespace {

/// An invocation's rows or columns: runs that interleave with those of its
/// neighbours, so that together they read different banks.
struct Share {
  int64_t run, runs, stride;
  Index first;

  Index getStart(int64_t index) const { return first + (index * stride); }
};

class RegisterProduct {
public:
  RegisterProduct(KernelBuilder &builder, const Product &product)
      : builder(builder), product(product), tile(product.config.getTile()),
        subtile(product.config.getSubtile()) {}

  Launch generate() {
    Launch launch;
    launch.workgroupSize =
        getWorkgroupSize(product.config, builder.getTarget());
    launch.summary = llvm::formatv("register-tile, tile {0}, {1} an invocation",
                                   formatShape(tile), formatShape(subtile));

    Indices origin = product.locateTask(builder, launch.tasks);
    Staging staging(builder, product, origin, /*minBytes=*/0);
    Indices place =
        builder.delinearize(builder.getId(tile::IdKind::Thread),
                            {tile[0] / subtile[0], tile[1] / subtile[1]});
    for (auto [index, side] : llvm::enumerate(kSides)) {
      bool writesTexels = side == Side::Rhs && product.output.isImage;
      int64_t run = staging.getTile(side).kContiguous && !writesTexels
                        ? 1
                        : std::min(subtile[index], kReadLength);
      shares.push_back({run, subtile[index] / run,
                        tile[index] / subtile[index] * run,
                        place[index] * run});
    }

    // A vector for each of the invocation's rows.
    Value zero =
        builder.getZero(VectorType::get(subtile[1], product.op.getSumType()));
    Values sums =
        staging.accumulate(Values(subtile[0], zero), [&](ValueRange current) {
          return multiply(staging, current);
        });
    storeSums(origin, sums);
    return launch;
  }

private:
  /// For each of a few steps along K, the invocation's factors on one side.
  SmallVector<Lanes> loadFactors(const Staging &staging, Side side,
                                 int64_t depth) {
    const Share &share = shares[side == Side::Rhs];
    unsigned free = product.op.getFreeDim(side);
    SmallVector<Lanes> byDepth(kReadLength);
    for (int64_t index : llvm::seq(share.runs)) {
      Tile part{Indices(product.sizes.size()), Shape(product.sizes.size(), 1)};
      part.origin[free] = share.getStart(index);
      part.shape[free] = share.run;
      part.origin[product.k] = depth;
      part.shape[product.k] = kReadLength;
      for (auto [element, lane] :
           llvm::enumerate(staging.getView(side).load(builder, part)))
        byDepth[element % kReadLength].push_back(lane);
    }
    return byDepth;
  }

  Value multiplyAdd(Value lhs, Value rhs, Value sum) {
    if (isa<FloatType>(product.op.getSumType()))
      return vector::FMAOp::create(builder, lhs, rhs, sum);
    return arith::AddIOp::create(builder, sum,
                                 arith::MulIOp::create(builder, lhs, rhs));
  }

  Values multiply(const Staging &staging, Values sums) {
    for (int64_t depth = 0; depth < tile[2]; depth += kReadLength) {
      SmallVector<Lanes> lhs = loadFactors(staging, Side::Lhs, depth);
      Values rhs = gather(builder, loadFactors(staging, Side::Rhs, depth));
      for (auto [column, row] : llvm::zip_equal(lhs, rhs))
        for (auto [factor, sum] : llvm::zip_equal(column, sums))
          sum = multiplyAdd(gather(builder, Lanes(subtile[1], factor)).front(),
                            row, sum);
    }
    return sums;
  }

  void storeSums(ArrayRef<Index> origin, ArrayRef<Value> sums) {
    const Share &rows = shares[0], &columns = shares[1];
    TileMap epilogue = product.getEpilogue(tile[0], tile[1]);
    // Registers cannot be indexed, so a run-time edge goes by single columns.
    Index size = product.sizes[product.n];
    int64_t run = size.isConstant() || product.output.isImage
                      ? columns.run
                      : std::gcd(columns.run, size.getKnownDivisor());
    for (auto [row, sum] : llvm::enumerate(sums)) {
      Index rowStart = rows.getStart(row / rows.run) + Index(row % rows.run);
      Lanes lanes = getLanes(sum);
      for (int64_t column = 0; column < subtile[1]; column += run) {
        Index columnStart =
            columns.getStart(column / columns.run) + (column % columns.run);
        epilogue.emit(
            builder, product.getTile(origin, rowStart, columnStart, 1, run),
            [&](const Tile &part) {
              return Lanes(ArrayRef(lanes).slice(column, part.countElements()));
            });
      }
    }
  }

  KernelBuilder &builder;
  const Product &product;
  ArrayRef<int64_t> tile, subtile;
  SmallVector<Share, 2> shares;
};

} // namespace

Launch smalti::generateRegisterProduct(KernelBuilder &builder,
                                       const Product &product) {
  return RegisterProduct(builder, product).generate();
}
