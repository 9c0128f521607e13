#include "smalti/Tools/Npy.h"

#include "smalti/Reference/Interpreter.h"

#include "llvm/Support/Endian.h"
#include "llvm/Support/Regex.h"

using namespace smalti;

static constexpr StringLiteral kMagic = "\x93NUMPY";
/// Far more than the header of any array of plain numbers needs.
static constexpr size_t kMaxHeaderBytes = 10000;

/// NumPy's code for `dtype` without its byte order, or empty if it has none.
static StringRef getTypeCode(smalti_dtype dtype) {
  return llvm::StringSwitch<StringRef>(smalti_dtype_name(dtype))
      .Case("f16", "f2")
      .Case("f32", "f4")
      .Case("f64", "f8")
      .Case("i8", "i1")
      .Case("i16", "i2")
      .Case("i32", "i4")
      .Case("i64", "i8")
      .Case("ui8", "u1")
      .Case("ui16", "u2")
      .Default("");
}

static size_t getItemBytes(smalti_dtype dtype) {
  return llvm::divideCeil(smalti_dtype_bits(dtype), 8);
}

template <typename... Parts>
static Error refuse(const Parts &...parts) {
  return Error(SMALTI_INVALID_ARGUMENT, parts...);
}

static smalti_dtype findDType(StringRef code, smalti_dtype expected) {
  // ml_dtypes saves its types as void, and e5m2 as "f1".
  if (getTypeCode(expected).empty() &&
      code.drop_front() == std::to_string(getItemBytes(expected)) &&
      (StringRef("Vui").contains(code.front()) ||
       (code == "f1" && expected == SMALTI_F8E5M2)))
    return expected;
  for (int value = 0; value < SMALTI_DTYPE_COUNT; ++value)
    if (auto dtype = static_cast<smalti_dtype>(value);
        getTypeCode(dtype) == code)
      return dtype;
  throw refuse("it holds NumPy's type '", code.str(), "', not ",
               smalti_dtype_name(expected));
}

/// The groups of `value`, where it follows `key` in the header's dictionary.
static SmallVector<StringRef> findField(StringRef header, StringRef key,
                                        StringRef value) {
  SmallVector<StringRef> groups;
  if (!llvm::Regex(("['\"]" + key + "['\"] *: *" + value).str())
           .match(header, &groups))
    throw refuse("its header has no '", key.str(), "' of an array of numbers");
  return groups;
}

static void parseShape(StringRef text, smalti_tensor &type) {
  SmallVector<StringRef> sizes;
  llvm::SplitString(text, sizes, ", L");
  if (sizes.size() > SMALTI_MAX_RANK)
    throw refuse("its rank is past the limit of ", +SMALTI_MAX_RANK);
  for (StringRef size : sizes)
    if (size.getAsInteger(10, type.shape[type.rank++]))
      throw refuse("its size ", size.str(), " is too large");
}

static std::string toRowMajor(StringRef columnMajor,
                              const smalti_tensor &type) {
  ArrayRef<int64_t> shape(type.shape, type.rank);
  Layout reversed = Layout::getBlocked(
      llvm::to_vector(llvm::reverse(llvm::seq<int64_t>(type.rank))), {});
  size_t item = getItemBytes(type.dtype);
  std::string rowMajor;
  rowMajor.reserve(columnMajor.size());
  reference::forEachIndex(shape, [&](ArrayRef<int64_t> index) {
    rowMajor +=
        columnMajor.substr(reversed.getOffset(shape, index) * item, item);
  });
  return rowMajor;
}

/// A byte may hold 4 raw bits, or for i4 the value with its sign extended.
static void checkNibbles(StringRef bytes, smalti_dtype dtype) {
  for (auto [index, byte] : llvm::enumerate(bytes.bytes()))
    if (byte > 0xF && (dtype != SMALTI_I4 || byte < 0xF8))
      throw refuse("element ", index, " does not fit in ",
                   smalti_dtype_name(dtype));
}

HostTensor smalti::parseNpy(std::string_view file, smalti_dtype expected) {
  StringRef rest = file;
  if (rest.starts_with("PK"))
    throw refuse("it is an .npz archive; save one array with numpy.save");
  if (!rest.consume_front(kMagic) || rest.size() < 6)
    throw refuse("it is not a .npy file");
  if (rest[0] < 1 || rest[0] > 3)
    throw refuse("it has .npy version ", +rest[0], ", and 1 to 3 are known");
  bool isFirstVersion = rest[0] == 1;
  size_t headerBytes = isFirstVersion
                           ? llvm::support::endian::read16le(rest.data() + 2)
                           : llvm::support::endian::read32le(rest.data() + 2);
  rest = rest.drop_front(isFirstVersion ? 4 : 6);
  if (headerBytes > std::min(rest.size(), kMaxHeaderBytes))
    throw refuse("its header is cut short or too long");
  StringRef header = rest.take_front(headerBytes),
            data = rest.drop_front(headerBytes);

  SmallVector<StringRef> descr =
      findField(header, "descr", "['\"]([<>|=]?)([a-zA-Z][0-9]*)['\"]");
  smalti_tensor type{};
  type.dtype = findDType(descr[2], expected);
  parseShape(findField(header, "shape", "\\(([0-9, L]*)\\)")[1], type);
  if (data.size() != getArrayBytes(type))
    throw refuse("it has ", data.size(), " bytes of data, but ", typeName(type),
                 " takes ", getArrayBytes(type));
  if (smalti_dtype_bits(type.dtype) == 4)
    checkNibbles(data, type.dtype);

  std::string reordered;
  if (findField(header, "fortran_order", "(True|False)")[1] == "True")
    data = reordered = toRowMajor(data, type);
  HostTensor tensor = HostTensor::fromArray(type, data.data());
  if (size_t item = getItemBytes(type.dtype); descr[1] == ">" && item > 1) {
    auto *bytes = static_cast<char *>(tensor.get().data);
    for (size_t at = 0; at < data.size(); at += item)
      std::reverse(bytes + at, bytes + at + item);
  }
  return tensor;
}

std::string smalti::formatNpy(const HostTensor &tensor) {
  constexpr size_t kPrefixBytes = 10, kAlignment = 64;
  const smalti_tensor &type = tensor.get();
  size_t item = getItemBytes(type.dtype);
  StringRef code = getTypeCode(type.dtype);
  std::string header =
      std::string("{'descr': '") + (item == 1 ? "|" : "<") +
      (code.empty() ? "u" + std::to_string(item) : code.str()) +
      "', 'fortran_order': False, 'shape': (";
  for (int64_t size : shapeOf(type))
    header += std::to_string(size) + ", ";
  header += ")}";
  header.resize(llvm::alignTo(kPrefixBytes + header.size() + 1, kAlignment) -
                    kPrefixBytes,
                ' ');
  header.back() = '\n';

  std::string file = kMagic.str() + '\1' + '\0' +
                     static_cast<char>(header.size() % 256) +
                     static_cast<char>(header.size() / 256) + header;
  size_t start = file.size();
  file.resize(start + getArrayBytes(type));
  tensor.toArray(&file[start]);
  return file;
}
