#include "Fusion.h"
#include "smalti/Dialect/Plan/IR/Plan.h"
#include "smalti/Dialect/Smalti/Transforms/Stages.h"
#include "smalti/Passes.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace smalti {
#define GEN_PASS_DEF_FUSEMAPS
#include "smalti/Passes.h.inc"
} // namespace smalti

using namespace smalti;

/// A constant or a plain copy costs nothing to do again. Anything else is
/// better stored if it has other users, or if it can be done ahead of the calls
/// and does not take more memory for that.
static bool isWorthFusing(MapOp producer, MapOp consumer) {
  if ((producer.getInputs().empty() && !producer.getRows()) ||
      isIdentity(producer.getRegion()))
    return true;
  return llvm::all_equal(producer->getUsers()) &&
         (getStage(producer.getResult()) == getStage(consumer.getResult()) ||
          (widens(producer.getRegion()) &&
           producer.getStaticSizes() == consumer.getStaticSizes()));
}

/// Replaces `consumer` by a map that computes its input `position` itself.
static MapOp fuse(MapOp consumer, unsigned position, bool takesRows) {
  FormOp form = consumer;
  auto producer = consumer.getInputs()[position].getDefiningOp<MapOp>();
  if (!producer || !form.readsWindows(position) ||
      (!takesRows && (producer.getRows() || consumer.getRows())))
    return nullptr;
  SharedLoops loops{
      form.getSizes(),
      llvm::to_vector(consumer.getRows().value_or(ArrayRef<int64_t>())),
      {}};
  std::optional<Body> produced = findProducerBody(form, position);
  if (producer.getRows()) {
    if (std::optional<SharedLoops> shared =
            alignRows(producer, consumer, position)) {
      loops = *shared;
      produced = Body::of(producer).reindexed(loops.producerIndex);
    }
  }
  if (!produced || !isWorthFusing(producer, consumer))
    return nullptr;

  IRRewriter rewriter(consumer);
  AffineMap index = rewriter.getMultiDimIdentityMap(loops.sizes.size())
                        .getSliceMap(0, form.getStaticSizes().size());
  Body own = Body::of(consumer);
  for (Indexed &input : own.inputs)
    input.map = composeIndexing(input.map, index);
  FusedBody body(*produced, own, own.inputs[position]);
  if (!body.fits(form, producer, loops.sizes))
    return nullptr;

  requireFit(producer, form, position);
  SmallVector<AffineMap> maps = body.getMaps();
  maps.push_back(composeIndexing(form.getMaps().back(), index));
  auto fused = MapOp::create(
      rewriter, consumer.getLoc(), consumer.getType(), body.getTensors(),
      loops.sizes, maps,
      [&](ImplicitLocOpBuilder &builder, ValueRange arguments) {
        return body.build(builder, arguments);
      },
      consumer.getRandom());
  fused.setPaddingAttr(consumer.getPaddingAttr());
  fused.setNeededFromAttr(consumer.getNeededFromAttr());
  if (!loops.rows.empty())
    fused.setRows(loops.rows);
  rewriter.replaceOp(consumer, fused);
  if (producer->use_empty())
    producer.erase();
  return fused;
}

static void fuseChain(MapOp map, bool takesRows) {
  for (unsigned position = 0; position < map.getInputs().size();) {
    MapOp fused = fuse(map, position, takesRows);
    map = fused ? fused : map;
    position = fused ? 0 : position + 1;
  }
  // Reorders that cancel leave a copy.
  if (SmallVector<OpFoldResult> same; succeeded(map->fold(same)))
    IRRewriter(map).replaceOp(map, cast<Value>(same.front()));
}

namespace {
struct FuseMaps : smalti::impl::FuseMapsBase<FuseMaps> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      auto forEachMap = [&](function_ref<void(MapOp)> visit) {
        llvm::for_each(llvm::make_early_inc_range(function.getOps<MapOp>()),
                       visit);
      };
      // What follows a product goes into its epilogue before the next product
      // can take it for an operand's, or a map with rows for each of its
      // rounds.
      moveReshapesAside(function);
      forEachMap([](MapOp map) { fuseChain(map, /*takesRows=*/false); });
      forEachMap(fuseIntoEpilogue);
      forEachMap([](MapOp map) { fuseChain(map, /*takesRows=*/true); });
      llvm::for_each(function.getOps<ContractionOp>(), fuseIntoFactors);
      llvm::for_each(llvm::to_vector(function.getOps<ContractionOp>()),
                     mergeBatchIntoRows);
      eraseDeadOps(function);
    }
  }
};
} // namespace
