// What the calls and the initializers of a function's plan have in common.

#ifndef SMALTI_RUNTIME_PLAN_H
#define SMALTI_RUNTIME_PLAN_H

#include "Device.h"
#include "Sizes.h"

#include <functional>

namespace smalti::runtime {

/// A buffer that lasts from call to call.
struct Kept {
  std::shared_ptr<Memory> memory;
  size_t bytes = 0;
};
/// By the plan's buffer numbers; empty for any other buffer.
using KeptBuffers = std::vector<Kept>;

size_t countBuffers(const format::Function &function);
/// Null for a constant.
const format::Tensor *findTensor(const format::Function &function,
                                 size_t buffer);
/// Null for any other buffer.
const format::Constant *findConstant(const format::Function &function,
                                     size_t buffer);
ImageType getImageType(const format::Tensor &tensor, const Sizes &sizes);

/// Picks the dispatch's variant, and leaves room for its buffers' addresses.
void prepareLaunch(const format::Function &function,
                   const format::Dispatch &dispatch, const Sizes &sizes,
                   Launch &launch);

/// Runs the dispatches of `stage`, and leaves in `kept` just what later stages
/// read. `upload` puts a constant or a weight on the device when it is first
/// needed, and gives no memory for any other buffer.
void runInitializer(Device &device, Kernels &kernels,
                    const format::Function &function, format::Stage stage,
                    const Sizes &sizes, KeptBuffers &kept,
                    const std::function<Kept(size_t buffer)> &upload);

} // namespace smalti::runtime

#endif // SMALTI_RUNTIME_PLAN_H
