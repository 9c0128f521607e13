#include "smalti/Dialect/Tile/IR/Tile.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace smalti;
using namespace smalti::tile;

#include "smalti/Dialect/Tile/IR/TileDialect.cpp.inc"
#include "smalti/Dialect/Tile/IR/TileEnums.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "smalti/Dialect/Tile/IR/TileTypes.cpp.inc"
#define GET_OP_CLASSES
#include "smalti/Dialect/Tile/IR/TileOps.cpp.inc"

void TileDialect::initialize() {
  addTypes<
#define GET_TYPEDEF_LIST
#include "smalti/Dialect/Tile/IR/TileTypes.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "smalti/Dialect/Tile/IR/TileOps.cpp.inc"
      >();
}

LogicalResult MultiplyAddOp::verify() {
  FragmentType lhs = getLhs().getType(), rhs = getRhs().getType();
  FragmentType sum = getType();
  if (lhs.getRole() != Role::Lhs || rhs.getRole() != Role::Rhs ||
      sum.getRole() != Role::Sum || lhs.getColumns() != rhs.getRows() ||
      lhs.getRows() != sum.getRows() || rhs.getColumns() != sum.getColumns())
    return emitOpError("expected an MxK lhs, a KxN rhs and an MxN sum");
  return success();
}

LogicalResult UkernelOp::verify() {
  constexpr size_t kAddresses = 5, kNumbers = 9;
  if (getMemories().size() != kAddresses || getOffsets().size() != kAddresses ||
      getNumbers().size() != kNumbers)
    return emitOpError("expected ")
           << kAddresses << " memories with their offsets, and " << kNumbers
           << " numbers";
  return success();
}
