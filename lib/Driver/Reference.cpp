// The interpreter behind the same interface as a device.

#include "Sampling.h"
#include "Session.h"
#include "smalti/Dialect/Plan/IR/Plan.h"
#include "smalti/Pipelines/Pipelines.h"
#include "smalti/Reference/Interpreter.h"
#include "smalti/Reference/ScalarEvaluator.h"
#include "smalti/Target/Tensors.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/FormatVariadic.h"

#include <iomanip>
#include <mutex>

using namespace smalti;
using reference::Tensor;

static Tensor readTensor(const smalti_tensor &array, Type element) {
  Tensor tensor(element, ArrayRef(array.shape, array.rank));
  for (auto [index, at] : llvm::enumerate(tensor.getElements()))
    at.bits = readElement(array.data, static_cast<int64_t>(index),
                          smalti_dtype_bits(array.dtype));
  return tensor;
}

static void writeTensor(const Tensor &tensor, const smalti_tensor &array) {
  std::fill_n(static_cast<char *>(array.data), smalti_tensor_bytes(&array), 0);
  for (auto [index, at] : llvm::enumerate(tensor.getElements()))
    writeElement(array.data, static_cast<int64_t>(index),
                 smalti_dtype_bits(array.dtype), at.bits);
}

static std::vector<smalti_tensor> getTypes(ArrayRef<Tensor> tensors) {
  std::vector<smalti_tensor> types;
  for (const Tensor &tensor : tensors)
    types.push_back(getRuntimeType(
        RankedTensorType::get(tensor.getShape(), tensor.getElementType())));
  return types;
}

static std::vector<smalti_tensor> getPhysicalTypes(TypeRange declared) {
  std::vector<smalti_tensor> types;
  for (Type type : declared)
    types.push_back(getRuntimeType(type));
  return types;
}

namespace {

/// The module's context is not thread-safe, and its functions share it.
struct SharedSession : Session {
  using Session::Session;
  std::mutex mutex;
};

class ReferenceFunction : public Function {
public:
  ReferenceFunction(std::shared_ptr<SharedSession> session,
                    func::FuncOp function)
      : session(std::move(session)), function(function),
        name(function.getSymName()),
        declaredInputs(getPhysicalTypes(function.getArgumentTypes())),
        declaredOutputs(getPhysicalTypes(function.getResultTypes())),
        unbound(function.getArguments()), bound(unbound.size()) {}

  Tensors getInputs() const override { return declaredInputs; }
  Tensors getOutputs() const override { return declaredOutputs; }

  bool isWeight(size_t input) const override {
    return input < unbound.size() &&
           func::FuncOp(function).getArgAttr(unbound[input].getArgNumber(),
                                             kWeightAttrName);
  }

  std::unique_ptr<Function> bind(Tensors weights) override {
    std::scoped_lock lock(session->mutex);
    checkTypes(name.c_str(), "weight", weights, getWeights());
    auto result = std::make_unique<ReferenceFunction>(*this);
    result->unbound.clear();
    result->declaredInputs.clear();
    auto next = weights.begin();
    for (auto [input, argument] : llvm::enumerate(unbound)) {
      if (isWeight(input)) {
        result->bound[argument.getArgNumber()] =
            readTensor(*next++, getElementTypeOrSelf(argument));
        continue;
      }
      result->unbound.push_back(argument);
      result->declaredInputs.push_back(declaredInputs[input]);
    }
    return result;
  }

  std::vector<smalti_tensor> infer(Tensors inputs) override {
    checkTypes(name.c_str(), "input", inputs, declaredInputs);
    auto isStatic = [](const smalti_tensor &type) {
      return hasType(type, type);
    };
    if (llvm::all_of(declaredOutputs, isStatic))
      return declaredOutputs;
    std::scoped_lock lock(session->mutex);
    return getTypes(run(inputs));
  }

  void invoke(Tensors inputs, Tensors outputs) override {
    std::scoped_lock lock(session->mutex);
    std::vector<Tensor> results = run(inputs);
    checkTypes(name.c_str(), "output", outputs, getTypes(results));
    for (auto [result, output] : llvm::zip_equal(results, outputs))
      writeTensor(result, output);
  }

  Timing benchmark(Tensors inputs, Tensors outputs, double seconds,
                   bool) override {
    auto time = [&](uint32_t repeats) {
      return timeInvocations(*this, inputs, outputs, repeats);
    };
    return sample(time, /*warmUpSeconds=*/0, seconds);
  }

  std::string explain() override {
    return name + ": reference; the interpreter has no kernels\n";
  }

  std::vector<Tensor> run(Tensors inputs) {
    checkTypes(name.c_str(), "input", inputs, declaredInputs);
    std::vector<Tensor> arguments = bound;
    for (auto [input, argument] : llvm::zip_equal(inputs, unbound)) {
      if (argument.getType().isIndex())
        readSize(input, name.c_str(), argument.getArgNumber());
      arguments[argument.getArgNumber()] =
          readTensor(input, getElementTypeOrSelf(argument));
    }
    FailureOr<std::vector<Tensor>> results =
        reference::interpret(function, std::move(arguments));
    session->check(results);
    return std::move(*results);
  }

private:
  std::shared_ptr<SharedSession> session;
  func::FuncOp function;
  std::string name;
  std::vector<smalti_tensor> declaredInputs, declaredOutputs;
  /// The arguments that a call gives, and the values of the others.
  SmallVector<BlockArgument> unbound;
  std::vector<Tensor> bound;
};

class ReferenceProgram : public Program {
public:
  explicit ReferenceProgram(const Source &source)
      : session(std::make_shared<SharedSession>(source)) {
    session->run(buildImportPipeline);
    for (auto function : session->getModule().getOps<func::FuncOp>()) {
      if (llvm::any_of(llvm::concat<const Type>(function.getArgumentTypes(),
                                                function.getResultTypes()),
                       llvm::IsaPred<MemRefType>))
        throw Error(SMALTI_UNSUPPORTED, source.name,
                    " is already split into kernels; the reference needs the "
                    "program on tensors");
      names.push_back(function.getSymName().str());
    }
  }

  std::vector<std::string> getFunctionNames() const override { return names; }

  std::unique_ptr<Function> getFunction(const std::string &name) override {
    return std::make_unique<ReferenceFunction>(find(name));
  }

  ReferenceFunction find(const std::string &name) {
    std::scoped_lock lock(session->mutex);
    if (auto function = session->getModule().lookupSymbol<func::FuncOp>(name))
      return {session, function};
    throw noSuchFunction(name, names);
  }

private:
  std::shared_ptr<SharedSession> session;
  std::vector<std::string> names;
};

} // namespace

std::unique_ptr<Program> smalti::loadReference(const Source &source) {
  return std::make_unique<ReferenceProgram>(source);
}

static bool agrees(reference::Element expected, uint64_t bits, Type type) {
  if (expected.bits == bits || std::isinf(expected.slack))
    return true;
  double wanted = reference::toDouble(expected.bits, type);
  double value = reference::toDouble(bits, type);
  return (std::isnan(wanted) && std::isnan(value)) ||
         (expected.slack > 0 && std::isfinite(wanted) &&
          std::abs(value - wanted) <= expected.slack);
}

void smalti::checkWithReference(const Source &source,
                                const std::string &function, Tensors inputs,
                                Tensors outputs) {
  ReferenceProgram program(source);
  std::vector<Tensor> results = program.find(function).run(inputs);
  checkTypes(function.c_str(), "output", outputs, getTypes(results));

  for (auto [number, expected, output] : llvm::enumerate(results, outputs)) {
    Type type = expected.getElementType();
    int64_t wrong = 0;
    std::string first;
    for (auto [position, element] : llvm::enumerate(expected.getElements())) {
      auto offset = static_cast<int64_t>(position);
      uint64_t bits =
          readElement(output.data, offset, smalti_dtype_bits(output.dtype));
      if (agrees(element, bits, type) || wrong++ != 0)
        continue;
      reference::Shape index = Layout::getRowMajor(output.rank)
                                   .getIndex(expected.getShape(), offset);
      first = (std::ostringstream()
               << "[" << llvm::formatv("{0}", llvm::iterator_range(index)).str()
               << "] is " << std::setprecision(10)
               << reference::toDouble(bits, type) << ", not "
               << reference::toDouble(element.bits, type))
                  .str();
    }
    if (wrong != 0)
      throw Error(SMALTI_DEVICE_FAILURE, "check failed: result ", number,
                  " differs from the reference in ", wrong, " of ",
                  expected.getElements().size(), " elements; ", first);
  }
}
