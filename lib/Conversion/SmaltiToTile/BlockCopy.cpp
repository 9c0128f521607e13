#include "BlockCopy.h"

#include "Generators.h"
#include "smalti/Support/Expr.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace smalti;
using tile::kCacheLineBytes;
using tile::kWordBits;

static constexpr int64_t kRunsAhead = 4;

/// An odd number of words, or of cache lines, spreads the runs over a GPU's
/// banks or a CPU's sets.
static int64_t padRun(const KernelBuilder &builder, int64_t length,
                      int64_t elementBits) {
  int64_t unit = std::max<int64_t>(
      (builder.isCpu() ? 8 * kCacheLineBytes : kWordBits) / elementBits, 1);
  return (llvm::divideCeilSigned(length, unit) | 1) * unit;
}

BlockCopy::BlockCopy(KernelBuilder &builder, const View &tensor,
                     const Tile &block)
    : builder(builder), tensor(tensor), start(tensor.base) {
  copy.element = getLaneType(builder, tensor.element);
  int64_t stride = 1;
  bool isInRun = true;
  for (View::Axis axis : llvm::reverse(tensor.axes)) {
    int64_t count =
        axis.isOuter() ? block.shape[axis.dim] / axis.divisor : axis.block;
    bool isWhole =
        axis.extent.isConstant() && axis.extent.getConstant() <= count;
    Index inside = axis.extent;
    if (isWhole) {
      count = axis.extent.getConstant();
    } else {
      Index first = block.origin[axis.dim].floorDiv(axis.divisor);
      start = start + (first * axis.stride);
      inside =
          builder.min(builder.max(axis.extent, first) - first, Index(count));
      axis.block = count;
    }
    if (isInRun) {
      length = inside * stride;
      maxLength = count * stride;
    } else {
      steps.insert(steps.begin(), {count, inside, axis.stride, stride});
    }
    axis.extent = count;
    axis.stride = stride;
    if (count != 1)
      copy.axes.insert(copy.axes.begin(), axis);
    stride *= count;
    if (isInRun && !isWhole)
      stride = padRun(builder, stride, copy.getElementBits());
    isInRun &= isWhole;
  }
  // A flush reads one word past each run.
  copy.memory = tile::AllocOp::create(
      builder, llvm::divideCeil(stride * copy.getElementBits(), 8) + 8);
}

/// A short run ends before the CPU's own prefetcher has noticed it.
void BlockCopy::prefetchRun(Index inTensor) const {
  constexpr int64_t kLongRunBytes = 1024;
  int64_t bytes =
      std::min(maxLength * tensor.getElementBits() / 8, kLongRunBytes);
  for (int64_t at = 0; at < bytes + kCacheLineBytes; at += kCacheLineBytes)
    tile::PrefetchOp::create(
        builder, tensor.memory,
        builder.getValue((inTensor * tensor.getElementBits()).floorDiv(8) +
                         at));
}

void BlockCopy::forEachRun(ArrayRef<Step> rest, Index inTensor, Index inCopy,
                           RunVisitor visit) const {
  if (rest.empty())
    return visit(inTensor, inCopy);
  builder.loop(rest.front().inside, [&](Index at) {
    if (rest.size() == 1)
      prefetchRun(inTensor + ((at + kRunsAhead) * rest.front().tensorStride));
    forEachRun(rest.drop_front(), inTensor + (at * rest.front().tensorStride),
               inCopy + (at * rest.front().copyStride), visit);
  });
}

void BlockCopy::move(Index inTensor, Index inCopy, int64_t count,
                     bool isFlush) const {
  View from = View::getRow(tensor.memory, tensor.element, inTensor),
       to = View::getRow(copy.memory, copy.element, inCopy);
  if (isFlush)
    std::swap(from, to);
  Tile part{{0}, {count}};
  to.store(builder, part, from.load(builder, part));
}

void BlockCopy::moveRun(Index inTensor, Index inCopy, bool isFlush) const {
  // Only an element at either end may share its byte.
  int64_t perByte = std::max<int64_t>(8 / tensor.getElementBits(), 1);
  Index head = builder.min(inTensor.mod(perByte), length);
  builder.ifLess(0, head, [&] { move(inTensor, inCopy, 1, isFlush); });
  Index there = builder.fix(inTensor.ceilDiv(perByte)) * perByte,
        here = inCopy + head, left = builder.fix(length - head);
  for (int64_t count : {64, 16, 2}) {
    Index moves = builder.fix(left.floorDiv(count));
    builder.loop(moves, [&](Index at) {
      move(there + (at * count), here + (at * count), count, isFlush);
    });
    there = there + (moves * count);
    here = here + (moves * count);
    left = left.mod(count);
  }
  builder.ifLess(0, left, [&] { move(there, here, 1, isFlush); });
}

void BlockCopy::fetch() const {
  forEachRun(steps, start, 0, [&](Index inTensor, Index inCopy) {
    moveRun(inTensor, inCopy, /*isFlush=*/false);
  });
}

/// Writes the run's share of the `word`th word that it touches in the tensor.
void BlockCopy::flushWord(Index inTensor, Index inCopy, Index word) const {
  int64_t bits = tensor.getElementBits(), perWord = kWordBits / bits;
  Type i32 = builder.getI32Type();
  auto toWord = [&](Index index) {
    return Expr(builder, builder.getValue(index))
        .convert<arith::IndexCastUIOp>(i32);
  };
  auto read = [&](Index at) {
    View words = View::getRow(copy.memory, i32, inCopy.floorDiv(perWord) + at);
    return Expr(builder,
                vector::ExtractOp::create(
                    builder, words.load(builder, {{0}, {1}})[0].vector, 0));
  };
  Index skipped = inTensor.mod(perWord), end = skipped + length;
  Index place = inTensor.floorDiv(perWord) + word;
  builder.ifLess(word * perWord, end, [&] {
    Expr shift = toWord(skipped * bits);
    // In two steps, since a shift by 32 is undefined.
    Expr value = (read(word) << shift) |
                 ((read(builder.max(word, 1) - 1) >> 1) >> (shift ^ 31));
    Expr all = shift.like(-1);
    Expr unused = toWord(builder.max((word + 1) * perWord, end) - end) * bits;
    Expr mask =
        all.replacedIf(toWord(word).equals(0), all << shift) & (all >> unused);
    builder.ifElse(
        mask.equals(all),
        [&] {
          View::getRow(tensor.memory, i32, place)
              .store(builder, {{0}, {1}},
                     getLanes(vector::BroadcastOp::create(
                         builder, VectorType::get(1, i32), value)));
        },
        [&] {
          tile::StoreBitsOp::create(builder, value & mask, mask, tensor.memory,
                                    builder.getValue(place));
        });
  });
}

void BlockCopy::shareOutRuns(int64_t jobsPerRun, RunJob job) const {
  Indices counts = llvm::map_to_vector(
      steps, [](const Step &step) { return Index(step.count); });
  counts.push_back(jobsPerRun);
  builder.shareOut(
      llvm::product_of(counts, Index(1)), getPlainWorkgroupSize(builder),
      [&](Index number) {
        Indices digits = builder.delinearize(number, counts);
        Index inTensor = start, inCopy, outside;
        for (auto [step, at] : llvm::zip(steps, digits)) {
          inTensor = inTensor + (at * step.tensorStride);
          inCopy = inCopy + (at * step.copyStride);
          outside = outside + (builder.max(at + 1, step.inside) - step.inside);
        }
        builder.ifLess(outside, 1,
                       [&] { job(inTensor, inCopy, digits.back()); });
      });
}

void BlockCopy::flush() const {
  if (builder.isCpu())
    return forEachRun(steps, start, 0, [&](Index inTensor, Index inCopy) {
      moveRun(inTensor, inCopy, /*isFlush=*/true);
    });

  // Whole chunks and ragged ends take turns, so that no subgroup does both.
  builder.barrier();
  constexpr int64_t kChunkWords = 8 * tile::kChunkBytes / kWordBits;
  int64_t perWord = kWordBits / tensor.getElementBits(),
          perChunk = kChunkWords * perWord;
  shareOutRuns(maxLength / perChunk,
               [&](Index inTensor, Index inCopy, Index chunk) {
                 Index there = (inTensor.ceilDiv(perChunk) + chunk) * perChunk;
                 builder.ifLess(there + perChunk, inTensor + length + 1, [&] {
                   move(there, inCopy + builder.fix(there - inTensor), perChunk,
                        /*isFlush=*/true);
                 });
               });
  shareOutRuns(2 * kChunkWords, [&](Index inTensor, Index inCopy, Index job) {
    Index first = inTensor.floorDiv(perWord);
    Index head = (inTensor.ceilDiv(perChunk) * kChunkWords) - first;
    Index tail = builder.max((inTensor + length).floorDiv(perChunk),
                             inTensor.ceilDiv(perChunk)) *
                     kChunkWords -
                 first;
    Index isTail = job.floorDiv(kChunkWords), word = job.mod(kChunkWords);
    builder.ifLess(word, head + (isTail * kChunkWords), [&] {
      flushWord(inTensor, inCopy, builder.fix(word + (isTail * tail)));
    });
  });
}
