#ifndef SMALTI_LIB_CONVERSION_SMALTITOTILE_LOOKUP_H
#define SMALTI_LIB_CONVERSION_SMALTITOTILE_LOOKUP_H

#include "smalti/Dialect/Plan/IR/Plan.h"
#include "smalti/Dialect/Smalti/IR/Smalti.h"

namespace smalti {

/// Replaces a body that goes from a byte to a byte by way of floats with a
/// table of its results, on a CPU that looks bytes up 32 or more at a time.
void tabulateIfCheaper(MapOp op, plan::TargetAttr target);

} // namespace smalti

#endif // SMALTI_LIB_CONVERSION_SMALTITOTILE_LOOKUP_H
