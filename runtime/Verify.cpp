#include "Verify.h"

#include "Plan.h"
#include "format/Container.h"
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

/// FlatBuffers' verifier checks only the alignment of a vector's length.
template <typename Struct>
static bool isAligned(const flatbuffers::Vector<const Struct *> &structs) {
  return structs.empty() ||
         reinterpret_cast<uintptr_t>(structs.Data()) % alignof(Struct) == 0;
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

static size_t countImages(const format::Function &function,
                          const format::Dispatch &dispatch) {
  return std::count_if(dispatch.buffers()->begin(), dispatch.buffers()->end(),
                       [&](uint32_t buffer) {
                         const format::Tensor *tensor =
                             findTensor(function, buffer);
                         return tensor && tensor->image();
                       });
}

static void verifyFunction(const format::Module &module,
                           const format::Function &function,
                           size_t constantBytes) {
  require(isAligned(*function.sizes()) && isAligned(*function.constants()),
          "its plan is malformed");
  uint32_t sizeCount = function.sizes()->size();
  for (uint32_t i = 0; i < sizeCount; ++i)
    require(isValidSize(function, i), "a size expression is invalid");
  for (const format::Guard *guard : *function.guards())
    require(guard->lhs() < sizeCount && guard->rhs() < sizeCount,
            "a guard is invalid");

  for (const auto *tensors :
       {function.inputs(), function.outputs(), function.temporaries()})
    for (const format::Tensor *tensor : *tensors)
      require(tensor->dtype() < SMALTI_DTYPE_COUNT &&
                  tensor->shape()->size() <= SMALTI_MAX_RANK &&
                  allBelow(*tensor->shape(), sizeCount) &&
                  (!tensor->image() || (tensor->image()->size() == 3 &&
                                        allBelow(*tensor->image(), sizeCount))),
              "a tensor type is invalid");
  for (const format::Constant *constant : *function.constants())
    require(constant->offset() <= constantBytes &&
                constant->bytes() <= constantBytes - constant->offset() &&
                constant->offset() % format::kAlignment == 0,
            "a constant is misplaced");

  for (const format::Dispatch *dispatch : *function.dispatches()) {
    require(allBelow(*dispatch->buffers(), countBuffers(function)) &&
                allBelow(*dispatch->sizes(), sizeCount) &&
                allBelow(*dispatch->product_sizes(), sizeCount) &&
                dispatch->stage() <= format::Stage::MAX,
            "a dispatch is invalid");
    size_t images = countImages(function, *dispatch);
    for (const format::Variant *variant : *dispatch->variants())
      require(allBelow(*variant->conditions(), sizeCount) &&
                  variant->kernel() < module.kernels()->size() &&
                  module.kernels()->Get(variant->kernel())->images() ==
                      images &&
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
    verifyFunction(module, *function, parts.constants.size());
}
