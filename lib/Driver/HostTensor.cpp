#include "smalti/Driver/HostTensor.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

using namespace smalti;

static constexpr size_t kAlignment = 64;

static bool hasNibbles(const smalti_tensor &type) {
  return smalti_dtype_bits(type.dtype) == 4;
}

size_t smalti::getArrayBytes(const smalti_tensor &type) {
  smalti_tensor widened = type;
  if (hasNibbles(type))
    widened.dtype = SMALTI_UI8;
  return smalti_tensor_bytes(&widened);
}

int64_t smalti::countElements(const smalti_tensor &type) {
  return llvm::product_of(shapeOf(type));
}

HostTensor::HostTensor(const smalti_tensor &type)
    : tensor(type),
      memory(std::aligned_alloc(
                 kAlignment,
                 llvm::alignTo(smalti_tensor_bytes(&type) + 1, kAlignment)),
             std::free) {
  if (!memory)
    throw Error(SMALTI_OUT_OF_MEMORY, "there is not enough memory for ",
                typeName(type));
  tensor.data = memory.get();
  tensor.buffer = nullptr;
}

HostTensor HostTensor::fromArray(const smalti_tensor &type, const void *bytes) {
  HostTensor result(type);
  const auto *from = static_cast<const uint8_t *>(bytes);
  auto *to = static_cast<uint8_t *>(result.tensor.data);
  size_t count = getArrayBytes(type);
  if (!hasNibbles(type)) {
    std::copy_n(from, count, to);
    return result;
  }
  for (size_t pair = 0; pair < count / 2; ++pair)
    to[pair] = (from[2 * pair] & 0xF) | (from[(2 * pair) + 1] << 4);
  if (count % 2 != 0)
    to[count / 2] = from[count - 1] & 0xF;
  return result;
}

void HostTensor::toArray(void *bytes) const {
  const auto *from = static_cast<const uint8_t *>(tensor.data);
  auto *to = static_cast<uint8_t *>(bytes);
  size_t count = getArrayBytes(tensor);
  if (!hasNibbles(tensor)) {
    std::copy_n(from, count, to);
    return;
  }
  for (size_t pair = 0; pair < count / 2; ++pair) {
    to[2 * pair] = from[pair] & 0xF;
    to[(2 * pair) + 1] = from[pair] >> 4;
  }
  if (count % 2 != 0)
    to[count - 1] = from[count / 2] & 0xF;
}
