#include "Bitcode.h"

#define SMALTI_EMBED(NAME)                                                     \
  asm(".pushsection .rodata\n"                                                 \
      ".balign 8\n" #NAME "Begin: .incbin \"" SMALTI_BITCODE_FOLDER "/" #NAME  \
      ".bc\"\n" #NAME "End:\n"                                                 \
      ".popsection");                                                          \
  extern "C" [[gnu::visibility("hidden")]] const char NAME##Begin[], NAME##End[]

// NOLINTBEGIN(readability-identifier-naming)
SMALTI_EMBED(x86_64);
SMALTI_EMBED(aarch64);
// NOLINTEND(readability-identifier-naming)

std::string_view smalti::ukernel::getBitcode(std::string_view architecture) {
  if (architecture == "aarch64")
    return {aarch64Begin, aarch64End};
  return {x86_64Begin, x86_64End};
}
