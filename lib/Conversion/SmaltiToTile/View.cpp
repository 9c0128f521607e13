#include "View.h"

#include "Random.h"
#include "Texels.h"
#include "smalti/Support/Expr.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <numeric>

using namespace smalti;

int64_t smalti::countElements(const Grid &grid) {
  int64_t count = 1;
  for (const Indices &positions : grid)
    count *= std::ssize(positions);
  return count;
}

Tile::operator Grid() const {
  Grid grid;
  for (auto [first, extent] : llvm::zip_equal(origin, shape))
    grid.push_back(llvm::map_to_vector(
        llvm::seq(extent), [first](int64_t at) { return first + at; }));
  return grid;
}

Tile Tile::movedBy(ArrayRef<Index> offset) const {
  Tile moved = *this;
  for (auto [at, step] : llvm::zip_equal(moved.origin, offset))
    at = at + step;
  return moved;
}

void Tile::forEachElement(function_ref<void(ArrayRef<int64_t>)> visit) const {
  Shape position(shape.size(), 0);
  for (int64_t left = countElements(); left > 0; --left) {
    visit(position);
    for (auto [at, extent] : zip(reverse(position), reverse(shape))) {
      if (++at < extent)
        break;
      at = 0;
    }
  }
}

Index smalti::countDigits(Layout::Factor factor, ArrayRef<Index> sizes) {
  return factor.isOuter() ? sizes[factor.dim].ceilDiv(factor.divisor)
                          : factor.block;
}

View View::get(Value memory, ShapedType type, const Layout &layout,
               ArrayRef<Index> sizes) {
  View view{memory, getScalarType(type), 0, {}};
  ImageAttr image = getImage(type);
  view.isImage = bool(image);
  Index stride = 1;
  unsigned axis = type.getRank();
  for (auto [factor, declared] :
       zip(reverse(layout.getFactors()), reverse(type.getShape()))) {
    --axis;
    Index extent = declared;
    if (ShapedType::isDynamic(declared))
      extent = countDigits(factor, sizes);
    if (extent != 1)
      view.axes.insert(
          view.axes.begin(),
          {factor, extent, stride, image ? image.getCoordinate(axis) : 0});
    stride = stride * extent;
  }
  view.capacity = stride;
  return view;
}

View View::getMatrix(Value memory, Type element, Index base, unsigned row,
                     unsigned column, int64_t rowStride) {
  return {memory,
          element,
          base,
          {{{static_cast<int>(row)}, 0, rowStride},
           {{static_cast<int>(column)}, 0, 1}}};
}

static Type getStorageType(Type element) {
  // LLVM may move narrow floats through f32, which changes NaNs.
  return element.isF32() || element.isF64()
             ? element
             : IntegerType::get(element.getContext(),
                                element.getIntOrFloatBitWidth());
}

Type smalti::getLaneType(const KernelBuilder &builder, Type element) {
  // LLVM shuffles 4-bit vectors an element at a time.
  return builder.isCpu() && element.getIntOrFloatBitWidth() == 4
             ? IntegerType::get(element.getContext(), 8)
             : getStorageType(element);
}

Value smalti::reinterpret(KernelBuilder &builder, Value value, Type element) {
  Expr from(builder, value);
  unsigned width = element.getIntOrFloatBitWidth();
  if (from.getElementType().getIntOrFloatBitWidth() < width)
    return from.bits().convert<arith::ExtUIOp>(element);
  if (from.getElementType().getIntOrFloatBitWidth() > width)
    from = from.convert<arith::TruncIOp>(builder.getIntegerType(width));
  return from.bitcast(element);
}

/// The part of an offset that comes from being at `position` along `dim`.
static Index getOffsetAlong(const View &view, int dim, Index position) {
  Index offset;
  for (const View::Axis &axis : view.axes) {
    if (axis.dim != dim)
      continue;
    Index digit = position.floorDiv(axis.divisor);
    offset = offset +
             ((axis.isOuter() ? digit : digit.mod(axis.block)) * axis.stride);
  }
  return offset;
}

Index View::getOffset(ArrayRef<Index> position) const {
  Index offset = base;
  for (auto [dim, at] : llvm::enumerate(position))
    offset = offset + getOffsetAlong(*this, static_cast<int>(dim), at);
  return offset;
}

Indices View::getOffsets(const Grid &grid) const {
  Indices offsets = {base};
  for (auto [dim, positions] : llvm::enumerate(grid)) {
    Indices steps, extended;
    for (Index at : positions)
      steps.push_back(getOffsetAlong(*this, static_cast<int>(dim), at));
    for (Index offset : offsets)
      for (Index step : steps)
        extended.push_back(offset + step);
    offsets = std::move(extended);
  }
  return offsets;
}

/// Runs over the distinct places among `offsets`, each under the number of the
/// first element that is there.
static SmallVector<Run> findDistinctRuns(ArrayRef<Index> offsets,
                                         int64_t maxLength) {
  llvm::MapVector<AffineExpr, std::map<int64_t, int64_t>> neighbourhoods;
  for (auto [element, offset] : llvm::enumerate(offsets))
    neighbourhoods[offset.getSymbolic()].try_emplace(offset.getConstant(),
                                                     element);
  SmallVector<Run> runs;
  for (const auto &neighbourhood : llvm::make_second_range(neighbourhoods)) {
    for (int64_t element : llvm::make_second_range(neighbourhood)) {
      int64_t length =
          runs.empty() ? maxLength : std::ssize(runs.back().elements);
      if (length == maxLength ||
          offsets[element] != runs.back().offset + length)
        runs.push_back({offsets[element], {}});
      runs.back().elements.push_back(element);
    }
  }
  return runs;
}

SmallVector<Run> View::findRuns(const Tile &tile, int64_t maxLength) const {
  return findDistinctRuns(getOffsets(tile), maxLength);
}

int64_t smalti::getAccessScale(Index offset, int64_t elementBits) {
  return std::gcd(offset.getKnownDivisor(),
                  8 * tile::kChunkBytes / elementBits);
}

/// A GPU splits a long access itself, and does best with whole runs.
static int64_t getMaxRun(KernelBuilder &builder, const View &view) {
  return builder.isCpu() ? 8 * builder.getVectorBytes() / view.getElementBits()
                         : INT64_MAX;
}

/// Moves each offset to the place that its element's index picks.
static void followPick(KernelBuilder &builder, const View::Pick &pick,
                       const Grid &grid, MutableArrayRef<Index> offsets) {
  // An index may have only 32 bits, so an i64 is clamped before it is cast.
  Type index = builder.getIndexType();
  Type type =
      pick.indices[0].getElementBits() == 64 ? pick.indices[0].element : index;
  DenseMap<std::pair<Value, int64_t>, Index> places;
  for (auto [offset, lane] :
       zip_equal(offsets, pick.indices[0].load(builder, grid))) {
    auto [entry, isNew] = places.try_emplace({lane.vector, lane.index});
    if (isNew) {
      Expr extent = Expr(builder, builder.getValue(pick.extent))
                        .convert<arith::IndexCastUIOp>(type);
      Expr at = Expr(builder, vector::ExtractOp::create(builder, lane.vector,
                                                        lane.index))
                    .convert<arith::IndexCastOp>(type);
      entry->second = builder.wrap(at.replacedIf(at.lessSigned(0), at + extent)
                                       .apply<arith::MaxSIOp>(0)
                                       .atMost(extent - 1)
                                       .convert<arith::IndexCastUIOp>(index));
    }
    offset = offset + (entry->second * pick.stride);
  }
}

static Value countFrom(KernelBuilder &builder, Index first, VectorType type) {
  Type element = type.getElementType();
  Expr start = Expr(builder, builder.getValue(first))
                   .convert<arith::IndexCastUIOp>(element);
  auto steps =
      llvm::map_to_vector(llvm::seq(type.getNumElements()), [&](int64_t step) {
        return Attribute(builder.getIntegerAttr(element, step));
      });
  return Expr(builder, vector::BroadcastOp::create(builder, type, start)) +
         Value(arith::ConstantOp::create(builder,
                                         DenseElementsAttr::get(type, steps)));
}

Lanes View::load(KernelBuilder &builder, const Grid &grid) const {
  if (preloaded.vector)
    return Lanes(countElements(grid), preloaded);
  if (isImage)
    return loadTexels(builder, *this, grid);
  Indices offsets = getOffsets(grid);
  if (isRandom)
    return generateRandomBits(builder, memory, offsets);
  for (const Pick &pick : picks)
    followPick(builder, pick, grid, offsets);
  DenseMap<std::pair<AffineExpr, int64_t>, Lane> places;
  auto getPlace = [&](Index offset) -> Lane & {
    return places[{offset.getSymbolic(), offset.getConstant()}];
  };
  for (const Run &run : findDistinctRuns(offsets, getMaxRun(builder, *this))) {
    int64_t scale = getAccessScale(run.offset, getElementBits());
    auto type =
        VectorType::get(std::ssize(run.elements), getStorageType(element));
    Value vector =
        !memory
            ? countFrom(builder, run.offset, type)
            : tile::LoadOp::create(builder, type, memory,
                                   builder.getValue(run.offset.floorDiv(scale)),
                                   scale);
    for (Lane lane :
         getLanes(reinterpret(builder, vector, getLaneType(builder, element))))
      getPlace(run.offset + lane.index) = lane;
  }
  return llvm::map_to_vector(offsets,
                             [&](Index offset) { return getPlace(offset); });
}

void View::store(KernelBuilder &builder, const Tile &tile,
                 ArrayRef<Lane> lanes) const {
  if (isImage)
    return storeTexels(builder, *this, tile, lanes);
  SmallVector<Run> runs = findRuns(tile, getMaxRun(builder, *this));
  Values vectors =
      gather(builder, llvm::map_to_vector(runs, [&](const Run &run) {
               return Lanes(llvm::map_range(run.elements, [&](int64_t element) {
                 return lanes[element];
               }));
             }));
  for (auto [run, vector] : llvm::zip_equal(runs, vectors)) {
    int64_t scale = getAccessScale(run.offset, getElementBits());
    tile::StoreOp::create(
        builder, reinterpret(builder, vector, getStorageType(element)), memory,
        builder.getValue(run.offset.floorDiv(scale)), scale);
  }
}

void View::prefetch(KernelBuilder &builder, const Tile &tile) const {
  for (const Run &run :
       findRuns(tile, 8 * tile::kCacheLineBytes / getElementBits()))
    tile::PrefetchOp::create(
        builder, memory,
        builder.getValue((run.offset * getElementBits()).floorDiv(8)));
}
