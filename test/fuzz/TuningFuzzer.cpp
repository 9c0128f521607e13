// A tuning file that is read must come back the same when it is written, and
// its configs must be safe to try.

#include "Fuzzer.h"
#include "Products.h"
#include "smalti/Dialect/Smalti/Transforms/Tuning.h"

using namespace smalti;

void fuzz(std::string_view input) {
  std::string path = holdInFile(input);
  llvm::Expected<Tuning> tuning = Tuning::read(path);
  if (!tuning)
    return llvm::consumeError(tuning.takeError());
  for (const char *target :
       {SMALTI_INPUTS "/avx2.json", SMALTI_INPUTS "/h100.json"})
    selectConfigs(target, path);

  std::string written = tuning->format();
  std::optional<Tuning> again =
      llvm::expectedToOptional(Tuning::read(holdInFile(written)));
  require(again && again->format() == written,
          "a tuning survives being written and read");
}
