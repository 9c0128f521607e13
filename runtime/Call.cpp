#include "Call.h"

#include "Tensor.h"
#include "smalti/tensor.hpp"

using namespace smalti;
using namespace smalti::runtime;

Call::Call(std::shared_ptr<const Module> owner, std::string_view name)
    : module(std::move(owner)), function(module->findFunction(name)),
      sizes(function), sizesReadValues(sizes.readsValues()),
      temporaries(function.temporaries()->size()),
      launches(function.dispatches()->size()),
      stream(module->getKernels().createStream()) {
  for (const format::Tensor *input : *function.inputs())
    declaredInputs.push_back(sizes.getType(*input));
  for (const format::Tensor *output : *function.outputs())
    declaredOutputs.push_back(sizes.getType(*output));

  size_t firstTemporary = declaredInputs.size() + declaredOutputs.size();
  addresses.resize(firstTemporary + temporaries.size());
  for (uint32_t step = 0; step < launches.size(); ++step) {
    for (uint32_t buffer : *function.dispatches()->Get(step)->buffers()) {
      if (buffer < firstTemporary || buffer >= addresses.size())
        continue;
      Temporary &temporary = temporaries[buffer - firstTemporary];
      temporary.first = std::min(temporary.first, step);
      temporary.last = step;
    }
  }
  for (const format::Constant *constant : *function.constants())
    addresses.push_back(module->getAddress(*constant));
}

void Call::specialize(Tensors inputs) {
  if (specialized && !sizesReadValues &&
      std::ranges::equal(
          inputs, Tensors(argumentTypes).first(declaredInputs.size()), hasType))
    return;
  specialized = false;
  checkTypes(getName(), "input", inputs, declaredInputs);
  sizes.evaluate(inputs);

  argumentTypes.assign(inputs.begin(), inputs.end());
  for (const format::Tensor *output : *function.outputs())
    argumentTypes.push_back(sizes.getType(*output));
  argumentBytes.clear();
  for (const smalti_tensor &type : argumentTypes)
    argumentBytes.push_back(checkedBytes(type));
  for (uint32_t i = 0; i < temporaries.size(); ++i)
    temporaries[i].bytes =
        checkedBytes(sizes.getType(*function.temporaries()->Get(i)));
  neededArenaBytes = placeInArena(temporaries);
  selectVariants();
  specialized = true;
}

void Call::selectVariants() {
  for (uint32_t step = 0; step < launches.size(); ++step) {
    const format::Dispatch &dispatch = *function.dispatches()->Get(step);
    auto variant = std::find_if(
        dispatch.variants()->begin(), dispatch.variants()->end(),
        [&](const format::Variant *next) { return sizes.satisfies(*next); });
    if (variant == dispatch.variants()->end())
      throw Error(SMALTI_UNSUPPORTED, "these inputs of '", getName(),
                  "' are too large for the device that it was compiled for");

    Launch &launch = launches[step];
    launch.kernel = variant->kernel();
    launch.tasks = std::max<int64_t>(sizes[variant->tasks()], 0);
    launch.arguments.resize(dispatch.buffers()->size());
    for (uint32_t size : *dispatch.sizes())
      launch.arguments.push_back(sizes[size]);
  }
}

void Call::infer(Tensors inputs, std::span<smalti_tensor> outputs) {
  specialize(inputs);
  if (outputs.size() != declaredOutputs.size())
    checkTypes(getName(), "output", outputs, declaredOutputs);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const smalti_tensor &type = argumentTypes[inputs.size() + i];
    outputs[i].dtype = type.dtype;
    outputs[i].rank = type.rank;
    std::ranges::copy(shapeOf(type), outputs[i].shape);
  }
}

uint64_t Call::bindArgument(size_t slot, const smalti_tensor &tensor,
                            Direction direction) {
  auto refuse = [&](const auto &...why) {
    bool isInput = direction == Direction::In;
    return Error(SMALTI_INVALID_ARGUMENT, isInput ? "input " : "output ",
                 isInput ? slot : slot - declaredInputs.size(), " of '",
                 getName(), "' ", why...);
  };
  size_t bytes = argumentBytes[slot];
  if (!tensor.buffer) {
    if (!tensor.data && bytes != 0)
      throw refuse("has neither data nor a buffer");
    return stream->bindHost(
        slot, {static_cast<std::byte *>(tensor.data), bytes}, direction);
  }
  if (tensor.buffer->device.get() != &module->getDevice())
    throw refuse("is in a buffer of another device");
  if (tensor.buffer->bytes < bytes)
    throw refuse("needs ", bytes, " bytes, but its buffer has ",
                 tensor.buffer->bytes);
  stream->bindHost(slot, {}, direction);
  return tensor.buffer->memory->getAddress();
}

void Call::checkNoOverlap(Tensors inputs, Tensors outputs) const {
  auto overlap = [](const smalti_tensor &a, size_t aBytes,
                    const smalti_tensor &b, size_t bBytes) {
    if (aBytes == 0 || bBytes == 0)
      return false;
    if (a.buffer || b.buffer)
      return a.buffer == b.buffer;
    auto aStart = reinterpret_cast<uintptr_t>(a.data);
    auto bStart = reinterpret_cast<uintptr_t>(b.data);
    return aStart < bStart + bBytes && bStart < aStart + aBytes;
  };
  for (size_t i = 0; i < outputs.size(); ++i) {
    size_t slot = inputs.size() + i;
    for (size_t other = 0; other < slot; ++other) {
      bool isInput = other < inputs.size();
      size_t index = isInput ? other : other - inputs.size();
      const auto &reusable = *function.outputs()->Get(i)->in_place();
      if (isInput && outputs[i].buffer == inputs[index].buffer &&
          (outputs[i].buffer || outputs[i].data == inputs[index].data) &&
          std::find(reusable.begin(), reusable.end(), index) != reusable.end())
        continue;
      if (overlap(outputs[i], argumentBytes[slot],
                  isInput ? inputs[index] : outputs[index],
                  argumentBytes[other]))
        throw Error(SMALTI_INVALID_ARGUMENT, "output ", i, " of '", getName(),
                    "' overlaps ", isInput ? "input " : "output ", index);
    }
  }
}

void Call::bind(Tensors inputs, Tensors outputs) {
  specialize(inputs);
  checkTypes(getName(), "output", outputs,
             Tensors(argumentTypes).subspan(inputs.size()));
  checkNoOverlap(inputs, outputs);

  if (!arena || arenaBytes < neededArenaBytes) {
    arena.reset();
    arena = module->getDevice().allocate(neededArenaBytes);
    arenaBytes = neededArenaBytes;
  }
  size_t slot = 0;
  for (; slot < inputs.size(); ++slot)
    addresses[slot] = bindArgument(slot, inputs[slot], Direction::In);
  for (const smalti_tensor &output : outputs) {
    addresses[slot] = bindArgument(slot, output, Direction::Out);
    ++slot;
  }
  for (const Temporary &temporary : temporaries)
    addresses[slot++] = arena->getAddress() + temporary.offset;

  for (uint32_t step = 0; step < launches.size(); ++step) {
    auto argument = launches[step].arguments.begin();
    for (uint32_t buffer : *function.dispatches()->Get(step)->buffers())
      *argument++ = addresses[buffer];
  }
}

void Call::invoke(Tensors inputs, Tensors outputs) {
  bind(inputs, outputs);
  stream->run(launches);
}

double Call::time(Tensors inputs, Tensors outputs, uint32_t repeats) {
  if (repeats == 0)
    throw Error(SMALTI_INVALID_ARGUMENT, "timing takes at least one repeat");
  bind(inputs, outputs);
  return stream->time(launches, repeats) / repeats;
}

const std::string &Call::explain() {
  explanation.clear();
  if (specialized)
    for (const Launch &launch : launches)
      explanation += module->getPlan()
                         .kernels()
                         ->Get(launch.kernel)
                         ->explanation()
                         ->str() +
                     "\n";
  return explanation;
}

double Call::countOperations() const {
  double operations = 0;
  for (const format::Dispatch *dispatch : *function.dispatches()) {
    if (!specialized || dispatch->product_sizes()->empty())
      continue;
    double terms = 1;
    for (uint32_t size : *dispatch->product_sizes())
      terms *= static_cast<double>(sizes[size]);
    operations += 2 * terms;
  }
  return operations;
}
