#ifndef SMALTI_LIB_CONVERSION_TILETOSPIRV_SHADER_H
#define SMALTI_LIB_CONVERSION_TILETOSPIRV_SHADER_H

#include "smalti/Dialect/Plan/IR/Plan.h"
#include "smalti/Dialect/Tile/IR/Tile.h"

#include "mlir/Dialect/SPIRV/IR/SPIRVOps.h"
#include "llvm/ADT/SetVector.h"

namespace smalti {

/// The spirv.module of one kernel variant: its entry point, and the variables
/// through which the body finds its arguments, its memory and its IDs.
class Shader {
public:
  /// Creates the module at the end of the variant's region, and moves the body
  /// into it, still as tile ops.
  explicit Shader(plan::VariantOp variant);

  spirv::ModuleOp getModule() const { return module; }
  spirv::FuncOp getFunction() const { return function; }

  Value getId(ImplicitLocOpBuilder &builder, tile::IdKind kind);

  /// Null unless `memory` is an image.
  Value getImage(ImplicitLocOpBuilder &builder, Value memory) const;

  /// The i32s in each element of the array that shared `memory` is, or 0 for a
  /// buffer. It is the most that every access allows.
  int64_t getSharedWords(Value memory) const;
  /// A pointer to element `index` of `memory`, taken as an array of `unit`.
  Value getPointer(ImplicitLocOpBuilder &builder, Value memory, Value index,
                   Type unit);
  /// The memory operands of an access to `memory` in units of `unit`.
  std::pair<spirv::MemoryAccessAttr, IntegerAttr> getAccess(Value memory,
                                                            Type unit) const;

  /// Declares the entry point, and what the converted body needs of a device.
  /// Fails if the target lacks any of that.
  LogicalResult finish();

private:
  spirv::GlobalVariableOp addGlobal(StringRef name, Type type,
                                    spirv::StorageClass storage);
  void loadArguments(ImplicitLocOpBuilder &builder);
  void declareImages();
  void addShared(ImplicitLocOpBuilder &builder, tile::AllocOp alloc);
  Value toIndex(ImplicitLocOpBuilder &builder, Value word) const;

  plan::VariantOp variant;
  spirv::ModuleOp module;
  spirv::FuncOp function;
  IntegerType indexType;
  DenseMap<Value, Value> pointers;
  DenseMap<Value, int64_t> sharedWords;
  DenseMap<Value, spirv::GlobalVariableOp> images;
  DenseMap<spirv::BuiltIn, spirv::GlobalVariableOp> builtins;
  Value firstTask;
  int64_t sharedBytes = 0;
};

/// `words` i32s: a scalar or a vector.
Type getWordsType(MLIRContext *context, int64_t words);

} // namespace smalti

#endif // SMALTI_LIB_CONVERSION_TILETOSPIRV_SHADER_H
