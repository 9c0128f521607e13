#include "Shader.h"
#include "smalti/Passes.h"

#include "mlir/Conversion/ArithToSPIRV/ArithToSPIRV.h"
#include "mlir/Conversion/MathToSPIRV/MathToSPIRV.h"
#include "mlir/Conversion/SCFToSPIRV/SCFToSPIRV.h"
#include "mlir/Conversion/VectorToSPIRV/VectorToSPIRV.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVDialect.h"
#include "mlir/Dialect/SPIRV/Transforms/SPIRVConversion.h"

namespace smalti {
#define GEN_PASS_DEF_CONVERTTILETOSPIRV
#include "smalti/Passes.h.inc"
} // namespace smalti

using namespace smalti;
using spirv::MemorySemantics;

namespace {

/// The builder and helpers with which each tile op is lowered.
class Lowering : public ImplicitLocOpBuilder {
public:
  Lowering(Operation *op, ConversionPatternRewriter &rewriter, Shader &shader,
           const TypeConverter &types)
      : ImplicitLocOpBuilder(op->getLoc(), rewriter), shader(shader),
        types(types) {}

  FailureOr<Value> lower(tile::IdOp op, tile::IdOp::Adaptor) {
    return shader.getId(*this, op.getKind());
  }

  FailureOr<Value> lower(tile::LoadOp op, tile::LoadOp::Adaptor operands) {
    if (!isSplit(op, op.getType()))
      return failure();
    SmallVector<Value> parts;
    forEachUnit(
        op, operands.getIndex(), [&](Value pointer, Type unit, int64_t) {
          auto [access, alignment] = shader.getAccess(op.getMemory(), unit);
          parts.push_back(
              spirv::LoadOp::create(*this, pointer, access, alignment));
        });
    if (parts.size() == 1)
      return parts.front();
    return spirv::CompositeConstructOp::create(*this, op.getType(), parts)
        .getResult();
  }

  FailureOr<Value> lower(tile::StoreOp op, tile::StoreOp::Adaptor operands) {
    if (!isSplit(op, op.getValue().getType()))
      return failure();
    forEachUnit(op, operands.getIndex(),
                [&](Value pointer, Type unit, int64_t word) {
                  store(op.getMemory(), pointer,
                        slice(operands.getValue(), word, unit));
                });
    return Value();
  }

  FailureOr<Value> lower(tile::StoreLowOp op,
                         tile::StoreLowOp::Adaptor operands) {
    if (shader.getSharedWords(op.getMemory()) != 0)
      return failure();
    Type unit = getIntegerType(op.getBits());
    store(op.getMemory(),
          shader.getPointer(*this, op.getMemory(), operands.getIndex(), unit),
          spirv::UConvertOp::create(*this, unit, operands.getValue()));
    return Value();
  }

  FailureOr<Value> lower(tile::StoreBitsOp op,
                         tile::StoreBitsOp::Adaptor operands) {
    Type word = getI32Type();
    if (op.getValue().getType() != word)
      return failure();
    Value pointer =
        shader.getPointer(*this, op.getMemory(), operands.getIndex(), word);
    spirv::Scope scope = shader.getSharedWords(op.getMemory()) != 0
                             ? spirv::Scope::Workgroup
                             : spirv::Scope::Device;
    spirv::AtomicAndOp::create(*this, word, pointer, scope,
                               MemorySemantics::None,
                               spirv::NotOp::create(*this, operands.getMask()));
    spirv::AtomicOrOp::create(*this, word, pointer, scope,
                              MemorySemantics::None, operands.getValue());
    return Value();
  }

  FailureOr<Value> lower(tile::BarrierOp op, tile::BarrierOp::Adaptor) {
    spirv::Scope scope = op.getScope() == tile::Scope::Workgroup
                             ? spirv::Scope::Workgroup
                             : spirv::Scope::Subgroup;
    spirv::ControlBarrierOp::create(
        *this, scope, scope,
        MemorySemantics::AcquireRelease | MemorySemantics::WorkgroupMemory |
            MemorySemantics::MakeAvailable | MemorySemantics::MakeVisible);
    return Value();
  }

  FailureOr<Value> lower(tile::FragmentZeroOp op,
                         tile::FragmentZeroOp::Adaptor) {
    return getZeros(op.getType());
  }

  FailureOr<Value> lower(tile::FragmentFromWordsOp op,
                         tile::FragmentFromWordsOp::Adaptor operands) {
    Type element = op.getType().getElementType();
    if (!element.isF16() && !element.isBF16())
      return failure();
    Value matrix = getZeros(op.getType());
    int32_t index = 0;
    for (Value word : operands.getWords()) {
      Value pair =
          spirv::BitcastOp::create(*this, VectorType::get(2, element), word);
      for (int32_t half : {0, 1})
        matrix = spirv::CompositeInsertOp::create(
            *this,
            spirv::CompositeExtractOp::create(*this, pair, ArrayRef(half)),
            matrix, ArrayRef<int32_t>{index++});
    }
    return matrix;
  }

  FailureOr<Value> lower(tile::FragmentLoadOp op,
                         tile::FragmentLoadOp::Adaptor operands) {
    MatrixPlace place = locateMatrix(op, operands, op.getType());
    if (!place.pointer)
      return failure();
    auto [access, alignment] = shader.getAccess(op.getMemory(), place.unit);
    return spirv::KHRCooperativeMatrixLoadOp::create(
               *this, types.convertType(op.getType()), place.pointer,
               op.getColumnMajor()
                   ? spirv::CooperativeMatrixLayoutKHR::ColumnMajor
                   : spirv::CooperativeMatrixLayoutKHR::RowMajor,
               place.stride, access, alignment)
        .getResult();
  }

  FailureOr<Value> lower(tile::FragmentStoreOp op,
                         tile::FragmentStoreOp::Adaptor operands) {
    MatrixPlace place = locateMatrix(op, operands, op.getValue().getType());
    if (!place.pointer)
      return failure();
    auto [access, alignment] = shader.getAccess(op.getMemory(), place.unit);
    spirv::KHRCooperativeMatrixStoreOp::create(
        *this, place.pointer, operands.getValue(),
        spirv::CooperativeMatrixLayoutKHR::RowMajor, place.stride, access,
        alignment);
    return Value();
  }

  FailureOr<Value> lower(tile::MultiplyAddOp op,
                         tile::MultiplyAddOp::Adaptor operands) {
    // Without these flags, signless bytes multiply as unsigned.
    using Flags = spirv::CooperativeMatrixOperandsKHR;
    spirv::CooperativeMatrixOperandsKHRAttr flags;
    if (op.getType().getElementType().isInteger())
      flags = getAttr<spirv::CooperativeMatrixOperandsKHRAttr>(
          Flags::ASigned | Flags::BSigned | Flags::CSigned |
          Flags::ResultSigned);
    return spirv::KHRCooperativeMatrixMulAddOp::create(
               *this, operands.getSum().getType(), operands.getLhs(),
               operands.getRhs(), operands.getSum(), flags)
        .getResult();
  }

  FailureOr<Value> lower(tile::ScaleAddOp, tile::ScaleAddOp::Adaptor operands) {
    Value term = spirv::ConvertSToFOp::create(
        *this, operands.getSum().getType(), operands.getPartial());
    for (Value factor : operands.getScales())
      term = spirv::FMulOp::create(*this, term, factor);
    return spirv::FAddOp::create(*this, operands.getSum(), term).getResult();
  }

  FailureOr<Value> lower(tile::DotBytesOp, tile::DotBytesOp::Adaptor operands) {
    return spirv::SDotOp::create(
               *this, getI32Type(), operands.getLhs(), operands.getRhs(),
               getAttr<spirv::PackedVectorFormatAttr>(
                   spirv::PackedVectorFormat::PackedVectorFormat4x8Bit))
        .getResult();
  }

  FailureOr<Value> lower(tile::TexelLoadOp op,
                         tile::TexelLoadOp::Adaptor operands) {
    Value image = shader.getImage(*this, op.getMemory());
    if (!image)
      return failure();
    return spirv::ImageReadOp::create(*this, op.getType(), image,
                                      getCoordinates(operands), nullptr,
                                      ValueRange())
        .getResult();
  }

  FailureOr<Value> lower(tile::TexelStoreOp op,
                         tile::TexelStoreOp::Adaptor operands) {
    Value image = shader.getImage(*this, op.getMemory());
    if (!image)
      return failure();
    spirv::ImageWriteOp::create(*this, image, getCoordinates(operands),
                                operands.getValue(), nullptr, ValueRange());
    return Value();
  }

private:
  Value getZeros(tile::FragmentType fragment) {
    auto type = types.convertType<spirv::CooperativeMatrixType>(fragment);
    return spirv::CompositeConstructOp::create(
        *this, type,
        Value(spirv::ConstantOp::getZero(type.getElementType(), getLoc(),
                                         *this)));
  }

  Value toWord(Value index) {
    return index.getType().isInteger(32)
               ? index
               : spirv::UConvertOp::create(*this, getI32Type(), index);
  }

  template <typename Adaptor>
  Value getCoordinates(Adaptor operands) {
    return spirv::CompositeConstructOp::create(
        *this, getWordsType(getContext(), 3),
        ValueRange{toWord(operands.getX()), toWord(operands.getY()),
                   toWord(operands.getZ())});
  }

  /// Whether an access is of the kind that --tile-split-vectors leaves.
  template <typename AccessOp>
  static bool isSplit(AccessOp op, VectorType type) {
    return type.getElementType().isInteger(32) &&
           type.getNumElements() == static_cast<int64_t>(op.getScale()) &&
           llvm::is_contained({1, 2, 4}, type.getNumElements());
  }

  Value scale(Value index, int64_t factor, int64_t addend = 0) {
    auto constant = [&](int64_t value) -> Value {
      return spirv::ConstantOp::create(*this, index.getType(),
                                       getIntegerAttr(index.getType(), value));
    };
    if (factor != 1)
      index = spirv::IMulOp::create(*this, index, constant(factor));
    return addend == 0 ? index
                       : spirv::IAddOp::create(*this, index, constant(addend));
  }

  /// Visits each array element that an access covers, with its first word.
  template <typename AccessOp>
  void forEachUnit(AccessOp op, Value index,
                   function_ref<void(Value, Type, int64_t)> visit) {
    auto words = static_cast<int64_t>(op.getScale());
    int64_t shared = shader.getSharedWords(op.getMemory());
    int64_t unitWords = shared ? shared : words;
    Type unit = getWordsType(getContext(), unitWords);
    for (int64_t part : llvm::seq(words / unitWords))
      visit(shader.getPointer(*this, op.getMemory(),
                              scale(index, words / unitWords, part), unit),
            unit, part * unitWords);
  }

  Value slice(Value words, int64_t first, Type unit) {
    auto lane = static_cast<int32_t>(first);
    if (words.getType() == unit)
      return words;
    if (!isa<VectorType>(unit))
      return spirv::CompositeExtractOp::create(*this, words, ArrayRef(lane));
    return spirv::VectorShuffleOp::create(*this, unit, words, words,
                                          getI32ArrayAttr({lane, lane + 1}));
  }

  void store(Value memory, Value pointer, Value value) {
    auto [access, alignment] = shader.getAccess(memory, value.getType());
    spirv::StoreOp::create(*this, pointer, value, access, alignment);
  }

  struct MatrixPlace {
    Value pointer, stride;
    Type unit;
  };

  /// Has no pointer if the fragment is not aligned to a word.
  template <typename AccessOp>
  MatrixPlace locateMatrix(AccessOp op, typename AccessOp::Adaptor operands,
                           tile::FragmentType type) {
    int64_t bits =
        op.getScale() * type.getElementType().getIntOrFloatBitWidth();
    int64_t shared = shader.getSharedWords(op.getMemory());
    if (bits % 32 != 0)
      return {};
    int64_t unitWords = shared ? shared : std::gcd<int64_t>(bits / 32, 4);
    int64_t units = bits / 32 / unitWords;
    Type unit = getWordsType(getContext(), unitWords);
    Value stride = toWord(scale(operands.getStride(), units));
    return {shader.getPointer(*this, op.getMemory(),
                              scale(operands.getIndex(), units), unit),
            stride, unit};
  }

  Shader &shader;
  const TypeConverter &types;
};

template <typename TileOp>
struct LowerTileOp : OpConversionPattern<TileOp> {
  LowerTileOp(const TypeConverter &types, MLIRContext *context, Shader &shader)
      : OpConversionPattern<TileOp>(types, context), shader(shader) {}

  LogicalResult
  matchAndRewrite(TileOp op, typename TileOp::Adaptor operands,
                  ConversionPatternRewriter &rewriter) const override {
    FailureOr<Value> result =
        Lowering(op, rewriter, shader, *this->getTypeConverter())
            .lower(op, operands);
    if (failed(result))
      return rewriter.notifyMatchFailure(op, "not an access of aligned words");
    if (*result)
      rewriter.replaceOp(op, *result);
    else
      rewriter.eraseOp(op);
    return success();
  }

  Shader &shader;
};

} // namespace

static Type convertFragment(tile::FragmentType type) {
  using Use = spirv::CooperativeMatrixUseKHR;
  constexpr std::array kUses = {Use::MatrixA, Use::MatrixB, Use::MatrixAcc};
  // Mesa converts a matrix by the sign of its type, whatever the instruction.
  Type element = type.getElementType();
  if (element.isInteger(32))
    element = IntegerType::get(type.getContext(), 32, IntegerType::Signed);
  return spirv::CooperativeMatrixType::get(
      element, type.getRows(), type.getColumns(), spirv::Scope::Subgroup,
      kUses[static_cast<size_t>(type.getRole())]);
}

/// Upstream's lowering leaves the results of a loop unset if it never runs.
static void guardLoop(scf::ForOp loop) {
  if (loop.getNumResults() == 0 ||
      !loop.getStaticTripCount().value_or(APInt()).isZero())
    return;
  ImplicitLocOpBuilder builder(loop.getLoc(), loop);
  Value runs =
      arith::CmpIOp::create(builder, arith::CmpIPredicate::slt,
                            loop.getLowerBound(), loop.getUpperBound());
  auto guard = scf::IfOp::create(builder, loop.getResultTypes(), runs,
                                 /*withElseRegion=*/true);
  loop->replaceAllUsesWith(guard);
  loop->moveBefore(guard.thenBlock(), guard.thenBlock()->end());
  builder.setInsertionPointAfter(loop);
  scf::YieldOp::create(builder, loop.getResults());
  builder.setInsertionPointToEnd(guard.elseBlock());
  scf::YieldOp::create(builder, loop.getInitArgs());
}

static LogicalResult convert(plan::VariantOp variant) {
  MLIRContext *context = variant.getContext();
  // The device's features were settled when the kernel was generated.
  using spirv::Capability;
  auto permissive = spirv::TargetEnvAttr::get(
      spirv::VerCapExtAttr::get(
          spirv::Version::V_1_6,
          {Capability::Shader, Capability::Int64, Capability::Float16,
           Capability::Float64, Capability::CooperativeMatrixKHR},
          spirv::Extension::SPV_KHR_cooperative_matrix, context),
      spirv::getDefaultResourceLimits(context));
  SPIRVConversionOptions options;
  options.use64bitIndex = variant.getIndexBits() == 64;
  SPIRVTypeConverter types(permissive, options);
  types.addConversion([](tile::MemoryType type) { return type; });
  types.addConversion(convertFragment);

  variant.walk(guardLoop);
  Shader shader(variant);
  RewritePatternSet patterns(context);
  ScfToSPIRVContext loops;
  arith::populateArithToSPIRVPatterns(types, patterns);
  populateMathToSPIRVPatterns(types, patterns);
  populateSCFToSPIRVPatterns(types, loops, patterns);
  populateVectorToSPIRVPatterns(types, patterns);
  patterns.add<
      LowerTileOp<tile::IdOp>, LowerTileOp<tile::LoadOp>,
      LowerTileOp<tile::StoreOp>, LowerTileOp<tile::StoreLowOp>,
      LowerTileOp<tile::StoreBitsOp>, LowerTileOp<tile::BarrierOp>,
      LowerTileOp<tile::FragmentZeroOp>, LowerTileOp<tile::FragmentFromWordsOp>,
      LowerTileOp<tile::FragmentLoadOp>, LowerTileOp<tile::FragmentStoreOp>,
      LowerTileOp<tile::MultiplyAddOp>, LowerTileOp<tile::ScaleAddOp>,
      LowerTileOp<tile::DotBytesOp>, LowerTileOp<tile::TexelLoadOp>,
      LowerTileOp<tile::TexelStoreOp>>(types, context, shader);
  ConversionTarget target(*context);
  // Upstream's patterns offer OpenCL's instructions beside Vulkan's.
  target.addDynamicallyLegalDialect<spirv::SPIRVDialect>([](Operation *op) {
    return !op->getName().getStringRef().starts_with("spirv.CL.") &&
           !isa<spirv::OrderedOp, spirv::UnorderedOp>(op);
  });
  if (failed(applyFullConversion(shader.getFunction(), target,
                                 std::move(patterns))))
    return emitError(variant.getLoc()) << "expected a kernel generated for "
                                          "Vulkan, after --tile-split-vectors";

  // Every rounding that the program has must happen.
  shader.getFunction().walk([&](Operation *op) {
    if (isa<spirv::FAddOp, spirv::FSubOp, spirv::FMulOp>(op) &&
        !isa<spirv::CooperativeMatrixType>(op->getResult(0).getType()))
      op->setAttr("no_contraction", UnitAttr::get(context));
  });
  // A driver that unrolls a loop whose sums fill the registers spills them.
  constexpr int64_t kFewSums = 2;
  shader.getFunction().walk([&](spirv::LoopOp loop) {
    if (llvm::count_if(loop.getHeaderBlock()->getArgumentTypes(),
                       llvm::IsaPred<spirv::CooperativeMatrixType>) > kFewSums)
      loop.setLoopControl(spirv::LoopControl::DontUnroll);
  });
  return shader.finish();
}

namespace {
struct ConvertTileToSPIRV
    : smalti::impl::ConvertTileToSPIRVBase<ConvertTileToSPIRV> {
  void runOnOperation() override {
    for (plan::VariantOp variant : plan::getVariants(getOperation()))
      if (variant.isTiled() && failed(convert(variant)))
        return signalPassFailure();
  }
};
} // namespace
