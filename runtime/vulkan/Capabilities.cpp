#include "vulkan/Capabilities.h"

#include <algorithm>

using namespace smalti::runtime;
using namespace smalti::runtime::vulkan;

using BFloat16Features = vk::PhysicalDeviceShaderBfloat16FeaturesKHR;
using MatrixFeatures = vk::PhysicalDeviceCooperativeMatrixFeaturesKHR;

/// The type as MLIR spells it, or empty for one that no kernel uses.
static std::string getTypeName(vk::ComponentTypeKHR type, bool hasBFloat16) {
  switch (type) {
  case vk::ComponentTypeKHR::eFloat16:
    return "f16";
  case vk::ComponentTypeKHR::eBfloat16:
    return hasBFloat16 ? "bf16" : "";
  case vk::ComponentTypeKHR::eFloat32:
    return "f32";
  case vk::ComponentTypeKHR::eSint8:
    return "i8";
  case vk::ComponentTypeKHR::eUint8:
    return "ui8";
  case vk::ComponentTypeKHR::eSint32:
    return "i32";
  case vk::ComponentTypeKHR::eUint32:
    return "ui32";
  default:
    return "";
  }
}

std::string smalti::runtime::vulkan::formatShape(
    const vk::CooperativeMatrixPropertiesKHR &matrix) {
  return std::to_string(matrix.MSize) + "x" + std::to_string(matrix.NSize) +
         "x" + std::to_string(matrix.KSize);
}

/// Adds features such as "cooperative-matrix 16x8x32 i8 i8 i32".
static void describeMatrices(const vk::raii::PhysicalDevice &device,
                             bool hasBFloat16, Capabilities &capabilities) {
  for (const auto &shape : device.getCooperativeMatrixPropertiesKHR()) {
    std::array types = {getTypeName(shape.AType, hasBFloat16),
                        getTypeName(shape.BType, hasBFloat16),
                        getTypeName(shape.CType, hasBFloat16)};
    if (shape.scope != vk::ScopeKHR::eSubgroup ||
        shape.saturatingAccumulation || shape.CType != shape.ResultType ||
        std::ranges::any_of(types, &std::string::empty))
      continue;
    capabilities.matrices.push_back(shape);
    capabilities.description.features.insert(
        "cooperative-matrix " + formatShape(shape) + " " + types[0] + " " +
        types[1] + " " + types[2]);
  }
}

/// Streaming multiprocessors or compute units, or 0 where no extension tells.
static int64_t countCores(const vk::raii::PhysicalDevice &device,
                          const std::set<std::string> &extensions) {
  auto query = [&]<typename Properties>(uint32_t Properties::*count) {
    return device.getProperties2<vk::PhysicalDeviceProperties2, Properties>()
               .template get<Properties>().*
           count;
  };
  if (extensions.contains(vk::NVShaderSmBuiltinsExtensionName))
    return query(
        &vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV::shaderSMCount);
  if (extensions.contains(vk::AMDShaderCoreProperties2ExtensionName))
    return query(
        &vk::PhysicalDeviceShaderCoreProperties2AMD::activeComputeUnitCount);
  if (extensions.contains(vk::ARMShaderCoreBuiltinsExtensionName))
    return query(
        &vk::PhysicalDeviceShaderCoreBuiltinsPropertiesARM::shaderCoreCount);
  return 0;
}

Capabilities::Capabilities(const vk::raii::PhysicalDevice &device) {
  using Features10 = vk::PhysicalDeviceFeatures2;
  using Features11 = vk::PhysicalDeviceVulkan11Features;
  using Features12 = vk::PhysicalDeviceVulkan12Features;
  using Features13 = vk::PhysicalDeviceVulkan13Features;

  std::set<std::string> offeredExtensions;
  for (const auto &extension : device.enumerateDeviceExtensionProperties())
    offeredExtensions.insert(extension.extensionName);
  auto offered =
      device.getFeatures2<Features10, Features11, Features12, Features13>();
  auto [properties, properties11, properties12, properties13] =
      device.getProperties2<vk::PhysicalDeviceProperties2,
                            vk::PhysicalDeviceVulkan11Properties,
                            vk::PhysicalDeviceVulkan12Properties,
                            vk::PhysicalDeviceVulkan13Properties>();
  description.kind = "vulkan";
  description.model = properties.properties.deviceName.data();

  if (properties.properties.deviceType == vk::PhysicalDeviceType::eCpu)
    description.features.insert("software");

  // Vulkan 1.3 promises these.
  features.get<Features12>()
      .setBufferDeviceAddress(true)
      .setVulkanMemoryModel(true)
      .setVulkanMemoryModelDeviceScope(true);
  features.get<Features13>()
      .setSubgroupSizeControl(true)
      .setComputeFullSubgroups(true)
      .setMaintenance4(true);

  auto enable = [&](const char *name, vk::Bool32 &enabled, vk::Bool32 has) {
    enabled = has;
    if (has)
      description.features.insert(name);
  };
  auto enableIn = [&]<typename Group>(const char *name,
                                      vk::Bool32 Group::*feature) {
    enable(name, features.get<Group>().*feature, offered.get<Group>().*feature);
  };
  vk::PhysicalDeviceFeatures &core = features.get<Features10>().features;
  enable("int64", core.shaderInt64, offered.get().features.shaderInt64);
  enable("int16", core.shaderInt16, offered.get().features.shaderInt16);
  enable("float64", core.shaderFloat64, offered.get().features.shaderFloat64);
  enableIn("storage16", &Features11::storageBuffer16BitAccess);
  enableIn("storage8", &Features12::storageBuffer8BitAccess);
  enableIn("float16", &Features12::shaderFloat16);
  enableIn("int8", &Features12::shaderInt8);
  enableIn("dot-product", &Features13::shaderIntegerDotProduct);

  if (properties12.shaderRoundingModeRTEFloat32 &&
      properties12.roundingModeIndependence !=
          vk::ShaderFloatControlsIndependence::eNone)
    description.features.insert("round-to-even");
  if (properties12.shaderRoundingModeRTEFloat16 &&
      properties12.roundingModeIndependence ==
          vk::ShaderFloatControlsIndependence::eAll)
    description.features.insert("float16-round-to-even");
  if (properties12.shaderDenormPreserveFloat16 &&
      properties12.shaderSignedZeroInfNanPreserveFloat16 &&
      properties12.denormBehaviorIndependence ==
          vk::ShaderFloatControlsIndependence::eAll)
    description.features.insert("float16-subnormals");
  if (properties12.shaderSignedZeroInfNanPreserveFloat32)
    description.features.insert("special-values");

  // Cooperative-matrix kernels need to know their subgroup size.
  canRequireSubgroupSize = bool(properties13.requiredSubgroupSizeStages &
                                vk::ShaderStageFlagBits::eCompute);
  bool knowsSubgroupSize =
      canRequireSubgroupSize ||
      properties13.minSubgroupSize == properties13.maxSubgroupSize;
  bool hasBFloat16 = false;
  if (knowsSubgroupSize &&
      offeredExtensions.contains(vk::KHRCooperativeMatrixExtensionName) &&
      device.getFeatures2<Features10, MatrixFeatures>()
          .get<MatrixFeatures>()
          .cooperativeMatrix) {
    extensions.push_back(vk::KHRCooperativeMatrixExtensionName);
    features.get<MatrixFeatures>().setCooperativeMatrix(true);
    hasBFloat16 =
        offeredExtensions.contains(vk::KHRShaderBfloat16ExtensionName) &&
        device.getFeatures2<Features10, BFloat16Features>()
            .get<BFloat16Features>()
            .shaderBFloat16CooperativeMatrix;
    describeMatrices(device, hasBFloat16, *this);
  } else {
    features.unlink<MatrixFeatures>();
  }
  if (hasBFloat16) {
    extensions.push_back(vk::KHRShaderBfloat16ExtensionName);
    features.get<BFloat16Features>()
        .setShaderBFloat16Type(true)
        .setShaderBFloat16CooperativeMatrix(true);
  } else {
    features.unlink<BFloat16Features>();
  }
  maxBufferBytes = std::min(properties11.maxMemoryAllocationSize,
                            properties13.maxBufferSize);
  subgroupSize = properties11.subgroupSize;
  description.features.insert("subgroup-size " + std::to_string(subgroupSize));

  const vk::PhysicalDeviceLimits &limits = properties.properties.limits;
  uint32_t workgroupSize = std::min(limits.maxComputeWorkGroupInvocations,
                                    limits.maxComputeWorkGroupSize[0]);
  if (canRequireSubgroupSize)
    workgroupSize = std::min<uint64_t>(
        workgroupSize, uint64_t{properties13.maxComputeWorkgroupSubgroups} *
                           properties11.subgroupSize);
  description.limits = {{"workgroup-size", workgroupSize},
                        {"image-size", limits.maxImageDimension3D},
                        {"shared-bytes", limits.maxComputeSharedMemorySize},
                        {"push-constant-bytes", limits.maxPushConstantsSize}};
  if (int64_t cores = countCores(device, offeredExtensions))
    description.limits["cores"] = cores;
}
