// Vulkan Memory Allocator is a header; this is its one instantiation.

#define VMA_IMPLEMENTATION
#include <vma/vk_mem_alloc.h>
