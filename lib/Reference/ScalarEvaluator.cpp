#include "smalti/Reference/ScalarEvaluator.h"

#include "Frame.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <cfloat>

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

/// Null unless the op is a function of one float.
static auto findFunction(Operation *op) {
  using Function = double (*)(double);
  return llvm::StringSwitch<Function>(op->getName().getStringRef())
      .Case("math.absf", std::fabs)
      .Case("math.floor", std::floor)
      .Case("math.ceil", std::ceil)
      .Case("math.trunc", std::trunc)
      .Case("math.round", std::round)
      .Case("math.roundeven", std::nearbyint)
      .Case("math.sqrt", std::sqrt)
      .Case("math.rsqrt", [](double x) { return 1 / std::sqrt(x); })
      .Case("math.exp", std::exp)
      .Case("math.exp2", std::exp2)
      .Case("math.expm1", std::expm1)
      .Case("math.log", std::log)
      .Case("math.log2", std::log2)
      .Case("math.log1p", std::log1p)
      .Case("math.erf", std::erf)
      .Case("math.tanh", std::tanh)
      .Case("math.sin", std::sin)
      .Case("math.cos", std::cos)
      .Case("math.tan", std::tan)
      .Default(nullptr);
}

/// Doubles are wide enough that rounding through one changes no result of +, -,
/// * or / on a narrower type.
static Compute getFloatCompute(Operation *op, Type from, Type to) {
  auto on = [=](auto function) -> Compute {
    return [=](uint64_t a, uint64_t b, uint64_t) {
      return fromDouble(function(toDouble(a, from), toDouble(b, from)), to);
    };
  };
  auto onExact =
      [=](APFloat (*function)(const APFloat &, const APFloat &)) -> Compute {
    return [=](uint64_t a, uint64_t b, uint64_t) {
      return convertFloat(function(toFloat(a, from), toFloat(b, from)), to);
    };
  };
  if (auto *function = findFunction(op))
    return on([=](double a, double) { return function(a); });
  return TypeSwitch<Operation *, Compute>(op)
      .Case([&](AddFOp) { return on(std::plus()); })
      .Case([&](SubFOp) { return on(std::minus()); })
      .Case([&](MulFOp) { return on(std::multiplies()); })
      .Case([&](DivFOp) { return on(std::divides()); })
      .Case([&](MinNumFOp) { return onExact(llvm::minimumnum); })
      .Case([&](MaxNumFOp) { return onExact(llvm::maximumnum); })
      .Case([&](MinimumFOp) { return onExact(llvm::minimum); })
      .Case([&](MaximumFOp) { return onExact(llvm::maximum); })
      .Case([&](NegFOp) { return on([](double a, double) { return -a; }); })
      .Case([&](math::PowFOp) {
        return on([](double a, double b) { return std::pow(a, b); });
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
      .Case([&](RemSIOp) {
        return on([](Int a, Int b) { return b.isZero() ? b : a.srem(b); });
      })
      .Case([&](RemUIOp) {
        return on([](Int a, Int b) { return b.isZero() ? b : a.urem(b); });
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
  if (isa<DivSIOp, DivUIOp, RemSIOp, RemUIOp>(op))
    return [width = to.getIntOrFloatBitWidth(),
            isSigned = isa<DivSIOp, RemSIOp>(op)](uint64_t a, uint64_t b,
                                                  uint64_t) {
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
  if (auto division = dyn_cast<DivFOp>(op))
    return bitEnumContainsAny(division.getFastmath(), FastMathFlags::afn);
  return isa<math::MathDialect>(op->getDialect()) &&
         !isa<math::AbsFOp, math::FloorOp, math::CeilOp, math::TruncOp,
              math::RoundOp, math::RoundEvenOp, math::FmaOp>(op);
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
              isEstimate(&op) || isa<DivFOp, AddFOp, SubFOp>(op)
                  ? op.getResult(0).getType()
                  : nullptr,
              !isEstimate(&op),
              isa<math::ExpOp, math::Exp2Op, math::ExpM1Op, math::PowFOp>(op),
              isa<AddFOp, SubFOp>(op)};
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

/// `bits` as far off as the step may be, towards `sign`.
uint64_t ScalarEvaluator::Step::err(uint64_t bits, double sign) const {
  double value = toDouble(bits, estimated), error = 4 * kFunctionError;
  if (isSum)
    return fromDouble(value + (sign * getRoundingError(value, estimated)),
                      estimated);
  if (!isPower)
    return fromDouble(value + (sign * error * std::abs(value)), estimated);
  // A power errs with its exponent, and may vanish near the subnormals.
  double size = std::abs(value) + FLT_MIN;
  error *= 1 + (std::abs(std::log(size)) / 8);
  return fromDouble(value + (sign * ((error * size) + (4 * FLT_MIN))),
                    estimated);
}

uint64_t ScalarEvaluator::run(ArrayRef<uint64_t> arguments, const Step *erring,
                              double sign) {
  uint64_t *next = llvm::copy(arguments, values.begin());
  for (const Step &step : steps) {
    auto [a, b, c] = step.operands;
    metUndefined |=
        step.isDefined && !step.isDefined(values[a], values[b], values[c]);
    *next = step.compute(values[a], values[b], values[c]);
    if (&step == erring && std::isfinite(toDouble(*next, step.estimated)))
      *next = step.err(*next, sign);
    ++next;
  }
  return values[result];
}

double ScalarEvaluator::findEstimateSlack(ArrayRef<uint64_t> arguments,
                                          Type type, bool areExact) {
  double slack = 0;
  for (const Step &step : steps) {
    if (!step.estimated || (step.isExact && areExact))
      continue;
    uint64_t exact = (*this)(arguments);
    double change = 0;
    for (double sign : {-1, 1})
      change = std::max(
          change, measureChange(exact, run(arguments, &step, sign), type));
    slack += change;
  }
  return slack;
}
