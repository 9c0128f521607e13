// A GPU product's tiles as plain numbers, of which thousands are weighed.

#ifndef SMALTI_LIB_DIALECT_SMALTI_TRANSFORMS_GPUTILING_H
#define SMALTI_LIB_DIALECT_SMALTI_TRANSFORMS_GPUTILING_H

#include "smalti/Dialect/Smalti/Transforms/Config.h"

namespace smalti {

struct Tiling {
  std::array<int64_t, 3> tile;
  std::array<int64_t, 2> subtile;
  int64_t splits = 1;

  static Tiling of(ConfigAttr config);
  bool operator==(const Tiling &) const = default;

  /// The subgroups or invocations that each hold a subtile.
  int64_t countWorkers() const {
    return (tile[0] / subtile[0]) * (tile[1] / subtile[1]) * splits;
  }
};

/// What a family's tilings of one op on one device have in common.
struct GpuProblem {
  GpuProblem(ContractionOp op, const ProblemSize &size, plan::TargetAttr target,
             KernelFamily family, ArrayRef<int64_t> instruction);

  /// Why the device cannot run `tiling`, or empty if it can.
  std::string findFault(const Tiling &tiling) const;
  /// Only the order of the estimates matters.
  double estimateCycles(const Tiling &tiling) const;
  int64_t getSharedBytes(const Tiling &tiling) const;
  bool usesMatrices() const {
    return family == KernelFamily::CooperativeMatrix ||
           family == KernelFamily::DirectMatrix;
  }
  /// For a direct kernel, and the registers that they and the sums take.
  std::array<Ring, 2> getRings(const Tiling &tiling) const;
  int64_t countRegisters(const Tiling &tiling) const;
  int64_t countRegisters(const Tiling &tiling, size_t side, Ring ring) const;

  struct Operand {
    int64_t storedBits;
    bool kContiguous, isWeight, isScaled;
    /// For a direct kernel, what one read takes of K.
    int64_t chunkDepth = 0;
  };

  ProblemSize size;
  KernelFamily family;
  /// What a subtile, and each split's part of a step, are multiples of.
  std::array<int64_t, 3> unit;
  std::array<Operand, 2> operands;
  Type staged;
  bool scalesIntegers, guessesColumns;
  int64_t workerSize, maxInvocations, maxSharedBytes, cores;
};

} // namespace smalti

#endif // SMALTI_LIB_DIALECT_SMALTI_TRANSFORMS_GPUTILING_H
