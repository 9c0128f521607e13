#include "Vectorize.h"

#include "smalti/Support/Expr.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

using namespace smalti;

Value smalti::splat(KernelBuilder &builder, Value value, int64_t length) {
  if (isa<VectorType>(value.getType()))
    return value;
  return builder.createOrFold<vector::BroadcastOp>(
      VectorType::get(length, value.getType()), value);
}

/// The region on vectors of `length`. What is the same in every lane stays
/// scalar, so that it can be hoisted.
static Value vectorize(KernelBuilder &builder, Region &region,
                       ArrayRef<Value> arguments, int64_t length) {
  IRMapping mapping;
  for (auto [argument, value] : zip_equal(region.getArguments(), arguments))
    mapping.map(argument, reinterpret(builder, value, argument.getType()));
  for (Operation &op : region.front().without_terminator()) {
    Values operands = llvm::map_to_vector(op.getOperands(), [&](Value operand) {
      return mapping.lookup(operand);
    });
    bool isUniform = llvm::none_of(ValueRange(operands).getTypes(),
                                   llvm::IsaPred<VectorType>);
    if (!isUniform)
      for (Value &operand : operands)
        operand = splat(builder, operand, length);
    Operation *copy = builder.clone(op, mapping);
    copy->setOperands(operands);
    if (!isUniform)
      copy->getResult(0).setType(
          VectorType::get(length, op.getResult(0).getType()));
  }
  Value result = mapping.lookup(getYielded(region));
  Type storage = getLaneType(builder, getYielded(region).getType());
  return splat(builder, reinterpret(builder, result, storage), length);
}

/// If `value` is an i32 that is clamped into a byte's range and then truncated,
/// whether that range is the unsigned one.
static std::optional<bool> matchSaturation(Value value) {
  APInt least, greatest;
  if (!value.getType().isInteger(8) ||
      !matchPattern(value, m_Op<arith::TruncIOp>(m_Op<arith::MinSIOp>(
                               m_Op<arith::MaxSIOp>(matchers::m_Any(),
                                                    m_ConstantInt(&least)),
                               m_ConstantInt(&greatest)))) ||
      least.getBitWidth() != 32)
    return std::nullopt;
  if (least.isSignedIntN(8) && greatest.isSignedIntN(8))
    return false;
  return least.isIntN(8) && greatest.isIntN(8) ? std::optional(true)
                                               : std::nullopt;
}

/// For AVX2 registers of bytes that the region widens and saturates again: the
/// region on each of a word's four bytes in turn, which is much quicker than
/// moving bytes between the halves of a register. Null for any other case.
static Value vectorizeByWords(KernelBuilder &builder, Region &region,
                              ArrayRef<Value> arguments) {
  Type byte = builder.getI8Type();
  auto bytes = VectorType::get(32, byte),
       words = VectorType::get(8, builder.getI32Type());
  std::optional<bool> isUnsigned = matchSaturation(getYielded(region));
  if (builder.getVectorBytes() != 32 || !isUnsigned || arguments.empty() ||
      !llvm::all_of(arguments, [&](Value argument) {
        return argument.getType() == bytes;
      }))
    return nullptr;

  Values results;
  for (int shift : {0, 8, 16, 24}) {
    Values parts = llvm::map_to_vector(arguments, [&](Value argument) -> Value {
      return (Expr(builder,
                   vector::BitCastOp::create(builder, words, argument)) >>
              shift)
          .convert<arith::TruncIOp>(byte);
    });
    Value wide =
        vectorize(builder, region, parts, 8).getDefiningOp()->getOperand(0);
    if (wide.getType() != words)
      return nullptr;
    // The narrowing itself clamps to the whole range.
    auto drop = [&](auto clamp, int64_t bound) {
      if (APInt limit; clamp &&
                       matchPattern(clamp.getRhs(), m_ConstantInt(&limit)) &&
                       limit.getSExtValue() == bound)
        wide = clamp.getLhs();
    };
    drop(wide.getDefiningOp<arith::MinSIOp>(),
         *isUnsigned ? UINT8_MAX : INT8_MAX);
    drop(wide.getDefiningOp<arith::MaxSIOp>(), *isUnsigned ? 0 : INT8_MIN);
    results.push_back(wide);
  }
  return tile::SaturateOp::create(builder, bytes, results[0], results[1],
                                  results[2], results[3], *isUnsigned);
}

Lanes smalti::applyRegion(KernelBuilder &builder, Region &region,
                          ArrayRef<Lanes> arguments,
                          ArrayRef<SmallVector<int64_t>> groups) {
  if (isIdentity(region))
    return arguments.front();

  SmallVector<Values> byGroup(groups.size());
  for (const Lanes &argument : arguments) {
    SmallVector<Lanes> wanted;
    for (ArrayRef<int64_t> group : groups) {
      Lanes &lanes = wanted.emplace_back();
      for (int64_t element : group)
        lanes.push_back(argument[element]);
      if (llvm::all_equal(lanes))
        lanes.truncate(1);
    }
    for (auto [values, vector] : zip_equal(byGroup, gather(builder, wanted)))
      values.push_back(cast<VectorType>(vector.getType()).getNumElements() == 1
                           ? vector::ExtractOp::create(builder, vector, 0)
                           : vector);
  }

  Lanes result;
  for (auto [group, values] : zip_equal(groups, byGroup)) {
    Value vector = vectorizeByWords(builder, region, values);
    if (!vector)
      vector = vectorize(builder, region, values, std::ssize(group));
    for (auto [element, lane] : zip_equal(group, getLanes(vector))) {
      result.resize(std::max<size_t>(result.size(), element + 1));
      result[element] = lane;
    }
  }
  return result;
}
