#ifndef SMALTI_PIPELINES_OPTIONS_H
#define SMALTI_PIPELINES_OPTIONS_H

#include <string>
#include <vector>

namespace smalti {

struct PipelineOptions {
  /// A device's name, a JSON device description, or the path of one.
  std::string target = "cpu";
  /// Leaves out the target's features that start with any of these.
  std::vector<std::string> without;
  /// The fields of a #smalti.config, for products that have none.
  std::string config;
  /// The path of a file of tuned configs, or empty.
  std::string tuning;
};

} // namespace smalti

#endif // SMALTI_PIPELINES_OPTIONS_H
