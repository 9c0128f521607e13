#ifndef SMALTI_OPS_TD
#define SMALTI_OPS_TD

include "smalti/Dialect/Smalti/IR/ElementwiseOps.td"
include "smalti/Dialect/Smalti/IR/FormOps.td"
include "smalti/Dialect/Smalti/IR/ProductOps.td"
include "smalti/Dialect/Smalti/IR/WindowOps.td"

#endif // SMALTI_OPS_TD
