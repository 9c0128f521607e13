#ifndef SMALTI_RUNTIME_CALL_H
#define SMALTI_RUNTIME_CALL_H

#include "Arena.h"
#include "Profile.h"
#include "smalti/runtime.h"

struct smalti_buffer { // NOLINT(readability-identifier-naming)
  std::shared_ptr<smalti::runtime::Device> device;
  std::shared_ptr<smalti::runtime::Memory> memory;
  size_t bytes;
};

namespace smalti::runtime {

/// Executes one function's plan. Whatever depends only on the inputs' shapes
/// is worked out when those change, and kept.
class Call {
public:
  using Tensors = std::span<const smalti_tensor>;

  /// A function, with whatever has been worked out ahead of its calls.
  struct Prepared {
    std::shared_ptr<const Module> module;
    const format::Function &function;
    KeptBuffers kept;
    /// Once they are bound, the weights' types in their places among the
    /// inputs.
    std::vector<smalti_tensor> weights;
  };

  explicit Call(Prepared prepared);

  const Prepared &getPrepared() const { return prepared; }
  /// Runs the initializer on `weights`, for a call that takes the other inputs.
  Prepared bindWeights(Tensors weights) const;
  bool isWeight(size_t input) const;
  size_t countKeptBytes() const;

  Tensors getDeclaredInputs() const { return declaredInputs; }
  Tensors getDeclaredOutputs() const { return declaredOutputs; }

  void infer(Tensors inputs, std::span<smalti_tensor> outputs);
  void invoke(Tensors inputs, Tensors outputs);
  double time(Tensors inputs, Tensors outputs, uint32_t repeats);
  Profile profile(Tensors inputs, Tensors outputs, double seconds);
  const std::string &explain();
  double countOperations() const;

private:
  const char *getName() const { return function.name()->c_str(); }
  /// Sizes the buffers and picks the kernel variants for `inputs`.
  void specialize(Tensors inputs);
  /// Points the launches at the tensors' memory.
  void bind(Tensors inputs, Tensors outputs);
  /// Throws unless the tensor has memory for its `bytes`.
  void checkMemory(const smalti_tensor &tensor, size_t bytes, const char *role,
                   size_t number) const;
  void bindArgument(size_t slot, const smalti_tensor &tensor, size_t bytes,
                    Direction direction);
  /// Does nothing unless the slot is an image.
  void bindImage(size_t slot, Direction direction, const Memory *memory);
  void checkNoOverlap(Tensors inputs, Tensors outputs) const;

  Prepared prepared;
  const format::Function &function;
  /// Those that run in each call.
  std::vector<const format::Dispatch *> dispatches;
  /// For each input that a call gives, its number in the function.
  std::vector<uint32_t> inputSlots;
  Sizes sizes;
  bool sizesReadValues;
  std::vector<smalti_tensor> declaredInputs, declaredOutputs;

  bool specialized = false;
  /// With any bound weights.
  std::vector<smalti_tensor> allInputs;
  /// The types of the inputs and then the outputs, as specialized.
  std::vector<smalti_tensor> argumentTypes;
  std::vector<size_t> argumentBytes;
  std::vector<Temporary> temporaries;
  size_t neededArenaBytes = 0;
  std::vector<Launch> launches;

  std::unique_ptr<Memory> arena;
  size_t arenaBytes = 0;
  /// By the plan's buffer numbers.
  std::vector<uint64_t> addresses;
  std::unique_ptr<Stream> stream;
  std::string explanation;
};

} // namespace smalti::runtime

#endif // SMALTI_RUNTIME_CALL_H
