#include "Common.h"
#include "smalti/Driver/SourceText.h"
#include "smalti/Pipelines/Pipelines.h"
#include "smalti/Tools/Tools.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"

using namespace smalti;

int smalti::optMain(int argc, char **argv) {
  ToolProcess process(argc, argv);
  registerPasses();
  DialectRegistry registry;
  registerDialects(registry);
  auto [input, output] = registerAndParseCLIOptions(
      argc, argv, "Runs Smalti's passes on MLIR\n", registry);
  auto config = MlirOptMainConfig::createFromCLOptions();

  return process.run([&] {
    bool onlyLists = config.shouldShowDialects() || config.shouldListPasses();
    std::string result;
    llvm::raw_string_ostream stream(result);
    LogicalResult status =
        MlirOptMain(stream, getMlir(onlyLists ? Source() : readSource(input)),
                    registry, config);
    // With --split-input-file, the parts that passed are still printed.
    if (succeeded(status) || output == "-")
      writeFile(output, result);
    return status;
  });
}
