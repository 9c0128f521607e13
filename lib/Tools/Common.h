// What the tools share.

#ifndef SMALTI_LIB_TOOLS_COMMON_H
#define SMALTI_LIB_TOOLS_COMMON_H

#include "smalti/Driver/Driver.h"
#include "smalti/Driver/Files.h"
#include "smalti/Support/LLVM.h"

#include "llvm/Support/CommandLine.h"
#include "llvm/Support/InitLLVM.h"

namespace smalti {

namespace cl = llvm::cl;

/// From standard input if `path` is "-".
Source readSource(const std::string &path);

/// Sets how a tool's process reports errors and crashes.
class ToolProcess {
public:
  ToolProcess(int &argc, char **&argv);

  /// Returns the exit status, having printed any Error that `body` throws.
  int run(function_ref<LogicalResult()> body);

private:
  llvm::InitLLVM init;
};

/// Those of smalti-compile and smalti-run.
struct CommonFlags {
  cl::OptionCategory category{"Smalti options"};
  cl::opt<std::string> program{cl::Positional, cl::desc("<program>"),
                               cl::cat(category)};
  cl::opt<std::string> config{
      "config", cl::value_desc("fields"), cl::cat(category),
      cl::desc("Override the heuristic, as in 'tile = [64, 64, 32]'")};
  cl::opt<std::string> tuning{
      "tuning", cl::value_desc("file"), cl::cat(category),
      cl::desc("Take configs from this file of smalti-run --tune")};
  cl::list<std::string> without{
      "without", cl::value_desc("feature"), cl::CommaSeparated,
      cl::cat(category),
      cl::desc("Compile as if the device lacked the features that start so")};

  PipelineOptions getOptions() const;
  Source readProgram() const;
};

/// Parses the command line into `flags` and runs `body` in a ToolProcess.
int runTool(int argc, char **argv, CommonFlags &flags, StringRef overview,
            function_ref<void()> body);

} // namespace smalti

#endif // SMALTI_LIB_TOOLS_COMMON_H
