// Python and .npy files give a 4-bit element a byte; here they are packed.

#include "smalti/Driver/Driver.h"

#include <gtest/gtest.h>

#include <array>
#include <numeric>

static constexpr const char *kProgram = R"(
  func.func @narrow(%x: tensor<?xf32>) -> tensor<?xui4> {
    %y = smalti.reorder %x : tensor<?xf32> -> tensor<?xui4>
    return %y : tensor<?xui4>
  }
  func.func @widen(%x: tensor<?xui4>) -> tensor<?xf32> {
    %y = smalti.reorder %x : tensor<?xui4> -> tensor<?xf32>
    return %y : tensor<?xf32>
  })";

TEST(Nibbles, TheEvenElementIsTheLowOne) {
  for (const char *device : {"cpu", "vulkan", "reference"}) {
    auto program = smalti::Device(device, 0).load({"program", kProgram}, {});
    for (int64_t count : {16, 15}) {
      SCOPED_TRACE(device + (", " + std::to_string(count)));
      std::vector<float> values(count), back(count);
      std::iota(values.begin(), values.end(), 0.0F);
      std::array<uint8_t, 8> bytes{};
      bytes.fill(0xAA);
      std::array<smalti_tensor, 1> wide = {
          {{SMALTI_F32, 1, {count}, values.data(), nullptr}}};
      std::array<smalti_tensor, 1> packed = {
          {{SMALTI_UI4, 1, {count}, bytes.data(), nullptr}}};

      program->getFunction("narrow")->invoke(wide, packed);
      uint8_t last = count == 16 ? 0xFE : 0x0E;
      EXPECT_EQ(bytes, (std::array<uint8_t, 8>{0x10, 0x32, 0x54, 0x76, 0x98,
                                               0xBA, 0xDC, last}));
      wide[0].data = back.data();
      program->getFunction("widen")->invoke(packed, wide);
      EXPECT_EQ(back, values);
    }
  }
}
