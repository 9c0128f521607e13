#include "Common.h"

#include "llvm/Support/Error.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/PrettyStackTrace.h"
#include "llvm/Support/WithColor.h"

using namespace smalti;

PipelineOptions CommonFlags::getOptions() const {
  PipelineOptions options;
  options.without.assign(without.begin(), without.end());
  options.config = config;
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

std::string smalti::readFile(StringRef path) {
  auto buffer = llvm::MemoryBuffer::getFileOrSTDIN(path);
  if (!buffer)
    throw Error(SMALTI_NOT_FOUND, "cannot read ", path.str(), ": ",
                buffer.getError().message());
  return (*buffer)->getBuffer().str();
}

void smalti::writeFile(StringRef path, StringRef contents) {
  llvm::Error error = llvm::writeToOutput(path, [&](raw_ostream &out) {
    out << contents;
    out.flush();
    // A stream that keeps its error aborts the process.
    auto *file = dynamic_cast<llvm::raw_fd_ostream *>(&out);
    std::error_code code = file ? file->error() : std::error_code();
    if (file)
      file->clear_error();
    return llvm::errorCodeToError(code);
  });
  if (error)
    throw Error(SMALTI_INVALID_ARGUMENT, "cannot write ", path.str(), ": ",
                llvm::errorToErrorCode(std::move(error)).message());
}
