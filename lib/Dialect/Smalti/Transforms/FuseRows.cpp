// How a map with rows lines up with a map that reads it.

#include "Fusion.h"

using namespace smalti;

static bool hasWholeRows(MapOp op) {
  return llvm::all_of(op.getRows().value_or(ArrayRef<int64_t>()),
                      [](int64_t block) { return block <= 1; });
}

/// Whether the map's result is one that a map with rows may have.
static bool mayTakeRows(MapOp op) {
  return !op.getRandom() && !op.getPadding() && !op.getNeededFrom() &&
         !op.getType().getEncoding() && hasWholeRows(op) &&
         cast<FormOp>(*op).getMaps().back().isProjectedPermutation(
             /*allowZeroInResults=*/true);
}

/// For each of the producer's loops that its result has, the consumer's loop
/// that reads along it. Each is taken once, unless it has size 1.
static FailureOr<SmallVector<std::optional<unsigned>>>
matchResultLoops(FormOp producer, FormOp consumer, unsigned position) {
  SmallVector<std::optional<unsigned>> matches(
      producer.getStaticSizes().size());
  for (auto [written, read] :
       llvm::zip_equal(producer.getMaps().back().getResults(),
                       consumer.getMaps()[position].getResults())) {
    auto own = dyn_cast<AffineDimExpr>(written),
         other = dyn_cast<AffineDimExpr>(read);
    if (written == 0 ||
        (own && producer.getStaticSizes()[own.getPosition()] == 1))
      continue;
    if (!own || !other || llvm::is_contained(matches, other.getPosition()))
      return failure();
    matches[own.getPosition()] = other.getPosition();
  }
  return matches;
}

std::optional<SharedLoops> smalti::alignRows(MapOp producer, MapOp consumer,
                                             unsigned position) {
  auto matches = matchResultLoops(producer, consumer, position);
  if (!hasWholeRows(producer) || !mayTakeRows(consumer) || failed(matches))
    return std::nullopt;
  Sizes own = cast<FormOp>(*producer).getSizes();
  SharedLoops loops{cast<FormOp>(*consumer).getSizes(), {}, {}};
  auto findSpare =
      [&](function_ref<bool(unsigned)> suits) -> std::optional<unsigned> {
    for (auto [dim, size] : llvm::enumerate(consumer.getStaticSizes()))
      if (size != 1 && !llvm::is_contained(*matches, dim) && suits(dim))
        return dim;
    return std::nullopt;
  };

  // A loop that the result leaves out is one along which the consumer
  // broadcasts it, or else a new one.
  bool mayGrow =
      !consumer.getRows() && !findSpare([](unsigned) { return true; });
  for (auto [dim, match] : llvm::enumerate(*matches)) {
    if (match || producer.getStaticSizes()[dim] == 1)
      continue;
    match = findSpare([&, size = own[dim]](unsigned other) {
      return isSameSize(loops.sizes[other], size);
    });
    if (!match && !mayGrow)
      return std::nullopt;
    if (!match) {
      match = loops.sizes.size();
      loops.sizes.push_back(own[dim]);
    }
  }
  // Along any other loop, each row would be reduced many times over.
  if (loops.sizes.empty() || findSpare([](unsigned) { return true; }))
    return std::nullopt;

  MLIRContext *context = producer.getContext();
  loops.rows.assign(loops.sizes.size(), 1);
  SmallVector<AffineExpr> index;
  for (auto [match, block] : llvm::zip_equal(*matches, *producer.getRows())) {
    index.push_back(match ? getAffineDimExpr(*match, context)
                          : getAffineConstantExpr(0, context));
    if (!match)
      continue;
    if (consumer.getRows() && (*consumer.getRows())[*match] != block)
      return std::nullopt;
    loops.rows[*match] = block;
  }
  loops.producerIndex = AffineMap::get(loops.sizes.size(), 0, index, context);
  return loops;
}
