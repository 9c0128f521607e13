#include "smalti/Reference/ScalarEvaluator.h"

#include "smalti/Dialect/Smalti/IR/Smalti.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace smalti;
using namespace smalti::reference;
using namespace mlir::arith;

using Compute = std::function<uint64_t(uint64_t, uint64_t, uint64_t)>;

static APFloat toFloat(uint64_t bits, Type type) {
  auto real = cast<FloatType>(type);
  return {real.getFloatSemantics(), APInt(real.getWidth(), bits)};
}

static uint64_t convertFloat(APFloat value, Type type) {
  bool losesInfo = false;
  value.convert(cast<FloatType>(type).getFloatSemantics(),
                APFloat::rmNearestTiesToEven, &losesInfo);
  return value.bitcastToAPInt().getZExtValue();
}

double reference::toDouble(uint64_t bits, Type type) {
  if (type.isF32())
    return std::bit_cast<float>(static_cast<uint32_t>(bits));
  if (isa<FloatType>(type)) {
    // APFloat would widen f8E8M0FNU's NaN, which has no payload, to infinity.
    APFloat value = toFloat(bits, type);
    return value.isNaN() ? std::copysign(NAN, value.isNegative() ? -1 : 1)
                         : value.convertToDouble();
  }
  if (type.isUnsignedInteger())
    return static_cast<double>(bits);
  return static_cast<double>(
      llvm::SignExtend64(bits, type.getIntOrFloatBitWidth()));
}

uint64_t reference::fromDouble(double value, Type type) {
  if (type.isF32())
    return std::bit_cast<uint32_t>(static_cast<float>(value));
  if (isa<FloatType>(type))
    return convertFloat(APFloat(value), type);
  // Out of range, a cast is undefined; any result will do.
  int64_t whole = std::abs(value) < 0x1p63 ? static_cast<int64_t>(value) : 0;
  return whole & llvm::maskTrailingOnes<uint64_t>(type.getIntOrFloatBitWidth());
}

uint64_t reference::getBits(Attribute scalar) {
  if (auto real = dyn_cast<FloatAttr>(scalar))
    return real.getValue().bitcastToAPInt().getZExtValue();
  return cast<IntegerAttr>(scalar).getValue().getZExtValue();
}

/// Doubles are wide enough that rounding through one changes no result of +, -,
/// * or / on a narrower type.
static Compute getFloatCompute(Operation *op, Type from, Type to) {
  auto on = [=](auto function) -> Compute {
    return [=](uint64_t a, uint64_t b, uint64_t) {
      return fromDouble(function(toDouble(a, from), toDouble(b, from)), to);
    };
  };
  return TypeSwitch<Operation *, Compute>(op)
      .Case([&](AddFOp) { return on(std::plus()); })
      .Case([&](SubFOp) { return on(std::minus()); })
      .Case([&](MulFOp) { return on(std::multiplies()); })
      .Case([&](DivFOp) { return on(std::divides()); })
      .Case([&](MinNumFOp) {
        return on([](double a, double b) { return std::fmin(a, b); });
      })
      .Case([&](MaxNumFOp) {
        return on([](double a, double b) { return std::fmax(a, b); });
      })
      .Case([&](NegFOp) { return on([](double a, double) { return -a; }); })
      .Case([&](math::AbsFOp) {
        return on([](double a, double) { return std::abs(a); });
      })
      .Case([&](math::ExpOp) {
        return on([](double a, double) { return std::exp(a); });
      })
      .Case([&](math::RoundEvenOp) {
        return on([](double a, double) { return std::nearbyint(a); });
      })
      .Case<ExtFOp, TruncFOp, FPToSIOp, FPToUIOp>(
          [&](auto) { return on([](double a, double) { return a; }); })
      .Case([&](math::FmaOp) -> Compute {
        return [=](uint64_t a, uint64_t b, uint64_t c) {
          APFloat sum = toFloat(a, from);
          sum.fusedMultiplyAdd(toFloat(b, from), toFloat(c, from),
                               APFloat::rmNearestTiesToEven);
          return convertFloat(sum, to);
        };
      })
      .Case([&](CmpFOp compare) -> Compute {
        return [=, predicate = compare.getPredicate()](uint64_t a, uint64_t b,
                                                       uint64_t) {
          return applyCmpPredicate(predicate, toFloat(a, from),
                                   toFloat(b, from));
        };
      })
      .Default(Compute());
}

static Compute getIntegerCompute(Operation *op, Type from, Type to) {
  unsigned width = from.getIntOrFloatBitWidth();
  unsigned resultWidth = to.getIntOrFloatBitWidth();
  auto on = [=](auto function) -> Compute {
    return [=](uint64_t a, uint64_t b, uint64_t) {
      return APInt(function(APInt(width, a), APInt(width, b)))
          .zextOrTrunc(resultWidth)
          .getZExtValue();
    };
  };
  auto toFloatFrom = [=](bool isSigned) -> Compute {
    return [=](uint64_t a, uint64_t, uint64_t) {
      APFloat value(cast<FloatType>(to).getFloatSemantics());
      value.convertFromAPInt(APInt(width, a), isSigned,
                             APFloat::rmNearestTiesToEven);
      return value.bitcastToAPInt().getZExtValue();
    };
  };
  using Int = const APInt &;
  return TypeSwitch<Operation *, Compute>(op)
      .Case([&](AddIOp) { return on(std::plus()); })
      .Case([&](SubIOp) { return on(std::minus()); })
      .Case([&](MulIOp) { return on(std::multiplies()); })
      .Case([&](DivSIOp) {
        return on([](Int a, Int b) { return b.isZero() ? b : a.sdiv(b); });
      })
      .Case([&](DivUIOp) {
        return on([](Int a, Int b) { return b.isZero() ? b : a.udiv(b); });
      })
      .Case([&](AndIOp) { return on(std::bit_and()); })
      .Case([&](OrIOp) { return on(std::bit_or()); })
      .Case([&](XOrIOp) { return on(std::bit_xor()); })
      .Case([&](ShLIOp) { return on([](Int a, Int b) { return a.shl(b); }); })
      .Case([&](ShRUIOp) { return on([](Int a, Int b) { return a.lshr(b); }); })
      .Case([&](ShRSIOp) { return on([](Int a, Int b) { return a.ashr(b); }); })
      .Case([&](MinSIOp) { return on(llvm::APIntOps::smin); })
      .Case([&](MaxSIOp) { return on(llvm::APIntOps::smax); })
      .Case([&](MinUIOp) { return on(llvm::APIntOps::umin); })
      .Case([&](MaxUIOp) { return on(llvm::APIntOps::umax); })
      .Case<ExtUIOp, TruncIOp>(
          [&](auto) { return on([](Int a, Int) { return a; }); })
      .Case([&](ExtSIOp) {
        return on([=](Int a, Int) { return a.sext(resultWidth); });
      })
      .Case([&](SIToFPOp) { return toFloatFrom(true); })
      .Case([&](UIToFPOp) { return toFloatFrom(false); })
      .Case([&](CmpIOp compare) {
        return on([predicate = compare.getPredicate()](Int a, Int b) {
          return APInt(1, applyCmpPredicate(predicate, a, b));
        });
      })
      .Default(Compute());
}

static Compute getCompute(Operation *op) {
  if (auto constant = dyn_cast<ConstantOp>(op))
    return [bits = getBits(constant.getValue())](uint64_t, uint64_t, uint64_t) {
      return bits;
    };
  if (isa<BitcastOp>(op))
    return [](uint64_t a, uint64_t, uint64_t) { return a; };
  if (isa<SelectOp>(op))
    return [](uint64_t a, uint64_t b, uint64_t c) { return a ? b : c; };
  if (op->getNumOperands() == 0)
    return nullptr;
  Type from = op->getOperand(0).getType(), to = op->getResult(0).getType();
  if (std::max(from.getIntOrFloatBitWidth(), to.getIntOrFloatBitWidth()) > 64)
    return nullptr;
  return isa<FloatType>(from) ? getFloatCompute(op, from, to)
                              : getIntegerCompute(op, from, to);
}

/// For an op that has no result for some operands, whether it has one.
static Compute getDomain(Operation *op) {
  Type to = op->getResult(0).getType();
  if (isa<ShLIOp, ShRUIOp, ShRSIOp>(op))
    return [=](uint64_t, uint64_t b, uint64_t) {
      return b < to.getIntOrFloatBitWidth();
    };
  if (isa<DivSIOp, DivUIOp>(op))
    return [width = to.getIntOrFloatBitWidth(),
            isSigned = isa<DivSIOp>(op)](uint64_t a, uint64_t b, uint64_t) {
      return b != 0 && !(isSigned && APInt(width, a).isMinSignedValue() &&
                         APInt(width, b).isAllOnes());
    };
  // The bits of a NaN differ among devices, and a clamp may assume it away.
  if (isa<BitcastOp, MinNumFOp, MaxNumFOp>(op) &&
      isa<FloatType>(op->getOperand(0).getType()))
    return
        [from = op->getOperand(0).getType()](uint64_t a, uint64_t, uint64_t) {
          return !std::isnan(toDouble(a, from));
        };
  if (!isa<FPToSIOp, FPToUIOp>(op))
    return nullptr;
  double span = std::ldexp(1.0, static_cast<int>(to.getIntOrFloatBitWidth()));
  double least = isa<FPToSIOp>(op) ? -span / 2 : 0;
  return
      [=, from = op->getOperand(0).getType()](uint64_t a, uint64_t, uint64_t) {
        double whole = std::trunc(toDouble(a, from));
        return whole >= least && whole < least + span;
      };
}

static bool isEstimate(Operation *op) {
  auto division = dyn_cast<DivFOp>(op);
  return isa<math::ExpOp>(op) ||
         (division &&
          bitEnumContainsAny(division.getFastmath(), FastMathFlags::afn));
}

bool ScalarEvaluator::hasEstimates() const {
  return llvm::any_of(steps,
                      [](const Step &step) { return bool(step.estimated); });
}

bool ScalarEvaluator::canRun(Operation *op) { return bool(getCompute(op)); }

bool ScalarEvaluator::canRun(Region &region) {
  return llvm::all_of(region.front().without_terminator(),
                      [](Operation &op) { return canRun(&op); });
}

FailureOr<ScalarEvaluator> ScalarEvaluator::create(Region &region) {
  ScalarEvaluator evaluator;
  DenseMap<Value, unsigned> slots;
  for (Value argument : region.getArguments())
    slots.try_emplace(argument, slots.size());
  for (Operation &op : region.front().without_terminator()) {
    Step step{getCompute(&op),
              getDomain(&op),
              {},
              isEstimate(&op) ? op.getResult(0).getType() : nullptr};
    if (!step.compute)
      return op.emitError()
             << "the reference cannot run '" << op.getName() << "'";
    // An op with fewer operands sees its last one again.
    for (auto [index, operand] : llvm::enumerate(op.getOperands()))
      std::fill(step.operands.begin() + index, step.operands.end(),
                slots[operand]);
    evaluator.steps.push_back(std::move(step));
    slots.try_emplace(op.getResult(0), slots.size());
  }
  evaluator.values.resize(slots.size());
  evaluator.result = slots[getYielded(region)];
  return evaluator;
}

uint64_t ScalarEvaluator::operator()(ArrayRef<uint64_t> arguments,
                                     double error) {
  uint64_t *next = llvm::copy(arguments, values.begin());
  for (const Step &step : steps) {
    auto [a, b, c] = step.operands;
    metUndefined |=
        step.isDefined && !step.isDefined(values[a], values[b], values[c]);
    *next = step.compute(values[a], values[b], values[c]);
    if (step.estimated)
      *next = fromDouble(toDouble(*next, step.estimated) * (1 + error),
                         step.estimated);
    ++next;
  }
  return values[result];
}
