#include "Lanes.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/SetVector.h"

using namespace smalti;

/// Every instruction set interleaves two vectors of this size in one step.
static constexpr int64_t kPieceBits = 128;

static int64_t countLanes(Value vector) {
  return cast<VectorType>(vector.getType()).getNumElements();
}

Lanes smalti::getLanes(Value vector) {
  Lanes lanes;
  for (int64_t index : llvm::seq(countLanes(vector)))
    lanes.push_back({vector, index});
  return lanes;
}

static Values getSources(ArrayRef<Lane> lanes) {
  llvm::SmallSetVector<Value, 4> sources;
  for (const Lane &lane : lanes)
    sources.insert(lane.vector);
  return Values(sources.getArrayRef());
}

/// One shuffle, of lanes from at most two vectors.
static Value shuffle(KernelBuilder &builder, ArrayRef<Lane> lanes) {
  Values sources = getSources(lanes);
  if (ArrayRef<Lane>(getLanes(sources.front())) == lanes)
    return sources.front();

  // LLVM shuffles only vectors of equal length.
  int64_t length =
      std::max(countLanes(sources.front()), countLanes(sources.back()));
  auto lengthen = [&](Value vector) -> Value {
    if (countLanes(vector) == length)
      return vector;
    auto mask = llvm::to_vector(llvm::seq(countLanes(vector)));
    mask.resize(length, vector::ShuffleOp::kPoisonIndex);
    return vector::ShuffleOp::create(builder, vector, vector, mask);
  };
  SmallVector<int64_t> mask;
  for (const Lane &lane : lanes)
    mask.push_back(lane.index + (lane.vector == sources.front() ? 0 : length));
  Value first = lengthen(sources.front());
  Value second = sources.size() == 1 ? first : lengthen(sources.back());
  return vector::ShuffleOp::create(builder, first, second, mask);
}

static Value concatenate(KernelBuilder &builder, ArrayRef<Value> vectors) {
  if (vectors.size() == 1)
    return vectors.front();
  size_t half = llvm::bit_ceil(vectors.size()) / 2;
  Lanes lanes = getLanes(concatenate(builder, vectors.take_front(half)));
  lanes.append(getLanes(concatenate(builder, vectors.drop_front(half))));
  return shuffle(builder, lanes);
}

/// Builds vectors of at most `width` lanes from sources of that size.
///
/// Lists that draw on the same sources are built together: what they need from
/// the first half of those is collected in full vectors, likewise for the
/// second half, and each list is a shuffle of two of them. For a transpose this
/// is the usual ladder of interleaves.
static Values route(KernelBuilder &builder, SmallVector<Lanes> wanted,
                    size_t width) {
  auto sources = llvm::map_to_vector(wanted, getSources);
  llvm::MapVector<ArrayRef<Value>, SmallVector<size_t>> groups;
  for (auto [index, from] : llvm::enumerate(sources))
    if (from.size() > 2)
      groups[from].push_back(index);

  for (auto &[from, members] : groups) {
    size_t split = llvm::bit_ceil(from.size()) / 2;
    for (ArrayRef<Value> half :
         {from.take_front(split), from.drop_front(split)}) {
      if (half.size() == 1)
        continue;
      SmallVector<Lanes> collected(1);
      SmallVector<std::tuple<Lane *, size_t, int64_t>> moves;
      for (size_t member : members) {
        auto inHalf = llvm::make_filter_range(wanted[member], [&](Lane lane) {
          return llvm::is_contained(half, lane.vector);
        });
        if (collected.back().size() + llvm::range_size(inHalf) > width)
          collected.emplace_back();
        for (Lane &lane : inHalf) {
          moves.emplace_back(&lane, collected.size() - 1,
                             collected.back().size());
          collected.back().push_back(lane);
        }
      }
      Values vectors = route(builder, collected, width);
      for (auto [lane, vector, index] : moves)
        *lane = {vectors[vector], index};
    }
  }
  return llvm::map_to_vector(
      wanted, [&](const Lanes &lanes) { return shuffle(builder, lanes); });
}

/// Whether `lanes` are a stretch of one vector, or one lane repeated.
static bool isSimple(ArrayRef<Lane> lanes) {
  return llvm::all_equal(lanes) ||
         llvm::all_of(llvm::enumerate(lanes), [&](auto entry) {
           return entry.value() ==
                  Lane{lanes[0].vector,
                       lanes[0].index + static_cast<int64_t>(entry.index())};
         });
}

Values smalti::gather(KernelBuilder &builder, ArrayRef<Lanes> wanted) {
  if (wanted.empty())
    return {};
  int64_t width =
      kPieceBits /
      cast<VectorType>(wanted[0][0].vector.getType()).getElementTypeBitWidth();
  DenseMap<std::pair<Value, int64_t>, Value> sourcePieces;
  auto inPiece = [&](Lane lane) -> Lane {
    int64_t first = lane.index / width * width;
    Value &piece = sourcePieces[{lane.vector, first}];
    if (!piece)
      piece = shuffle(builder, ArrayRef<Lane>(getLanes(lane.vector))
                                   .drop_front(first)
                                   .take_front(width));
    return {piece, lane.index - first};
  };

  SmallVector<Lanes> pieces;
  for (ArrayRef<Lane> lanes : wanted)
    if (!isSimple(lanes))
      for (size_t at = 0; at < lanes.size(); at += width)
        pieces.push_back(llvm::map_to_vector(
            lanes.drop_front(at).take_front(width), inPiece));
  Values routed = route(builder, pieces, width);

  ArrayRef<Value> rest = routed;
  return llvm::map_to_vector(wanted, [&](const Lanes &lanes) {
    if (isSimple(lanes))
      return shuffle(builder, lanes);
    size_t count = llvm::divideCeil(lanes.size(), width);
    return concatenate(
        builder, std::exchange(rest, rest.drop_front(count)).take_front(count));
  });
}
