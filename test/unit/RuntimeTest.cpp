// The C API, with the same tests on every device.

#include "smalti/Driver/Driver.h"
#include "smalti/error.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <future>
#include <map>
#include <memory>

using smalti::check;
using Floats = std::vector<float>;

static constexpr int64_t kColumns = 4;
static constexpr const char *kProgram = R"(
  func.func @main(%a: tensor<?x?xf32>, %b: tensor<?x4xf32>) -> tensor<?x4xf32> {
    %y = smalti.matmul %a, %b
        : tensor<?x?xf32>, tensor<?x4xf32> -> tensor<?x4xf32>
    return %y : tensor<?x4xf32>
  })";

static constexpr const char *kProgramWithWeights = R"(
  func.func @main(%a: tensor<?x?xf32>, %b: tensor<?x4xf32> {smalti.weight})
      -> tensor<?x4xf32> {
    %y = smalti.matmul %a, %b
        : tensor<?x?xf32>, tensor<?x4xf32> -> tensor<?x4xf32>
    return %y : tensor<?x4xf32>
  }
  func.func @around(%a: tensor<1x4xf32> {smalti.weight}, %x: tensor<1x4xf32>,
                    %b: tensor<1x4xf32> {smalti.weight}) -> tensor<1x4xf32> {
    %ax = smalti.binary mul %a, %x
        : tensor<1x4xf32>, tensor<1x4xf32> -> tensor<1x4xf32>
    %y = smalti.binary add %ax, %b
        : tensor<1x4xf32>, tensor<1x4xf32> -> tensor<1x4xf32>
    return %y : tensor<1x4xf32>
  }
  func.func @constant(%x: tensor<1x4xf32>) -> tensor<1x4xf32> {
    %c = arith.constant dense<[[1.0, 2.0, 3.0, 4.0]]> : tensor<1x4xf32>
    %y = smalti.binary add %x, %c
        : tensor<1x4xf32>, tensor<1x4xf32> -> tensor<1x4xf32>
    return %y : tensor<1x4xf32>
  })";

static const std::string &getFile(const std::string &target,
                                  const char *program = kProgram) {
  static std::map<std::pair<std::string, std::string>, std::string> files;
  std::string &file = files[{target, program}];
  if (file.empty()) {
    smalti::PipelineOptions options;
    options.target = target;
    file = smalti::compile({"program", program}, options);
  }
  return file;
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
    // Products of one K have the same rhs.
    int64_t next = k;
    for (Floats *values : {&rhs, &lhs})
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

  /// For a call that already has the rhs.
  smalti_error *invokeBound(smalti_call *call) const {
    return smalti_call_invoke(call, inputs.data(), 1, &output, 1);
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
    std::string file = getFile(GetParam(), program);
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

  const char *program = kProgram;
  smalti_device *device = nullptr;
  smalti_module *module = nullptr;
  smalti_call *call = nullptr;
  std::vector<smalti_buffer *> buffers;
};

struct FreeCall {
  void operator()(smalti_call *call) const { smalti_call_free(call); }
};
using OwnedCall = std::unique_ptr<smalti_call, FreeCall>;

class Weights : public Runtime {
protected:
  Weights() { program = kProgramWithWeights; }

  OwnedCall create(const char *function) const {
    smalti_call *created = nullptr;
    check(smalti_call_create(module, function, &created));
    return OwnedCall(created);
  }

  static OwnedCall bind(const smalti_call *unbound,
                        const std::vector<smalti_tensor> &weights) {
    smalti_call *bound = nullptr;
    check(smalti_call_bind(unbound, weights.data(), weights.size(), &bound));
    return OwnedCall(bound);
  }

  /// Binds the rhs of every `Product` of this K, then wipes and frees it.
  OwnedCall bindRhs(int64_t k) const {
    Product product(1, k);
    OwnedCall bound = bind(call, {product.inputs[1]});
    std::ranges::fill(product.rhs, 0);
    return bound;
  }

  static OwnedCall copy(const OwnedCall &original) {
    smalti_call *copied = nullptr;
    check(smalti_call_copy(original.get(), &copied));
    return OwnedCall(copied);
  }

  static void expectProduct(const OwnedCall &bound, int64_t m, int64_t k) {
    Product product(m, k);
    check(product.invokeBound(bound.get()));
    EXPECT_EQ(product.result, product.expected) << m << "x" << k;
  }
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

TEST_P(Runtime, BindingNoWeightsGivesTheSameFunction) {
  smalti_call *bound = nullptr;
  check(smalti_call_bind(call, nullptr, 0, &bound));
  smalti_call_free(std::exchange(call, bound));
  Product product(3, 5);
  check(product.invoke(call));
  EXPECT_EQ(product.result, product.expected);
  EXPECT_EQ(smalti_call_kept_bytes(call), 0U);
}

TEST_P(Weights, ABoundCallTakesTheOtherInputs) {
  OwnedCall unbound = create("around");
  for (size_t input = 0; input < 4; ++input)
    EXPECT_EQ(smalti_call_is_weight(unbound.get(), input),
              input == 0 || input == 2);

  Floats a = {1, 2, 3, 4}, x = {5, 6, 7, 8}, b = {10, 20, 30, 40}, y(4);
  OwnedCall bound =
      bind(unbound.get(), {matrix(1, 4, a.data()), matrix(1, 4, b.data())});
  size_t count = 0;
  smalti_call_inputs(bound.get(), &count);
  EXPECT_EQ(count, 1U);
  EXPECT_FALSE(smalti_call_is_weight(bound.get(), 0));

  // No kernel packs these weights, so the call must have copies.
  std::ranges::fill(a, 0);
  std::ranges::fill(b, 0);
  smalti_tensor input = matrix(1, 4, x.data()), output = matrix(1, 4, y.data());
  check(smalti_call_invoke(bound.get(), &input, 1, &output, 1));
  EXPECT_EQ(y, Floats({15, 32, 51, 72}));
}

TEST_P(Weights, OneBindingServesEveryNumberOfRows) {
  for (int64_t k : {0, 5, 64}) {
    OwnedCall bound = bindRhs(k);
    for (int64_t m : {3, 1, 0, 8, 9, 130, 3})
      expectProduct(bound, m, k);
  }
}

TEST_P(Weights, BindingsAreIndependent) {
  OwnedCall first = bindRhs(5), second = bindRhs(9);
  expectProduct(first, 3, 5);
  expectProduct(second, 3, 9);
  expectProduct(first, 3, 5);
}

TEST_P(Weights, AnUnboundCallPacksThemEachTime) {
  OwnedCall bound = bindRhs(5);
  Product product(3, 5);
  check(product.invoke(call));
  EXPECT_EQ(product.result, product.expected);

  std::ranges::fill(product.rhs, 0);
  check(product.invoke(call));
  EXPECT_EQ(product.result, Floats(3 * kColumns));
  check(product.invokeBound(bound.get()));
  EXPECT_EQ(product.result, product.expected);
}

TEST_P(Weights, MayComeFromABuffer) {
  Product product(3, 5);
  smalti_tensor &weight = product.inputs[1];
  moveToDevice(weight);
  OwnedCall bound = bind(call, {weight});
  std::ranges::fill(product.rhs, 0);
  check(smalti_buffer_write(weight.buffer, product.rhs.data(),
                            smalti_tensor_bytes(&weight)));
  smalti_buffer_free(std::exchange(buffers, {}).front());
  expectProduct(bound, 3, 5);
}

TEST_P(Weights, CopiesRunOnSeparateThreads) {
  OwnedCall bound = bindRhs(33);
  auto repeat = [](const OwnedCall &own, int64_t rows) {
    for (int64_t i = 0; i < 20; ++i)
      expectProduct(own, rows + (i % 3), 33);
  };
  std::future<void> first =
      std::async(std::launch::async, repeat, copy(bound), 1);
  std::future<void> second =
      std::async(std::launch::async, repeat, copy(bound), 40);
  bound.reset();
  first.get();
  second.get();
}

TEST_P(Weights, KeptBytesCountOnePackedCopy) {
  // Packing may pad N to a whole panel.
  constexpr size_t kDepth = 64, kWidestPanel = 64;
  OwnedCall bound = bindRhs(kDepth);
  size_t bytes = smalti_call_kept_bytes(bound.get());
  EXPECT_GE(bytes, kDepth * kColumns * sizeof(float));
  EXPECT_LE(bytes, kDepth * kWidestPanel * sizeof(float));
  for (int64_t m : {1, 130})
    expectProduct(bound, m, kDepth);
  EXPECT_EQ(smalti_call_kept_bytes(bound.get()), bytes);
  EXPECT_EQ(smalti_call_kept_bytes(copy(bound).get()), bytes);
  EXPECT_EQ(smalti_call_kept_bytes(call), 0U);
  EXPECT_EQ(smalti_call_kept_bytes(create("constant").get()),
            4 * sizeof(float));
}

TEST_P(Weights, RefusesWrongWeightsAndRecovers) {
  Product product(3, 5), small(3, 4);
  moveToDevice(small.inputs[1]);
  smalti_call *bound = nullptr;
  for (size_t count : {0, 2})
    EXPECT_TRUE(
        isRefused(smalti_call_bind(call, product.inputs.data(), count, &bound),
                  "1 weight"));

  auto bindWith = [&](auto change) {
    smalti_tensor weight = product.inputs[1];
    change(weight);
    return smalti_call_bind(call, &weight, 1, &bound);
  };
  EXPECT_TRUE(
      isRefused(bindWith([](auto &w) { w.dtype = SMALTI_I32; }), "weight 0"));
  EXPECT_TRUE(isRefused(bindWith([](auto &w) { w.rank = 1; }), "weight 0"));
  EXPECT_TRUE(isRefused(bindWith([](auto &w) { w.shape[1] = 3; }), "weight 0"));
  EXPECT_TRUE(isRefused(bindWith([](auto &w) { w.data = nullptr; }),
                        "weight 0 of 'main' has neither data nor a buffer"));
  EXPECT_TRUE(
      isRefused(bindWith([&](auto &w) { w.buffer = small.inputs[1].buffer; }),
                "needs 80 bytes"));
  EXPECT_EQ(bound, nullptr);
  expectProduct(bindRhs(5), 3, 5);
}

TEST_P(Weights, ABoundCallRefusesInputsThatDoNotFit) {
  OwnedCall bound = bindRhs(5);
  EXPECT_TRUE(isRefused(Product(3, 5).invoke(bound.get()), "1 input"));
  EXPECT_TRUE(isRefused(Product(3, 6).invokeBound(bound.get()), "dimension"));
  expectProduct(bound, 3, 5);
}

TEST_P(Weights, HandlesCanBeFreedInAnyOrder) {
  // The device and the module go together, to keep the orders few.
  enum Handle : uint8_t { Owners, Unbound, Bound, Copy };
  std::array order = {Owners, Unbound, Bound, Copy};
  do {
    if (!device)
      open();
    OwnedCall bound = bindRhs(5), copied = copy(bound);
    for (Handle handle : order) {
      if (handle == Owners) {
        smalti_device_free(std::exchange(device, nullptr));
        smalti_module_free(std::exchange(module, nullptr));
      }
      if (handle == Unbound)
        smalti_call_free(std::exchange(call, nullptr));
      if (handle == Bound)
        bound.reset();
      if (handle == Copy)
        copied.reset();
      if (call)
        expectProduct(bindRhs(5), 3, 5);
      if (bound)
        expectProduct(bound, 3, 5);
      if (copied)
        expectProduct(copied, 3, 5);
    }
  } while (std::ranges::next_permutation(order).found);
}

INSTANTIATE_TEST_SUITE_P(Devices, Runtime, testing::Values("cpu", "vulkan"),
                         [](const auto &device) { return device.param; });
INSTANTIATE_TEST_SUITE_P(Devices, Weights, testing::Values("cpu", "vulkan"),
                         [](const auto &device) { return device.param; });
