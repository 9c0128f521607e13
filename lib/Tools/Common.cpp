#include "Common.h"

#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/PrettyStackTrace.h"
#include "llvm/Support/WithColor.h"

using namespace smalti;

PipelineOptions CommonFlags::getOptions() const {
  PipelineOptions options;
  options.without.assign(without.begin(), without.end());
  options.config = config;
  options.tuning = tuning;
  return options;
}

Source CommonFlags::readProgram() const {
  if (program.empty())
    throw Error(
        SMALTI_INVALID_ARGUMENT,
        "name a program, or - for standard input; --help lists the options");
  return {program == "-" ? "<stdin>" : program.getValue(), readFile(program)};
}

int smalti::runTool(int argc, char **argv, CommonFlags &flags,
                    StringRef overview, function_ref<void()> body) {
  llvm::InitLLVM init(argc, argv);
  llvm::setBugReportMsg(
      "This is a fault in Smalti. Please report it, with the input.\n");
  cl::SetVersionPrinter(
      [](raw_ostream &out) { out << "Smalti " SMALTI_VERSION "\n"; });
  cl::HideUnrelatedOptions(flags.category);
  cl::ParseCommandLineOptions(argc, argv, overview);
  try {
    body();
    return 0;
  } catch (const DiagnosticError &error) {
    llvm::errs() << error.what() << "\n";
  } catch (const Error &error) {
    llvm::WithColor::error() << error.what() << "\n";
  } catch (const std::bad_alloc &) {
    llvm::WithColor::error() << "out of memory\n";
  }
  return 1;
}
