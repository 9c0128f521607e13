#include "smalti/Target/Description.h"

#include "llvm/TargetParser/AArch64TargetParser.h"

using namespace smalti;

/// As the runtime names them. One that ends in a space has a value after it.
static constexpr StringLiteral kVulkanFeatures[] = {
    "cooperative-matrix ",
    "dot-product",
    "float16-round-to-even",
    "float16-subnormals",
    "float64",
    "fragment-order ",
    "int16",
    "int64",
    "int8",
    "round-to-even",
    "software",
    "special-values",
    "storage16",
    "storage8",
    "subgroup-size ",
};

/// A CPU's description may have any feature that LLVM knows.
static constexpr StringLiteral kCpuFeatures[] = {
    "aarch64",
    "x86_64",
#define X86_FEATURE(ENUM, NAME) NAME,
#include "llvm/TargetParser/X86TargetParser.def"
};

bool smalti::startsKnownFeature(StringRef prefix) {
  auto matches = [&](StringRef name) {
    return name.starts_with(prefix) ||
           (name.ends_with(" ") && prefix.starts_with(name));
  };
  return llvm::any_of(kVulkanFeatures, matches) ||
         llvm::any_of(kCpuFeatures, matches) ||
         llvm::any_of(llvm::AArch64::Extensions, [&](const auto &extension) {
           return matches(extension.PosTargetFeature.substr(1));
         });
}
