// What makes the compiler library a dialect and pass plugin for mlir-opt.

#include "smalti/Pipelines/Pipelines.h"

#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"

using namespace smalti;

extern "C" DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "Smalti", SMALTI_VERSION,
          [](DialectRegistry *registry) { registerDialects(*registry); }};
}

extern "C" PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "Smalti", SMALTI_VERSION, registerPasses};
}
