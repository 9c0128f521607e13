#include "Verify.h"

#include "format/Container.h"
#include "format/Module_generated.h"
#include "smalti/error.hpp"

#include <algorithm>
#include <cstring>

using namespace smalti;
using namespace smalti::runtime;

static void require(bool condition, const char *fault) {
  if (!condition)
    throw Error(SMALTI_DAMAGED_MODULE, "the module is damaged: ", fault);
}

FileParts runtime::verifyContainer(std::string_view file) {
  if (file.empty() || !file.starts_with(format::kMagic.substr(0, file.size())))
    throw Error(SMALTI_DAMAGED_MODULE, "this is not a .smalti file");
  format::Header header{};
  require(file.size() >= sizeof(header), "it is cut short");
  std::memcpy(&header, file.data(), sizeof(header));
  if (header.version != format::kVersion)
    throw Error(SMALTI_UNSUPPORTED, "the module has format version ",
                header.version, ", and this runtime reads version ",
                format::kVersion);
  require(file.size() >= header.fileBytes, "it is cut short");
  require(header.checksum == format::computeChecksum(file),
          "its checksum does not match");
  require(header.constantsOffset >= sizeof(header) &&
              header.constantsOffset <= file.size(),
          "its constants lie outside it");
  return {file.substr(sizeof(header), header.constantsOffset - sizeof(header)),
          file.substr(header.constantsOffset)};
}

static bool allBelow(const flatbuffers::Vector<uint32_t> &indices,
                     size_t count) {
  return std::all_of(indices.begin(), indices.end(),
                     [&](uint32_t index) { return index < count; });
}

static bool isValidSize(const format::Function &function, uint32_t position) {
  const format::Size &size = *function.sizes()->Get(position);
  auto lhs = static_cast<uint64_t>(size.lhs());
  auto rhs = static_cast<uint64_t>(size.rhs());
  if (size.op() == format::SizeOp::Constant)
    return true;
  if (size.op() == format::SizeOp::InputDim)
    return lhs < function.inputs()->size() &&
           rhs < function.inputs()->Get(lhs)->shape()->size();
  if (size.op() == format::SizeOp::InputValue)
    return lhs < function.inputs()->size() &&
           function.inputs()->Get(lhs)->dtype() == SMALTI_I64 &&
           function.inputs()->Get(lhs)->shape()->empty();
  return size.op() <= format::SizeOp::MAX && lhs < position && rhs < position;
}

static void verifyFunction(const format::Function &function, size_t kernelCount,
                           size_t constantBytes) {
  uint32_t sizeCount = function.sizes()->size();
  for (uint32_t i = 0; i < sizeCount; ++i)
    require(isValidSize(function, i), "a size expression is invalid");
  for (const format::Guard *guard : *function.guards())
    require(guard->lhs() < sizeCount && guard->rhs() < sizeCount,
            "a guard is invalid");

  size_t bufferCount = function.constants()->size();
  for (const auto *tensors :
       {function.inputs(), function.outputs(), function.temporaries()}) {
    bufferCount += tensors->size();
    for (const format::Tensor *tensor : *tensors)
      require(tensor->dtype() < SMALTI_DTYPE_COUNT &&
                  tensor->shape()->size() <= SMALTI_MAX_RANK &&
                  allBelow(*tensor->shape(), sizeCount) &&
                  (!tensor->image() || (tensor->image()->size() == 3 &&
                                        allBelow(*tensor->image(), sizeCount))),
              "a tensor type is invalid");
  }
  for (const format::Constant *constant : *function.constants())
    require(constant->offset() <= constantBytes &&
                constant->bytes() <= constantBytes - constant->offset() &&
                constant->offset() % format::kAlignment == 0,
            "a constant is misplaced");

  for (const format::Dispatch *dispatch : *function.dispatches()) {
    require(allBelow(*dispatch->buffers(), bufferCount) &&
                allBelow(*dispatch->sizes(), sizeCount) &&
                allBelow(*dispatch->product_sizes(), sizeCount) &&
                dispatch->stage() <= format::Stage::MAX,
            "a dispatch is invalid");
    for (const format::Variant *variant : *dispatch->variants())
      require(allBelow(*variant->conditions(), sizeCount) &&
                  variant->kernel() < kernelCount &&
                  variant->tasks() < sizeCount,
              "a kernel variant is invalid");
  }
}

void runtime::verifyPlan(const FileParts &parts) {
  require(parts.flatbuffer.size() < FLATBUFFERS_MAX_BUFFER_SIZE,
          "its plan is too large");
  const auto *bytes =
      reinterpret_cast<const uint8_t *>(parts.flatbuffer.data());
  flatbuffers::Verifier verifier(bytes, parts.flatbuffer.size());
  require(format::VerifyModuleBuffer(verifier), "its plan is malformed");

  const format::Module &module = *format::GetModule(bytes);
  for (const format::Function *function : *module.functions())
    verifyFunction(*function, module.kernels()->size(), parts.constants.size());
}
