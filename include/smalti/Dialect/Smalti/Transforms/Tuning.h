#ifndef SMALTI_DIALECT_SMALTI_TRANSFORMS_TUNING_H
#define SMALTI_DIALECT_SMALTI_TRANSFORMS_TUNING_H

#include "smalti/Dialect/Smalti/Transforms/Config.h"

#include <map>

namespace smalti {

/// The configs that were measured to be fastest, as a tuning file holds them.
class Tuning {
public:
  static llvm::Expected<Tuning> read(StringRef path);
  std::string format() const;

  /// Everything about a product on which its best config depends, such as
  /// "16x4096x4096 f32>f16 along K, i4>f16 weight in groups of 32".
  static std::string describe(ContractionOp op, const ProblemSize &size);

  /// The fields of a #smalti.config, or empty.
  std::string find(StringRef device, StringRef product) const;
  void set(StringRef device, StringRef product, StringRef config);

private:
  /// By the device's model, and then by the product.
  std::map<std::string, std::map<std::string, std::string>> configs;
};

} // namespace smalti

#endif // SMALTI_DIALECT_SMALTI_TRANSFORMS_TUNING_H
