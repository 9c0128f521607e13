#include "smalti/Dialect/Plan/IR/Plan.h"
#include "smalti/Dialect/Tile/IR/Tile.h"
#include "smalti/Passes.h"
#include "smalti/Support/Expr.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/LLVMCommon/Pattern.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/LLVMIR/FunctionCallUtils.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace smalti {
#define GEN_PASS_DEF_CONVERTTILETOLLVM
#include "smalti/Passes.h.inc"
} // namespace smalti

using namespace smalti;

/// `memory` advanced by `index * step` bytes.
static Value getAddress(OpBuilder &builder, Location loc, Value memory,
                        Value index, int64_t step = 1) {
  return LLVM::GEPOp::create(
      builder, loc, memory.getType(),
      LLVM::LLVMArrayType::get(builder.getI8Type(), step), memory, index);
}

namespace {

// The caller's arrays may have any alignment.

struct LowerLoad : ConvertOpToLLVMPattern<tile::LoadOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;
  LogicalResult
  matchAndRewrite(tile::LoadOp op, OpAdaptor operands,
                  ConversionPatternRewriter &rewriter) const override {
    int64_t bits = op.getType().getElementTypeBitWidth();
    if (bits % 8 != 0)
      return rewriter.notifyMatchFailure(op, "elements are not whole bytes");
    rewriter.replaceOpWithNewOp<LLVM::LoadOp>(
        op, op.getType(),
        getAddress(rewriter, op.getLoc(), operands.getMemory(),
                   operands.getIndex(), op.getScale() * bits / 8),
        /*alignment=*/1);
    return success();
  }
};

struct LowerStore : ConvertOpToLLVMPattern<tile::StoreOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;
  LogicalResult
  matchAndRewrite(tile::StoreOp op, OpAdaptor operands,
                  ConversionPatternRewriter &rewriter) const override {
    int64_t bits = op.getValue().getType().getElementTypeBitWidth();
    if (bits % 8 != 0)
      return rewriter.notifyMatchFailure(op, "elements are not whole bytes");
    rewriter.replaceOpWithNewOp<LLVM::StoreOp>(
        op, operands.getValue(),
        getAddress(rewriter, op.getLoc(), operands.getMemory(),
                   operands.getIndex(), op.getScale() * bits / 8),
        /*alignment=*/1);
    return success();
  }
};

struct LowerPrefetch : ConvertOpToLLVMPattern<tile::PrefetchOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;
  LogicalResult
  matchAndRewrite(tile::PrefetchOp op, OpAdaptor operands,
                  ConversionPatternRewriter &rewriter) const override {
    rewriter.replaceOpWithNewOp<LLVM::Prefetch>(
        op,
        getAddress(rewriter, op.getLoc(), operands.getMemory(),
                   operands.getOffset()),
        /*rw=*/0, /*hint=*/3, /*cache=*/1);
    return success();
  }
};

/// Flips just the bits that differ, which no other task touches.
struct LowerStoreBits : ConvertOpToLLVMPattern<tile::StoreBitsOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;
  LogicalResult
  matchAndRewrite(tile::StoreBitsOp op, OpAdaptor operands,
                  ConversionPatternRewriter &rewriter) const override {
    if (!op.getValue().getType().isInteger(8))
      return rewriter.notifyMatchFailure(op, "a wider word may be misaligned");
    ImplicitLocOpBuilder builder(op.getLoc(), rewriter);
    Value address = getAddress(builder, op.getLoc(), operands.getMemory(),
                               operands.getIndex());
    auto old = LLVM::LoadOp::create(builder, builder.getI8Type(), address,
                                    /*alignment=*/1);
    old.setOrdering(LLVM::AtomicOrdering::monotonic);
    Value flips = LLVM::AndOp::create(
        builder, LLVM::XOrOp::create(builder, old, operands.getValue()),
        operands.getMask());
    LLVM::AtomicRMWOp::create(builder, LLVM::AtomicBinOp::_xor, address, flips,
                              LLVM::AtomicOrdering::monotonic);
    rewriter.eraseOp(op);
    return success();
  }
};

/// pshufb looks up 16 entries, and gives 0 for a negative index. With the index
/// lowered by 16 at each step, an entry is the XOR of the steps that reach it.
struct LowerLookup : ConvertOpToLLVMPattern<tile::LookupOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;
  LogicalResult
  matchAndRewrite(tile::LookupOp op, OpAdaptor operands,
                  ConversionPatternRewriter &rewriter) const override {
    constexpr int kStep = 16, kHalf = 128;
    ImplicitLocOpBuilder builder(op.getLoc(), rewriter);
    auto given = dyn_cast<VectorType>(op.getType());
    int64_t count = given ? given.getNumElements() : 1,
            lanes = count > 32 ? 64 : 32;
    if (count > lanes)
      return rewriter.notifyMatchFailure(op, "longer than a register");
    auto resize = [&](Value vector, int64_t from, int64_t to) -> Value {
      auto mask = llvm::to_vector(llvm::seq(std::min(from, to)));
      mask.resize(to, 0);
      return vector::ShuffleOp::create(builder, vector, vector, mask);
    };
    Expr bytes(builder, resize(builder.createOrFold<vector::BroadcastOp>(
                                   VectorType::get(count, builder.getI8Type()),
                                   operands.getValue()),
                               count, lanes));
    auto type = VectorType::get(lanes, builder.getI8Type());

    auto lookUpHalf = [&](ArrayRef<int8_t> table) {
      Expr found = bytes.like(0);
      for (int first = 0; first < kHalf; first += kStep) {
        SmallVector<int8_t> changes;
        for (int64_t lane : llvm::seq(lanes)) {
          int64_t at = first + (lane % kStep);
          changes.push_back(table[at] ^ (first == 0 ? 0 : table[at - kStep]));
        }
        if (llvm::all_of(changes, std::logical_not()))
          continue;
        Value step = arith::ConstantOp::create(
            builder, DenseElementsAttr::get(type, ArrayRef(changes)));
        found = found ^ LLVM::CallIntrinsicOp::create(
                            builder, type,
                            builder.getStringAttr(
                                lanes == 64 ? "llvm.x86.avx512.pshuf.b.512"
                                            : "llvm.x86.avx2.pshuf.b"),
                            ValueRange{step, (bytes & (kHalf - 1)) - first})
                            .getResult(0);
      }
      return found;
    };
    Value result =
        resize(lookUpHalf(op.getTable().take_front(kHalf))
                   .replacedIf(bytes.lessSigned(0),
                               lookUpHalf(op.getTable().take_back(kHalf))),
               lanes, count);
    rewriter.replaceOp(
        op, given ? result : vector::ExtractOp::create(builder, result, 0));
    return success();
  }
};

struct LowerSaturate : ConvertOpToLLVMPattern<tile::SaturateOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;
  LogicalResult
  matchAndRewrite(tile::SaturateOp op, OpAdaptor operands,
                  ConversionPatternRewriter &rewriter) const override {
    ImplicitLocOpBuilder builder(op.getLoc(), rewriter);
    auto pack = [&](StringRef name, Type type, ValueRange pair) {
      return LLVM::CallIntrinsicOp::create(
                 builder, type, builder.getStringAttr("llvm.x86.avx2." + name),
                 pair)
          .getResult(0);
    };
    Type halves = VectorType::get(16, builder.getI16Type());
    Value low = pack("packssdw", halves, operands.getOperands().take_front(2));
    Value high = pack("packssdw", halves, operands.getOperands().take_back(2));
    Value bytes = pack(op.getIsUnsigned() ? "packuswb" : "packsswb",
                       op.getType(), {low, high});
    // Each 16 bytes now hold four lanes of each operand: a 4x4 transpose away.
    SmallVector<int64_t> mask;
    for (int64_t byte : llvm::seq(32))
      mask.push_back((byte / 16 * 16) + (byte % 4 * 4) + (byte % 16 / 4));
    rewriter.replaceOpWithNewOp<vector::ShuffleOp>(op, bytes, bytes, mask);
    return success();
  }
};

struct LowerUkernel : ConvertOpToLLVMPattern<tile::UkernelOp> {
  using ConvertOpToLLVMPattern::ConvertOpToLLVMPattern;
  LogicalResult
  matchAndRewrite(tile::UkernelOp op, OpAdaptor operands,
                  ConversionPatternRewriter &rewriter) const override {
    SmallVector<Value> arguments;
    for (auto [memory, offset] :
         llvm::zip_equal(operands.getMemories(), operands.getOffsets()))
      arguments.push_back(getAddress(rewriter, op.getLoc(), memory, offset));
    llvm::append_range(arguments, operands.getNumbers());
    FailureOr<LLVM::LLVMFuncOp> callee = LLVM::lookupOrCreateFn(
        rewriter, op->getParentOfType<ModuleOp>(), op.getCallee(),
        llvm::to_vector(ValueRange(arguments).getTypes()), getVoidType());
    if (failed(callee))
      return rewriter.notifyMatchFailure(op, "the callee's name is taken");
    rewriter.replaceOpWithNewOp<LLVM::CallOp>(op, *callee, arguments);
    return success();
  }
};

} // namespace

/// Moves the variant's body into `void entry(const uint64_t *arguments, void
/// *scratch, uint64_t task)`, in a module that becomes the variant's body.
static LLVM::LLVMFuncOp createEntry(plan::VariantOp variant) {
  Block &body = *variant.getBody();
  ImplicitLocOpBuilder builder(variant.getLoc(), variant.getContext());
  builder.createBlock(&variant.getRegion(), variant.getRegion().end());
  auto module = ModuleOp::create(builder, variant.getLoc());
  plan::YieldOp::create(builder);

  builder.setInsertionPointToStart(module.getBody());
  Type pointer = builder.getType<LLVM::LLVMPointerType>(),
       i64 = builder.getI64Type();
  auto function = LLVM::LLVMFuncOp::create(
      builder, variant.getEntryName(),
      LLVM::LLVMFunctionType::get(builder.getType<LLVM::LLVMVoidType>(),
                                  {pointer, pointer, i64}));
  function.setArgAttr(1, LLVM::LLVMDialect::getNoAliasAttrName(),
                      builder.getUnitAttr());
  Block *entry = function.addEntryBlock(builder);
  builder.setInsertionPointToStart(entry);
  auto replace = [&](Value old, Value converted) {
    old.replaceAllUsesWith(
        UnrealizedConversionCastOp::create(builder, old.getType(), converted)
            .getResult(0));
  };
  auto advance = [&](Value base, int64_t bytes) {
    return getAddress(builder, variant.getLoc(), base,
                      LLVM::ConstantOp::create(builder, i64, bytes));
  };

  for (BlockArgument argument : body.getArguments())
    replace(argument, LLVM::LoadOp::create(
                          builder, argument.getType().isIndex() ? i64 : pointer,
                          advance(entry->getArgument(0),
                                  argument.getArgNumber() * sizeof(uint64_t))));
  int64_t scratchBytes = 0;
  body.walk([&](Operation *op) {
    if (auto alloc = dyn_cast<tile::AllocOp>(op)) {
      replace(alloc, advance(entry->getArgument(1), scratchBytes));
      scratchBytes += llvm::alignTo(alloc.getBytes(), tile::kCacheLineBytes);
      alloc.erase();
    } else if (auto id = dyn_cast<tile::IdOp>(op);
               id && id.getKind() == tile::IdKind::Task) {
      replace(id, entry->getArgument(2));
      id.erase();
    }
  });
  variant.setScratchBytes(scratchBytes);

  body.back().erase();
  entry->getOperations().splice(entry->end(), body.getOperations());
  LLVM::ReturnOp::create(builder, ValueRange());
  body.erase();
  return function;
}

static LogicalResult convert(plan::VariantOp variant) {
  MLIRContext *context = variant.getContext();
  LLVMTypeConverter types(context);
  types.addConversion(
      [&](tile::MemoryType) { return LLVM::LLVMPointerType::get(context); });
  RewritePatternSet patterns(context);
  populateSCFToControlFlowConversionPatterns(patterns);
  arith::populateArithToLLVMConversionPatterns(types, patterns);
  cf::populateControlFlowToLLVMConversionPatterns(types, patterns);
  ub::populateUBToLLVMConversionPatterns(types, patterns);
  populateMathToLLVMConversionPatterns(types, patterns);
  populateVectorToLLVMConversionPatterns(types, patterns);
  patterns.add<LowerLoad, LowerStore, LowerStoreBits, LowerPrefetch,
               LowerLookup, LowerSaturate, LowerUkernel>(types);

  ConversionTarget target(*context);
  target.addLegalDialect<LLVM::LLVMDialect>();
  target.addLegalOp<UnrealizedConversionCastOp>();
  LLVM::LLVMFuncOp function = createEntry(variant);
  if (failed(applyFullConversion(function, target, std::move(patterns))))
    return failure();
  SmallVector<UnrealizedConversionCastOp> casts;
  function.walk(
      [&](UnrealizedConversionCastOp cast) { casts.push_back(cast); });
  reconcileUnrealizedCasts(casts);
  return success();
}

namespace {
struct ConvertTileToLLVM
    : smalti::impl::ConvertTileToLLVMBase<ConvertTileToLLVM> {
  void runOnOperation() override {
    for (plan::VariantOp variant : plan::getVariants(getOperation()))
      if (variant.isTiled() && failed(convert(variant))) {
        emitError(variant.getLoc())
            << "expected a kernel generated for a CPU, after "
               "--tile-expand-conversions and --tile-expand-nibbles";
        return signalPassFailure();
      }
  }
};
} // namespace
