#include "smalti/Driver/Tuner.h"

#include "LoneProduct.h"
#include "Session.h"
#include "smalti/Dialect/Smalti/Transforms/Stages.h"
#include "smalti/Dialect/Smalti/Transforms/Tuning.h"
#include "smalti/Driver/Files.h"
#include "smalti/Driver/Filling.h"
#include "smalti/Pipelines/Pipelines.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/ThreadPool.h"

using namespace smalti;

/// Weights take turns until they come to this much, so that no cache holds
/// them.
static constexpr int64_t kColdBytes = 128 << 20, kMaxCopies = 16,
                         kFewRows = 128;
/// The device memory for the candidates that are timed together.
static constexpr size_t kBatchBytes = size_t{2} << 30;
/// A gain below this may be noise.
static constexpr double kLeastGain = 1.02;

namespace {

/// The configs of one product at one size, on the same random inputs.
class Contest {
public:
  Contest(const Device &device, ContractionOp op, const ProblemSize &size)
      : device(device), halfSums(op.getHalfSums()) {
    int64_t weightBytes =
        size.batch * size.n * size.k * getStoredBits(op, Side::Rhs) / 8;
    if (isWeight(op, Side::Rhs) && size.m <= kFewRows)
      copies = std::min(llvm::divideCeilSigned(kColdBytes, weightBytes + 1),
                        kMaxCopies);
    source = {"<product>", isolateProduct(op, size, copies)};

    std::unique_ptr<Function> function = load("");
    std::mt19937_64 random(0); // NOLINT(bugprone-random-generator-seed)
    Tensors declared = function->getInputs();
    for (const smalti_tensor &type : declared.first(declared.size() / copies))
      operands.push_back(device.upload(makeRandomTensor(type, random).get()));
    for (size_t input : llvm::seq(declared.size()))
      (function->isWeight(input) ? weights : inputs)
          .push_back(operands[input % operands.size()].get());
    sumType = function->getOutputs().front();
    for (const smalti_tensor &type :
         llvm::concat<const smalti_tensor>(declared, function->getOutputs()))
      bytesOfEach += smalti_tensor_bytes(&type);
  }

  /// Fills in each trial's time or fault, and reports it.
  void run(MutableArrayRef<Trial> trials, const TunerOptions &options) {
    size_t together = std::max<size_t>(kBatchBytes / bytesOfEach, 1);
    for (; !trials.empty();
         trials = trials.drop_front(std::min(together, trials.size()))) {
      // A GPU's clock falls while it waits, so all are made before any is
      // timed.
      MutableArrayRef<Trial> batch = trials.take_front(together);
      std::vector<Entry> entries(batch.size());
      if (!expected)
        entries[0] = prepare(batch[0]);
      llvm::DefaultThreadPool pool;
      for (auto [trial, entry] : llvm::zip_equal(batch, entries))
        if (!entry.function)
          pool.async([this, &trial = trial, &entry = entry] {
            try {
              entry = prepare(trial);
            } catch (const Error &error) {
              trial.fault = error.what();
            }
          });
      pool.wait();

      bool isWarm = false;
      for (auto [trial, entry] : llvm::zip_equal(batch, entries)) {
        if (trial.fault.empty())
          trial.seconds =
              entry.function
                  ->benchmark(inputs, entry.outputs, options.seconds,
                              std::exchange(isWarm, true))
                  .seconds /
              static_cast<double>(copies);
        if (options.onTrial)
          options.onTrial(trial);
      }
    }
  }

private:
  struct Entry {
    std::unique_ptr<Function> function;
    std::vector<DeviceTensor> sums;
    std::vector<smalti_tensor> outputs;
  };

  std::unique_ptr<Function> load(const std::string &config) const {
    PipelineOptions options;
    options.config = config;
    return device.load(source, options)->getFunction("main");
  }

  /// The first to be prepared gives the sums that the others must match.
  Entry prepare(const Trial &trial) {
    Entry entry{load(trial.config)->bind(weights), {}, {}};
    while (std::ssize(entry.sums) < copies)
      entry.outputs.push_back(
          entry.sums.emplace_back(device.allocate(sumType)).get());
    entry.function->invoke(inputs, entry.outputs);
    HostTensor sums(sumType);
    entry.sums.back().read(sums.get().data);
    if (!expected)
      expected = std::move(sums);
    else if (!matches(sums))
      throw Error(SMALTI_DEVICE_FAILURE,
                  "its sums differ from the heuristic's");
    return entry;
  }

  /// Floats may differ by the rounding of their sums, and of scaled factors.
  bool matches(const HostTensor &sums) const {
    if (sumType.dtype != SMALTI_F32)
      return std::memcmp(sums.get().data, expected->get().data,
                         smalti_tensor_bytes(&sumType)) == 0;
    auto view = [&](const HostTensor &tensor) {
      return ArrayRef(static_cast<const float *>(tensor.get().data),
                      countElements(sumType));
    };
    float largest = 0;
    for (float sum : view(*expected))
      largest = std::max(largest, std::abs(sum));
    float allowed = largest / (halfSums ? 16.0F : 128.0F);
    return llvm::equal(view(sums), view(*expected), [&](float a, float b) {
      return std::abs(a - b) <= allowed || (std::isnan(a) && std::isnan(b));
    });
  }

  const Device &device;
  bool halfSums;
  int64_t copies = 1;
  Source source;
  std::vector<DeviceTensor> operands;
  std::vector<smalti_tensor> weights, inputs;
  smalti_tensor sumType{};
  size_t bytesOfEach = 1;
  std::optional<HostTensor> expected;
};

} // namespace

/// Afresh each time, since another tuner may have added to it.
static Tuning readTuning(const std::string &path) {
  if (!llvm::sys::fs::exists(path))
    return {};
  llvm::Expected<Tuning> tuning = Tuning::read(path);
  if (!tuning)
    throw Error(SMALTI_INVALID_ARGUMENT, toString(tuning.takeError()));
  return std::move(*tuning);
}

static std::string tuneProduct(const Device &device, ContractionOp op,
                               const ProblemSize &size,
                               ArrayRef<ConfigAttr> configs,
                               const std::string &path,
                               const TunerOptions &options) {
  std::string product = Tuning::describe(op, size);
  std::vector<Trial> trials;
  for (ConfigAttr config : configs)
    trials.push_back(
        {product, config.getFields(), trials.size(), configs.size(), 0, ""});
  Contest(device, op, size).run(trials, options);

  const Trial *best = trials.data();
  for (const Trial &trial : trials)
    if (trial.fault.empty() && trial.seconds < best->seconds &&
        trial.seconds * kLeastGain < trials[0].seconds)
      best = &trial;
  Tuning tuning = readTuning(path);
  tuning.set(plan::getTarget(op).getModel(), product, best->config);
  writeFile(path, tuning.format());

  std::string report = llvm::formatv(
      "{0}: {1:F1} us, {2:F2}x the heuristic, with {3}\n", product,
      best->seconds * 1e6, trials[0].seconds / best->seconds, best->config);
  for (const Trial &trial : trials)
    if (!trial.fault.empty())
      report +=
          llvm::formatv("  left out {0}: {1}\n", trial.config, trial.fault);
  return report;
}

std::string smalti::tune(const Device &device, const Source &source,
                         const PipelineOptions &options,
                         const TunerOptions &tuner) {
  if (options.tuning.empty() || tuner.trials == 0)
    throw Error(SMALTI_INVALID_ARGUMENT,
                "tuning needs a file to write, and at least one trial");
  writeFile(options.tuning, readTuning(options.tuning).format());
  PipelineOptions own = options;
  own.target = device.getDescription();
  Session session(source);
  session.run([&](OpPassManager &passes) {
    buildFormPipeline(passes, own, /*kind=*/"");
  });
  plan::TargetAttr target = plan::getTarget(session.getModule());

  std::string report;
  llvm::StringSet<> done;
  session.getModule().walk([&](ContractionOp op) {
    if (op.getConfig() || op->hasAttr(kReasonAttrName) ||
        getStage(op.getResult()) != Stage::Call)
      return;
    SmallVector<int64_t> others(op.getStaticSizes());
    others.erase(&others[op.getDimM()]);
    if (!ShapedType::isStaticShape(others) ||
        llvm::is_contained(op.getStaticSizes(), 0)) {
      report += formatShape(op.getStaticSizes()) +
                ": not tuned, for a size of 0 or a run-time batch, N or K\n";
      return;
    }
    for (const ProblemSize &size : listPlannedSizes(op, target)) {
      if (!done.insert(Tuning::describe(op, size)).second)
        continue;
      FailureOr<SmallVector<ConfigAttr>> configs =
          listConfigs(op, size, target, options.config, tuner.trials);
      session.check(configs);
      report += tuneProduct(device, op, size, *configs, options.tuning, tuner);
    }
  });
  return report.empty() ? "there is no product to tune\n" : report;
}

void smalti::showProgress(const Trial &trial) {
  bool isLast = trial.number + 1 == trial.count;
  if (!llvm::errs().is_displayed() && !isLast)
    return;
  llvm::errs() << (llvm::errs().is_displayed() ? "\r" : "")
               << llvm::formatv("tuning {0}: {1} of {2}", trial.product,
                                trial.number + 1, trial.count)
               << (isLast ? "\n" : "");
}
