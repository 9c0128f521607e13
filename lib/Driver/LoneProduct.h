#ifndef SMALTI_LIB_DRIVER_LONEPRODUCT_H
#define SMALTI_LIB_DRIVER_LONEPRODUCT_H

#include "smalti/Dialect/Smalti/Transforms/Config.h"

namespace smalti {

/// A module whose `main` does the sums of `op` at `size`, with no epilogue. It
/// does them `copies` times, each from arguments of its own.
std::string isolateProduct(ContractionOp op, const ProblemSize &size,
                           int64_t copies);

} // namespace smalti

#endif // SMALTI_LIB_DRIVER_LONEPRODUCT_H
