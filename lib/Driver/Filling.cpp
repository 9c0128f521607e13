#include "smalti/Driver/Filling.h"

#include "smalti/Reference/ScalarEvaluator.h"
#include "smalti/Target/Tensors.h"

#include "mlir/AsmParser/AsmParser.h"

using namespace smalti;

Type smalti::getElementType(smalti_dtype dtype) {
  static MLIRContext context(MLIRContext::Threading::DISABLED);
  return parseType(smalti_dtype_name(dtype), &context);
}

HostTensor smalti::fillTensor(const smalti_tensor &type,
                              function_ref<uint64_t(int64_t)> getBits) {
  HostTensor tensor(type);
  void *data = tensor.get().data;
  std::memset(data, 0, smalti_tensor_bytes(&type));
  for (int64_t index : llvm::seq(countElements(type)))
    writeElement(data, index, smalti_dtype_bits(type.dtype), getBits(index));
  return tensor;
}

HostTensor smalti::makeRandomTensor(const smalti_tensor &type,
                                    std::mt19937_64 &random) {
  Type element = getElementType(type.dtype);
  // A type without a sign is for scales.
  std::uniform_real_distribution<double> uniform(
      type.dtype == SMALTI_F8E8M0FNU ? 0.125 : -1, 1);
  // A large tensor repeats a stretch of whole bytes, which is too long and too
  // odd to line up with its rows.
  constexpr int64_t kStretch = 2 * int64_t{524287};
  smalti_tensor drawn{type.dtype,
                      1,
                      {std::min(countElements(type), kStretch)},
                      nullptr,
                      nullptr};
  HostTensor stretch = fillTensor(drawn, [&](int64_t) {
    return element.isInteger()
               ? random()
               : reference::fromDouble(uniform(random), element);
  });
  HostTensor tensor(type);
  size_t bytes = smalti_tensor_bytes(&type), step = smalti_tensor_bytes(&drawn);
  for (size_t at = 0; at < bytes; at += step)
    std::memcpy(static_cast<char *>(tensor.get().data) + at, stretch.get().data,
                std::min(step, bytes - at));
  return tensor;
}
