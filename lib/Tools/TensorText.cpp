#include "TensorText.h"

#include "smalti/Reference/ScalarEvaluator.h"
#include "smalti/Target/Tensors.h"

#include <charconv>

using namespace smalti;

static uint64_t parseElement(StringRef text, smalti_dtype dtype, Type element) {
  double value = 0;
  int64_t whole = 0;
  bool isValid = false;
  if (auto real = dyn_cast<FloatType>(element)) {
    const llvm::fltSemantics &semantics = real.getFloatSemantics();
    isValid = llvm::to_float(text, value) &&
              (APFloat::semanticsHasNaN(semantics) || !std::isnan(value)) &&
              (APFloat::semanticsHasSignedRepr(semantics) || value > 0);
  } else if (!text.getAsInteger(10, whole)) {
    unsigned width = smalti_dtype_bits(dtype);
    if (element.isUnsignedInteger() ? llvm::isUIntN(width, whole)
                                    : llvm::isIntN(width, whole))
      return whole;
  }
  if (!isValid)
    throw Error(SMALTI_INVALID_ARGUMENT, "'", text.str(),
                "' is not a value of ", smalti_dtype_name(dtype));
  return reference::fromDouble(value, element);
}

std::optional<HostTensor> smalti::parseTensor(StringRef text,
                                              std::mt19937_64 &random) {
  auto [typeText, valueText] = text.split('=');
  smalti_tensor type{};
  for (uint64_t size = 0;
       type.rank < SMALTI_MAX_RANK && !typeText.consumeInteger(10, size);) {
    if (!typeText.consume_front("x") || size > INT64_MAX)
      return std::nullopt;
    type.shape[type.rank++] = static_cast<int64_t>(size);
  }
  while (typeText != smalti_dtype_name(type.dtype)) {
    type.dtype = static_cast<smalti_dtype>(type.dtype + 1);
    if (type.dtype == SMALTI_DTYPE_COUNT)
      return std::nullopt;
  }
  if (!text.contains('='))
    return makeRandomTensor(type, random);

  SmallVector<StringRef> words;
  llvm::SplitString(valueText, words, ", []");
  Type element = getElementType(type.dtype);
  auto values = llvm::map_to_vector(words, [&](StringRef word) {
    return parseElement(word, type.dtype, element);
  });
  if (values.size() != 1 && std::ssize(values) != countElements(type))
    throw Error(SMALTI_INVALID_ARGUMENT, typeName(type), " takes one value or ",
                countElements(type), ", not ", values.size());
  return fillTensor(
      type, [&](int64_t index) { return values[index % values.size()]; });
}

/// The fewest digits that read back as the same value.
static void printElement(raw_ostream &out, uint64_t bits, Type type) {
  if (type.isInteger()) {
    out << APSInt(APInt(type.getIntOrFloatBitWidth(), bits),
                  type.isUnsignedInteger());
    return;
  }
  std::array<char, 32> text{};
  double value = reference::toDouble(bits, type);
  char *end = type.isF64() ? std::to_chars(text.begin(), text.end(), value).ptr
                           : std::to_chars(text.begin(), text.end(),
                                           static_cast<float>(value))
                                 .ptr;
  out << StringRef(text.data(), end - text.data());
}

void smalti::printTensor(raw_ostream &out, const smalti_tensor &tensor,
                         bool abridge) {
  constexpr int64_t kAbridgedAbove = 1000, kCorner = 3;
  abridge &= countElements(tensor) > kAbridgedAbove;
  Type element = getElementType(tensor.dtype);
  if (countElements(tensor) == 0) {
    out << "[]\n";
    return;
  }

  std::function<void(uint32_t, int64_t)> print = [&](uint32_t dim,
                                                     int64_t offset) {
    if (dim == tensor.rank)
      return printElement(
          out,
          readElement(tensor.data, offset, smalti_dtype_bits(tensor.dtype)),
          element);
    int64_t size = tensor.shape[dim];
    std::string separator =
        dim + 1 == tensor.rank ? ", " : ",\n" + std::string(dim + 1, ' ');
    out << "[";
    for (int64_t at = 0; at < size; ++at) {
      out << (at == 0 ? "" : separator);
      if (abridge && at == kCorner && size > 2 * kCorner) {
        out << "..." << separator;
        at = size - kCorner;
      }
      print(dim + 1, (offset * size) + at);
    }
    out << "]";
  };
  print(0, 0);
  out << "\n";
}
