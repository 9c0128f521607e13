#ifndef SMALTI_LIB_CONVERSION_SMALTITOTILE_RANDOM_H
#define SMALTI_LIB_CONVERSION_SMALTITOTILE_RANDOM_H

#include "Lanes.h"

namespace smalti {

/// 32 random bits for each of `numbers`: word `number % 4` of Philox4x32-10 on
/// the counter `number / 4`, keyed by the 64 bits in the memory `seed`.
Lanes generateRandomBits(KernelBuilder &builder, Value seed,
                         ArrayRef<Index> numbers);

} // namespace smalti

#endif // SMALTI_LIB_CONVERSION_SMALTITOTILE_RANDOM_H
