#include "Tensor.h"

#include "smalti/tensor.hpp"

#include <array>

using namespace smalti;

namespace {
struct DTypeInfo {
  const char *name;
  uint32_t bits;
};
} // namespace

static DTypeInfo getInfo(smalti_dtype dtype) {
  static constexpr std::array<DTypeInfo, SMALTI_DTYPE_COUNT> kInfo = {{
      {"f32", 32},
      {"f16", 16},
      {"bf16", 16},
      {"f64", 64},
      {"i32", 32},
      {"i16", 16},
      {"ui16", 16},
      {"i8", 8},
      {"ui8", 8},
      {"i4", 4},
      {"ui4", 4},
      {"f8E4M3FN", 8},
      {"f8E5M2", 8},
      {"f8E8M0FNU", 8},
      {"f4E2M1FN", 4},
      {"i64", 64},
  }};
  auto index = static_cast<size_t>(dtype);
  return index < kInfo.size() ? kInfo[index] : DTypeInfo{nullptr, 0};
}

const char *smalti_dtype_name(smalti_dtype dtype) {
  return getInfo(dtype).name;
}

uint32_t smalti_dtype_bits(smalti_dtype dtype) { return getInfo(dtype).bits; }

size_t smalti_tensor_bytes(const smalti_tensor *tensor) {
  // Saturates, so that allocating for an absurd shape fails.
  size_t bits = smalti_dtype_bits(tensor->dtype);
  for (int64_t size : shapeOf(*tensor))
    if (__builtin_mul_overflow(bits, size, &bits))
      bits = SIZE_MAX;
  return (bits / 8) + (bits % 8 != 0);
}

size_t runtime::checkedBytes(const smalti_tensor &tensor) {
  for (int64_t size : shapeOf(tensor))
    if (size < 0)
      throw Error(SMALTI_INVALID_ARGUMENT,
                  "these inputs make a size negative: ", size);
  size_t bytes = smalti_tensor_bytes(&tensor);
  if (bytes > kMaxTensorBytes)
    throw Error(SMALTI_OUT_OF_MEMORY, typeName(tensor),
                " is past the limit of 2^48 bytes");
  return bytes;
}
