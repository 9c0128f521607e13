#include "Profile.h"

#include "Text.h"
#include "smalti/error.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <iomanip>

using namespace smalti;
using namespace smalti::runtime;

using Dispatches = std::span<const smalti_dispatch>;

static constexpr size_t kMinRuns = 3, kMaxRuns = 10000;

namespace {

struct Measurement {
  /// For each launch.
  std::vector<double> medians;
  size_t runs = 0;
};

/// Dispatches taken together.
struct Total : smalti_dispatch {
  size_t count;

  void add(const smalti_dispatch &dispatch) {
    ++count;
    seconds += dispatch.seconds;
    bytes += dispatch.bytes;
    operations += dispatch.operations;
  }
};

/// Writes numbers the same way in every locale.
struct Writer : std::ostringstream {
  explicit Writer(int decimals) {
    imbue(std::locale::classic());
    precision(decimals);
    setf(fixed);
  }
};

} // namespace

static Measurement measure(Stream &stream, std::span<const Launch> launches,
                           double seconds) {
  // The first run makes pipelines and touches memory for the first time.
  stream.timeEach(launches);
  using Clock = std::chrono::steady_clock;
  auto end = Clock::now() + std::chrono::duration<double>(seconds);
  std::vector<std::vector<double>> samples(launches.size());
  Measurement result;
  for (; result.runs < (Clock::now() < end ? kMaxRuns : kMinRuns);
       ++result.runs) {
    std::vector<double> run = stream.timeEach(launches);
    for (size_t step = 0; step < run.size(); ++step)
      samples[step].push_back(run[step]);
  }
  for (std::vector<double> &times : samples) {
    std::ranges::sort(times);
    result.medians.push_back(times[times.size() / 2]);
  }
  return result;
}

/// In billions a second. A device's clock may be too coarse to show any time.
static double getRate(double amount, double seconds) {
  return seconds > 0 ? amount / seconds * 1e-9 : 0;
}

static std::vector<Total> sumByKernel(Dispatches dispatches) {
  std::vector<Total> totals;
  for (const smalti_dispatch &dispatch : dispatches) {
    auto total = std::ranges::find(totals, dispatch.kernel, &Total::kernel);
    if (total == totals.end())
      totals.push_back({dispatch, 1});
    else
      total->add(dispatch);
  }
  std::ranges::stable_sort(totals, std::greater(), &Total::seconds);
  return totals;
}

static std::string formatTable(Dispatches dispatches, std::string_view title) {
  Total all{};
  all.kernel = "total";
  for (const smalti_dispatch &dispatch : dispatches)
    all.add(dispatch);

  Writer out(/*decimals=*/1);
  auto writeCells = [&](const auto &...cells) {
    ((out << ' ' << std::setw(10) << cells), ...);
  };
  auto writeHeading = [&](const char *first) {
    out << "\n";
    writeCells(first, "us", "% of time", "KB", "GB/s", "GOP/s");
    out << "  kernel\n";
  };
  auto writeRow = [&](size_t first, const smalti_dispatch &row) {
    auto bytes = static_cast<double>(row.bytes);
    writeCells(first, row.seconds * 1e6,
               all.seconds > 0 ? 100 * row.seconds / all.seconds : 0,
               bytes * 1e-3, getRate(bytes, row.seconds));
    if (row.operations > 0)
      writeCells(getRate(row.operations, row.seconds));
    else
      writeCells("-");
    out << "  " << row.kernel;
  };

  out << title << "\n";
  writeHeading("dispatch");
  for (size_t step = 0; step < dispatches.size(); ++step) {
    writeRow(step, dispatches[step]);
    out << "\n";
  }
  writeHeading("count");
  for (const Total &total : sumByKernel(dispatches)) {
    writeRow(total.count, total);
    out << (*total.explanation ? ": " : "") << total.explanation << "\n";
  }
  writeRow(all.count, all);
  out << "\n";
  return out.str();
}

static std::string formatTrace(Dispatches dispatches, std::string_view title) {
  Writer out(/*decimals=*/3);
  out << R"({"displayTimeUnit": "ns", "traceEvents": [)" << "\n"
      << R"({"ph": "M", "pid": 1, "tid": 1, "name": "thread_name", )"
      << R"("args": {"name": )" << quoteJson(title) << "}}";
  double microseconds = 0;
  for (const smalti_dispatch &dispatch : dispatches) {
    double duration = std::round(dispatch.seconds * 1e9) * 1e-3;
    out << ",\n"
        << R"({"ph": "X", "pid": 1, "tid": 1, "name": )"
        << quoteJson(dispatch.kernel) << R"(, "ts": )" << microseconds
        << R"(, "dur": )" << duration << R"(, "args": {"explanation": )"
        << quoteJson(dispatch.explanation) << R"(, "bytes": )" << dispatch.bytes
        << R"(, "GB/s": )"
        << getRate(static_cast<double>(dispatch.bytes), dispatch.seconds);
    if (dispatch.operations > 0)
      out << R"(, "GOP/s": )" << getRate(dispatch.operations, dispatch.seconds);
    out << "}}";
    // A nanosecond apart, so that a viewer's rounding cannot make two overlap.
    microseconds += duration + 1e-3;
  }
  out << "\n]}\n";
  return out.str();
}

/// The compiler starts a kernel's explanation with its name.
static std::pair<std::string, std::string>
splitExplanation(const format::Kernel &kernel) {
  std::string text = repairUtf8(kernel.explanation()->string_view());
  size_t end = text.find(": ");
  if (end == std::string::npos)
    return {text, ""};
  return {text.substr(0, end), text.substr(end + 2)};
}

Profile::Profile(const Module &module, std::string_view function,
                 Stream &stream, std::span<const Launch> launches,
                 double seconds) {
  auto [medians, runs] = measure(stream, launches, seconds);
  for (size_t step = 0; step < launches.size(); ++step) {
    const Launch &launch = launches[step];
    if (launch.tasks == 0)
      continue;
    const format::Kernel &kernel =
        *module.getPlan().kernels()->Get(launch.kernel);
    const auto &[name, explanation] =
        kernels.emplace(launch.kernel, splitExplanation(kernel)).first->second;
    dispatches.push_back({name.c_str(), explanation.c_str(), medians[step],
                          launch.bytes, launch.operations});
  }
  std::string title =
      repairUtf8(std::string(function) + " on " +
                 module.getDevice().getDescription().model + ", medians of " +
                 std::to_string(runs) + " runs");
  table = formatTable(dispatches, title);
  trace = formatTrace(dispatches, title);
}
