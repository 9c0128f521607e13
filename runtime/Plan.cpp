#include "Plan.h"

#include "Tensor.h"
#include "smalti/error.hpp"

#include <algorithm>

using namespace smalti;
using namespace smalti::runtime;

size_t runtime::countBuffers(const format::Function &function) {
  return function.inputs()->size() + function.outputs()->size() +
         function.temporaries()->size() + function.constants()->size();
}

const format::Tensor *runtime::findTensor(const format::Function &function,
                                          size_t buffer) {
  for (const auto *tensors :
       {function.inputs(), function.outputs(), function.temporaries()}) {
    if (buffer < tensors->size())
      return tensors->Get(buffer);
    buffer -= tensors->size();
  }
  return nullptr;
}

const format::Constant *runtime::findConstant(const format::Function &function,
                                              size_t buffer) {
  size_t first = countBuffers(function) - function.constants()->size();
  return buffer < first ? nullptr : function.constants()->Get(buffer - first);
}

ImageType runtime::getImageType(const format::Tensor &tensor,
                                const Sizes &sizes) {
  const auto &extents = *tensor.image();
  return {{sizes[extents[0]], sizes[extents[1]], sizes[extents[2]]},
          tensor.dtype() == SMALTI_F16};
}

static double multiply(const flatbuffers::Vector<uint32_t> &factors,
                       const Sizes &sizes) {
  double product = 1;
  for (uint32_t size : factors)
    product *= static_cast<double>(std::max<int64_t>(sizes[size], 0));
  return product;
}

/// A buffer that the dispatch names twice counts once.
static uint64_t countBytes(const format::Function &function,
                           const format::Dispatch &dispatch,
                           const Sizes &sizes) {
  double bytes = 0;
  const auto &buffers = *dispatch.buffers();
  for (auto buffer = buffers.begin(); buffer != buffers.end(); ++buffer) {
    if (std::find(buffers.begin(), buffer, *buffer) != buffer)
      continue;
    if (const format::Tensor *tensor = findTensor(function, *buffer))
      bytes += multiply(*tensor->shape(), sizes) *
               smalti_dtype_bits(smalti_dtype(tensor->dtype())) / 8;
    else
      bytes += static_cast<double>(findConstant(function, *buffer)->bytes());
  }
  return static_cast<uint64_t>(std::min<double>(bytes, kMaxTensorBytes));
}

void runtime::prepareLaunch(const format::Function &function,
                            const format::Dispatch &dispatch,
                            const Sizes &sizes, Launch &launch) {
  auto variant = std::find_if(
      dispatch.variants()->begin(), dispatch.variants()->end(),
      [&](const format::Variant *next) { return sizes.satisfies(*next); });
  if (variant == dispatch.variants()->end())
    throw Error(SMALTI_UNSUPPORTED, "these inputs of '", function.name()->str(),
                "' are too large for the device that it was compiled for");

  launch.kernel = variant->kernel();
  launch.tasks = std::max<int64_t>(sizes[variant->tasks()], 0);
  launch.arguments.resize(dispatch.buffers()->size());
  for (uint32_t size : *dispatch.sizes())
    launch.arguments.push_back(sizes[size]);
  launch.images.clear();
  for (uint32_t buffer : *dispatch.buffers())
    if (const format::Tensor *tensor = findTensor(function, buffer);
        tensor && tensor->image())
      launch.images.push_back(buffer);
  launch.bytes = countBytes(function, dispatch, sizes);
  launch.operations = dispatch.product_sizes()->empty()
                          ? 0
                          : 2 * multiply(*dispatch.product_sizes(), sizes);
}

/// For each buffer, the last dispatch of `stage` that uses it, or a number past
/// them all if a later stage does, or -1.
static std::vector<int64_t> findLastUses(const format::Function &function,
                                         format::Stage stage) {
  std::vector<int64_t> lastUses(countBuffers(function), -1);
  for (uint32_t step = 0; step < function.dispatches()->size(); ++step) {
    const format::Dispatch &dispatch = *function.dispatches()->Get(step);
    if (dispatch.stage() > stage)
      continue;
    for (uint32_t buffer : *dispatch.buffers())
      lastUses[buffer] = std::max<int64_t>(
          lastUses[buffer], dispatch.stage() == stage ? step : INT64_MAX);
  }
  return lastUses;
}

void runtime::runInitializer(Device &device, Kernels &kernels,
                             const format::Function &function,
                             format::Stage stage, const Sizes &sizes,
                             KeptBuffers &kept,
                             const std::function<Kept(size_t)> &upload) {
  std::vector<int64_t> lastUses = findLastUses(function, stage);
  size_t firstTemporary =
      function.inputs()->size() + function.outputs()->size();
  auto getMemory = [&](uint32_t buffer) -> Memory & {
    Kept &own = kept[buffer];
    if (!own.memory)
      own = upload(buffer);
    if (own.memory)
      return *own.memory;
    if (buffer < firstTemporary || !findTensor(function, buffer))
      throw Error(SMALTI_DAMAGED_MODULE,
                  "the module's initializer uses what only a call has");
    own.bytes = checkedBytes(sizes.getType(*findTensor(function, buffer)));
    own.memory = device.allocate(own.bytes);
    return *own.memory;
  };

  // One dispatch at a time, so that each original goes as soon as it can.
  std::unique_ptr<Stream> stream;
  for (uint32_t step = 0; step < function.dispatches()->size(); ++step) {
    const format::Dispatch &dispatch = *function.dispatches()->Get(step);
    if (dispatch.stage() != stage)
      continue;
    Launch launch;
    prepareLaunch(function, dispatch, sizes, launch);
    std::transform(dispatch.buffers()->begin(), dispatch.buffers()->end(),
                   launch.arguments.begin(), [&](uint32_t buffer) {
                     return getMemory(buffer).getAddress();
                   });
    stream = kernels.createStream();
    for (uint32_t buffer : launch.images)
      stream->bindImage(buffer,
                        getImageType(*findTensor(function, buffer), sizes),
                        Direction::In, &getMemory(buffer));
    stream->run({&launch, 1});
    for (uint32_t buffer : *dispatch.buffers())
      if (lastUses[buffer] == step)
        kept[buffer] = {};
  }
  for (size_t buffer = 0; buffer < kept.size(); ++buffer)
    if (lastUses[buffer] != INT64_MAX)
      kept[buffer] = {};
    else if (!kept[buffer].memory)
      kept[buffer] = upload(buffer);
}
