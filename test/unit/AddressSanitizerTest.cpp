// Shows that ASan and UBSan watch the runtime's own code.

#include "smalti/runtime.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <memory>

/// lavapipe leaks in its copy of LLVM, which must stay loaded to be known by
/// name.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" const char *__lsan_default_suppressions() { return "leak:libLLVM"; }
[[gnu::constructor]] static void keepDriversLoaded() {
  setenv("VK_LOADER_DISABLE_DYNAMIC_LIBRARY_UNLOADING", "1", /*replace=*/1);
}

TEST(SanitizerDeathTest, ReportsAReadPastTheEnd) {
  auto small = std::make_unique<char[]>(sizeof(smalti_dtype));
  EXPECT_DEATH(
      smalti_tensor_bytes(reinterpret_cast<smalti_tensor *>(small.get())),
      "AddressSanitizer: heap-buffer-overflow");
}

TEST(SanitizerDeathTest, ReportsAMisalignedRead) {
  auto bytes = std::make_unique<char[]>(sizeof(smalti_tensor) + 1);
  EXPECT_DEATH(
      smalti_tensor_bytes(reinterpret_cast<smalti_tensor *>(&bytes[1])),
      "Tensor.cpp.*runtime error: .* misaligned address");
}
