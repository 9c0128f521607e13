#include "Products.h"

#include "smalti/Dialect/Plan/IR/Plan.h"
#include "smalti/Passes.h"
#include "smalti/Pipelines/Pipelines.h"

#include "mlir/Parser/Parser.h"

#include <sys/mman.h>

#include <fstream>

using namespace smalti;

std::string holdInFile(std::string_view contents) {
  static std::string path =
      "/proc/self/fd/" + std::to_string(memfd_create("input", 0));
  std::ofstream(path, std::ios::binary) << contents;
  return path;
}

namespace {
/// The program as far as it goes without a target.
struct Products {
  Products() : context(MLIRContext::Threading::DISABLED) {
    DialectRegistry registry;
    registerDialects(registry);
    context.appendDialectRegistry(registry);
    module =
        parseSourceFile<ModuleOp>(SMALTI_INPUTS "/products.mlir", &context);
    PassManager passes(&context);
    buildFormPipeline(passes, {R"({"kind": "vulkan"})", {}, "", ""}, "");
    if (!module || failed(passes.run(*module)))
      std::abort();
    (*module)->removeAttr(plan::kTargetAttrName);
    context.getDiagEngine().registerHandler([](Diagnostic &) {});
  }

  MLIRContext context;
  OwningOpRef<ModuleOp> module;
};
} // namespace

void selectConfigs(const std::string &target, const std::string &tuning) {
  static Products products;
  OwningOpRef<ModuleOp> copy = products.module->clone();
  PassManager passes(&products.context);
  passes.addPass(createAttachTarget({target, "", {}}));
  passes.addPass(createSelectConfig({"", tuning}));
  passes.enableVerifier(false);
  std::ignore = passes.run(*copy);
}
