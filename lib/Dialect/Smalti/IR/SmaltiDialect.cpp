#include "smalti/Dialect/Smalti/IR/Smalti.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/Interfaces/ViewLikeInterface.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace smalti;

#include "smalti/Dialect/Smalti/IR/SmaltiDialect.cpp.inc"
#include "smalti/Dialect/Smalti/IR/SmaltiEnums.cpp.inc"
#include "smalti/Dialect/Smalti/IR/SmaltiInterfaces.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "smalti/Dialect/Smalti/IR/SmaltiAttrs.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "smalti/Dialect/Smalti/IR/SmaltiTypes.cpp.inc"
#define GET_OP_CLASSES
#include "smalti/Dialect/Smalti/IR/SmaltiOps.cpp.inc"

void SmaltiDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "smalti/Dialect/Smalti/IR/SmaltiAttrs.cpp.inc"
      >();
  addTypes<
#define GET_TYPEDEF_LIST
#include "smalti/Dialect/Smalti/IR/SmaltiTypes.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "smalti/Dialect/Smalti/IR/SmaltiOps.cpp.inc"
      >();
}

std::string smalti::formatShape(ArrayRef<int64_t> shape) {
  if (shape.empty())
    return "scalar";
  return llvm::join(llvm::map_range(shape,
                                    [](int64_t size) -> std::string {
                                      return ShapedType::isDynamic(size)
                                                 ? "?"
                                                 : std::to_string(size);
                                    }),
                    "x");
}
