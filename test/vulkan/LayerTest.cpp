// The C API on Vulkan devices that fail, or that are unlike lavapipe.

#include "Layer.h"
#include "../unit/RuntimeFixture.h"

#include <unistd.h>

#include <cstdlib>
#include <numeric>

static constexpr const char *kTextures = R"(
  !rows = tensor<?x4xf32, #smalti.texture<"W">>
  func.func @main(%a: !rows, %b: !rows) -> !rows {
    %y = smalti.binary add %a, %b : !rows, !rows -> !rows
    return %y : !rows
  })";

namespace {

/// Gives a variable of the environment another value for a while.
class Override {
public:
  Override(const char *name, const std::string &value) : name(name) {
    if (const char *found = getenv(name))
      original = found;
    setenv(name, value.c_str(), /*overwrite=*/1);
  }
  Override(const Override &) = delete;
  ~Override() {
    original ? setenv(name, original->c_str(), /*overwrite=*/1)
             : unsetenv(name);
  }

private:
  const char *name;
  std::optional<std::string> original;
};

std::string prepend(const char *item, const char *variable) {
  const char *rest = getenv(variable);
  return item + (rest ? ":" + std::string(rest) : "");
}

/// The layer comes before any others, so that they see only calls that happen.
class Layered : public Weights {
protected:
  /// Each test opens the device, once it has said what that is to be.
  void SetUp() override { layer = {}; }

  void openAs(VkPhysicalDeviceType type, bool isCoherent) {
    layer.type = type;
    layer.isCoherent = isCoherent;
    open();
  }

  void expectSumOfTextures(smalti_call *own, int64_t rows) {
    Floats a(rows * kColumns), b(a.size(), 2), y(a.size()), expected(a.size());
    std::iota(a.begin(), a.end(), 0);
    std::iota(expected.begin(), expected.end(), 2);
    auto texture = [&](Floats &values) {
      return smalti_tensor{SMALTI_F32, 3, {rows, 1, 4}, values.data(), nullptr};
    };
    std::array inputs = {texture(a), texture(b)};
    smalti_tensor output = texture(y);
    check(smalti_call_invoke(own, inputs.data(), 2, &output, 1));
    EXPECT_EQ(y, expected);
  }

  /// Runs `body` with memory running out at each of its Vulkan calls in turn,
  /// and after each failure `recover`, with memory to spare.
  static void failEachCall(const std::function<void()> &body,
                           const std::function<void()> &recover) {
    int64_t calls = 0;
    for (bool failed = true; failed; ++calls) {
      SCOPED_TRACE("after " + std::to_string(calls) + " calls");
      layer.callsLeft = calls;
      layer.failure = calls % 2 ? VK_ERROR_OUT_OF_DEVICE_MEMORY
                                : VK_ERROR_OUT_OF_HOST_MEMORY;
      try {
        body();
        failed = false;
      } catch (const smalti::Error &error) {
        ASSERT_EQ(error.code, SMALTI_OUT_OF_MEMORY) << error.what();
      }
      layer.callsLeft = INT64_MAX;
      recover();
    }
    EXPECT_GT(calls, 5);
  }

  Override path{"VK_ADD_LAYER_PATH",
                prepend(SMALTI_LAYER_FOLDER, "VK_ADD_LAYER_PATH")},
      layers{"VK_INSTANCE_LAYERS",
             prepend("VK_LAYER_SMALTI_test", "VK_INSTANCE_LAYERS")},
      driver{"VK_LOADER_DRIVERS_SELECT", "*lvp*"},
      // Without this, no access by a kernel counts towards a hazard.
      shaders{"VK_KHRONOS_VALIDATION_SYNCVAL_SHADER_ACCESSES_HEURISTIC",
              "true"};
};

} // namespace

TEST_P(Layered, OpeningRunsOutOfMemory) {
  failEachCall(
      [] {
        smalti_device *opened = nullptr;
        check(smalti_device_open("vulkan", 0, &opened));
        smalti_device_free(opened);
      },
      [] {});
}

TEST_P(Layered, LoadingAndBindingRunOutOfMemory) {
  openAs(VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU, /*isCoherent=*/true);
  OwnedCall earlier = bindRhs(5);
  const std::string &file = getFile("vulkan", program);
  failEachCall(
      [&] {
        smalti_module *loaded = nullptr;
        check(smalti_module_load(device, file.data(), file.size(), &loaded));
        smalti_module_free(loaded);
        expectProduct(bindRhs(9), 3, 9);
      },
      [&] { expectProduct(earlier, 3, 5); });
}

TEST_P(Layered, ACallRunsOutOfMemoryAndStaysUsable) {
  openAs(VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU, /*isCoherent=*/false);
  OwnedCall own;
  auto expect = [&](int64_t rows, int64_t depth) {
    Product product(rows, depth);
    check(product.invoke(own.get()));
    EXPECT_EQ(product.result, product.expected);
  };
  failEachCall(
      [&] {
        own = create("main");
        expect(3, 5);
        expect(300, 500);
        Product product(3, 5);
        double seconds = 0;
        check(smalti_call_time(own.get(), product.inputs.data(), 2,
                               &product.output, 1, 1, &seconds));
      },
      [&] {
        expect(3, 5);
        expect(300, 500);
      });
}

TEST_P(Layered, TexturesRunOutOfMemoryAndStayUsable) {
  program = kTextures;
  open();
  OwnedCall own;
  failEachCall(
      [&] {
        own = create("main");
        expectSumOfTextures(own.get(), 3);
        expectSumOfTextures(own.get(), 9);
      },
      [&] { expectSumOfTextures(own.get(), 3); });
}

TEST_P(Layered, ALostDeviceStaysLostAndANewOneWorks) {
  open();
  Product product(3, 5);
  moveToDevice(product.output);
  EXPECT_FALSE(smalti_device_is_lost(device));
  layer.losesDevice = true;
  auto isLost = [](smalti_error *error) {
    return fails(error, SMALTI_DEVICE_FAILURE, "device was lost");
  };
  EXPECT_TRUE(isLost(product.invoke(call)));
  layer.losesDevice = false;

  EXPECT_TRUE(smalti_device_is_lost(device));
  EXPECT_TRUE(isLost(product.invoke(call)));
  EXPECT_TRUE(isLost(
      smalti_buffer_read(product.output.buffer, product.result.data(), 4)));
  TearDown();
  buffers.clear();
  open();
  expectProduct(bindRhs(5), 3, 5);
}

TEST_P(Layered, MemoryNeedNotBeCoherentOrMapped) {
  for (VkPhysicalDeviceType type : {VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
                                    VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU}) {
    if (device)
      TearDown();
    buffers.clear();
    openAs(type, /*isCoherent=*/false);
    // The most rows are too many for arguments in mapped memory.
    OwnedCall bound = bindRhs(17);
    for (int64_t rows : {3, 9000, 3})
      expectProduct(bound, rows, 17);

    // Writing the start of a buffer leaves the rest as a kernel wrote it.
    Product product(3, 5);
    moveToDevice(product.output);
    check(product.invoke(call));
    product.expected.front() = 1234;
    check(smalti_buffer_write(product.output.buffer, product.expected.data(),
                              sizeof(float)));
    EXPECT_EQ(read(product.output), product.expected);
  }
}

TEST_P(Layered, ALargeConstantReachesADiscreteGpuInSteps) {
  constexpr int64_t kRows = 140'000;
  Floats table(kRows * kColumns), zeros(table.size()), result(table.size());
  std::iota(table.begin(), table.end(), 0);
  std::ostringstream hex;
  for (std::byte byte : std::as_bytes(std::span(table)))
    hex << std::hex << (int(byte) / 16) << (int(byte) % 16);
  std::string source = "!t = tensor<" + std::to_string(kRows) + R"(x4xf32>
    func.func @main(%x: !t) -> !t {
      %c = arith.constant dense<"0x)" +
                       hex.str() + R"("> : !t
      %y = smalti.binary add %x, %c : !t, !t -> !t
      return %y : !t
    })";
  program = source.c_str();
  openAs(VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU, /*isCoherent=*/true);
  smalti_tensor input = matrix(kRows, kColumns, zeros.data()),
                output = matrix(kRows, kColumns, result.data());
  check(smalti_call_invoke(call, &input, 1, &output, 1));
  EXPECT_TRUE(result == table);
}

TEST_P(Layered, LowLimitsAreKept) {
  layer.maxWorkgroups = 3;
  layer.maxBufferBytes = 1 << 20;
  layer.timestampBits = 0;
  open();
  Product large(70'000, 5), small(2000, 5);
  EXPECT_TRUE(fails(large.invoke(call), SMALTI_OUT_OF_MEMORY,
                    "allows 1048576 in one piece"));
  double seconds = 0;
  EXPECT_TRUE(fails(smalti_call_time(call, small.inputs.data(), 2,
                                     &small.output, 1, 1, &seconds),
                    SMALTI_UNSUPPORTED, "no timestamps"));
  check(small.invoke(call));
  EXPECT_EQ(small.result, small.expected);
}

TEST_P(Layered, OnlyLongWorkTakesSeveralSubmissions) {
  program = R"(
    func.func @main(%a: tensor<?x1024xi8>, %b: tensor<1024x1024xi8>)
        -> tensor<?x1024xi32> {
      %y = smalti.matmul %a, %b
          : tensor<?x1024xi8>, tensor<1024x1024xi8> -> tensor<?x1024xi32>
      return %y : tensor<?x1024xi32>
    })";
  open();
  constexpr int64_t kWidth = 1024;
  for (auto [rows, isLong] :
       {std::pair(64, false), {2100, true}, {64, false}}) {
    std::vector<int8_t> a(rows * kWidth), twos(kWidth * kWidth, 2);
    std::vector<int32_t> y(a.size()), expected(a.size());
    for (int64_t i = 0; i < std::ssize(a); ++i) {
      a[i] = static_cast<int8_t>(1 + (i / kWidth % 101));
      expected[i] = static_cast<int32_t>(2 * kWidth * a[i]);
    }
    std::array inputs = {matrix(rows, kWidth, a.data()),
                         matrix(kWidth, kWidth, twos.data())};
    smalti_tensor output = matrix(rows, kWidth, y.data());
    inputs[0].dtype = inputs[1].dtype = SMALTI_I8;
    output.dtype = SMALTI_I32;
    layer.submissions = 0;
    check(smalti_call_invoke(call, inputs.data(), 2, &output, 1));
    EXPECT_EQ(layer.submissions, isLong ? 2U : 1U);
    EXPECT_TRUE(y == expected);
  }
}

/// Every other test's silence means nothing unless this holds.
TEST_P(Layered, AMissingBarrierStopsATest) {
  if (!getenv("VK_KHRONOS_VALIDATION_VALIDATE_SYNC"))
    GTEST_SKIP() << "the validation layers are off";
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  program = kTextures;
  open();
  expectSumOfTextures(call, 3);
  layer.dropsBarriers = true;
  EXPECT_EXIT(
      {
        // The layers report on standard output, and only errors are matched.
        dup2(STDERR_FILENO, STDOUT_FILENO);
        expectSumOfTextures(call, 4);
      },
      testing::KilledBySignal(SIGTRAP), "READ_AFTER_WRITE");
}

INSTANTIATE_TEST_SUITE_P(Devices, Layered, testing::Values("vulkan"),
                         [](const auto &device) { return device.param; });
