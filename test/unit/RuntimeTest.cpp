// The C API, with the same tests on every device.

#include "smalti/Driver/Driver.h"
#include "smalti/error.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <map>

using smalti::check;
using Floats = std::vector<float>;

static constexpr int64_t kColumns = 4;
static constexpr const char *kProgram = R"(
  func.func @main(%a: tensor<?x?xf32>, %b: tensor<?x4xf32>) -> tensor<?x4xf32> {
    %y = smalti.matmul %a, %b
        : tensor<?x?xf32>, tensor<?x4xf32> -> tensor<?x4xf32>
    return %y : tensor<?x4xf32>
  })";

static const std::string &getFile(const std::string &target) {
  static std::map<std::string, std::string> files;
  if (!files.contains(target)) {
    smalti::PipelineOptions options;
    options.target = target;
    files[target] = smalti::compile({"program", kProgram}, options);
  }
  return files[target];
}

static smalti_tensor matrix(int64_t rows, int64_t columns,
                            void *data = nullptr) {
  return {SMALTI_F32, 2, {rows, columns}, data, nullptr};
}

/// Frees `error`.
static testing::AssertionResult
fails(smalti_error *error, smalti_error_code code, std::string_view words) {
  try {
    check(error);
  } catch (const smalti::Error &thrown) {
    if (thrown.code == code &&
        std::string_view(thrown.what()).find(words) != std::string_view::npos)
      return testing::AssertionSuccess();
    return testing::AssertionFailure()
           << "code " << thrown.code << ": " << thrown.what();
  }
  return testing::AssertionFailure() << "there was no error";
}

static testing::AssertionResult isRefused(smalti_error *error,
                                          std::string_view words) {
  return fails(error, SMALTI_INVALID_ARGUMENT, words);
}

namespace {

/// Arguments on the host, of whole numbers so that sums are exact.
struct Product {
  Product(int64_t m, int64_t k)
      : lhs(m * k), rhs(k * kColumns), result(m * kColumns, -99),
        expected(m * kColumns),
        inputs{matrix(m, k, lhs.data()), matrix(k, kColumns, rhs.data())},
        output(matrix(m, kColumns, result.data())) {
    int64_t next = m;
    for (Floats *values : {&lhs, &rhs})
      for (float &value : *values)
        value = static_cast<float>((next++ * 7 % 11) - 5);
    for (int64_t row = 0; row < m; ++row)
      for (int64_t column = 0; column < kColumns; ++column)
        for (int64_t i = 0; i < k; ++i)
          expected[(row * kColumns) + column] +=
              lhs[(row * k) + i] * rhs[(i * kColumns) + column];
  }

  smalti_error *invoke(smalti_call *call) const {
    return smalti_call_invoke(call, inputs.data(), 2, &output, 1);
  }

  Floats lhs, rhs, result, expected;
  std::array<smalti_tensor, 2> inputs;
  smalti_tensor output;
};

class Runtime : public testing::TestWithParam<std::string> {
protected:
  void SetUp() override { open(); }
  void TearDown() override {
    for (smalti_buffer *buffer : buffers)
      smalti_buffer_free(buffer);
    smalti_call_free(call);
    smalti_module_free(module);
    smalti_device_free(device);
  }

  void open() {
    check(smalti_device_open(GetParam().c_str(), 0, &device));
    // The module must not point into the file, which is wiped.
    std::string file = getFile(GetParam());
    check(smalti_module_load(device, file.data(), file.size(), &module));
    std::ranges::fill(file, 0);
    check(smalti_call_create(module, "main", &call));
  }

  void moveToDevice(smalti_tensor &tensor) {
    size_t bytes = smalti_tensor_bytes(&tensor);
    check(smalti_buffer_create(device, bytes, &tensor.buffer));
    buffers.push_back(tensor.buffer);
    check(smalti_buffer_write(tensor.buffer, tensor.data, bytes));
    tensor.data = nullptr;
  }

  static Floats read(const smalti_tensor &tensor) {
    Floats values(tensor.shape[0] * tensor.shape[1]);
    check(smalti_buffer_read(tensor.buffer, values.data(),
                             smalti_tensor_bytes(&tensor)));
    return values;
  }

  smalti_device *device = nullptr;
  smalti_module *module = nullptr;
  smalti_call *call = nullptr;
  std::vector<smalti_buffer *> buffers;
};

} // namespace

TEST(Tensor, FourBitElementsShareAByte) {
  smalti_tensor tensor = matrix(3, 3);
  EXPECT_EQ(smalti_tensor_bytes(&tensor), 36U);
  tensor.dtype = SMALTI_I4;
  EXPECT_EQ(smalti_tensor_bytes(&tensor), 5U);
  EXPECT_STREQ(smalti_dtype_name(SMALTI_I4), "i4");
  EXPECT_EQ(smalti_dtype_name(SMALTI_DTYPE_COUNT), nullptr);
}

TEST(Device, UnknownNamesAreNotFound) {
  smalti_device *device = nullptr;
  for (const char *name : {"abacus", "vulkan:99"})
    EXPECT_TRUE(
        fails(smalti_device_open(name, 0, &device), SMALTI_NOT_FOUND, name));
  EXPECT_EQ(device, nullptr);
}

TEST_P(Runtime, DescribesItsFunctions) {
  EXPECT_EQ(smalti_module_function_count(module), 1U);
  EXPECT_STREQ(smalti_module_function_name(module, 0), "main");
  EXPECT_EQ(smalti_module_function_name(module, 1), nullptr);
  smalti_call *other = nullptr;
  EXPECT_TRUE(fails(smalti_call_create(module, "absent", &other),
                    SMALTI_NOT_FOUND, "the module has main"));

  size_t count = 0;
  const smalti_tensor *inputs = smalti_call_inputs(call, &count);
  ASSERT_EQ(count, 2U);
  EXPECT_EQ(inputs[1].shape[0], SMALTI_DYNAMIC);
  EXPECT_EQ(inputs[1].shape[1], kColumns);
  EXPECT_EQ(smalti_call_outputs(call, &count)->dtype, SMALTI_F32);
  EXPECT_EQ(count, 1U);
}

TEST_P(Runtime, InfersFromShapesAlone) {
  std::array inputs = {matrix(9, 5), matrix(5, kColumns)};
  smalti_tensor output{};
  check(smalti_call_infer(call, inputs.data(), 2, &output, 1));
  EXPECT_EQ(smalti::typeName(output), "tensor<9x4xf32>");
  EXPECT_EQ(smalti_call_operations(call), 2 * 9 * 5 * kColumns);
}

TEST_P(Runtime, RepeatsAtChangingSizes) {
  for (auto [m, k] :
       {std::pair(3, 5), {3, 5}, {130, 67}, {1, 1}, {0, 4}, {4, 0}, {3, 5}}) {
    Product product(m, k);
    check(product.invoke(call));
    EXPECT_EQ(product.result, product.expected) << m << "x" << k;
  }
}

TEST_P(Runtime, TakesAnyMixOfHostAndDeviceMemory) {
  for (int onDevice = 0; onDevice < 8; ++onDevice) {
    Product product(7, 9);
    if (onDevice & 1)
      moveToDevice(product.inputs[0]);
    if (onDevice & 2)
      moveToDevice(product.inputs[1]);
    if (onDevice & 4)
      moveToDevice(product.output);
    check(product.invoke(call));
    EXPECT_EQ(onDevice & 4 ? read(product.output) : product.result,
              product.expected)
        << onDevice;
  }
}

TEST_P(Runtime, TimingWritesTheOutputs) {
  Product product(3, 5);
  double seconds = -1;
  auto time = [&](uint32_t repeats) {
    return smalti_call_time(call, product.inputs.data(), 2, &product.output, 1,
                            repeats, &seconds);
  };
  EXPECT_TRUE(isRefused(time(0), "at least one repeat"));
  check(time(3));
  EXPECT_GE(seconds, 0);
  EXPECT_EQ(product.result, product.expected);
}

TEST_P(Runtime, RefusesOverlap) {
  Product product(4, 4);
  product.output.data = &product.rhs.back();
  EXPECT_TRUE(isRefused(product.invoke(call), "overlaps input 1"));
  moveToDevice(product.inputs[0]);
  product.output = product.inputs[0];
  EXPECT_TRUE(isRefused(product.invoke(call), "overlaps input 0"));
}

TEST_P(Runtime, RefusesWrongArgumentsAndRecovers) {
  auto invokeWith = [&](auto change) {
    Product product(3, 5);
    change(product);
    return product.invoke(call);
  };
  for (int input : {0, 1}) {
    std::string name = "input " + std::to_string(input);
    EXPECT_TRUE(isRefused(
        invokeWith([&](Product &p) { p.inputs[input].dtype = SMALTI_I32; }),
        name));
    EXPECT_TRUE(isRefused(
        invokeWith([&](Product &p) { p.inputs[input].rank = 1; }), name));
    EXPECT_TRUE(isRefused(
        invokeWith([&](Product &p) { p.inputs[input].data = nullptr; }), name));
  }
  EXPECT_TRUE(isRefused(
      invokeWith([](Product &p) { p.inputs[1].shape[0] = 4; }), "dimension"));
  EXPECT_TRUE(isRefused(invokeWith([](Product &p) { p.output.shape[0] = 2; }),
                        "output 0"));

  Product product(3, 5);
  EXPECT_TRUE(isRefused(
      smalti_call_invoke(call, product.inputs.data(), 1, &product.output, 1),
      "2 inputs"));
  check(product.invoke(call));
  EXPECT_EQ(product.result, product.expected);
}

TEST_P(Runtime, RefusesBuffersThatAreTooSmall) {
  Product small(2, 5), large(3, 5);
  moveToDevice(small.output);
  smalti_buffer *buffer = large.output.buffer = small.output.buffer;
  EXPECT_TRUE(isRefused(large.invoke(call), "needs 48 bytes"));
  EXPECT_TRUE(isRefused(smalti_buffer_write(buffer, large.result.data(), 33),
                        "33 bytes"));
  EXPECT_TRUE(isRefused(smalti_buffer_read(buffer, large.result.data(), 33),
                        "33 bytes"));
}

TEST_P(Runtime, RefusesABufferOfAnotherDevice) {
  smalti_device *other = nullptr;
  check(smalti_device_open(GetParam() == "cpu" ? "vulkan" : "cpu", 0, &other));
  Product product(3, 5);
  check(smalti_buffer_create(other, 48, &product.output.buffer));
  buffers.push_back(product.output.buffer);
  smalti_device_free(other);
  EXPECT_TRUE(isRefused(product.invoke(call), "another device"));
}

TEST_P(Runtime, RefusesDamagedFiles) {
  const std::string &file = getFile(GetParam());
  smalti_module *loaded = nullptr;
  for (size_t at = 0; at < file.size(); at += at < 64 ? 1 : 97) {
    EXPECT_TRUE(fails(smalti_module_load(device, file.data(), at, &loaded),
                      SMALTI_DAMAGED_MODULE, ""))
        << "cut at " << at;
    std::string altered = file;
    altered[at] ^= 1;
    EXPECT_THROW(
        check(smalti_module_load(device, altered.data(), file.size(), &loaded)),
        smalti::Error)
        << "altered at " << at;
  }
}

TEST_P(Runtime, HandlesCanBeFreedInAnyOrder) {
  enum Handle : uint8_t { Device, Module, Call, Buffer };
  std::array order = {Device, Module, Call, Buffer};
  do {
    if (!device)
      open();
    Product product(3, 5);
    moveToDevice(product.output);
    check(product.invoke(call));
    for (Handle handle : order) {
      if (handle == Device)
        smalti_device_free(std::exchange(device, nullptr));
      if (handle == Module)
        smalti_module_free(std::exchange(module, nullptr));
      if (handle == Call)
        smalti_call_free(std::exchange(call, nullptr));
      if (handle == Buffer)
        smalti_buffer_free(std::exchange(buffers, {}).front());
      if (buffers.empty())
        continue;
      if (call)
        check(product.invoke(call));
      EXPECT_EQ(read(product.output), product.expected);
    }
  } while (std::ranges::next_permutation(order).found);
}

INSTANTIATE_TEST_SUITE_P(Devices, Runtime, testing::Values("cpu", "vulkan"),
                         [](const auto &device) { return device.param; });
