// Choosing how a contraction is computed, and what follows from the choice.

#ifndef SMALTI_DIALECT_SMALTI_TRANSFORMS_CONFIG_H
#define SMALTI_DIALECT_SMALTI_TRANSFORMS_CONFIG_H

#include "smalti/Dialect/Plan/IR/Plan.h"
#include "smalti/Dialect/Smalti/IR/Smalti.h"

namespace smalti {

struct Ukernel;

/// Holds the words with which `--explain` gives the reason for a config.
inline constexpr StringLiteral kReasonAttrName = "smalti.reason";

struct Choices {
  /// The one estimated fastest comes first.
  SmallVector<ConfigAttr> configs;
  std::string reason;
};

/// The sizes that a heuristic plans for, guessing those not yet known.
struct ProblemSize {
  explicit ProblemSize(ContractionOp op);
  int64_t batch = 1, m, n, k;
};

/// Those for which the op gets a kernel: its own, then any with fewer rows.
SmallVector<ProblemSize> listPlannedSizes(ContractionOp op,
                                          plan::TargetAttr target);

/// Each completes `request` in up to `count` ways, or reports why it does not
/// suit the target.
FailureOr<Choices> chooseCpuConfigs(ContractionOp op, const ProblemSize &size,
                                    plan::TargetAttr target, ConfigAttr request,
                                    size_t count);
FailureOr<Choices> chooseGpuConfigs(ContractionOp op, const ProblemSize &size,
                                    plan::TargetAttr target, ConfigAttr request,
                                    size_t count);
/// The same for either kind of device, from the fields of a request.
FailureOr<SmallVector<ConfigAttr>> listConfigs(ContractionOp op,
                                               const ProblemSize &size,
                                               plan::TargetAttr target,
                                               StringRef request, size_t count);

/// The op's narrow configs and then its own, if all are complete and suit the
/// target. Else reports why.
FailureOr<SmallVector<ConfigAttr>> getCheckedConfigs(ContractionOp op,
                                                     plan::TargetAttr target);

bool isKnownMultiple(OpFoldResult size, int64_t divisor);
/// Whether the side can be packed ahead of the op.
bool isWeight(ContractionOp op, Side side);
/// Whether the side's factors take more memory than its first input.
bool isCompressed(ContractionOp op, Side side);
/// The bits in an element of the side's first input.
int64_t getStoredBits(ContractionOp op, Side side);
/// Whether K, rather than M or N, runs fastest in the side's first input.
bool isKContiguous(ContractionOp op, Side side);
/// Whether the ukernel can read the rhs as it lies in memory.
bool isPackedFor(const Ukernel &ukernel, ContractionOp op);

/// How one side's tile lies in a GPU's shared memory: in rows along the
/// dimension that is contiguous in the operand.
struct StagedTile {
  StagedTile(Type element, int64_t extent, int64_t depth, bool kContiguous);

  Type element;
  bool kContiguous;
  int64_t rows, columns;
  /// In elements. Rows are padded so that they start in different banks.
  int64_t rowStride;

  int64_t getBytes() const;
};

/// Up to these many rows, a direct kernel reads the lhs as it lies.
inline constexpr int64_t kMaxUnpackedRows = 16;

/// The registers through which a direct kernel reads one side.
struct Ring {
  /// Along K.
  int64_t slotDepth;
  int64_t slots;

  /// One slot is in use while the others are on their way.
  int64_t countAhead() const { return std::max<int64_t>(slots - 1, 1); }
};
std::array<Ring, 2> getRings(ContractionOp op, ConfigAttr config,
                             plan::TargetAttr target);

/// The type in which a GPU kernel of `family` keeps factors in shared memory.
Type getStagedType(ContractionOp op, KernelFamily family);
/// The element type of the op's cooperative matrices of sums, of `shape`.
Type getMatrixSumType(ContractionOp op, plan::TargetAttr target,
                      ArrayRef<int64_t> shape);
/// The invocations in a workgroup.
int64_t getWorkgroupSize(ConfigAttr config, plan::TargetAttr target);

} // namespace smalti

#endif // SMALTI_DIALECT_SMALTI_TRANSFORMS_CONFIG_H
