#include "KernelBuilder.h"

#include "smalti/Dialect/Smalti/Transforms/Sizes.h"
#include "smalti/Support/Expr.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

#include <numeric>

using namespace smalti;

KernelBuilder::KernelBuilder(Location loc, plan::TargetAttr target,
                             ValueRange sizes)
    : ImplicitLocOpBuilder(loc, loc.getContext()), target(target),
      symbols(sizes) {}

int64_t KernelBuilder::getVectorBytes() const {
  if (target.has("avx512bw"))
    return 64;
  return target.has("avx2") ? 32 : tile::kChunkBytes;
}

Index KernelBuilder::wrap(Value value) {
  symbols.push_back(value);
  return Index(getAffineSymbolExpr(symbols.size() - 1));
}

Value KernelBuilder::expand(AffineExpr expr) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return arith::ConstantIndexOp::create(*this, constant.getValue());
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return symbols[symbol.getPosition()];

  auto binary = cast<AffineBinaryOpExpr>(expr);
  Expr lhs(*this, expand(binary.getLHS())), rhs(*this, expand(binary.getRHS()));
  AffineExprKind kind = expr.getKind();
  if (kind == AffineExprKind::Add || kind == AffineExprKind::Mul)
    return kind == AffineExprKind::Add ? lhs + rhs : lhs * rhs;
  if (kind == AffineExprKind::CeilDiv)
    lhs = lhs + (rhs - 1);
  if (!subtracts(binary.getLHS()))
    return kind == AffineExprKind::Mod ? lhs % rhs : lhs / rhs;
  // MLIR divides a sum term by term, so a negative one may be on its own here.
  Expr flip = lhs.like(0).replacedIf(lhs.lessSigned(0), -1);
  Expr quotient = ((lhs ^ flip) / rhs) ^ flip;
  return kind == AffineExprKind::Mod ? lhs - (quotient * rhs) : quotient;
}

Value KernelBuilder::getValue(Index index) {
  return expand(index.getExpr(getContext()));
}

Index KernelBuilder::getId(tile::IdKind kind) {
  return wrap(tile::IdOp::create(*this, kind));
}

Index KernelBuilder::pick(Index a, Index b, bool wantsMax) {
  if (Index difference = a - b; difference.isConstant())
    return (difference.getConstant() > 0) == wantsMax ? a : b;
  // Whatever divides both divides the one that is picked.
  int64_t divisor = std::gcd(a.getKnownDivisor(), b.getKnownDivisor());
  Value lhs = getValue(a.floorDiv(divisor)),
        rhs = getValue(b.floorDiv(divisor));
  return wrap(wantsMax ? Value(arith::MaxUIOp::create(*this, lhs, rhs))
                       : Value(arith::MinUIOp::create(*this, lhs, rhs))) *
         divisor;
}

Index KernelBuilder::min(Index a, Index b) { return pick(a, b, false); }

Index KernelBuilder::max(Index a, Index b) { return pick(a, b, true); }

Indices KernelBuilder::delinearize(Index index, ArrayRef<Index> extents) {
  Indices digits(extents.size());
  const auto *first =
      llvm::find_if(extents, [](Index extent) { return extent != 1; });
  for (auto [digit, extent] : zip(reverse(digits), reverse(extents))) {
    if (extent == 1 || extent == 0)
      continue;
    if (&extent == first) {
      digit = index;
    } else if (extent.isConstant()) {
      digit = index.mod(extent.getConstant());
      index = index.floorDiv(extent.getConstant());
    } else {
      Index quotient = wrap(
          arith::DivUIOp::create(*this, getValue(index), getValue(extent)));
      digit = wrap(getValue(index - (quotient * extent)));
      index = quotient;
    }
  }
  return digits;
}

Value KernelBuilder::isLess(Index a, Index b) {
  return createOrFold<arith::CmpIOp>(arith::CmpIPredicate::ult, getValue(a),
                                     getValue(b));
}

Value KernelBuilder::getZero(Type type) {
  if (isa<tile::FragmentType>(type))
    return tile::FragmentZeroOp::create(*this, type);
  return arith::ConstantOp::create(*this, getZeroAttr(type));
}

void KernelBuilder::loop(Index begin, Index end,
                         function_ref<void(Index)> body) {
  if (Index trips = end - begin;
      trips.isConstant() && trips.getConstant() < 2) {
    if (trips == 1)
      body(begin);
    return;
  }
  auto op =
      scf::ForOp::create(*this, getValue(begin), getValue(end), getValue(1));
  InsertionGuard guard(*this);
  setInsertionPointToStart(op.getBody());
  body(wrap(op.getInductionVar()));
}

Values KernelBuilder::loop(Index count, ValueRange initial,
                           function_ref<Values(Index, ValueRange)> body) {
  if (count == 0)
    return initial;
  if (count == 1)
    return body(0, initial);
  auto op = scf::ForOp::create(*this, getValue(0), getValue(count), getValue(1),
                               initial);
  InsertionGuard guard(*this);
  setInsertionPointToStart(op.getBody());
  Values next = body(wrap(op.getInductionVar()), op.getRegionIterArgs());
  // A loop that carries nothing has its terminator already.
  if (!next.empty())
    scf::YieldOp::create(*this, next);
  return op.getResults();
}

Values
KernelBuilder::loopInTurns(Index count, Index worker, int64_t workers,
                           ValueRange initial,
                           function_ref<Values(Index, ValueRange)> body) {
  Index turns = count.isMultipleOf(workers)
                    ? count.floorDiv(workers)
                    : fix(count + (workers - 1) - worker).floorDiv(workers);
  return loop(turns, initial, [&](Index turn, ValueRange state) {
    return body((turn * workers) + worker, state);
  });
}

void KernelBuilder::ifLess(Index a, Index b, function_ref<void()> then,
                           function_ref<void()> otherwise) {
  if (Index difference = a - b; difference.isConstant() || b == 0) {
    if (auto taken = b != 0 && difference.getConstant() < 0 ? then : otherwise)
      taken();
    return;
  }
  ifElse(isLess(a, b), then, otherwise);
}

void KernelBuilder::shareOut(Index count, int64_t invocations,
                             function_ref<void(Index)> job) {
  Index invocation = getId(tile::IdKind::Thread);
  loop(count.ceilDiv(invocations), [&](Index round) {
    Index number = (round * invocations) + invocation;
    if (count.isMultipleOf(invocations))
      job(number);
    else
      ifLess(number, count, [&] { job(number); });
  });
}

void KernelBuilder::ifElse(Value condition, function_ref<void()> then,
                           function_ref<void()> otherwise) {
  auto op = scf::IfOp::create(*this, condition, bool(otherwise));
  InsertionGuard guard(*this);
  setInsertionPointToStart(op.thenBlock());
  then();
  if (!otherwise)
    return;
  setInsertionPointToStart(op.elseBlock());
  otherwise();
}

Values KernelBuilder::valuesIfLess(Index a, Index b,
                                   function_ref<Values()> then) {
  // The results' types are known only once they are built.
  Value condition = isLess(a, b);
  Region built;
  Values values;
  {
    InsertionGuard guard(*this);
    createBlock(&built);
    values = then();
    scf::YieldOp::create(*this, values);
  }
  auto op = scf::IfOp::create(*this, TypeRange(ValueRange(values)), condition,
                              /*withElseRegion=*/true);
  op.getThenRegion().takeBody(built);
  InsertionGuard guard(*this);
  setInsertionPointToStart(op.elseBlock());
  scf::YieldOp::create(*this, llvm::map_to_vector(values, [&](Value value) {
    return getZero(value.getType());
  }));
  return op.getResults();
}

void KernelBuilder::barrier(tile::Scope scope) {
  tile::BarrierOp::create(*this, scope);
}
