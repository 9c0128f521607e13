#ifndef SMALTI_DIALECT_TILE_IR_TILE_H
#define SMALTI_DIALECT_TILE_IR_TILE_H

#include "smalti/Support/LLVM.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "smalti/Dialect/Tile/IR/TileDialect.h.inc"
#include "smalti/Dialect/Tile/IR/TileEnums.h.inc"
#define GET_TYPEDEF_CLASSES
#include "smalti/Dialect/Tile/IR/TileTypes.h.inc"
#define GET_OP_CLASSES
#include "smalti/Dialect/Tile/IR/TileOps.h.inc"

namespace smalti::tile {

/// The widest access of a GPU.
inline constexpr int64_t kChunkBytes = 16;

inline constexpr int64_t kCacheLineBytes = 64;
/// A GPU kernel computes in words of this size.
inline constexpr int64_t kWordBits = 32;

} // namespace smalti::tile

#endif // SMALTI_DIALECT_TILE_IR_TILE_H
