#include "Sizes.h"

#include "smalti/tensor.hpp"

#include <algorithm>

using namespace smalti;
using namespace smalti::runtime;
using format::SizeOp;

Sizes::Sizes(const format::Function &function)
    : function(function), known(function.sizes()->size()) {
  for (const format::Size *size : *function.sizes())
    values.push_back(size->op() == SizeOp::Constant ? size->lhs()
                                                    : SMALTI_DYNAMIC);
}

int64_t Sizes::combine(const format::Size &size) const {
  int64_t lhs = values[size.lhs()], rhs = values[size.rhs()], result = 0;
  bool failed = false;
  if (size.op() == SizeOp::Add) {
    failed = __builtin_add_overflow(lhs, rhs, &result);
  } else if (size.op() == SizeOp::Mul) {
    failed = __builtin_mul_overflow(lhs, rhs, &result);
  } else if (rhs <= 0) {
    failed = true;
  } else {
    int64_t floor = (lhs / rhs) - (lhs % rhs < 0);
    int64_t remainder = (lhs % rhs) + (lhs % rhs < 0 ? rhs : 0);
    result = size.op() == SizeOp::Mod
                 ? remainder
                 : floor + (size.op() == SizeOp::CeilDiv && remainder != 0);
  }
  if (failed)
    throw Error(SMALTI_INVALID_ARGUMENT, "the sizes given to '",
                function.name()->str(), "' overflow 64 bits");
  return result;
}

bool Sizes::readsValues() const {
  return std::any_of(function.sizes()->begin(), function.sizes()->end(),
                     [](const format::Size *size) {
                       return size->op() == SizeOp::InputValue;
                     });
}

void Sizes::evaluate(std::span<const smalti_tensor> inputs, bool onlyWeights) {
  for (uint32_t i = 0; i < values.size(); ++i) {
    const format::Size &size = *function.sizes()->Get(i);
    if (size.op() == SizeOp::InputDim || size.op() == SizeOp::InputValue)
      known[i] = !onlyWeights || function.inputs()->Get(size.lhs())->weight();
    else
      known[i] = size.op() == SizeOp::Constant ||
                 (known[size.lhs()] && known[size.rhs()]);
    if (!known[i])
      values[i] = SMALTI_DYNAMIC;
    else if (size.op() == SizeOp::InputDim)
      values[i] = inputs[size.lhs()].shape[size.rhs()];
    else if (size.op() == SizeOp::InputValue)
      values[i] =
          readSize(inputs[size.lhs()], function.name()->c_str(), size.lhs());
    else if (size.op() != SizeOp::Constant)
      values[i] = combine(size);
  }
  for (const format::Guard *guard : *function.guards()) {
    int64_t size = values[guard->lhs()], expected = values[guard->rhs()];
    if (known[guard->lhs()] && known[guard->rhs()] &&
        (guard->at_most() ? size > expected : size != expected))
      throw Error(
          SMALTI_INVALID_ARGUMENT, "the inputs of '", function.name()->str(),
          "' do not fit together: ", guard->message()->str(), " is ", size,
          ", but must be ", guard->at_most() ? "at most " : "", expected);
  }
}

smalti_tensor Sizes::getType(const format::Tensor &tensor) const {
  smalti_tensor type{};
  type.dtype = static_cast<smalti_dtype>(tensor.dtype());
  for (uint32_t size : *tensor.shape())
    type.shape[type.rank++] = values[size];
  return type;
}

bool Sizes::satisfies(const format::Variant &variant) const {
  return std::all_of(variant.conditions()->begin(), variant.conditions()->end(),
                     [&](uint32_t size) { return values[size] >= 0; });
}
