#include "Shader.h"

#include "smalti/Dialect/Smalti/IR/Smalti.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/FormatVariadic.h"

#include <numeric>

using namespace smalti;
using spirv::Capability;
using spirv::StorageClass;

static constexpr int64_t kArgumentBytes = 8;

Type smalti::getWordsType(MLIRContext *context, int64_t words) {
  Type word = IntegerType::get(context, 32);
  return words == 1 ? word : VectorType::get(words, word);
}

static int64_t getBytes(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  return (vector ? vector.getNumElements() : 1) *
         getElementTypeOrSelf(type).getIntOrFloatBitWidth() / 8;
}

static Value getConstant(ImplicitLocOpBuilder &builder, Type type,
                         int64_t value) {
  return spirv::ConstantOp::create(builder, type,
                                   builder.getIntegerAttr(type, value));
}

/// A buffer's address, as a pointer to an array of `unit`.
static Type getBufferType(Type unit) {
  return spirv::PointerType::get(
      spirv::StructType::get(spirv::RuntimeArrayType::get(unit, getBytes(unit)),
                             /*offsetInfo=*/0),
      StorageClass::PhysicalStorageBuffer);
}

Shader::Shader(plan::VariantOp variant)
    : variant(variant), indexType(IntegerType::get(variant.getContext(),
                                                   variant.getIndexBits())) {
  Block &body = *variant.getBody();
  ImplicitLocOpBuilder builder(variant.getLoc(), variant.getContext());
  builder.createBlock(&variant.getRegion(), variant.getRegion().end());
  module = spirv::ModuleOp::create(
      builder, spirv::AddressingModel::PhysicalStorageBuffer64,
      spirv::MemoryModel::Vulkan);
  plan::YieldOp::create(builder);

  builder.setInsertionPointToStart(module.getBody());
  function = spirv::FuncOp::create(builder, variant.getEntryName(),
                                   builder.getFunctionType({}, {}));
  builder.setInsertionPointToStart(function.addEntryBlock());
  loadArguments(builder);
  declareImages();
  for (Operation &op : llvm::make_early_inc_range(body.without_terminator())) {
    if (auto alloc = dyn_cast<tile::AllocOp>(op))
      addShared(builder, alloc);
    else
      op.moveBefore(&function.front(), function.front().end());
  }
  spirv::ReturnOp::create(builder);
}

spirv::GlobalVariableOp Shader::addGlobal(StringRef name, Type type,
                                          StorageClass storage) {
  OpBuilder builder(function);
  return spirv::GlobalVariableOp::create(
      builder, function.getLoc(),
      TypeAttr::get(spirv::PointerType::get(type, storage)),
      builder.getStringAttr(name));
}

void Shader::loadArguments(ImplicitLocOpBuilder &builder) {
  SmallVector<Type> members(variant.getKernel().getNumBuffers(),
                            getBufferType(builder.getI32Type()));
  members.append(variant.getKernel().getNumSizes() + 1, indexType);
  SmallVector<spirv::StructType::OffsetInfo> offsets;
  for (size_t index : llvm::seq(members.size()))
    offsets.push_back(index * kArgumentBytes);
  Value arguments = spirv::AddressOfOp::create(
      builder, addGlobal("arguments", spirv::StructType::get(members, offsets),
                         StorageClass::PushConstant));

  auto load = [&](int64_t index) -> Value {
    return spirv::LoadOp::create(
        builder, spirv::AccessChainOp::create(
                     builder, arguments,
                     getConstant(builder, builder.getI32Type(), index)));
  };
  for (BlockArgument argument : variant.getRegion().getArguments()) {
    Value value = load(argument.getArgNumber());
    if (argument.getType().isIndex())
      argument.replaceAllUsesWith(
          arith::IndexCastUIOp::create(builder, argument.getType(), value));
    else
      pointers[argument] = value;
  }
  firstTask = load(std::ssize(members) - 1);
}

/// They are bound in the order of the kernel's buffers, and seen as bits.
void Shader::declareImages() {
  for (auto [memory, type] : llvm::zip(variant.getRegion().getArguments(),
                                       variant.getKernel().getBufferTypes())) {
    if (!smalti::getImage(type))
      continue;
    auto image = spirv::ImageType::get(
        getWordsType(type.getContext(), 1), spirv::Dim::Dim3D,
        spirv::ImageDepthInfo::NoDepth, spirv::ImageArrayedInfo::NonArrayed,
        spirv::ImageSamplingInfo::SingleSampled,
        spirv::ImageSamplerUseInfo::NoSampler,
        type.getElementType().isF16() ? spirv::ImageFormat::Rgba16ui
                                      : spirv::ImageFormat::Rgba32ui);
    spirv::GlobalVariableOp global =
        addGlobal("image" + std::to_string(images.size()), image,
                  StorageClass::UniformConstant);
    global.setDescriptorSet(0);
    global.setBinding(images.size());
    images[memory] = global;
  }
}

Value Shader::getImage(ImplicitLocOpBuilder &builder, Value memory) const {
  spirv::GlobalVariableOp global = images.lookup(memory);
  if (!global)
    return nullptr;
  return spirv::LoadOp::create(builder,
                               spirv::AddressOfOp::create(builder, global));
}

void Shader::addShared(ImplicitLocOpBuilder &builder, tile::AllocOp alloc) {
  int64_t bytes = tile::kChunkBytes;
  auto allow = [&](auto access, Type element) {
    bytes = std::gcd(bytes, access.getScale() * getBytes(element));
  };
  for (Operation *user : alloc->getUsers())
    TypeSwitch<Operation *>(user)
        .Case<tile::LoadOp, tile::FragmentLoadOp>(
            [&](auto op) { allow(op, op.getType().getElementType()); })
        .Case<tile::StoreOp, tile::FragmentStoreOp>([&](auto op) {
          allow(op, op.getValue().getType().getElementType());
        })
        .Default([&](Operation *) { bytes = 1; });
  int64_t words = std::max<int64_t>(bytes / 4, 1);
  Type unit = getWordsType(alloc.getContext(), words);
  uint64_t count = llvm::divideCeil(alloc.getBytes(), getBytes(unit));
  pointers[alloc] = spirv::AddressOfOp::create(
      builder,
      addGlobal("shared" + std::to_string(sharedWords.size()),
                spirv::ArrayType::get(unit, count), StorageClass::Workgroup));
  sharedWords[alloc] = words;
  sharedBytes += static_cast<int64_t>(count) * getBytes(unit);
}

int64_t Shader::getSharedWords(Value memory) const {
  return sharedWords.lookup(memory);
}

Value Shader::toIndex(ImplicitLocOpBuilder &builder, Value word) const {
  if (word.getType() == indexType)
    return word;
  return spirv::UConvertOp::create(builder, indexType, word);
}

Value Shader::getId(ImplicitLocOpBuilder &builder, tile::IdKind kind) {
  constexpr std::array kBuiltIns = {
      spirv::BuiltIn::WorkgroupId, spirv::BuiltIn::LocalInvocationIndex,
      spirv::BuiltIn::SubgroupId, spirv::BuiltIn::SubgroupLocalInvocationId};
  spirv::BuiltIn builtIn = kBuiltIns[static_cast<size_t>(kind)];
  bool isTask = kind == tile::IdKind::Task;
  spirv::GlobalVariableOp &global = builtins[builtIn];
  if (!global) {
    global = addGlobal(stringifyBuiltIn(builtIn),
                       getWordsType(builder.getContext(), isTask ? 3 : 1),
                       StorageClass::Input);
    global.setBuiltIn(stringifyBuiltIn(builtIn));
  }
  Value id = spirv::LoadOp::create(builder,
                                   spirv::AddressOfOp::create(builder, global));
  if (!isTask)
    return toIndex(builder, id);
  id = spirv::CompositeExtractOp::create(builder, id, ArrayRef<int32_t>{0});
  return spirv::IAddOp::create(builder, toIndex(builder, id), firstTask);
}

Value Shader::getPointer(ImplicitLocOpBuilder &builder, Value memory,
                         Value index, Type unit) {
  Value base = pointers[memory];
  if (getSharedWords(memory) != 0)
    return spirv::AccessChainOp::create(builder, base, index);

  Type type = getBufferType(unit);
  Value zero = getConstant(builder, builder.getI32Type(), 0);
  if (indexType.getWidth() == 64) {
    // A driver may work out an access chain's offset in 32 bits.
    Value offset = spirv::IMulOp::create(
        builder, index, getConstant(builder, indexType, getBytes(unit)));
    Value address = spirv::IAddOp::create(
        builder, spirv::ConvertPtrToUOp::create(builder, indexType, base),
        offset);
    base = spirv::ConvertUToPtrOp::create(builder, type, address);
    index = zero;
  } else if (base.getType() != type) {
    base = spirv::BitcastOp::create(builder, type, base);
  }
  return spirv::AccessChainOp::create(builder, base, ValueRange{zero, index});
}

std::pair<spirv::MemoryAccessAttr, IntegerAttr>
Shader::getAccess(Value memory, Type unit) const {
  Builder builder(memory.getContext());
  // Under Vulkan's memory model, barriers order only non-private accesses.
  if (getSharedWords(memory) != 0)
    return {builder.getAttr<spirv::MemoryAccessAttr>(
                spirv::MemoryAccess::NonPrivatePointer),
            nullptr};
  return {
      builder.getAttr<spirv::MemoryAccessAttr>(spirv::MemoryAccess::Aligned),
      builder.getI32IntegerAttr(static_cast<int32_t>(getBytes(unit)))};
}

namespace {
/// What a shader needs, as SPIR-V and as a device description name it.
struct Needs {
  plan::TargetAttr target;
  llvm::SetVector<Capability> capabilities;
  llvm::SetVector<spirv::Extension> extensions;
  std::set<std::string> features;
  bool computesFloats = false, readsHalves = false, roundsHalves = false;

  void add(Capability capability, StringRef feature) {
    capabilities.insert(capability);
    if (!feature.empty())
      features.insert(feature.str());
  }

  void addType(Type type) {
    if (auto matrix = dyn_cast<spirv::CooperativeMatrixType>(type)) {
      add(Capability::CooperativeMatrixKHR, "");
      extensions.insert(spirv::Extension::SPV_KHR_cooperative_matrix);
      if (matrix.getElementType().isF16())
        add(Capability::Float16, "float16");
      if (matrix.getElementType().isInteger(8))
        add(Capability::Int8, "int8");
      if (matrix.getElementType().isBF16()) {
        add(Capability::BFloat16TypeKHR, "");
        add(Capability::BFloat16CooperativeMatrixKHR, "");
        extensions.insert(spirv::Extension::SPV_KHR_bfloat16);
      }
      return;
    }
    Type element = getElementTypeOrSelf(type);
    // Casting a pointer to narrow integers counts as computing with them.
    if (element.isInteger(8)) {
      add(Capability::StorageBuffer8BitAccess, "storage8");
      add(Capability::Int8, "int8");
    }
    if (element.isInteger(16)) {
      add(Capability::StorageBuffer16BitAccess, "storage16");
      add(Capability::Int16, "int16");
    }
    if (element.isF16())
      add(Capability::Float16, "float16");
    if (element.isInteger(64))
      add(Capability::Int64, "int64");
    if (element.isF64())
      add(Capability::Float64, "float64");
  }

  void addOp(Operation *op) {
    llvm::for_each(op->getResultTypes(), [&](Type type) { addType(type); });
    if (isa<spirv::FConvertOp, spirv::FSubOp, spirv::FMulOp>(op)) {
      roundsHalves |= getElementTypeOrSelf(op->getResult(0)).isF16();
      readsHalves |= getElementTypeOrSelf(op->getOperand(0)).isF16();
    }
    if (isa<spirv::SDotOp>(op)) {
      add(Capability::DotProduct, "dot-product");
      add(Capability::DotProductInput4x8BitPacked, "");
    }
    bool comparesFloats =
        op->getNumResults() == 1 && op->getNumOperands() != 0 &&
        getElementTypeOrSelf(op->getResult(0)).isInteger(1) &&
        isa<FloatType>(getElementTypeOrSelf(op->getOperand(0)));
    computesFloats |=
        comparesFloats ||
        isa<spirv::FAddOp, spirv::FSubOp, spirv::FMulOp, spirv::FDivOp,
            spirv::FNegateOp, spirv::ConvertSToFOp, spirv::ConvertUToFOp>(op);
    if (isa<spirv::AtomicOrOp>(op))
      add(Capability::VulkanMemoryModelDeviceScope, "");
    if (auto product = dyn_cast<spirv::KHRCooperativeMatrixMulAddOp>(op)) {
      auto lhs = cast<spirv::CooperativeMatrixType>(product.getA().getType());
      auto rhs = cast<spirv::CooperativeMatrixType>(product.getB().getType());
      auto sum = cast<spirv::CooperativeMatrixType>(product.getType());
      features.insert(llvm::formatv(
          "cooperative-matrix {0}x{1}x{2} {3} {4} {5}", lhs.getRows(),
          rhs.getColumns(), lhs.getColumns(), lhs.getElementType(),
          rhs.getElementType(), getScalarType(sum.getElementType())));
      if (product.getA().getDefiningOp<spirv::CompositeInsertOp>()) {
        StringRef order =
            target
                .getFragmentOrder(
                    lhs.getElementType(),
                    {lhs.getRows(), rhs.getColumns(), lhs.getColumns()})
                .feature;
        features.insert(order.empty() ? "fragment-order" : order.str());
      }
    }
  }
};
} // namespace

LogicalResult Shader::finish() {
  plan::TargetAttr target = plan::getTarget(variant);
  if (!target)
    return failure();
  ImplicitLocOpBuilder builder(variant.getLoc(), variant.getContext());
  builder.setInsertionPointToEnd(module.getBody());
  SmallVector<Attribute> interface;
  for (auto global : module.getOps<spirv::GlobalVariableOp>())
    interface.push_back(SymbolRefAttr::get(global));
  spirv::EntryPointOp::create(builder, spirv::ExecutionModel::GLCompute,
                              function, interface);
  auto workgroupSize = static_cast<int32_t>(variant.getWorkgroupSize());
  spirv::ExecutionModeOp::create(builder, function,
                                 spirv::ExecutionMode::LocalSize,
                                 ArrayRef{workgroupSize, 1, 1});

  Needs needs;
  needs.target = target;
  for (Capability capability :
       {Capability::Shader, Capability::VulkanMemoryModel,
        Capability::PhysicalStorageBufferAddresses})
    needs.add(capability, "");
  if (variant.getSubgroupSize() != 0)
    needs.add(Capability::GroupNonUniform,
              "subgroup-size " + std::to_string(variant.getSubgroupSize()));
  function.walk([&](Operation *op) { needs.addOp(op); });
  // Vulkan lets a device round toward zero, or assume away NaN, unless asked.
  using Mode = spirv::ExecutionMode;
  auto askFor = [&](StringRef feature, Capability capability, Mode mode,
                    int32_t width) {
    if (!target.has(feature))
      return;
    needs.add(capability, feature);
    spirv::ExecutionModeOp::create(builder, function, mode, ArrayRef(width));
  };
  if (needs.computesFloats) {
    askFor("round-to-even", Capability::RoundingModeRTE, Mode::RoundingModeRTE,
           32);
    askFor("special-values", Capability::SignedZeroInfNanPreserve,
           Mode::SignedZeroInfNanPreserve, 32);
  }
  if (needs.roundsHalves)
    askFor("float16-round-to-even", Capability::RoundingModeRTE,
           Mode::RoundingModeRTE, 16);
  if (needs.readsHalves || needs.roundsHalves) {
    askFor("float16-subnormals", Capability::DenormPreserve,
           Mode::DenormPreserve, 16);
    askFor("float16-subnormals", Capability::SignedZeroInfNanPreserve,
           Mode::SignedZeroInfNanPreserve, 16);
  }
  module.setVceTripleAttr(spirv::VerCapExtAttr::get(
      spirv::Version::V_1_6, needs.capabilities.getArrayRef(),
      needs.extensions.getArrayRef(), variant.getContext()));

  variant.setFeaturesAttr(builder.getStrArrayAttr(
      SmallVector<StringRef>(needs.features.begin(), needs.features.end())));
  auto limit = [&](StringRef name, int64_t value) {
    return builder.getNamedAttr(name, builder.getI64IntegerAttr(value));
  };
  variant.setLimitsAttr(
      builder.getDictionaryAttr({limit("shared-bytes", sharedBytes),
                                 limit("workgroup-size", workgroupSize)}));
  variant.getRegion().front().erase();
  for (const std::string &feature : needs.features)
    if (!target.has(feature))
      return emitError(variant.getLoc())
             << "this op's types need the feature '" << feature << "', which "
             << target.getModel() << " lacks";
  return success();
}
