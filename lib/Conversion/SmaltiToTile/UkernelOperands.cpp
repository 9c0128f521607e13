#include "UkernelOperands.h"

#include "smalti/Support/Expr.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <numeric>

using namespace smalti;
using tile::kCacheLineBytes;

Value smalti::allocateScratch(KernelBuilder &builder, Type element,
                              int64_t count) {
  return tile::AllocOp::create(builder,
                               count * element.getIntOrFloatBitWidth() / 8);
}

View::Axis smalti::getDigit(unsigned dim, int64_t divisor, int64_t count,
                            int64_t stride) {
  return {{static_cast<int>(dim), divisor, count}, count, stride};
}

/// The elements between neighbours along `dim`, if that is always the same.
static std::optional<Index> findStride(const View &view, unsigned dim) {
  std::optional<Index> stride = 0;
  for (const View::Axis &axis : view.axes) {
    if (axis.dim != static_cast<int>(dim))
      continue;
    if (stride != 0 || !axis.isOuter() || axis.divisor != 1)
      return std::nullopt;
    stride = axis.stride;
  }
  return stride;
}

UkernelOperands::UkernelOperands(KernelBuilder &builder, const Product &product,
                                 const Ukernel &ukernel, ArrayRef<Index> origin)
    : builder(builder), product(product), ukernel(ukernel),
      block(product.config.getTile()), origin(origin) {
  ContractionOp op = product.op;
  rhs.isInPlace = isPackedFor(ukernel, op);
  bool keepsCodes = rhs.isInPlace && ukernel.takesCodes();
  if (keepsCodes)
    flip = *op.getRhsFlip();
  int64_t period = keepsCodes            ? getParameterPeriod(op)
                   : op.scalesIntegers() ? op.getGroupSize()
                                         : 0;
  isStretched = period != 0 || (keepsCodes && op.getRhsScaled());
  chunk = chooseChunk();
  stretch = std::gcd(period, chunk);
  run = std::gcd(isStretched ? stretch : block[2], kCacheLineBytes);
  lhs = placeLhs();
  rhs = placeRhs();
  if (!needsRowSums())
    return;
  int64_t stretches = isStretched ? block[2] / stretch : 1;
  rowSums = {
      allocateScratch(builder, builder.getI32Type(), block[0] * stretches),
      builder.getI32Type(),
      0 - origin[product.m],
      {getDigit(product.k, stretch, stretches, block[0]),
       getDigit(product.m, 1, 0, 1)}};
}

/// A chunk of a panel stays in L2 while every row passes it. One that the task
/// makes itself is better read back from L1.
int64_t UkernelOperands::chooseChunk() const {
  plan::TargetAttr target = builder.getTarget();
  constexpr int64_t kFewRows = 64;
  int64_t bytes = target.getLimit("l2-bytes") / 8;
  if (product.getMaxRows() <= kFewRows)
    bytes = rhs.isInPlace ? target.getLimit("l1-bytes")
                          : target.getLimit("l1-bytes") / 2;
  int64_t most = bytes / ukernel.getStepBytes() * ukernel.tile[2];
  int64_t unit = std::gcd(block[2], kCacheLineBytes), length = unit;
  for (int64_t other = unit; other <= std::min(most * 3 / 2, block[2]);
       other += unit)
    if (block[2] % other == 0)
      length = other;
  return length;
}

UkernelOperands::Operand UkernelOperands::placeLhs() {
  ContractionOp op = product.op;
  Type element = ukernel.getType(Side::Lhs);
  int64_t bytes = element.getIntOrFloatBitWidth() / 8;
  const View &own = product.getInputs(Side::Lhs).front();
  std::optional<Index> stride = findStride(own, product.m);
  if (isIdentity(op.getLhs()) && own.element == element && stride &&
      (!op.getLhsScaled() || op.scalesIntegers()) &&
      findStride(own, product.k) == 1 &&
      product.sizes[product.k].isMultipleOf(needsRowSums() ? run
                                                           : ukernel.tile[2]))
    return {own, *stride * bytes, true};

  // Rows start in different sets of the cache.
  int64_t length = llvm::alignTo(block[2] * bytes, kCacheLineBytes);
  length += length % (8 * kCacheLineBytes) == 0 ? kCacheLineBytes : 0;
  return {{allocateScratch(builder, element, block[0] * length / bytes),
           element,
           origin[product.m] * (-length / bytes),
           {getDigit(product.m, 1, 0, length / bytes),
            getDigit(product.k, 1, block[2], 1)}},
          length,
          false};
}

UkernelOperands::Operand UkernelOperands::placeRhs() {
  ContractionOp op = product.op;
  const View &own = product.getInputs(Side::Rhs).front();
  if (rhs.isInPlace)
    return {own, ukernel.getStepBytes(), true};

  auto [m0, n0, k0] = ukernel.tile;
  Type element = ukernel.getType(Side::Rhs);
  int64_t bytes = element.getIntOrFloatBitWidth() / 8;
  // Whole rows of columns serve as they are, if few or seldom read.
  std::optional<Index> stride = findStride(own, product.k);
  Index all = product.sizes[product.k] * product.sizes[product.n] * bytes;
  if (k0 == 1 && isIdentity(op.getRhs()) && !op.getRhsScaled() &&
      own.element == element && stride && findStride(own, product.n) == 1 &&
      product.sizes[product.n].isMultipleOf(n0) &&
      (product.getMaxRows() <= m0 ||
       (all.isConstant() &&
        all.getConstant() <= builder.getTarget().getLimit("l1-bytes"))))
    return {own, *stride * bytes, true};

  View view{allocateScratch(builder, element, n0 * chunk),
            element,
            0,
            {getDigit(product.k, k0, chunk / k0, n0 * k0),
             getDigit(product.n, 1, n0, k0), getDigit(product.k, 1, k0, 1)}};
  llvm::erase_if(view.axes,
                 [](const View::Axis &axis) { return axis.block == 1; });
  return {view, ukernel.getStepBytes(), false};
}

/// With zeros past K, and past N.
void UkernelOperands::copy(Side side, const Tile &tile) {
  SmallVector<Bound> bounds;
  for (auto [size, end] : llvm::zip_equal(product.sizes, product.padded))
    bounds.push_back({size, end, end});
  unsigned free = product.op.getFreeDim(side);
  bounds[product.m + product.n - free] = {1, 1, 1};
  Index size = product.sizes[free], depth = product.sizes[product.k];
  Index covered = size.roundUp(tile.shape[free]);
  bounds[free] = {size, side == Side::Rhs ? covered : size, covered};
  covered = depth.roundUp(side == Side::Lhs ? run : tile.shape[product.k]);
  bounds[product.k] = {
      depth, side == Side::Rhs ? depth.roundUp(ukernel.tile[2]) : covered,
      covered};

  Factors factors(builder, product, side, ukernel.getType(side),
                  !product.op.scalesIntegers(),
                  side == Side::Rhs && ukernel.takesCodes() ? kSignBit : 0);
  TileMap{&factors.getRegion(),
          llvm::to_vector(
              product.getInputs(side).take_front(factors.countInputs())),
          side == Side::Lhs ? lhs.view : rhs.view, nullptr, bounds}
      .emit(builder, tile);
}

void UkernelOperands::prepareRows(Index depth) {
  if (!lhs.isInPlace) {
    // Several rows at once, if they are what lies together.
    constexpr int64_t kTileElements = 256, kTransposedRows = 16;
    int64_t rows =
        product.op.getFactorLayout(Side::Lhs).getPadMultiple(product.m);
    if (rows == 1 && !isKContiguous(product.op, Side::Lhs))
      rows = kTransposedRows;
    rows = std::gcd(rows > kTransposedRows ? kTransposedRows : rows, block[0]);
    int64_t length =
        std::gcd<int64_t>(run, llvm::bit_floor<uint64_t>(kTileElements / rows));
    Index end = product.sizes[product.k].roundUp(run);
    builder.loop(
        product.countSteps(builder, product.m, origin[product.m], rows,
                           block[0] / rows),
        [&](Index row) {
          builder.loop(
              countStepsBelow(builder, end, depth, length, block[2] / length),
              [&](Index step) {
                copy(Side::Lhs,
                     product.getTile(Side::Lhs, origin, row * rows,
                                     depth + (step * length), rows, length));
              });
        });
  }
  if (needsRowSums())
    builder.loop(
        product.countSteps(builder, product.m, origin[product.m], 1, block[0]),
        [&](Index row) { sumRow(row, depth); });
}

void UkernelOperands::sumRow(Index row, Index depth) {
  int64_t length = isStretched ? stretch : block[2];
  Index stretches = isStretched ? product.countSteps(builder, product.k, depth,
                                                     length, block[2] / length)
                                : 1;
  builder.loop(stretches, [&](Index number) {
    Index first = depth + (number * length);
    Tile place = product.getTile(Side::Lhs, origin, row, first, 1, 1);
    Expr sum(builder, builder.getZero(builder.getI32Type()));
    if (!isStretched && depth != 0)
      sum = sum.replacedIf(builder.isLess(0, depth), getRowSum(place));
    Values total = builder.loop(
        product.countSteps(builder, product.k, first, run, length / run),
        Value(sum), [&](Index step, ValueRange carried) {
          // x86 has an instruction for the sum of unsigned bytes.
          Expr bytes(
              builder,
              gather(builder,
                     lhs.view.load(builder, product.getTile(
                                                Side::Lhs, origin, row,
                                                first + (step * run), 1, run)))
                  .front());
          Expr part(builder,
                    vector::ReductionOp::create(
                        builder, vector::CombiningKind::ADD,
                        (bytes ^ kSignBit)
                            .convert<arith::ExtUIOp>(builder.getI32Type())));
          return Values{part + carried[0] - (kSignBit * run)};
        });
    rowSums.store(builder, place, getLanes(splat(builder, total[0], 1)));
  });
}

Value UkernelOperands::getRowSum(const Tile &tile) const {
  Lane sum =
      rowSums.load(builder, Tile{tile.origin, Shape(tile.shape.size(), 1)})
          .front();
  return vector::ExtractOp::create(builder, sum.vector, sum.index);
}

void UkernelOperands::preparePanel(Index column, Index depth) {
  if (rhs.isInPlace)
    return;
  // A square of words transposes best.
  auto [m0, n0, k0] = ukernel.tile;
  Layout layout = product.op.getFactorLayout(Side::Rhs);
  bool transposes = isKContiguous(product.op, Side::Rhs) &&
                    layout.getPadMultiple(product.n) == 1;
  int64_t columns = transposes ? std::gcd<int64_t>(n0, 16) : n0;
  int64_t length = std::gcd(
      chunk, transposes ? 16 * k0
                        : std::max({k0, layout.getPadMultiple(product.k),
                                    int64_t{4}}));
  builder.loop(n0 / columns, [&](Index part) {
    builder.loop(
        product.countSteps(builder, product.k, depth, length, chunk / length),
        [&](Index step) {
          Tile tile =
              product.getTile(Side::Rhs, origin, column + (part * columns),
                              depth + (step * length), columns, length);
          builder.ifLess(tile.origin[product.n], product.sizes[product.n],
                         [&] { copy(Side::Rhs, tile); });
          // What comes next is seldom next in memory.
          tile.origin[product.k] = tile.origin[product.k] + chunk;
          product.getInputs(Side::Rhs).front().prefetch(builder, tile);
        });
  });
}

Value UkernelOperands::getBases(const Tile &tile) const {
  Type type = product.op.getPartialType();
  int64_t count = tile.shape[product.n];
  if (!rhs.isInPlace)
    return Expr(builder, builder.getZero(VectorType::get(count, type))) -
           kSignBit;

  // The factor whose code is 0.
  Factors factors(builder, product, Side::Rhs, type, /*takesScale=*/false);
  Type code = getLaneType(builder, rhs.view.element);
  SmallVector<Lanes> inputs = {
      Lanes(count,
            {Expr(builder, builder.getZero(VectorType::get(1, code))) + flip})};
  while (inputs.size() < factors.countInputs())
    inputs.push_back(product.loadInside(builder, Side::Rhs, inputs.size(), tile,
                                        /*mayPassK=*/false));
  return gather(builder, factors.apply(builder, inputs)).front();
}
