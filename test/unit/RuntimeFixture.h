// Programs, arguments and handles for tests of the C API.

#ifndef SMALTI_TEST_UNIT_RUNTIMEFIXTURE_H
#define SMALTI_TEST_UNIT_RUNTIMEFIXTURE_H

#include "smalti/Driver/Driver.h"
#include "smalti/error.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <map>
#include <memory>

using smalti::check;
using Floats = std::vector<float>;

inline constexpr int64_t kColumns = 4;
inline constexpr const char *kProgram = R"(
  func.func @main(%a: tensor<?x?xf32>, %b: tensor<?x4xf32>) -> tensor<?x4xf32> {
    %y = smalti.matmul %a, %b
        : tensor<?x?xf32>, tensor<?x4xf32> -> tensor<?x4xf32>
    return %y : tensor<?x4xf32>
  })";

inline constexpr const char *kProgramWithWeights = R"(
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

inline const std::string &getFile(const std::string &target,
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

inline smalti_tensor matrix(int64_t rows, int64_t columns,
                            void *data = nullptr) {
  return {SMALTI_F32, 2, {rows, columns}, data, nullptr};
}

/// Frees `error`.
inline testing::AssertionResult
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

inline testing::AssertionResult isRefused(smalti_error *error,
                                          std::string_view words) {
  return fails(error, SMALTI_INVALID_ARGUMENT, words);
}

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

#endif // SMALTI_TEST_UNIT_RUNTIMEFIXTURE_H
