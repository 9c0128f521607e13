#ifndef SMALTI_LIB_CONVERSION_SMALTITOPLAN_LIFTCONSTANTS_H
#define SMALTI_LIB_CONVERSION_SMALTITOPLAN_LIFTCONSTANTS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace smalti {

/// Where many products differ only in the floats of their epilogues, as a
/// model's layers do in their scales, makes those inputs. One kernel then
/// serves them all.
void liftConstants(mlir::func::FuncOp function);

} // namespace smalti

#endif // SMALTI_LIB_CONVERSION_SMALTITOPLAN_LIFTCONSTANTS_H
