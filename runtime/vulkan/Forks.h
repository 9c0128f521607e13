#ifndef SMALTI_RUNTIME_VULKAN_FORKS_H
#define SMALTI_RUNTIME_VULKAN_FORKS_H

#include <cstdint>

namespace smalti::runtime::vulkan {

/// How many fork() calls lie between this process and the first to ask.
uint64_t countForks();

} // namespace smalti::runtime::vulkan

#endif // SMALTI_RUNTIME_VULKAN_FORKS_H
