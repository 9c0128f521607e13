// A view's loads and stores, where its memory is an image.

#ifndef SMALTI_LIB_CONVERSION_SMALTITOTILE_TEXELS_H
#define SMALTI_LIB_CONVERSION_SMALTITOTILE_TEXELS_H

#include "View.h"

namespace smalti {

Lanes loadTexels(KernelBuilder &builder, const View &view, const Grid &grid);
/// The tile must hold whole texels.
void storeTexels(KernelBuilder &builder, const View &view, const Tile &tile,
                 ArrayRef<Lane> lanes);

} // namespace smalti

#endif // SMALTI_LIB_CONVERSION_SMALTITOTILE_TEXELS_H
