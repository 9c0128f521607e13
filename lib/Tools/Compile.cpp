#include "Common.h"
#include "smalti/Tools/Tools.h"

using namespace smalti;

int smalti::compileMain(int argc, char **argv) {
  CommonFlags flags;
  cl::opt<std::string> target(
      "target", cl::init("cpu"), cl::value_desc("device"),
      cl::cat(flags.category),
      cl::desc("cpu (the default), vulkan, vulkan:N, or a JSON file from "
               "smalti-run --describe-device"));
  cl::opt<std::string> output("o", cl::value_desc("file"),
                              cl::cat(flags.category),
                              cl::desc("The .smalti file to write"));

  return runTool(argc, argv, flags, "Compiles MLIR to a .smalti file\n", [&] {
    Source source = flags.readProgram();
    // Copied now, since linking CPU code resets every flag.
    SmallString<128> path(output.getValue());
    if (path.empty())
      throw Error(SMALTI_INVALID_ARGUMENT, "name the file to write with -o");
    PipelineOptions options = flags.getOptions();
    options.target = target;
    writeFile(path, compile(source, options));
  });
}
