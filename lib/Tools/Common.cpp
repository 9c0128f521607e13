#include "Common.h"

#include "llvm/Support/PrettyStackTrace.h"
#include "llvm/Support/WithColor.h"

#include <csignal>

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
  return readSource(program);
}

Source smalti::readSource(const std::string &path) {
  return {path == "-" ? "<stdin>" : path, readFile(path)};
}

ToolProcess::ToolProcess(int &argc, char **&argv) : init(argc, argv) {
  llvm::setBugReportMsg(
      "This is a fault in Smalti. Please report it, with the input.\n");
  cl::SetVersionPrinter(
      [](raw_ostream &out) { out << "Smalti " SMALTI_VERSION "\n"; });
  // LLVM would report these two as crashes.
  std::signal(SIGXFSZ, SIG_IGN);
  llvm::install_bad_alloc_error_handler([](void *, const char *, bool) {
    llvm::errs() << "error: out of memory\n";
    std::_Exit(1);
  });
}

int ToolProcess::run(function_ref<LogicalResult()> body) {
  try {
    return failed(body());
  } catch (const DiagnosticError &error) {
    llvm::errs() << error.what() << "\n";
  } catch (const Error &error) {
    llvm::WithColor::error() << error.what() << "\n";
  } catch (const std::bad_alloc &) {
    llvm::WithColor::error() << "out of memory\n";
  }
  return 1;
}

int smalti::runTool(int argc, char **argv, CommonFlags &flags,
                    StringRef overview, function_ref<void()> body) {
  ToolProcess process(argc, argv);
  cl::HideUnrelatedOptions(flags.category);
  cl::ParseCommandLineOptions(argc, argv, overview);
  return process.run([&] {
    body();
    return success();
  });
}
