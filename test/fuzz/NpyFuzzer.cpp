// A .npy file that is read must come back the same when it is written.

#include "Fuzzer.h"
#include "smalti/Tools/Npy.h"

#include <optional>

using namespace smalti;

void fuzz(std::string_view input) {
  // The type that a program expects decides what raw bits mean.
  for (smalti_dtype expected :
       {SMALTI_F32, SMALTI_BF16, SMALTI_F8E5M2, SMALTI_I4}) {
    std::optional<HostTensor> tensor;
    try {
      tensor = parseNpy(input, expected);
    } catch (const Error &) {
      continue;
    }
    std::string written = formatNpy(*tensor);
    HostTensor again = parseNpy(written, tensor->get().dtype);
    require(hasType(again.get(), tensor->get()) && formatNpy(again) == written,
            "a tensor survives being written and read");
  }
}
