#ifndef SMALTI_LIB_TARGET_FUNCTIONWRITER_H
#define SMALTI_LIB_TARGET_FUNCTIONWRITER_H

#include "format/Module_generated.h"
#include "smalti/Dialect/Plan/IR/Plan.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace smalti {

/// What the functions of a file share.
struct FileBuilder {
  flatbuffers::FlatBufferBuilder flatbuffer;
  DenseMap<plan::VariantOp, uint32_t> kernelNumbers;
  SymbolTableCollection symbols;
  std::string constantData;
  DenseMap<Attribute, format::Constant> constants;
};

/// Writes the plan of one function.
FailureOr<flatbuffers::Offset<format::Function>>
writeFunction(func::FuncOp function, FileBuilder &file);

} // namespace smalti

#endif // SMALTI_LIB_TARGET_FUNCTIONWRITER_H
