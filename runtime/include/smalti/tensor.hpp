// C++ helpers for smalti_tensor.

#ifndef SMALTI_TENSOR_HPP
#define SMALTI_TENSOR_HPP

#include "smalti/error.hpp"

#include <algorithm>
#include <cstring>
#include <span>
#include <string>

namespace smalti {

inline std::span<const int64_t> shapeOf(const smalti_tensor &tensor) {
  return {tensor.shape, std::min<size_t>(tensor.rank, SMALTI_MAX_RANK)};
}

/// Such as "tensor<2x?xf32>".
inline std::string typeName(const smalti_tensor &tensor) {
  std::string name = "tensor<";
  for (int64_t size : shapeOf(tensor))
    name += (size == SMALTI_DYNAMIC ? "?" : std::to_string(size)) + "x";
  const char *element = smalti_dtype_name(tensor.dtype);
  return name + (element ? element : "<unknown type>") + ">";
}

/// Whether `given` has a concrete shape and is of the type `declared`.
inline bool hasType(const smalti_tensor &given, const smalti_tensor &declared) {
  return given.dtype == declared.dtype && given.rank == declared.rank &&
         std::ranges::equal(shapeOf(given), shapeOf(declared),
                            [](int64_t size, int64_t wanted) {
                              return size >= 0 && (wanted == SMALTI_DYNAMIC ||
                                                   size == wanted);
                            });
}

/// Throws unless `given` fit the types that `function` declares for them.
/// `role` is "input" or "output".
inline void checkTypes(const char *function, const char *role,
                       std::span<const smalti_tensor> given,
                       std::span<const smalti_tensor> declared) {
  if (given.size() != declared.size())
    throw Error(SMALTI_INVALID_ARGUMENT, "'", function, "' has ",
                declared.size(), " ", role, declared.size() == 1 ? "" : "s",
                ", but was given ", given.size());
  for (size_t i = 0; i < given.size(); ++i)
    if (!hasType(given[i], declared[i]))
      throw Error(SMALTI_INVALID_ARGUMENT, role, " ", i, " of '", function,
                  "' must be ", typeName(declared[i]), ", but is ",
                  typeName(given[i]));
}

/// The value of `input`, which `function` declares as its index number
/// `number`.
inline int64_t readSize(const smalti_tensor &input, const char *function,
                        size_t number) {
  int64_t size = -1;
  if (input.data)
    std::memcpy(&size, input.data, sizeof(size));
  if (size < 0)
    throw Error(SMALTI_INVALID_ARGUMENT, "input ", number, " of '", function,
                "' is a size, so it must be 0 or more, in host memory");
  return size;
}

} // namespace smalti

#endif // SMALTI_TENSOR_HPP
