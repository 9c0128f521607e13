// What the plan executor asks of a back end.

#ifndef SMALTI_RUNTIME_DEVICE_H
#define SMALTI_RUNTIME_DEVICE_H

#include "Description.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace smalti::runtime {

/// Memory that kernels can address. It must not outlive its device.
class Memory {
public:
  virtual ~Memory() = default;
  virtual uint64_t getAddress() const = 0;
  /// `offset` is a multiple of 256.
  virtual void write(std::span<const std::byte> source, size_t offset) = 0;
  virtual void read(std::span<std::byte> destination) = 0;
};

struct Launch {
  uint32_t kernel = 0;
  uint64_t tasks = 0;
  /// Buffer addresses, then sizes.
  std::vector<uint64_t> arguments;
  /// The slots of those buffers that are images.
  std::vector<uint32_t> images;
  /// The size of its buffers.
  uint64_t bytes = 0;
  /// The multiplications and additions of a product.
  double operations = 0;

  bool operator==(const Launch &) const = default;
};

/// Which way a tensor's contents go. A temporary's go neither.
enum class Direction : uint8_t { In, Out, Neither };

struct ImageType {
  /// In texels, along x, y and z.
  std::array<int64_t, 3> extents;
  bool isHalf;

  bool operator==(const ImageType &) const = default;
};

/// Runs launches for one call, and keeps what that takes between runs.
class Stream {
public:
  virtual ~Stream() = default;
  /// The address at which the next run's kernels see `host`. `slot` numbers
  /// the argument, so that memory that mirrors it can be reused.
  virtual uint64_t bindHost(size_t slot, std::span<std::byte> host,
                            Direction direction) = 0;
  /// Gives the slot an image, which the next run fills from `memory` or empties
  /// into it; without that, from or into what `bindHost` was given.
  virtual void bindImage(size_t slot, const ImageType &type,
                         Direction direction, const Memory *memory) = 0;
  /// Runs `launches` in order, each seeing the writes of those before it.
  virtual void run(std::span<const Launch> launches) = 0;
  /// Runs them `repeats` times, and returns the device's seconds for all.
  virtual double time(std::span<const Launch> launches, uint32_t repeats) = 0;
  /// Runs them once, and returns the device's seconds for each.
  virtual std::vector<double> timeEach(std::span<const Launch> launches) = 0;
};

/// A module's kernels, ready on a device.
class Kernels {
public:
  virtual ~Kernels() = default;
  virtual std::unique_ptr<Stream> createStream() = 0;
};

class Device {
public:
  virtual ~Device() = default;
  virtual const Description &getDescription() const = 0;
  virtual bool isLost() const { return false; }
  virtual std::unique_ptr<Memory> allocate(size_t bytes) = 0;
  /// `module` must outlive the result.
  virtual std::unique_ptr<Kernels> load(const format::Module &module) = 0;
};

struct DeviceListing {
  std::string name;
  std::string model;
};

std::vector<DeviceListing> listDevices();
std::shared_ptr<Device> openDevice(std::string_view name, uint32_t threads);

} // namespace smalti::runtime

#endif // SMALTI_RUNTIME_DEVICE_H
