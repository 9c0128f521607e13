#include "Bitcode.h"

asm(".pushsection .rodata\n"
    ".balign 8\n"
    "smaltiBitcodeBegin: .incbin \"" SMALTI_UKERNEL_BITCODE "\"\n"
    "smaltiBitcodeEnd:\n"
    ".popsection");

extern "C" [[gnu::visibility("hidden")]] const char smaltiBitcodeBegin[],
    smaltiBitcodeEnd[];

std::string_view smalti::ukernel::getBitcode() {
  return {smaltiBitcodeBegin, smaltiBitcodeEnd};
}
