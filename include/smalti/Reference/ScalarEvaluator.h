#ifndef SMALTI_REFERENCE_SCALAREVALUATOR_H
#define SMALTI_REFERENCE_SCALAREVALUATOR_H

#include "smalti/Support/LLVM.h"

#include "mlir/IR/Region.h"

namespace smalti::reference {

/// The value of `bits`, taken as `type`. Integers are signed unless `type` is
/// unsigned.
double toDouble(uint64_t bits, Type type);
/// The bits of `value` as `type`: floats round to nearest even, integers wrap.
uint64_t fromDouble(double value, Type type);
/// The bits of an integer or float attribute.
uint64_t getBits(Attribute scalar);

/// Runs a scalar region on the bits of its arguments.
class ScalarEvaluator {
public:
  static bool canRun(Region &region);
  static bool canRun(Operation *op);
  /// Reports any op that it does not know.
  static FailureOr<ScalarEvaluator> create(Region &region);

  uint64_t operator()(ArrayRef<uint64_t> arguments) {
    return run(arguments, nullptr, 0);
  }
  /// How far the steps that a device may only estimate can move the result,
  /// which is a `type`. Unless the arguments `areExact`, a quotient counts too,
  /// as it may waver where they only grow, and so does a sum's rounding, which
  /// is all that is left where they cancel.
  double findEstimateSlack(ArrayRef<uint64_t> arguments, Type type,
                           bool areExact);
  /// Whether any run so far has had a step whose result a device may choose,
  /// such as converting NaN to an integer.
  bool hasMetUndefined() const { return metUndefined; }

private:
  struct Step {
    std::function<uint64_t(uint64_t, uint64_t, uint64_t)> compute, isDefined;
    std::array<unsigned, 3> operands;
    /// The result's type, if a device may only estimate it.
    Type estimated;
    bool isExact, isPower, isSum;

    uint64_t err(uint64_t bits, double sign) const;
  };

  uint64_t run(ArrayRef<uint64_t> arguments, const Step *erring, double sign);

  SmallVector<Step, 0> steps;
  /// The arguments, and then each step's result.
  SmallVector<uint64_t> values;
  unsigned result = 0;
  bool metUndefined = false;
};

} // namespace smalti::reference

#endif // SMALTI_REFERENCE_SCALAREVALUATOR_H
