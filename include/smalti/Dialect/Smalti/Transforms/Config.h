// Choosing how a contraction is computed, and what follows from the choice.

#ifndef SMALTI_DIALECT_SMALTI_TRANSFORMS_CONFIG_H
#define SMALTI_DIALECT_SMALTI_TRANSFORMS_CONFIG_H

#include "smalti/Dialect/Plan/IR/Plan.h"
#include "smalti/Dialect/Smalti/IR/Smalti.h"

namespace smalti {

/// Holds the words with which `--explain` gives the reason for a config.
inline constexpr StringLiteral kReasonAttrName = "smalti.reason";

/// Holds the program's own static K, once packing has padded it.
inline constexpr StringLiteral kUnpaddedAttrName = "smalti.unpadded_k";

struct Choice {
  ConfigAttr config;
  std::string reason;
};

/// Each completes `request`, or reports why it does not suit the target.
FailureOr<Choice> chooseCpuConfig(ContractionOp op, plan::TargetAttr target,
                                  ConfigAttr request);
FailureOr<Choice> chooseGpuConfig(ContractionOp op, plan::TargetAttr target,
                                  ConfigAttr request);
FailureOr<Choice> chooseConfig(ContractionOp op, plan::TargetAttr target,
                               ConfigAttr request);

/// The op's config, if it is complete and suits the target. Else reports why.
FailureOr<ConfigAttr> getCheckedConfig(ContractionOp op,
                                       plan::TargetAttr target);

/// Whether both sides lie as the ukernel of the op's checked config reads them.
bool isPackedForUkernel(ContractionOp op, plan::TargetAttr target);

/// The sizes that a heuristic plans for, guessing those not yet known.
struct ProblemSize {
  explicit ProblemSize(ContractionOp op);
  int64_t batch = 1, m, n, k;
};

/// Whether K, rather than M or N, runs fastest in the side's first input.
bool isKContiguous(ContractionOp op, Side side);

/// How one side's tile lies in a GPU's shared memory: in rows along the
/// dimension that is contiguous in the operand.
struct StagedTile {
  StagedTile(ContractionOp op, ConfigAttr config, Side side, bool kContiguous);

  Type element;
  bool kContiguous;
  int64_t rows, columns;
  /// In elements. Rows are padded so that they start in different banks.
  int64_t rowStride;

  int64_t getBytes() const;
};

/// The invocations in a workgroup.
int64_t getWorkgroupSize(ConfigAttr config, plan::TargetAttr target);
/// The shared memory through which one subgroup passes a row of sum fragments.
int64_t getSumStagingBytes(ConfigAttr config);

} // namespace smalti

#endif // SMALTI_DIALECT_SMALTI_TRANSFORMS_CONFIG_H
