#ifndef SMALTI_LIB_CONVERSION_SMALTITOTILE_VECTORIZE_H
#define SMALTI_LIB_CONVERSION_SMALTITOTILE_VECTORIZE_H

#include "View.h"

namespace smalti {

/// A scalar as a vector of `length`. A vector stays as it is.
Value splat(KernelBuilder &builder, Value value, int64_t length);

/// Applies `region` to each element of `arguments`, a vector at a time. Each of
/// `groups` lists the elements that make one vector.
Lanes applyRegion(KernelBuilder &builder, Region &region,
                  ArrayRef<Lanes> arguments,
                  ArrayRef<SmallVector<int64_t>> groups);

} // namespace smalti

#endif // SMALTI_LIB_CONVERSION_SMALTITOTILE_VECTORIZE_H
