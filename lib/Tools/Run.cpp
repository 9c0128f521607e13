#include "Common.h"
#include "TensorText.h"
#include "smalti/Driver/Tuner.h"
#include "smalti/Tools/Npy.h"
#include "smalti/Tools/Tools.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"

using namespace smalti;

namespace {

/// Apart from the flags, since linking CPU code resets those.
struct RunOptions {
  std::string device, function;
  std::vector<std::string> inputs, outputs;
  unsigned threads = 0;
  uint64_t seed = 0;
  bool check = false, benchmark = false, explain = false;
  /// The file for its trace, which may be empty.
  std::optional<std::string> profile;
};

struct RunFlags : CommonFlags {
  cl::opt<std::string> device{
      "device", cl::init("cpu"), cl::value_desc("name"), cl::cat(category),
      cl::desc("cpu (the default), vulkan, vulkan:N or reference")};
  cl::opt<std::string> function{
      "function", cl::value_desc("name"), cl::cat(category),
      cl::desc("The function to run; by default the only one, or main")};
  cl::list<std::string> inputs{
      "input", cl::value_desc("tensor"), cl::cat(category),
      cl::desc("The next input: a .npy file, 2x3xf32 (random), 2x3xf32=1 or "
               "3xi8=1,-2,3. Without any, all are random")};
  cl::list<std::string> outputs{
      "output", cl::value_desc("file"), cl::cat(category),
      cl::desc(
          "The .npy file for the next result. Without any, they are printed")};
  cl::opt<unsigned> threads{"threads", cl::cat(category),
                            cl::desc("CPU threads; by default all")};
  cl::opt<uint64_t> seed{"seed", cl::cat(category),
                         cl::desc("For random inputs")};
  cl::opt<bool> check{"check", cl::cat(category),
                      cl::desc("Compare the results with the reference")};
  cl::opt<bool> benchmark{"benchmark", cl::cat(category),
                          cl::desc("Time the function on the device")};
  cl::opt<bool> explain{
      "explain", cl::cat(category),
      cl::desc("Print each dispatch's kernel, tile and reason")};
  cl::opt<std::string> profile{
      "profile", cl::ValueOptional, cl::value_desc("file"), cl::cat(category),
      cl::desc("Print each dispatch's time and rates, and write a trace for "
               "Perfetto to the file, if one is named")};
  cl::opt<bool> tune{
      "tune", cl::cat(category),
      cl::desc("Try configs for each product, add the fastest to the --tuning "
               "file, and exit")};
  cl::opt<unsigned> trials{
      "trials", cl::init(TunerOptions().trials), cl::cat(category),
      cl::desc("The most configs that --tune tries for a product")};
  cl::opt<bool> listDevices{"list-devices", cl::cat(category),
                            cl::desc("Print the devices, and exit")};
  cl::opt<bool> describeDevice{
      "describe-device", cl::cat(category),
      cl::desc(
          "Print the device as JSON for smalti-compile --target, and exit")};

  RunOptions get() const {
    return {device,
            function,
            {inputs.begin(), inputs.end()},
            {outputs.begin(), outputs.end()},
            threads,
            seed,
            check,
            benchmark,
            explain,
            profile.getNumOccurrences() ? std::optional(profile.getValue())
                                        : std::nullopt};
  }
};

} // namespace

static HostTensor readInput(const std::string &text,
                            const smalti_tensor &declared,
                            std::mt19937_64 &random) {
  std::optional<HostTensor> tensor;
  std::string file;
  auto locate = [&](auto read) {
    try {
      tensor = read();
    } catch (const Error &error) {
      throw Error(error.code, text, ": ", error.what());
    }
  };
  if (!llvm::sys::fs::exists(text))
    locate([&] { return parseTensor(text, random); });
  if (!tensor) {
    if (llvm::isDigit(text[0]) && !llvm::sys::fs::exists(text) &&
        !StringRef(text).contains('.'))
      throw Error(SMALTI_NOT_FOUND, text,
                  " is neither a file nor a tensor such as 2x3xf32 or 4xi8=1");
    file = readFile(text);
    locate([&] { return parseNpy(file, declared.dtype); });
  }
  return std::move(*tensor);
}

static std::vector<HostTensor> getInputs(const RunOptions &options,
                                         Tensors declared) {
  if (!options.inputs.empty() && options.inputs.size() != declared.size())
    throw Error(SMALTI_INVALID_ARGUMENT, "'", options.function, "' takes ",
                declared.size(), " --input flags, not ", options.inputs.size());
  std::mt19937_64 random(options.seed);
  std::vector<HostTensor> inputs;
  for (auto [index, type] : llvm::enumerate(declared)) {
    if (options.inputs.empty()) {
      if (!hasType(type, type))
        throw Error(SMALTI_INVALID_ARGUMENT, "input ", index, " of '",
                    options.function, "' is ", typeName(type),
                    ", so give each input with --input");
      inputs.push_back(makeRandomTensor(type, random));
      continue;
    }
    inputs.push_back(readInput(options.inputs[index], type, random));
    if (!hasType(inputs.back().get(), type))
      throw Error(SMALTI_INVALID_ARGUMENT, options.inputs[index], ": input ",
                  index, " of '", options.function, "' must be ",
                  typeName(type), ", but is ", typeName(inputs.back().get()));
  }
  if (options.inputs.empty() && !inputs.empty())
    llvm::errs() << "note: no --input was given, so the inputs are random\n";
  return inputs;
}

static std::vector<smalti_tensor>
getViews(const std::vector<HostTensor> &tensors) {
  std::vector<smalti_tensor> views;
  llvm::transform(tensors, std::back_inserter(views),
                  std::mem_fn(&HostTensor::get));
  return views;
}

static void printBenchmark(Function &function, Tensors inputs,
                           Tensors outputs) {
  Timing timing =
      function.benchmark(inputs, outputs, /*seconds=*/1, /*isWarm=*/false);
  auto bytes = static_cast<double>(function.countKeptBytes());
  for (Tensors tensors : {inputs, outputs})
    for (const smalti_tensor &tensor : tensors)
      bytes += static_cast<double>(smalti_tensor_bytes(&tensor));
  llvm::outs() << llvm::formatv(
      "benchmark: {0:F2} us (median; fastest {1:F2} us; {2} runs)",
      timing.seconds * 1e6, timing.fastestSeconds * 1e6, timing.runs);
  double perNanosecond = 1e-9 / std::max(timing.seconds, 1e-9);
  if (double operations = function.countOperations(); operations != 0)
    llvm::outs() << llvm::formatv(", {0:F1} GOP/s", operations * perNanosecond);
  llvm::outs() << llvm::formatv(
      ", {0:F1} GB/s of inputs, weights and outputs\n", bytes * perNanosecond);
}

static void run(const Source &source, const PipelineOptions &pipeline,
                RunOptions options) {
  std::unique_ptr<Program> program =
      Device(options.device, options.threads).load(source, pipeline);
  if (std::vector<std::string> names = program->getFunctionNames();
      options.function.empty())
    options.function = names.size() == 1 ? names[0] : "main";
  std::unique_ptr<Function> function = program->getFunction(options.function);
  if (!options.outputs.empty() &&
      options.outputs.size() != function->getOutputs().size())
    throw Error(SMALTI_INVALID_ARGUMENT, "'", options.function, "' takes ",
                function->getOutputs().size(), " --output flags, not ",
                options.outputs.size());

  std::vector<HostTensor> inputs = getInputs(options, function->getInputs()),
                          outputs;
  std::vector<smalti_tensor> allViews = getViews(inputs), weights, inputViews;
  for (auto [index, view] : llvm::enumerate(allViews))
    (function->isWeight(index) ? weights : inputViews).push_back(view);
  function = function->bind(weights);
  for (const smalti_tensor &type : function->infer(inputViews))
    outputs.emplace_back(type);
  std::vector<smalti_tensor> outputViews = getViews(outputs);
  function->invoke(inputViews, outputViews);

  if (options.explain)
    llvm::outs() << function->explain();
  // The check comes after the timing, so that it sees what was timed.
  if (options.benchmark)
    printBenchmark(*function, inputViews, outputViews);
  if (options.profile) {
    Profile profile = function->profile(inputViews, outputViews, /*seconds=*/1);
    llvm::outs() << profile.getTable();
    if (!options.profile->empty())
      profile.saveTrace(*options.profile);
  }
  if (options.check) {
    llvm::outs().flush();
    checkWithReference(source, options.function, allViews, outputViews);
    llvm::outs() << "check: the results match the reference\n";
  }
  for (auto [index, output] : llvm::enumerate(outputs)) {
    if (!options.outputs.empty()) {
      writeFile(options.outputs[index], formatNpy(output));
      continue;
    }
    llvm::outs() << "result " << index << ": " << typeName(output.get())
                 << "\n";
    printTensor(llvm::outs(), output.get(),
                /*abridge=*/options.explain || options.benchmark ||
                    options.profile || options.check);
  }
}

int smalti::runMain(int argc, char **argv) {
  // LLVM's link-time optimizer has a flag of this name.
  if (cl::Option *taken = cl::getRegisteredOptions().lookup("threads"))
    taken->removeArgument();
  RunFlags flags;
  return runTool(
      argc, argv, flags, "Runs a function of MLIR or of a .smalti file\n", [&] {
        if (flags.listDevices) {
          for (const auto &[name, model] : Device::list())
            llvm::outs() << llvm::left_justify(name, 11) << model << "\n";
        } else if (flags.describeDevice) {
          llvm::outs() << Device(flags.device, flags.threads).getDescription();
        } else if (flags.tune) {
          if (flags.tuning.empty())
            throw Error(SMALTI_INVALID_ARGUMENT,
                        "name the file to write with --tuning");
          llvm::outs() << tune(
              Device(flags.device, flags.threads), flags.readProgram(),
              flags.getOptions(),
              {.trials = flags.trials, .onTrial = showProgress});
        } else {
          std::optional<Source> file = Source::findModuleFile(flags.program);
          run(file ? *file : flags.readProgram(), flags.getOptions(),
              flags.get());
        }
      });
}
