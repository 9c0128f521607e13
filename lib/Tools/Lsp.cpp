#include "smalti/Pipelines/Pipelines.h"
#include "smalti/Tools/Tools.h"

#include "mlir/Tools/mlir-lsp-server/MlirLspServerMain.h"

int smalti::lspMain(int argc, char **argv) {
  DialectRegistry registry;
  registerDialects(registry);
  return failed(MlirLspServerMain(argc, argv, registry));
}
