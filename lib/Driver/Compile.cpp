#include "Session.h"
#include "format/Container.h"
#include "smalti/Dialect/Plan/IR/Plan.h"
#include "smalti/Driver/SourceText.h"
#include "smalti/Pipelines/Pipelines.h"
#include "smalti/Target/ModuleWriter.h"

#include "mlir/Parser/Parser.h"
#include "llvm/Support/JSON.h"

using namespace smalti;

bool Source::isCompiled() const {
  // No text starts so, and a file cut short should be called that.
  return contents.starts_with(format::kMagic.substr(0, 2));
}

Session::Session(const Source &source)
    : context(MLIRContext::Threading::DISABLED), stream(diagnostics),
      located(sources, &context, stream),
      unlocated(&context, [this](Diagnostic &diagnostic) {
        if (!isa<UnknownLoc>(diagnostic.getLocation()))
          return failure();
        stream << "error: " << diagnostic << "\n";
        return success();
      }) {
  if (source.contents.empty())
    throw Error(SMALTI_INVALID_ARGUMENT, source.name, " is empty");
  DialectRegistry registry;
  registerDialects(registry);
  context.appendDialectRegistry(registry);
  context.printOpOnDiagnostic(false);

  sources.AddNewSourceBuffer(getMlir(source), SMLoc());
  module = parseSourceFile<ModuleOp>(sources, &context);
  check(success(bool(module)));
}

void Session::check(LogicalResult result) {
  if (succeeded(result))
    return;
  std::string text = StringRef(std::exchange(diagnostics, "")).rtrim().str();
  // They quote the source, which may be in any encoding or none.
  throw DiagnosticError(llvm::json::isUTF8(text) ? text
                                                 : llvm::json::fixUTF8(text));
}

void Session::run(function_ref<void(OpPassManager &)> buildPipeline) {
  PassManager passes(&context);
  buildPipeline(passes);
  check(passes.run(*module));
}

std::string smalti::compile(const Source &source,
                            const PipelineOptions &options) {
  Session session(source);
  session.run([&](OpPassManager &passes) {
    buildTilePipeline(passes, options, /*kind=*/"");
  });
  session.run(plan::getTarget(session.getModule()).isCpu()
                  ? buildLLVMPipeline
                  : buildSpirvPipeline);
  FailureOr<std::string> file = writeModule(session.getModule());
  session.check(file);
  return std::move(*file);
}
