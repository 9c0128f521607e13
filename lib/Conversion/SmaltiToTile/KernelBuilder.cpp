#include "KernelBuilder.h"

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
  Value lhs = expand(binary.getLHS()), rhs = expand(binary.getRHS());
  switch (expr.getKind()) {
  case AffineExprKind::Add:
    return arith::AddIOp::create(*this, lhs, rhs);
  case AffineExprKind::Mul:
    return arith::MulIOp::create(*this, lhs, rhs);
  case AffineExprKind::Mod:
    return arith::RemUIOp::create(*this, lhs, rhs);
  case AffineExprKind::CeilDiv:
    lhs = arith::AddIOp::create(*this, lhs, expand(binary.getRHS() - 1));
    [[fallthrough]];
  default:
    return arith::DivUIOp::create(*this, lhs, rhs);
  }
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
  scf::YieldOp::create(
      *this, body(wrap(op.getInductionVar()), op.getRegionIterArgs()));
  return op.getResults();
}

void KernelBuilder::ifLess(Index a, Index b, function_ref<void()> then,
                           function_ref<void()> otherwise) {
  if (Index difference = a - b; difference.isConstant() || b == 0) {
    if (auto taken = b != 0 && difference.getConstant() < 0 ? then : otherwise)
      taken();
    return;
  }
  auto op = scf::IfOp::create(*this, isLess(a, b), bool(otherwise));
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
