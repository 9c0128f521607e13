#include "Reductions.h"
#include "smalti/Dialect/Plan/IR/Plan.h"
#include "smalti/Passes.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/TypeUtilities.h"

namespace smalti {
#define GEN_PASS_DEF_FUSEMAPS
#include "smalti/Passes.h.inc"
} // namespace smalti

using namespace smalti;

/// With the result, these fill the push constants that every GPU has.
static constexpr size_t kMaxInputsAndSizes = 14;
/// Past this, a kernel is long to compile and gains nothing from more fusion.
static constexpr size_t kMaxBodyOps = 512;

/// Which of the producer's indices made the element that the consumer reads
/// through `read`, or null if that is not a simple function of its own.
static AffineMap findProducerIndex(FormOp producer, FormOp consumer,
                                   AffineMap read) {
  AffineMap written = producer.getMaps().back();
  if (written.isPermutation())
    return composeIndexing(inversePermutation(written), read);
  // An unpack that undoes a pack never reads the padding.
  if (written == read && producer.getSizes() == consumer.getSizes())
    return AffineMap::getMultiDimIdentityMap(read.getNumDims(),
                                             read.getContext());
  return {};
}

/// Computing the producer again for each user would cost more than storing it,
/// unless it is a constant or a plain copy.
static bool isWorthFusing(MapOp producer) {
  return producer.getInputs().empty() || isIdentity(producer.getRegion()) ||
         llvm::all_equal(producer->getUsers());
}

/// Keeps the check that the producer's result fits the consumer, which would go
/// with the tensor between them.
static void requireFit(FormOp producer, FormOp consumer, unsigned position) {
  ImplicitLocOpBuilder builder(consumer.getLoc(), consumer);
  Layout written = producer.getResultLayout(),
         read = consumer.getInputLayout(position);
  for (auto [made, wanted] :
       llvm::zip_equal(written.getFactors(), read.getFactors())) {
    OpFoldResult size = getExtent(builder, producer, made),
                 expected = getExtent(builder, consumer, wanted);
    if (size != expected)
      plan::RequireOp::create(
          builder,
          getValueOrCreateConstantIndexOp(builder, builder.getLoc(), size),
          getValueOrCreateConstantIndexOp(builder, builder.getLoc(), expected),
          "a size of a parameter or an intermediate result");
  }
}

/// Whether sizes that a `?` hid from the verifier turn out to differ.
static bool clashes(FormOp consumer, ValueRange tensors,
                    ArrayRef<AffineMap> maps) {
  return llvm::any_of(llvm::zip(tensors, maps), [&](auto input) {
    auto [tensor, map] = input;
    Layout layout = *Layout::fromMap(map);
    return llvm::any_of(
        llvm::zip_equal(layout.getFactors(),
                        layout.getPhysicalShape(consumer.getStaticSizes()),
                        cast<ShapedType>(tensor.getType()).getShape()),
        [](auto axis) {
          auto [factor, extent, declared] = axis;
          return factor.dim != Layout::kNoDim &&
                 failed(verifyCompatibleDims({extent, declared}));
        });
  });
}

/// Replaces `consumer` by a map that computes its input `position` itself.
static MapOp fuse(MapOp consumer, unsigned position) {
  auto producer = consumer.getInputs()[position].getDefiningOp<MapOp>();
  bool isSeed =
      consumer.getRandom() && position + 1 == consumer.getInputs().size();
  if (!producer || isSeed || producer.getRandom() || producer.getMaximum() ||
      !isWorthFusing(producer) ||
      producer.getBody()->getOperations().size() +
              consumer.getBody()->getOperations().size() >
          kMaxBodyOps)
    return nullptr;
  FormOp from = producer, into = consumer;
  SmallVector<AffineMap> consumerMaps = into.getMaps();
  AffineMap index = findProducerIndex(from, into, consumerMaps[position]);
  if (!index)
    return nullptr;

  // The new inputs, each once. The producer's come first, so a seed stays last.
  llvm::SmallMapVector<std::pair<Value, AffineMap>, unsigned, 8> inputs;
  auto add = [&](Value tensor, AffineMap map) {
    return inputs.try_emplace({tensor, map}, inputs.size()).first->second;
  };
  SmallVector<unsigned> producerSlots;
  for (auto [tensor, map] : llvm::zip(producer.getInputs(), from.getMaps())) {
    AffineMap composed = composeIndexing(map, index);
    if (!Layout::fromMap(composed))
      return nullptr;
    producerSlots.push_back(add(tensor, composed));
  }
  SmallVector<std::optional<unsigned>> consumerSlots;
  for (auto [tensor, map] : llvm::zip(consumer.getInputs(), consumerMaps))
    consumerSlots.push_back(tensor == producer && map == consumerMaps[position]
                                ? std::nullopt
                                : std::optional(add(tensor, map)));
  if (inputs.size() + consumer.getDynamicSizes().size() > kMaxInputsAndSizes)
    return nullptr;

  auto keys = llvm::make_first_range(inputs);
  auto maps = llvm::map_to_vector(keys, [](auto key) { return key.second; });
  maps.push_back(consumerMaps.back());
  auto tensors = llvm::map_to_vector(keys, [](auto key) { return key.first; });
  if (clashes(into, tensors, maps))
    return nullptr;
  requireFit(from, into, position);
  IRRewriter rewriter(consumer);
  auto fused = MapOp::create(
      rewriter, consumer.getLoc(), consumer.getType(), tensors, into.getSizes(),
      maps,
      [&](ImplicitLocOpBuilder &body, ValueRange arguments) {
        Value produced = inlineScalarRegion(
            body, producer.getRegion(),
            llvm::map_to_vector(
                producerSlots, [&](unsigned slot) { return arguments[slot]; }));
        return inlineScalarRegion(
            body, consumer.getRegion(),
            llvm::map_to_vector(consumerSlots,
                                [&](std::optional<unsigned> slot) {
                                  return slot ? arguments[*slot] : produced;
                                }));
      },
      consumer.getRandom());
  fused.setPaddingAttr(consumer.getPaddingAttr());
  fused.setMaximum(consumer.getMaximum());
  rewriter.replaceOp(consumer, fused);
  if (producer->use_empty())
    producer.erase();
  return fused;
}

namespace {
struct FuseMaps : smalti::impl::FuseMapsBase<FuseMaps> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      for (MapOp map : llvm::make_early_inc_range(function.getOps<MapOp>())) {
        for (unsigned position = 0; position < map.getInputs().size();) {
          MapOp fused = fuse(map, position);
          map = fused ? fused : map;
          position = fused ? 0 : position + 1;
        }
        // Reorders that cancel leave a copy.
        if (SmallVector<OpFoldResult> same; succeeded(map->fold(same)))
          IRRewriter(map).replaceOp(map, cast<Value>(same.front()));
      }
    }
  }
};
} // namespace
