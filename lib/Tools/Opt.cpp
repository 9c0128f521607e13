#include "smalti/Pipelines/Pipelines.h"
#include "smalti/Tools/Tools.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"

int smalti::optMain(int argc, char **argv) {
  registerPasses();
  DialectRegistry registry;
  registerDialects(registry);
  return asMainReturnCode(
      MlirOptMain(argc, argv, "Runs Smalti's passes on MLIR\n", registry));
}
