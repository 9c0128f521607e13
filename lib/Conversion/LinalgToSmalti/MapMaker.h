#ifndef SMALTI_LIB_CONVERSION_LINALGTOSMALTI_MAPMAKER_H
#define SMALTI_LIB_CONVERSION_LINALGTOSMALTI_MAPMAKER_H

#include "Raising.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"

namespace smalti {

/// A map in the making, whose body stands for scalars of the old program. It
/// reads whatever those need. A null value is a failure that has been reported.
class MapMaker {
public:
  /// `op` is what the map replaces, and `sizes` are its loops.
  MapMaker(ImplicitLocOpBuilder &builder, Operation *op,
           ArrayRef<OpFoldResult> sizes);

  ImplicitLocOpBuilder &getBody() { return body; }
  Value read(Value tensor, AffineMap map);
  /// A scalar from the body of a linalg op, or from before the op.
  Value translate(Value scalar);
  Value finish(Type type, AffineMap resultMap, Value yielded,
               ArrayRef<int64_t> rows = {});

private:
  Value translateOne(Value scalar, unsigned depth);
  Value translateOperand(OpOperand &operand, unsigned depth);
  Value readIndex(unsigned loop);
  Value readSize(Value size);
  Value readElement(tensor::ExtractOp extract);
  /// A tensor of the values that `index` takes, and the loops that it spans.
  std::pair<Value, AffineMap> tabulate(Value index);
  Value getIota(OpFoldResult size, unsigned bits);

  ImplicitLocOpBuilder &builder;
  Operation *op;
  Sizes sizes;
  Region region;
  ImplicitLocOpBuilder body;
  SmallVector<Value> tensors;
  SmallVector<AffineMap> maps;
  IRMapping translated;
};

} // namespace smalti

#endif // SMALTI_LIB_CONVERSION_LINALGTOSMALTI_MAPMAKER_H
