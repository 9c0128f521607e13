#include "Words.h"
#include "smalti/Dialect/Tile/IR/Tile.h"
#include "smalti/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"

namespace smalti {
#define GEN_PASS_DEF_SPLITVECTORS
#include "smalti/Passes.h.inc"
} // namespace smalti

using namespace smalti;
using namespace smalti::tile;

static bool isNarrow(Type type) {
  Type element = getElementTypeOrSelf(type);
  return element.isIntOrFloat() && !element.isInteger(1) &&
         element.getIntOrFloatBitWidth() < kWordBits;
}

static int64_t getBits(Type type) {
  return getElementTypeOrSelf(type).getIntOrFloatBitWidth();
}

static int64_t countElements(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  return vector ? vector.getNumElements() : 1;
}

static bool readsSigned(Operation *op) {
  using Predicate = arith::CmpIPredicate;
  if (auto compare = dyn_cast<arith::CmpIOp>(op))
    return llvm::is_contained(
        {Predicate::slt, Predicate::sle, Predicate::sgt, Predicate::sge},
        compare.getPredicate());
  return isa<arith::ExtSIOp, arith::SIToFPOp, arith::ShRSIOp, arith::DivSIOp,
             arith::RemSIOp, arith::MinSIOp, arith::MaxSIOp>(op);
}

namespace {

/// Copies a kernel's body, replacing each value by the fields of its elements.
/// Shuffles and casts then cost nothing until an element is used.
class Splitter {
public:
  Splitter(Location loc, plan::TargetAttr target)
      : builder(loc, loc.getContext()), target(target) {}

  LogicalResult run(Region &region) {
    Block &old = region.front(), &fresh = region.emplaceBlock();
    for (BlockArgument argument : old.getArguments())
      fields[argument] = {
          {fresh.addArgument(argument.getType(), argument.getLoc())}};
    if (failed(splitBlock(old, fresh)))
      return failure();
    old.erase();
    return success();
  }

private:
  LogicalResult splitBlock(Block &from, Block &to) {
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToEnd(&to);
    for (Operation &op : from) {
      builder.setLoc(op.getLoc());
      LogicalResult result =
          TypeSwitch<Operation *, LogicalResult>(&op)
              .Case<scf::ForOp, scf::IfOp, scf::YieldOp>(
                  [&](Operation *control) { return splitControlFlow(control); })
              .Case<arith::ConstantOp, arith::ExtFOp, arith::SelectOp,
                    vector::ShuffleOp, vector::BroadcastOp, vector::ExtractOp,
                    vector::FromElementsOp, vector::BitCastOp, LoadOp, StoreOp,
                    TexelLoadOp, TexelStoreOp, DotOp, arith::ExtUIOp>(
                  [&](auto typed) { return split(typed); })
              .Case<arith::AndIOp, arith::OrIOp, arith::XOrIOp, arith::AddIOp>(
                  [&](Operation *bitwise) { return splitIntoWords(bitwise); })
              .Case<arith::TruncFOp, arith::SubFOp, arith::MulFOp>(
                  [&](Operation *real) { return splitIntoPairs(real); })
              .Default([&](Operation *other) { return splitEach(other); });
      if (failed(result))
        return failure();
    }
    return success();
  }

  Value getScalar(Value value) { return fields[value].front().word; }

  /// The fewest scalars that hold `value`.
  SmallVector<Value> flatten(Value value) {
    if (isNarrow(value.getType()))
      return packWords(builder, fields[value], getElementTypeOrSelf(value));
    return llvm::map_to_vector(fields[value], [](Field at) { return at.word; });
  }

  static SmallVector<Type> flatten(TypeRange types) {
    SmallVector<Type> flat;
    for (Type type : types) {
      if (isNarrow(type))
        flat.append(
            llvm::divideCeil(countElements(type) * getBits(type), kWordBits),
            IntegerType::get(type.getContext(), kWordBits));
      else
        flat.append(countElements(type), getElementTypeOrSelf(type));
    }
    return flat;
  }

  /// The inverse of `flatten`.
  void bind(ValueRange values, ValueRange flat) {
    for (Value value : values) {
      Type type = value.getType();
      ValueRange own = flat.take_front(flatten(TypeRange(type)).size());
      flat = flat.drop_front(own.size());
      fields[value] =
          isNarrow(type) ? unpackWords(builder, own, getElementTypeOrSelf(type),
                                       countElements(type))
                         : Fields(llvm::map_range(
                               own, [](Value word) { return Field{word}; }));
    }
  }

  LogicalResult splitControlFlow(Operation *op) {
    OperationState state(op->getLoc(), op->getName());
    for (Value operand : op->getOperands())
      state.addOperands(flatten(operand));
    state.addTypes(flatten(op->getResultTypes()));
    for (Region &region : op->getRegions()) {
      Region *copy = state.addRegion();
      if (region.empty())
        continue;
      Block &block = copy->emplaceBlock();
      for (Type type : flatten(region.getArgumentTypes()))
        block.addArgument(type, op->getLoc());
      bind(region.getArguments(), block.getArguments());
      if (failed(splitBlock(region.front(), block)))
        return failure();
    }
    bind(op->getResults(), builder.create(state)->getResults());
    return success();
  }

  LogicalResult split(arith::ConstantOp op) {
    SmallVector<TypedAttr> elements = {op.getValue()};
    if (auto dense = dyn_cast<DenseElementsAttr>(op.getValue()))
      elements = llvm::map_to_vector(dense.getValues<Attribute>(),
                                     llvm::CastTo<TypedAttr>);
    Fields &result = fields[op];
    for (TypedAttr element : elements) {
      if (isNarrow(op.getType())) {
        auto real = dyn_cast<FloatAttr>(element);
        APInt bits = real ? real.getValue().bitcastToAPInt()
                          : cast<IntegerAttr>(element).getValue();
        element =
            builder.getIntegerAttr(builder.getI32Type(), bits.zext(kWordBits));
      }
      result.push_back({arith::ConstantOp::create(builder, element)});
    }
    return success();
  }

  /// Only a device that widens f16 exactly still has this op.
  LogicalResult split(arith::ExtFOp op) {
    if (!getElementTypeOrSelf(op.getIn()).isF16())
      return splitEach(op);
    Fields result;
    for (auto [word, shift] : fields[op.getIn()]) {
      Expr half(builder,
                vector::ExtractOp::create(builder, toHalves(word), shift / 16));
      result.push_back(
          {half.convert<arith::ExtFOp>(getElementTypeOrSelf(op.getType()))});
    }
    fields[op] = result;
    return success();
  }

  LogicalResult split(arith::SelectOp op) {
    if (isa<VectorType>(op.getCondition().getType()))
      return splitEach(op);
    SmallVector<Value> chosen;
    for (auto [yes, no] : llvm::zip_equal(flatten(op.getTrueValue()),
                                          flatten(op.getFalseValue())))
      chosen.push_back(arith::SelectOp::create(
          builder, getScalar(op.getCondition()), yes, no));
    bind(op.getResult(), chosen);
    return success();
  }

  LogicalResult split(vector::ShuffleOp op) {
    Fields both = fields[op.getV1()];
    both.append(fields[op.getV2()]);
    fields[op] = Fields(llvm::map_range(op.getMask(), [&](int64_t lane) {
      return both[std::max<int64_t>(lane, 0)];
    }));
    return success();
  }

  LogicalResult split(vector::BroadcastOp op) {
    Fields source = fields[op.getSource()];
    source.resize(countElements(op.getType()), source.front());
    fields[op] = source;
    return success();
  }

  LogicalResult split(vector::ExtractOp op) {
    if (op.hasDynamicPosition() || op.getStaticPosition().size() != 1)
      return op.emitOpError("must take one element at a constant position");
    Field field = fields[op.getSource()][op.getStaticPosition()[0]];
    fields[op] = {field};
    return success();
  }

  LogicalResult split(vector::FromElementsOp op) {
    Fields result;
    for (Value element : op.getElements())
      result.append(fields[element]);
    fields[op] = result;
    return success();
  }

  SmallVector<Value> getWords(Value vector) {
    return packWords(builder, fields[vector], getElementTypeOrSelf(vector));
  }

  void setWords(Value vector, ValueRange words) {
    fields[vector] = unpackWords(builder, words, getElementTypeOrSelf(vector),
                                 countElements(vector.getType()));
  }

  LogicalResult split(vector::BitCastOp op) {
    setWords(op, getWords(op.getSource()));
    return success();
  }

  template <typename AccessOp>
  Span getSpan(AccessOp op, Type type) {
    return {getScalar(op.getMemory()), Expr(builder, getScalar(op.getIndex())),
            static_cast<int64_t>(op.getScale()) * getBits(type),
            countElements(type) * getBits(type)};
  }

  LogicalResult split(LoadOp op) {
    setWords(op, loadWords(getSpan(op, op.getType())));
    return success();
  }

  LogicalResult split(StoreOp op) {
    storeWords(getSpan(op, op.getValue().getType()), getWords(op.getValue()),
               target);
    return success();
  }

  LogicalResult split(TexelLoadOp op) {
    Value texel = TexelLoadOp::create(
        builder, op.getType(), getScalar(op.getMemory()), getScalar(op.getX()),
        getScalar(op.getY()), getScalar(op.getZ()));
    for (int64_t channel : llvm::seq(op.getType().getNumElements()))
      fields[op].push_back(
          {vector::ExtractOp::create(builder, texel, channel)});
    return success();
  }

  LogicalResult split(TexelStoreOp op) {
    TexelStoreOp::create(
        builder,
        vector::FromElementsOp::create(builder, op.getValue().getType(),
                                       getWords(op.getValue())),
        getScalar(op.getMemory()), getScalar(op.getX()), getScalar(op.getY()),
        getScalar(op.getZ()));
    return success();
  }

  LogicalResult split(DotOp op) {
    Expr sum(builder, getScalar(op.getSum()));
    int64_t bits = getBits(op.getLhs().getType());
    if (bits == 8 && target.has("dot-product")) {
      for (auto [lhs, rhs] : zip(getWords(op.getLhs()), getWords(op.getRhs())))
        sum = sum + Value(DotBytesOp::create(builder, lhs, rhs));
    } else {
      auto get = [&](Field field) {
        return Expr(builder, bits == 8
                                 ? extractField(builder, field, bits, true)
                                 : field.word);
      };
      for (auto [lhs, rhs] : zip(fields[op.getLhs()], fields[op.getRhs()]))
        sum = sum.isFloat() ? get(lhs).apply<math::FmaOp>(get(rhs), sum)
                            : sum + (get(lhs) * get(rhs));
    }
    fields[op] = {{sum}};
    return success();
  }

  static bool fillsWords(Type type) {
    return isNarrow(type) && countElements(type) * getBits(type) >= kWordBits;
  }

  LogicalResult split(arith::ExtUIOp op) {
    if (!fillsWords(op.getType()) || !isNarrow(op.getIn().getType()))
      return splitEach(op);
    setWords(op, packWords(builder, fields[op.getIn()],
                           getElementTypeOrSelf(op.getType()),
                           getBits(op.getIn().getType())));
    return success();
  }

  /// For an op in which no element carries into the next, all of a word at
  /// once.
  LogicalResult splitIntoWords(Operation *op) {
    auto sum = dyn_cast<arith::AddIOp>(op);
    if (!fillsWords(op->getResultTypes()[0]) ||
        (sum && !sum.hasNoUnsignedWrap()))
      return splitEach(op);
    SmallVector<Value> words;
    for (auto [lhs, rhs] :
         zip(getWords(op->getOperand(0)), getWords(op->getOperand(1))))
      words.push_back(builder
                          .create(op->getLoc(), op->getName().getIdentifier(),
                                  {lhs, rhs}, lhs.getType())
                          ->getResult(0));
    setWords(op->getResult(0), words);
    return success();
  }

  /// For an op that makes f16, which only a device with that type still has.
  LogicalResult splitIntoPairs(Operation *op) {
    Type half = getElementTypeOrSelf(op->getResult(0));
    if (!half.isF16())
      return splitEach(op);
    auto getPair = [&](Value operand, size_t first) -> Value {
      ArrayRef<Field> all = fields[operand];
      Fields two = {all[first], all[std::min(first + 1, all.size() - 1)]};
      auto type = VectorType::get(2, getElementTypeOrSelf(operand));
      if (!isNarrow(type))
        return vector::FromElementsOp::create(
            builder, type, ValueRange{two[0].word, two[1].word});
      return toHalves(packWords(builder, two, half).front());
    };
    SmallVector<Value> words;
    for (int64_t first = 0; first < countElements(op->getResultTypes()[0]);
         first += 2) {
      SmallVector<Value> pairs =
          llvm::map_to_vector(op->getOperands(), [&](Value operand) {
            return getPair(operand, first);
          });
      Operation *copy = builder.clone(*op);
      copy->setOperands(pairs);
      copy->getResult(0).setType(VectorType::get(2, half));
      words.push_back(vector::ExtractOp::create(
          builder,
          vector::BitCastOp::create(builder,
                                    VectorType::get(1, builder.getI32Type()),
                                    copy->getResult(0)),
          0));
    }
    setWords(op->getResult(0), words);
    return success();
  }

  Value toHalves(Value word) {
    return vector::BitCastOp::create(
        builder, VectorType::get(2, builder.getF16Type()),
        vector::BroadcastOp::create(builder, VectorType::get(1, word.getType()),
                                    word));
  }

  /// One element of each of the op's results. Narrow integers are computed as
  /// i32.
  Fields splitOne(Operation *op, int64_t lane) {
    if (isa<arith::BitcastOp, arith::TruncIOp>(op) &&
        getBits(op->getResultTypes()[0]) < kWordBits &&
        !getElementTypeOrSelf(op->getResult(0)).isInteger(1) &&
        getBits(op->getOperandTypes()[0]) <= kWordBits)
      return {fields[op->getOperand(0)][lane]};

    SmallVector<Value> operands;
    for (Value operand : op->getOperands()) {
      Field field = fields[operand][lane];
      operands.push_back(isNarrow(operand.getType())
                             ? extractField(builder, field,
                                            getBits(operand.getType()),
                                            readsSigned(op))
                             : field.word);
    }
    if (isa<vector::FMAOp>(op))
      return {{math::FmaOp::create(builder, operands[0], operands[1],
                                   operands[2])}};
    auto getSplitType = [&](Type type) {
      return isNarrow(type) ? builder.getI32Type() : getElementTypeOrSelf(type);
    };
    if (isa<arith::ExtSIOp, arith::ExtUIOp>(op) &&
        operands[0].getType() == getSplitType(op->getResultTypes()[0]))
      return {{operands[0]}};
    Operation *copy = builder.clone(*op);
    copy->setOperands(operands);
    Fields results;
    for (Value result : copy->getResults()) {
      result.setType(getSplitType(result.getType()));
      results.push_back({result});
    }
    return results;
  }

  LogicalResult splitEach(Operation *op) {
    auto types =
        llvm::concat<Type>(op->getOperandTypes(), op->getResultTypes());
    bool hasVectors = llvm::any_of(types, llvm::IsaPred<VectorType>);
    bool hasNarrowFloats = llvm::any_of(types, [](Type type) {
      return isNarrow(type) && isa<FloatType>(getElementTypeOrSelf(type));
    });
    if (op->getNumRegions() != 0 ||
        (hasVectors && !op->hasTrait<OpTrait::Elementwise>()) ||
        (hasNarrowFloats && !isa<arith::BitcastOp, arith::SelectOp>(op)))
      return op->emitError() << "cannot compile '" << op->getName()
                             << "' on these types for a GPU";
    int64_t lanes =
        op->getNumResults() ? countElements(op->getResultTypes()[0]) : 1;
    for (int64_t lane : llvm::seq(lanes))
      for (auto [result, field] :
           llvm::zip_equal(op->getResults(), splitOne(op, lane)))
        fields[result].push_back(field);
    return success();
  }

  ImplicitLocOpBuilder builder;
  plan::TargetAttr target;
  DenseMap<Value, Fields> fields;
};

struct SplitVectors : smalti::impl::SplitVectorsBase<SplitVectors> {
  void runOnOperation() override {
    plan::TargetAttr target = plan::getTarget(getOperation());
    if (!target)
      return signalPassFailure();
    for (plan::VariantOp variant : plan::getVariants(getOperation()))
      if (variant.isTiled() &&
          failed(Splitter(variant.getLoc(), target).run(variant.getRegion())))
        return signalPassFailure();
  }
};

} // namespace
