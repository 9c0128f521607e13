// oneDNN behind a C interface, for onednn.py.

#include <oneapi/dnnl/dnnl.hpp>

#include <string>

using dnnl::memory;
using DataType = memory::data_type;

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" void omp_set_num_threads(int threads);

namespace {

const dnnl::engine &getEngine() {
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  return engine;
}

struct Primitive {
  dnnl::primitive primitive;
  std::unordered_map<int, memory> arguments;
  dnnl::stream stream{getEngine()};
};

} // namespace

extern "C" {

const char *peerVersion() {
  static const std::string version = std::to_string(dnnl_version()->major) +
                                     "." +
                                     std::to_string(dnnl_version()->minor);
  return version.c_str();
}

void peerSetThreads(int threads) { omp_set_num_threads(threads); }

Primitive *peerMatmul(bool isInteger, int m, int n, int k, void *lhs, void *rhs,
                      void *result) {
  const dnnl::engine &engine = getEngine();
  DataType operand = isInteger ? DataType::s8 : DataType::f32;
  constexpr auto kRowMajor = memory::format_tag::ab;
  memory source({{m, k}, operand, kRowMajor}, engine, lhs);
  memory weights({{k, n}, operand, kRowMajor}, engine, rhs);
  memory destination(
      {{m, n}, isInteger ? DataType::s32 : DataType::f32, kRowMajor}, engine,
      result);
  dnnl::matmul::primitive_desc description(
      engine, source.get_desc(), {{k, n}, operand, memory::format_tag::any},
      destination.get_desc());

  memory packed(description.weights_desc(), engine);
  auto *made = new Primitive{dnnl::matmul(description),
                             {{DNNL_ARG_SRC, source},
                              {DNNL_ARG_WEIGHTS, packed},
                              {DNNL_ARG_DST, destination}}};
  dnnl::reorder(weights, packed).execute(made->stream, weights, packed);
  return made;
}

void peerRun(Primitive *peer, int repeats) {
  for (int i = 0; i < repeats; ++i)
    peer->primitive.execute(peer->stream, peer->arguments);
  peer->stream.wait();
}

void peerFree(Primitive *peer) { delete peer; }

} // extern "C"
