#include "smalti/Target/Ukernels.h"

#include "ukernels/Table.h"

using namespace smalti;

/// Whether every value of `factor` is also one of `packed`.
static bool holds(Type packed, Type factor) {
  return packed == factor ||
         (isa<FloatType>(packed) == isa<FloatType>(factor) &&
          packed.getIntOrFloatBitWidth() > factor.getIntOrFloatBitWidth());
}

SmallVector<Ukernel> smalti::getUkernels(ContractionOp op,
                                         plan::TargetAttr target) {
  Builder builder(op.getContext());
  Type f32 = builder.getF32Type(), f16 = builder.getF16Type();
  Type i8 = builder.getI8Type(), i16 = builder.getI16Type();
  Type i32 = builder.getI32Type(), bf16 = builder.getBF16Type();
  // A float's scale is multiplied in as it is packed.
  auto getFactorType = [&](Side side) {
    return op.isScaled(side) && !op.scalesIntegers() ? f32
                                                     : op.getFactorType(side);
  };

  SmallVector<Ukernel> ukernels;
  auto consider = [&](const Ukernel &ukernel, Type sum, StringRef features) {
    auto isOffered = [&](StringRef name) {
      return name.empty() || target.has(name);
    };
    if (sum == op.getPartialType() &&
        holds(ukernel.lhs, getFactorType(Side::Lhs)) &&
        holds(ukernel.rhs, getFactorType(Side::Rhs)) &&
        llvm::all_of(llvm::split(features, ','), isOffered))
      ukernels.push_back(ukernel);
  };
#define SMALTI_QUOTE(TOKEN) #TOKEN
#define SMALTI_QUOTE_EXPANDED(TOKEN) SMALTI_QUOTE(TOKEN)
#define SMALTI_CONSIDER(ISA, LHS, RHS, ACC, M0, N0, K0)                        \
  consider({SMALTI_QUOTE_EXPANDED(                                             \
                SMALTI_UKERNEL_NAME(ISA, LHS, RHS, ACC, M0, N0, K0)),          \
            #ISA,                                                              \
            LHS,                                                               \
            RHS,                                                               \
            {M0, N0, K0}},                                                     \
           ACC, ukernel::features::ISA);
  SMALTI_UKERNELS(SMALTI_CONSIDER)
  return ukernels;
}

std::optional<Ukernel> smalti::findUkernel(ContractionOp op,
                                           plan::TargetAttr target,
                                           ArrayRef<int64_t> tile) {
  for (const Ukernel &ukernel : getUkernels(op, target))
    if (llvm::equal(ukernel.tile, tile))
      return ukernel;
  return std::nullopt;
}
