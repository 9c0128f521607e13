// Plans that have a right checksum and pass FlatBuffers' verifier, but that no
// compiler would write.

#include "format/Container.h"
#include "format/Module_generated.h"
#include "smalti/error.hpp"

#include <gtest/gtest.h>

using namespace smalti;
using flatbuffers::Offset;

namespace {
/// One size, and one dispatch without buffers.
struct Plan {
  bool areSizesAligned = true;
  uint32_t kernelImages = 0;
};
} // namespace

static std::string writeFlatbuffer(const Plan &plan) {
  flatbuffers::FlatBufferBuilder out;
  // The builder works backwards from an aligned end.
  out.Pad(plan.areSizesAligned ? 0 : 4);
  out.StartVector(1, sizeof(format::Size), /*alignment=*/4);
  out.Pad(sizeof(format::Size));
  Offset<flatbuffers::Vector<const format::Size *>> sizes(out.EndVector(1));

  auto one = [&](auto table) { return out.CreateVector(&table, 1); };
  auto none = out.CreateVector(std::vector<uint32_t>()).o;
  auto name = out.CreateString("abacus");
  auto dispatch = format::CreateDispatch(
      out, none, none, one(format::CreateVariant(out, none)), none);
  auto function = format::CreateFunction(out, name, sizes, none, none, none,
                                         none, none, one(dispatch));
  auto kernel =
      format::CreateKernel(out, name, name, 0, 0, 0, plan.kernelImages);
  out.Align(alignof(format::Size));
  out.Finish(
      format::CreateModule(out, name, none, none, one(kernel), one(function)));
  return {reinterpret_cast<char *>(out.GetBufferPointer()), out.GetSize()};
}

/// The error from loading it, which a sound plan gets for its device.
static std::string load(const Plan &plan) {
  std::string file =
      std::string(sizeof(format::Header), 0) + writeFlatbuffer(plan);
  format::Header header{{}, format::kVersion, 0, file.size(), file.size()};
  format::kMagic.copy(header.magic.data(), header.magic.size());
  std::memcpy(file.data(), &header, sizeof header);
  header.checksum = format::computeChecksum(file);
  std::memcpy(file.data(), &header, sizeof header);

  smalti_device *opened = nullptr;
  check(smalti_device_open("cpu", 1, &opened));
  std::shared_ptr<smalti_device> device(opened, smalti_device_free);
  try {
    smalti_module *module = nullptr;
    check(smalti_module_load(opened, file.data(), file.size(), &module));
  } catch (const Error &error) {
    return error.what();
  }
  return "";
}

TEST(Verify, PassesASoundPlan) {
  EXPECT_EQ(load({}), "the module was compiled for abacus, not for cpu");
}

TEST(Verify, RefusesMisalignedSizes) {
  EXPECT_EQ(load({.areSizesAligned = false}),
            "the module is damaged: its plan is malformed");
}

TEST(Verify, RefusesAKernelThatIsNotGivenItsImages) {
  EXPECT_EQ(load({.kernelImages = 1}),
            "the module is damaged: a kernel variant is invalid");
}
