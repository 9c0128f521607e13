// The C API, with the same tests on every device.

#include "RuntimeFixture.h"

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <future>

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

TEST_P(Runtime, AProfileOutlivesItsCall) {
  Product product(3, 5);
  smalti_profile *profile = nullptr;
  check(smalti_call_profile(call, product.inputs.data(), 2, &product.output, 1,
                            /*seconds=*/0, &profile));
  EXPECT_EQ(product.result, product.expected);
  std::string lines, explained = smalti_call_explain(call);
  smalti_call_free(std::exchange(call, nullptr));
  smalti_module_free(std::exchange(module, nullptr));

  size_t count = 0;
  const smalti_dispatch *first = smalti_profile_dispatches(profile, &count);
  for (const smalti_dispatch &dispatch : std::span(first, count))
    lines += dispatch.kernel + std::string(": ") + dispatch.explanation + "\n";
  EXPECT_EQ(lines, explained);
  smalti_profile_free(profile);
}

TEST_P(Runtime, ThreadsShareAModuleAndItsDevice) {
  auto work = [&](int64_t rows) {
    for (int64_t i = 0; i < 10; ++i) {
      smalti_call *created = nullptr;
      check(smalti_call_create(module, "main", &created));
      Product product(rows + i, 9);
      check(product.invoke(OwnedCall(created).get()));
      EXPECT_EQ(product.result, product.expected);
    }
  };
  std::vector<std::future<void>> threads;
  for (int64_t rows : {1, 1, 30, 200})
    threads.push_back(std::async(std::launch::async, work, rows));
  for (std::future<void> &thread : threads)
    thread.get();
}

TEST_P(Runtime, LoadsByPath) {
  std::string path = testing::TempDir() + std::to_string(getpid()) + ".smalti";
  smalti_module *loaded = nullptr;
  auto load = [&](const std::string &contents) {
    std::ofstream(path) << contents;
    smalti_error *error =
        smalti_module_load_file(device, path.c_str(), &loaded);
    std::filesystem::remove(path);
    return error;
  };
  const std::string &file = getFile(GetParam());
  for (size_t length : {size_t{3}, size_t{20}, file.size() - 1})
    EXPECT_TRUE(fails(load(file.substr(0, length)), SMALTI_DAMAGED_MODULE,
                      "cut short"));
  for (const char *other : {"", kProgram})
    EXPECT_TRUE(
        fails(load(other), SMALTI_DAMAGED_MODULE, "not a .smalti file"));
  for (const std::string &other : {path, testing::TempDir()})
    EXPECT_TRUE(fails(smalti_module_load_file(device, other.c_str(), &loaded),
                      SMALTI_NOT_FOUND, "cannot read " + other));

  check(load(file));
  smalti_module_free(std::exchange(module, loaded));
  smalti_call_free(std::exchange(call, nullptr));
  check(smalti_call_create(module, "main", &call));
  Product product(3, 5);
  check(product.invoke(call));
  EXPECT_EQ(product.result, product.expected);
}

TEST_P(Runtime, RefusesOverlap) {
  Product product(4, 4);
  // With room after the rhs, so that the output reaches no other allocation.
  size_t count = product.rhs.size();
  product.rhs.resize(2 * count);
  product.inputs[1].data = product.rhs.data();
  product.output.data = &product.rhs[count - 1];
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
