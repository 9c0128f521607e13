// Maps into the contractions before and after them.

#include "Fusion.h"
#include "smalti/Dialect/Smalti/Transforms/Config.h"
#include "smalti/Dialect/Smalti/Transforms/Stages.h"

#include "mlir/IR/TypeUtilities.h"

using namespace smalti;

namespace {
/// How a map's loops follow from those of the contraction that it reads.
struct Alignment {
  AffineMap index;
  /// The contraction's, once an unpack has cut its padding off.
  SmallVector<OpFoldResult> sizes;
};
} // namespace

/// For a map that reads each element of the result once.
static std::optional<Alignment> alignWithElements(FormOp product, FormOp map,
                                                  AffineMap read) {
  Layout written = product.getResultLayout();
  for (auto [dim, size] : llvm::enumerate(product.getSizes()))
    if (!isKnownMultiple(size, written.getPadMultiple(dim)))
      return std::nullopt;
  // A size of 1 is read as if it were broadcast.
  SmallVector<AffineExpr> axes(read.getResults());
  if (axes.size() == read.getNumDims())
    for (auto [dim, axis] : llvm::enumerate(axes))
      if (axis == 0 && map.getStaticSizes()[dim] == 1)
        axis = getAffineDimExpr(dim, read.getContext());
  read = AffineMap::get(read.getNumDims(), 0, axes, read.getContext());
  if (!read.isPermutation())
    return std::nullopt;
  return Alignment{
      composeIndexing(inversePermutation(read), product.getMaps().back()),
      product.getSizes()};
}

/// For a map that unpacks the result.
static std::optional<Alignment> alignWithLoops(FormOp product, FormOp map,
                                               AffineMap read) {
  SmallVector<AffineMap> maps = product.getMaps();
  unsigned k = maps.back().getNumDims() - 1;
  AffineMap index =
      AffineMap::getMultiDimIdentityMap(k + 1, read.getContext()).dropResult(k);
  if (read.getNumDims() != k || composeIndexing(read, index) != maps.back())
    return std::nullopt;
  // Each input must keep its shape when the sizes shrink.
  Layout written = product.getResultLayout();
  for (unsigned input : llvm::seq(product.getInputs().size()))
    for (unsigned dim : llvm::seq(k))
      if (Layout layout = product.getInputLayout(input);
          layout.uses(dim) &&
          layout.getPadMultiple(dim) != written.getPadMultiple(dim))
        return std::nullopt;
  // Along a loop that the result lacks, the map would broadcast it.
  for (unsigned dim : llvm::seq(k))
    if (!written.uses(dim) && map.getStaticSizes()[dim] != 1)
      return std::nullopt;
  Alignment alignment{index, map.getSizes()};
  alignment.sizes.push_back(product.getSizes().back());
  return alignment;
}

/// A kernel holds neighbours along N, so only those can share a texel.
static bool canWrite(RankedTensorType type, AffineMap map) {
  auto texture = dyn_cast_if_present<TextureAttr>(type.getEncoding());
  return canIndex(type, map) && !getImage(type) &&
         (!texture ||
          map.getResult(texture.getPackedDim(type.getRank())) ==
              getAffineDimExpr(map.getNumDims() - 2, map.getContext()));
}

static LogicalResult fuseWithInput(MapOp consumer, unsigned position) {
  auto producer = consumer.getInputs()[position].getDefiningOp<ContractionOp>();
  if (!producer || !llvm::all_equal(producer->getUsers()) ||
      getStage(producer.getResult()) != getStage(consumer.getResult()))
    return failure();
  FormOp product = producer, map = consumer;
  AffineMap read = map.getMaps()[position];
  std::optional<Alignment> alignment = alignWithElements(product, map, read);
  if (!alignment)
    alignment = alignWithLoops(product, map, read);
  if (!alignment)
    return failure();

  std::optional<Body> own = Body::of(consumer).reindexed(alignment->index);
  AffineMap written = composeIndexing(map.getMaps().back(), alignment->index);
  if (!own || !canWrite(consumer.getType(), written) ||
      !llvm::all_of(own->inputs, [&](Indexed input) {
        return input.tensor != producer || input == own->inputs[position];
      }))
    return failure();
  size_t count = producer.getEpilogueInputs().size(),
         first = product.getInputs().size() - count;
  FusedBody body(Body::of(product, producer.getEpilogue(), first, count), *own,
                 own->inputs[position]);
  SmallVector<int64_t> staticSizes =
      decomposeMixedValues(alignment->sizes).first;
  if (!body.fits(product, nullptr, alignment->sizes) ||
      failed(verifyCompatibleShape(
          Layout::fromMap(written)->getPhysicalShape(staticSizes),
          consumer.getType().getShape())))
    return failure();

  requireFit(product, map, position);
  SmallVector<AffineMap> maps(
      ArrayRef<AffineMap>(product.getMaps()).take_front(first));
  maps.append(body.getMaps());
  maps.push_back(written);
  SmallVector<Type> arguments = {producer.getSumType()};
  for (Value tensor : body.getTensors())
    arguments.push_back(tensor.getType());
  Region epilogue;
  buildScalarRegion(epilogue, consumer.getLoc(), arguments,
                    [&](ImplicitLocOpBuilder &builder, ValueRange values) {
                      return body.build(builder, values);
                    });

  producer->moveBefore(consumer);
  producer.getEpilogue().takeBody(epilogue);
  producer.getEpilogueInputsMutable().assign(body.getTensors());
  product.setSizes(alignment->sizes);
  product.setMaps(maps);
  producer.getResult().setType(consumer.getType());
  IRRewriter(consumer).replaceOp(consumer, producer);
  return success();
}

void smalti::fuseIntoEpilogue(MapOp consumer) {
  if (consumer.getRandom() || consumer.getRows() || consumer.getPadding() ||
      consumer.getNeededFrom())
    return;
  for (unsigned position : llvm::seq(consumer.getInputs().size()))
    if (succeeded(fuseWithInput(consumer, position)))
      return;
}

/// A kernel reads each factor many times, so it takes over only what saves
/// memory or costs next to nothing.
static bool suitsFactor(MapOp producer) {
  Region &region = producer.getRegion();
  if (producer.getInputs().empty() || isTexture(producer.getResult()) ||
      llvm::any_of(producer.getInputs(), isWindow))
    return false;
  bool onlyNarrows = region.getNumArguments() == 1 &&
                     region.getArgument(0).getType().isF32() &&
                     region.front().getOperations().size() == 2;
  return isIdentity(region) ||
         (producer->hasOneUse() && (widens(region) || onlyNarrows));
}

static LogicalResult fuseIntoFactor(ContractionOp op, Side side) {
  FormOp form = op;
  unsigned first = op.getFirstInput(side);
  std::optional<Body> produced = findProducerBody(form, first);
  auto producer = form.getInputs()[first].getDefiningOp<MapOp>();
  if (!produced || !suitsFactor(producer) ||
      produced->inputs[0].map.getNumResults() <
          form.getMaps()[first].getNumResults())
    return failure();
  Region &region = op.getFactorRegion(side);
  unsigned count = region.getNumArguments();
  Body own = Body::of(form, region, first, count);
  FusedBody body(*produced, own, own.inputs[0]);
  if (!body.fits(form, producer, form.getSizes()))
    return failure();

  requireFit(producer, form, first);
  SmallVector<Value> tensors = body.getTensors();
  Region fused;
  buildScalarRegion(fused, op.getLoc(), ValueRange(tensors).getTypes(),
                    [&](ImplicitLocOpBuilder &builder, ValueRange values) {
                      return body.build(builder, values);
                    });
  IntegerAttr flip = op.getRhsFlipAttr();
  op.setFactor(side, tensors, body.getMaps(), fused);
  if (isIdentity(producer.getRegion()))
    op.setRhsFlipAttr(flip);
  return success();
}

void smalti::fuseIntoFactors(ContractionOp op) {
  // Once there is a choice of kernel, the maps before it pack for that.
  if (op->hasAttr(kReasonAttrName))
    return;
  for (Side side : kSides)
    while (succeeded(fuseIntoFactor(op, side)))
      ;
}
