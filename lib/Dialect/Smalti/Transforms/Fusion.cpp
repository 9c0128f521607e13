#include "Fusion.h"

#include "mlir/IR/TypeUtilities.h"

using namespace smalti;

/// Every GPU lets a kernel have four, and the result may be one.
static constexpr int64_t kMaxTextures = 3;
/// Past this, a kernel is long to compile and gains nothing from more fusion.
static constexpr size_t kMaxBodyOps = 512;

bool smalti::canIndex(Type type, AffineMap map) {
  return Layout::fromMap(composeIndexing(getLayout(cast<RankedTensorType>(type))
                                             .getMap(map.getContext()),
                                         map))
      .has_value();
}

Body Body::of(FormOp op, Region &region, unsigned first, unsigned count) {
  Body body{&region, {}};
  SmallVector<AffineMap> maps = op.getMaps();
  for (unsigned index : llvm::seq(first, first + count))
    body.inputs.push_back({op.getInputs()[index], maps[index]});
  return body;
}

Body Body::of(MapOp op) {
  return of(op, op.getRegion(), 0, op.getInputs().size());
}

std::optional<Body> Body::reindexed(AffineMap index) const {
  Body body = *this;
  for (Indexed &input : body.inputs) {
    input.map = composeIndexing(input.map, index);
    if (!Layout::fromMap(input.map) ||
        !canIndex(input.tensor.getType(), input.map))
      return std::nullopt;
  }
  return body;
}

FusedBody::FusedBody(const Body &producer, const Body &consumer,
                     Indexed replaced)
    : producer(*producer.region), consumer(*consumer.region) {
  for (Indexed input : producer.inputs)
    producerSlots.push_back(add(input));
  for (Indexed input : consumer.inputs)
    consumerSlots.push_back(input == replaced ? std::nullopt
                                              : std::optional(add(input)));
}

unsigned FusedBody::add(Indexed input) {
  if (!llvm::is_contained(inputs, input))
    inputs.push_back(input);
  return llvm::find(inputs, input) - inputs.begin();
}

SmallVector<Value> FusedBody::getTensors() const {
  return llvm::map_to_vector(inputs,
                             [](Indexed input) { return input.tensor; });
}

SmallVector<AffineMap> FusedBody::getMaps() const {
  return llvm::map_to_vector(inputs, [](Indexed input) { return input.map; });
}

/// Whether sizes that a `?` hid from the verifier turn out to differ.
static bool clashes(Indexed input, ArrayRef<int64_t> sizes) {
  Layout layout = *Layout::fromMap(input.map);
  return llvm::any_of(
      llvm::zip_equal(layout.getFactors(), layout.getPhysicalShape(sizes),
                      cast<ShapedType>(input.tensor.getType()).getShape()),
      [](auto axis) {
        auto [factor, extent, declared] = axis;
        return factor.dim != Layout::kNoDim &&
               failed(verifyCompatibleDims({extent, declared}));
      });
}

bool FusedBody::fits(FormOp op, Value dropped,
                     ArrayRef<OpFoldResult> loops) const {
  auto [sizes, operands] = decomposeMixedValues(loops);
  SmallVector<Value> tensors = getTensors();
  llvm::append_range(tensors, op.getInputs());
  if (const auto *own =
          llvm::find(llvm::drop_begin(tensors, inputs.size()), dropped);
      own != tensors.end())
    tensors.erase(own);
  operands.append(tensors);
  return countKernelArguments(op, operands) <= kMaxKernelArguments &&
         llvm::count_if(SetVector<Value>(llvm::from_range, tensors),
                        isTexture) <= kMaxTextures &&
         producer.front().getOperations().size() +
                 consumer.front().getOperations().size() <=
             kMaxBodyOps &&
         llvm::none_of(inputs,
                       [&](Indexed input) { return clashes(input, sizes); });
}

Value FusedBody::build(ImplicitLocOpBuilder &builder,
                       ValueRange arguments) const {
  SmallVector<Value> own(arguments.drop_back(inputs.size()));
  arguments = arguments.take_back(inputs.size());
  for (unsigned slot : producerSlots)
    own.push_back(arguments[slot]);
  Value produced = inlineScalarRegion(builder, producer, own);
  return inlineScalarRegion(
      builder, consumer,
      llvm::map_to_vector(consumerSlots, [&](std::optional<unsigned> slot) {
        return slot ? arguments[*slot] : produced;
      }));
}

std::optional<Body> smalti::findProducerBody(FormOp consumer,
                                             unsigned position) {
  auto map = consumer.getInputs()[position].getDefiningOp<MapOp>();
  if (!map || map.getRandom() || map.getRows())
    return std::nullopt;
  FormOp producer = map;
  AffineMap written = producer.getMaps().back(),
            read = consumer.getMaps()[position];
  if (written.isPermutation())
    return Body::of(map).reindexed(
        composeIndexing(inversePermutation(written), read));
  // An unpack that undoes a pack never reads the padding.
  if (written == read && producer.getSizes() == consumer.getSizes())
    return Body::of(map);
  return std::nullopt;
}

void smalti::requireFit(FormOp producer, FormOp consumer, unsigned position) {
  ImplicitLocOpBuilder builder(consumer.getLoc(), consumer);
  Layout written = producer.getResultLayout(),
         read = consumer.getInputLayout(position);
  for (auto [made, given, declared] :
       llvm::zip_equal(written.getFactors(), read.getFactors(),
                       producer.getResultType().getShape())) {
    // Along an axis of map 0, any static extent will do.
    Layout::Factor wanted = given;
    if (wanted.dim == Layout::kNoDim && declared > 0)
      wanted.block = declared;
    OpFoldResult size = getExtent(builder, producer, made);
    requireSameSize(builder, size, getExtent(builder, consumer, wanted));
  }
}
