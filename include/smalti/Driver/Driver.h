// Compiling and running programs, for the tools and the Python package. This
// header needs no LLVM, and failures are thrown as smalti::Error.

#ifndef SMALTI_DRIVER_DRIVER_H
#define SMALTI_DRIVER_DRIVER_H

#include "smalti/Pipelines/Options.h"
#include "smalti/tensor.hpp"

#include <optional>
#include <vector>

namespace smalti {

/// MLIR from any stage, as text or bytecode, or a .smalti file.
struct Source {
  /// What errors call it.
  std::string name;
  std::string contents;
  /// If set, a .smalti file that the runtime is to read for itself, and of
  /// which `contents` has only the start.
  std::optional<std::string> path = std::nullopt;

  /// One with a `path`, if that is a regular file and is compiled.
  static std::optional<Source> findModuleFile(const std::string &path);
  bool isCompiled() const;
};

/// An error whose message is MLIR diagnostics, each with its own location.
class DiagnosticError : public Error {
public:
  explicit DiagnosticError(const std::string &diagnostics)
      : Error(SMALTI_INVALID_ARGUMENT, diagnostics) {}
};

/// The .smalti file of `source`.
std::string compile(const Source &source, const PipelineOptions &options);

/// The same, unless this build has compiled it before: then the file comes from
/// memory or from the disk. The target must be a JSON description.
std::string compileOrRecall(const Source &source,
                            const PipelineOptions &options);

/// The shape of the physical array that the layout `tag` gives a tensor.
std::vector<int64_t> getPhysicalShape(const std::string &tag,
                                      const std::vector<int64_t> &shape);

using Tensors = std::span<const smalti_tensor>;

struct Timing {
  /// The median over samples, for one run on the device.
  double seconds;
  double fastestSeconds;
  uint64_t runs;
};

/// Where a call's time goes, as the C API gives it.
class Profile {
public:
  /// Takes over `handle`.
  explicit Profile(smalti_profile *handle)
      : handle(handle, smalti_profile_free) {}

  std::span<const smalti_dispatch> getDispatches() const;
  std::string getTable() const { return smalti_profile_table(handle.get()); }
  void saveTrace(const std::string &path) const;

private:
  std::shared_ptr<smalti_profile> handle;
};

/// One function of a program, ready to run. It serves one thread at a time.
class Function {
public:
  virtual ~Function() = default;

  virtual Tensors getInputs() const = 0;
  virtual Tensors getOutputs() const = 0;
  virtual bool isWeight(size_t input) const = 0;
  /// The function of the other inputs. It has its own, packed, copy of
  /// `weights`.
  virtual std::unique_ptr<Function> bind(Tensors weights) = 0;
  /// The device memory that holds its constants and bound weights.
  virtual size_t countKeptBytes() const { return 0; }
  /// The declared types of the inputs that are weights.
  std::vector<smalti_tensor> getWeights() const;
  /// The outputs' types for these inputs, without memory.
  virtual std::vector<smalti_tensor> infer(Tensors inputs) = 0;
  virtual void invoke(Tensors inputs, Tensors outputs) = 0;
  /// Times runs for about `seconds`, with the tensors resident on the device.
  /// That is warmed up first, unless it has been busy until now.
  virtual Timing benchmark(Tensors inputs, Tensors outputs, double seconds,
                           bool isWarm) = 0;
  /// Times each dispatch for about `seconds`, with the tensors resident too.
  virtual Profile profile(Tensors inputs, Tensors outputs, double seconds);
  /// A line for each dispatch, at the shapes last given.
  virtual std::string explain() = 0;
  /// The multiplications and additions in its products, at those shapes.
  virtual double countOperations() const { return 0; }
};

class Program {
public:
  virtual ~Program() = default;
  virtual std::vector<std::string> getFunctionNames() const = 0;
  /// The function keeps what it needs of the program alive.
  virtual std::unique_ptr<Function> getFunction(const std::string &name) = 0;
};

/// A tensor in a device's memory.
class DeviceTensor {
public:
  /// Leaves the elements unset.
  DeviceTensor(smalti_device *device, const smalti_tensor &type);

  const smalti_tensor &get() const { return tensor; }
  void write(const void *data);
  void read(void *data) const;

private:
  smalti_tensor tensor;
  std::unique_ptr<smalti_buffer, void (*)(smalti_buffer *)> buffer;
};

/// One of the runtime's devices, or "reference", the interpreter.
class Device {
public:
  Device(const std::string &name, uint32_t threads);

  /// Each device's name and model.
  static std::vector<std::pair<std::string, std::string>> list();

  /// The JSON that `PipelineOptions::target` takes.
  std::string getDescription() const;
  bool isReference() const { return !device; }
  bool isLost() const { return device && smalti_device_is_lost(device.get()); }
  /// What this device runs: `source` compiled for it, whatever target `options`
  /// names. One that is compiled already, or is for the reference, stays as it
  /// is.
  Source prepare(Source source, PipelineOptions options, bool usesCache) const;
  /// Prepares `source` without the cache, and loads it.
  std::unique_ptr<Program> load(Source source, PipelineOptions options) const;
  DeviceTensor allocate(const smalti_tensor &type) const;
  DeviceTensor upload(const smalti_tensor &host) const;

private:
  /// Null for the reference.
  std::shared_ptr<smalti_device> device;
  bool isCpu;
};

/// The reference's view of MLIR that is still on tensors.
std::unique_ptr<Program> loadReference(const Source &source);

/// Throws unless `outputs` are what the reference makes of `inputs`: the same
/// bits, except for the rounding of float sums.
void checkWithReference(const Source &source, const std::string &function,
                        Tensors inputs, Tensors outputs);

} // namespace smalti

#endif // SMALTI_DRIVER_DRIVER_H
