#include "smalti/Target/Ukernels.h"

#include "ukernels/Table.h"

#include <numeric>

using namespace smalti;

/// Whether every value of `factor` is also one of `packed`.
static bool holds(Type packed, Type factor) {
  return packed == factor ||
         (isa<FloatType>(packed) == isa<FloatType>(factor) &&
          packed.getIntOrFloatBitWidth() > factor.getIntOrFloatBitWidth());
}

int64_t smalti::getParameterPeriod(ContractionOp op) {
  int64_t period = op.scalesIntegers() ? op.getGroupSize() : 0;
  for (unsigned input : llvm::seq<unsigned>(1, op.getRhsInputs().size())) {
    Layout layout = op.getFactorLayout(Side::Rhs, input);
    for (const Layout::Factor &factor : layout.getFactors())
      if (factor.dim == static_cast<int>(op.getDimK()))
        period = std::gcd(period, factor.divisor);
  }
  return period;
}

static bool canCompute(const Ukernel &ukernel, ContractionOp op) {
  // A float's scale is multiplied in as it is packed.
  auto getFactorType = [&](Side side) {
    return op.isScaled(side) && !op.scalesIntegers() ? op.getSumType()
                                                     : op.getFactorType(side);
  };
  if (!holds(ukernel.lhs, getFactorType(Side::Lhs)))
    return false;
  if (!ukernel.decodes())
    return holds(ukernel.getType(Side::Rhs), getFactorType(Side::Rhs));
  return op.getRhsFlip() &&
         op.getRhs().getArgument(0).getType() == ukernel.getType(Side::Rhs) &&
         op.getFactorLayout(Side::Rhs).uses(op.getDimK()) &&
         getParameterPeriod(op) % ukernel.tile[2] == 0;
}

SmallVector<Ukernel> smalti::getUkernels(ContractionOp op,
                                         plan::TargetAttr target) {
  Builder builder(op.getContext());
  Type f32 = builder.getF32Type(), f16 = builder.getF16Type();
  Type i8 = builder.getI8Type(), i16 = builder.getI16Type();
  Type i32 = builder.getI32Type(), bf16 = builder.getBF16Type();
  Type u4 = builder.getIntegerType(4, false),
       u8 = builder.getIntegerType(8, false);

  SmallVector<Ukernel> ukernels;
  auto consider = [&](const Ukernel &ukernel, Type sum, StringRef features) {
    if (sum == op.getPartialType() &&
        llvm::all_of(llvm::split(features, ','),
                     [&](StringRef name) { return target.has(name); }) &&
        canCompute(ukernel, op))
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
  SMALTI_UKERNELS_X86_64(SMALTI_CONSIDER)
  SMALTI_UKERNELS_AARCH64(SMALTI_CONSIDER)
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
