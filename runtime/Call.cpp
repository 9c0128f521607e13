#include "Call.h"

#include "Tensor.h"
#include "smalti/tensor.hpp"

using namespace smalti;
using namespace smalti::runtime;

Call::Call(Prepared given)
    : prepared(std::move(given)), function(prepared.function), sizes(function),
      sizesReadValues(sizes.readsValues()),
      temporaries(function.temporaries()->size()),
      addresses(countBuffers(function)),
      stream(prepared.module->getKernels().createStream()) {
  bool isBound = !prepared.weights.empty();
  for (uint32_t slot = 0; slot < function.inputs()->size(); ++slot) {
    const format::Tensor &input = *function.inputs()->Get(slot);
    if (isBound && input.weight())
      continue;
    inputSlots.push_back(slot);
    declaredInputs.push_back(sizes.getType(input));
  }
  for (const format::Tensor *output : *function.outputs())
    declaredOutputs.push_back(sizes.getType(*output));

  size_t firstTemporary = function.inputs()->size() + declaredOutputs.size();
  for (const format::Dispatch *dispatch : *function.dispatches()) {
    if (dispatch->stage() >
        (isBound ? format::Stage::Call : format::Stage::Bind))
      continue;
    for (uint32_t buffer : *dispatch->buffers()) {
      if (buffer < firstTemporary ||
          buffer >= firstTemporary + temporaries.size() ||
          prepared.kept[buffer].memory)
        continue;
      Temporary &temporary = temporaries[buffer - firstTemporary];
      temporary.last = dispatches.size();
      temporary.first = std::min(temporary.first, temporary.last);
    }
    dispatches.push_back(dispatch);
  }
  launches.resize(dispatches.size());
}

bool Call::isWeight(size_t input) const {
  return input < inputSlots.size() &&
         function.inputs()->Get(inputSlots[input])->weight();
}

size_t Call::countKeptBytes() const {
  size_t bytes = 0;
  for (const Kept &buffer : prepared.kept)
    bytes += buffer.bytes;
  return bytes;
}

Call::Prepared Call::bindWeights(Tensors weights) const {
  std::vector<smalti_tensor> declared;
  for (size_t input = 0; input < declaredInputs.size(); ++input)
    if (isWeight(input))
      declared.push_back(declaredInputs[input]);
  checkTypes(getName(), "weight", weights, declared);
  Prepared bound = prepared;
  if (weights.empty())
    return bound;

  bound.weights = declaredInputs;
  for (size_t input = 0, next = 0; input < declaredInputs.size(); ++input) {
    if (!isWeight(input))
      continue;
    checkMemory(weights[next], checkedBytes(weights[next]), "weight", next);
    bound.weights[input] = weights[next++];
  }
  Sizes known(function);
  known.evaluate(bound.weights, /*onlyWeights=*/true);
  Device &device = prepared.module->getDevice();
  auto copy = [&](const void *data, size_t bytes) {
    Kept own{device.allocate(bytes), bytes};
    own.memory->write({static_cast<const std::byte *>(data), bytes},
                      /*offset=*/0);
    return own;
  };
  runInitializer(device, prepared.module->getKernels(), function,
                 format::Stage::Bind, known, bound.kept,
                 [&](size_t buffer) -> Kept {
                   if (!isWeight(buffer))
                     return {};
                   const smalti_tensor &weight = bound.weights[buffer];
                   size_t bytes = checkedBytes(weight);
                   return weight.buffer ? Kept{weight.buffer->memory, bytes}
                                        : copy(weight.data, bytes);
                 });
  // The caller may write to its buffers again.
  for (size_t input = 0; input < declaredInputs.size(); ++input) {
    if (Kept &own = bound.kept[input];
        own.memory && bound.weights[input].buffer) {
      std::vector<std::byte> fetched(own.bytes);
      own.memory->read(fetched);
      own = copy(fetched.data(), own.bytes);
    }
  }
  return bound;
}

void Call::specialize(Tensors inputs) {
  if (specialized && !sizesReadValues &&
      std::ranges::equal(
          inputs, Tensors(argumentTypes).first(declaredInputs.size()), hasType))
    return;
  specialized = false;
  checkTypes(getName(), "input", inputs, declaredInputs);
  allInputs = prepared.weights;
  allInputs.resize(function.inputs()->size());
  for (size_t i = 0; i < inputs.size(); ++i)
    allInputs[inputSlots[i]] = inputs[i];
  sizes.evaluate(allInputs);

  argumentTypes.assign(inputs.begin(), inputs.end());
  for (const format::Tensor *output : *function.outputs())
    argumentTypes.push_back(sizes.getType(*output));
  argumentBytes.clear();
  for (const smalti_tensor &type : argumentTypes)
    argumentBytes.push_back(checkedBytes(type));
  for (uint32_t i = 0; i < temporaries.size(); ++i) {
    const format::Tensor &tensor = *function.temporaries()->Get(i);
    bool isInArena =
        temporaries[i].first <= temporaries[i].last && !tensor.image();
    temporaries[i].bytes = isInArena ? checkedBytes(sizes.getType(tensor)) : 0;
  }
  neededArenaBytes = placeInArena(temporaries);
  for (size_t step = 0; step < launches.size(); ++step)
    prepareLaunch(function, *dispatches[step], sizes, launches[step]);
  specialized = true;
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

void Call::checkMemory(const smalti_tensor &tensor, size_t bytes,
                       const char *role, size_t number) const {
  auto refuse = [&](const auto &...why) {
    return Error(SMALTI_INVALID_ARGUMENT, role, " ", number, " of '", getName(),
                 "' ", why...);
  };
  if (!tensor.buffer && !tensor.data && bytes != 0)
    throw refuse("has neither data nor a buffer");
  if (tensor.buffer &&
      tensor.buffer->device.get() != &prepared.module->getDevice())
    throw refuse("is in a buffer of another device");
  if (tensor.buffer && tensor.buffer->bytes < bytes)
    throw refuse("needs ", bytes, " bytes, but its buffer has ",
                 tensor.buffer->bytes);
}

void Call::bindArgument(size_t slot, const smalti_tensor &tensor, size_t bytes,
                        Direction direction) {
  const Memory *memory = tensor.buffer ? tensor.buffer->memory.get() : nullptr;
  uint64_t mirror = stream->bindHost(
      slot, {static_cast<std::byte *>(tensor.data), memory ? 0 : bytes},
      direction);
  addresses[slot] = memory ? memory->getAddress() : mirror;
  bindImage(slot, bytes == 0 ? Direction::Neither : direction, memory);
}

void Call::bindImage(size_t slot, Direction direction, const Memory *memory) {
  if (const format::Tensor *tensor = findTensor(function, slot);
      tensor && tensor->image())
    stream->bindImage(slot, getImageType(*tensor, sizes), direction, memory);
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
          std::find(reusable.begin(), reusable.end(), inputSlots[index]) !=
              reusable.end())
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
    arena = prepared.module->getDevice().allocate(neededArenaBytes);
    arenaBytes = neededArenaBytes;
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    checkMemory(inputs[i], argumentBytes[i], "input", i);
    bindArgument(inputSlots[i], inputs[i], argumentBytes[i], Direction::In);
  }
  size_t slot = function.inputs()->size();
  for (size_t i = 0; i < outputs.size(); ++i) {
    size_t bytes = argumentBytes[inputs.size() + i];
    checkMemory(outputs[i], bytes, "output", i);
    bindArgument(slot++, outputs[i], bytes, Direction::Out);
  }
  for (const Temporary &temporary : temporaries) {
    bindImage(slot, Direction::Neither, nullptr);
    addresses[slot++] = arena->getAddress() + temporary.offset;
  }
  for (slot = 0; slot < addresses.size(); ++slot) {
    const auto &[memory, bytes] = prepared.kept[slot];
    if (!memory)
      continue;
    addresses[slot] = memory->getAddress();
    bindImage(slot, bytes == 0 ? Direction::Neither : Direction::In,
              memory.get());
  }

  for (uint32_t step = 0; step < launches.size(); ++step) {
    auto argument = launches[step].arguments.begin();
    for (uint32_t buffer : *dispatches[step]->buffers())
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

Profile Call::profile(Tensors inputs, Tensors outputs, double seconds) {
  bind(inputs, outputs);
  return {*prepared.module, getName(), *stream, launches, seconds};
}

const std::string &Call::explain() {
  explanation.clear();
  if (!specialized)
    return explanation;
  for (const Launch &launch : launches) {
    const format::Kernel &kernel =
        *prepared.module->getPlan().kernels()->Get(launch.kernel);
    if (!kernel.explanation()->empty())
      explanation += kernel.explanation()->str() + "\n";
  }
  return explanation;
}

double Call::countOperations() const {
  double operations = 0;
  for (const Launch &launch : launches)
    operations += launch.operations;
  return specialized ? operations : 0;
}
