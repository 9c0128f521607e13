#ifndef SMALTI_RUNTIME_SIZES_H
#define SMALTI_RUNTIME_SIZES_H

#include "format/Module_generated.h"
#include "smalti/runtime.h"

#include <span>
#include <vector>

namespace smalti::runtime {

/// The values of a function's size expressions.
class Sizes {
public:
  /// Knows only the constants: any other size is SMALTI_DYNAMIC.
  explicit Sizes(const format::Function &function);

  /// Works out every size from `inputs`, whose ranks must be right. Throws on
  /// overflow, or if a guard fails. With `onlyWeights`, a size that needs any
  /// other input stays SMALTI_DYNAMIC.
  void evaluate(std::span<const smalti_tensor> inputs,
                bool onlyWeights = false);

  /// Whether any size is an input's value, which can change while shapes do
  /// not.
  bool readsValues() const;

  int64_t operator[](uint32_t position) const { return values[position]; }
  smalti_tensor getType(const format::Tensor &tensor) const;
  bool satisfies(const format::Variant &variant) const;

private:
  int64_t combine(const format::Size &size) const;

  const format::Function &function;
  std::vector<int64_t> values;
  std::vector<bool> known;
};

} // namespace smalti::runtime

#endif // SMALTI_RUNTIME_SIZES_H
