#ifndef SMALTI_RUNTIME_VULKAN_FRAGMENTORDERS_H
#define SMALTI_RUNTIME_VULKAN_FRAGMENTORDERS_H

#include "vulkan/Context.h"

namespace smalti::runtime::vulkan {

/// Vulkan leaves it to the device which invocation holds which element of a
/// cooperative matrix, so this runs a kernel to see. Gives features such as
///
///   fragment-order 8x8x8 f16 8,16,32,1,2,4 1,2,4,8,16,32
///
/// with a list for the lhs and one for the rhs. Each has an entry for every bit
/// of an element's number and then of its invocation's: how far that bit moves
/// in the matrix, with K running fastest. An order of any other kind gives no
/// feature.
std::vector<std::string> measureFragmentOrders(Context &context);

} // namespace smalti::runtime::vulkan

#endif // SMALTI_RUNTIME_VULKAN_FRAGMENTORDERS_H
