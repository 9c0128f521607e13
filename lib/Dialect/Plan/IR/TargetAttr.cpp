#include "smalti/Dialect/Plan/IR/Plan.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace smalti;
using namespace smalti::plan;

/// What Vulkan guarantees, and caches that nearly every CPU exceeds.
static std::optional<int64_t> getModestLimit(StringRef name) {
  return llvm::StringSwitch<std::optional<int64_t>>(name)
      .Case("cores", 1)
      .Case("image-size", 256)
      .Case("l1-bytes", 32 << 10)
      .Case("l2-bytes", 256 << 10)
      .Case("l3-bytes", 4 << 20)
      .Case("push-constant-bytes", 128)
      .Case("shared-bytes", 16 << 10)
      .Case("workgroup-size", 128)
      .Default(std::nullopt);
}

LogicalResult TargetAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                 StringRef kind, StringRef, ArrayAttr features,
                                 DictionaryAttr limits) {
  if (kind != "cpu" && kind != "vulkan")
    return emitError() << "expected the kind \"cpu\" or \"vulkan\", not \""
                       << kind << "\"";
  if (!llvm::all_of(features, llvm::IsaPred<StringAttr>))
    return emitError() << "expected the features to be strings";
  for (StringRef feature : features.getAsValueRange<StringAttr>()) {
    unsigned size = 0;
    if (feature.consume_front("subgroup-size ") &&
        (feature.getAsInteger(10, size) || !llvm::has_single_bit(size) ||
         size > 128))
      return emitError() << "expected a subgroup size that is a power of two "
                            "up to 128, not '"
                         << feature << "'";
  }
  for (NamedAttribute limit : limits) {
    if (!getModestLimit(limit.getName()))
      return emitError() << "there is no limit named " << limit.getName();
    auto value = dyn_cast<IntegerAttr>(limit.getValue());
    if (!value || !value.getType().isSignlessInteger(64) ||
        value.getInt() <= 0 || value.getInt() > UINT32_MAX)
      return emitError() << "expected the limit " << limit.getName()
                         << " to be from 1 to " << UINT32_MAX;
  }
  return success();
}

bool TargetAttr::has(StringRef feature) const {
  return llvm::is_contained(getFeatures().getAsValueRange<StringAttr>(),
                            feature);
}

SmallVector<StringRef> TargetAttr::getFeatureValues(StringRef name) const {
  SmallVector<StringRef> values;
  for (StringRef feature : getFeatures().getAsValueRange<StringAttr>())
    if (feature.consume_front(name) && feature.consume_front(" "))
      values.push_back(feature);
  return values;
}

int64_t TargetAttr::getLimit(StringRef name) const {
  if (auto limit = getLimits().getAs<IntegerAttr>(name))
    return limit.getInt();
  return getModestLimit(name).value_or(0);
}

int64_t TargetAttr::getSubgroupSize() const {
  int64_t size = 0;
  for (StringRef value : getFeatureValues("subgroup-size"))
    value.getAsInteger(10, size);
  return size;
}

SmallVector<SmallVector<int64_t, 3>>
TargetAttr::getMatrixShapes(Type factor, Type sum) const {
  using Sizes = SmallVector<int64_t, 3>;
  std::string types = llvm::formatv("{0} {0} {1}", factor, sum);
  SmallVector<Sizes> shapes;
  for (Type type : {factor, sum})
    if ((type.isF16() && !has("float16")) ||
        (type.isInteger(8) && !has("int8")))
      return shapes;
  for (StringRef value : getFeatureValues("cooperative-matrix")) {
    auto [text, offered] = value.split(' ');
    Sizes shape;
    for (StringRef size : llvm::split(text, 'x'))
      if (uint8_t parsed = 0; !size.getAsInteger(10, parsed) && parsed >= 4 &&
                              llvm::has_single_bit(parsed))
        shape.push_back(parsed);
    if (offered == types && shape.size() == 3 && getSubgroupSize() != 0)
      shapes.push_back(shape);
  }
  llvm::sort(shapes, [](const Sizes &a, const Sizes &b) {
    return std::pair(llvm::product_of(a), a) >
           std::pair(llvm::product_of(b), b);
  });
  return shapes;
}

FragmentSteps TargetAttr::getFragmentOrder(Type factor,
                                           ArrayRef<int64_t> shape) const {
  std::string prefix = llvm::formatv("fragment-order {0}x{1}x{2} {3} ",
                                     shape[0], shape[1], shape[2], factor);
  for (StringRef feature : getFeatures().getAsValueRange<StringAttr>()) {
    if (!feature.starts_with(prefix))
      continue;
    FragmentSteps order{feature, {}};
    auto [lhs, rhs] = feature.drop_front(prefix.size()).split(' ');
    for (auto [text, steps, extent] :
         llvm::zip(std::array{lhs, rhs}, order.steps, shape)) {
      SmallVector<int64_t> bits;
      for (StringRef step : llvm::split(text, ','))
        step.getAsInteger(10, steps.emplace_back());
      for (int64_t bit = 1; bit < extent * shape[2]; bit *= 2)
        bits.push_back(bit);
      // An invocation must hold whole words.
      if (!std::ranges::is_permutation(steps, bits) ||
          extent * shape[2] < 2 * getSubgroupSize())
        return {};
    }
    return order;
  }
  return {};
}

TargetAttr plan::findTarget(Operation *op) {
  for (Operation *at = op; at; at = at->getParentOp())
    if (auto target = at->getAttrOfType<TargetAttr>(kTargetAttrName))
      return target;
  return nullptr;
}

TargetAttr plan::getTarget(Operation *op) {
  if (TargetAttr target = findTarget(op))
    return target;
  emitError(op->getLoc())
      << "the module has no target; run --smalti-attach-target first";
  return nullptr;
}
