#ifndef SMALTI_DIALECT_SMALTI_TRANSFORMS_STAGES_H
#define SMALTI_DIALECT_SMALTI_TRANSFORMS_STAGES_H

#include "smalti/Dialect/Plan/IR/Plan.h"

namespace smalti {

using plan::Stage;

/// The earliest that a value of a function can be worked out: at load if it
/// depends on constants alone, and at bind if on those and weights.
Stage getStage(Value value);
Stage getStage(ValueRange values);

} // namespace smalti

#endif // SMALTI_DIALECT_SMALTI_TRANSFORMS_STAGES_H
