#include "smalti/Target/Tensors.h"

#include "smalti/Dialect/Smalti/IR/Smalti.h"

#include "mlir/Support/DebugStringHelper.h"

using namespace smalti;

std::optional<smalti_dtype> smalti::getDType(Type element) {
  std::string name = debugString(element);
  for (int value = 0; value < SMALTI_DTYPE_COUNT; ++value)
    if (auto dtype = static_cast<smalti_dtype>(value);
        name == smalti_dtype_name(dtype))
      return dtype;
  return std::nullopt;
}

smalti_tensor smalti::getRuntimeType(Type declared) {
  smalti_tensor tensor{};
  tensor.dtype = SMALTI_I64;
  if (declared.isIndex())
    return tensor;
  auto type = cast<ShapedType>(declared);
  if (auto logical = dyn_cast<RankedTensorType>(declared))
    type = getPhysicalType(logical);
  tensor.dtype = getDType(type.getElementType()).value_or(SMALTI_DTYPE_COUNT);
  for (int64_t size : type.getShape())
    tensor.shape[tensor.rank++] =
        ShapedType::isDynamic(size) ? int64_t{SMALTI_DYNAMIC} : size;
  return tensor;
}

uint64_t smalti::readElement(const void *data, int64_t index, unsigned width) {
  const auto *at = static_cast<const uint8_t *>(data) + (index * width / 8);
  if (width == 4)
    return (*at >> (index % 2 * 4)) & 0xF;
  uint64_t bits = 0;
  std::memcpy(&bits, at, width / 8);
  return bits;
}

void smalti::writeElement(void *data, int64_t index, unsigned width,
                          uint64_t bits) {
  auto *at = static_cast<uint8_t *>(data) + (index * width / 8);
  if (width == 4)
    bits = index % 2 ? (*at & 0x0F) | (bits << 4) : (*at & 0xF0) | (bits & 0xF);
  std::memcpy(at, &bits, llvm::divideCeil(width, 8));
}

std::string smalti::getBytes(DenseElementsAttr constant) {
  ArrayRef<char> raw = constant.getRawData();
  unsigned width = constant.getElementType().getIntOrFloatBitWidth();
  if (!constant.isSplat() && width % 8 == 0)
    return {raw.begin(), raw.end()};

  // MLIR keeps a splat's one element, and gives 4-bit elements a byte each.
  std::string bytes(llvm::divideCeil(constant.size() * width, 8), '\0');
  for (int64_t i = 0; i < constant.size(); ++i)
    writeElement(bytes.data(), i, width,
                 readElement(raw.data(), constant.isSplat() ? 0 : i,
                             std::max(width, 8U)));
  return bytes;
}
