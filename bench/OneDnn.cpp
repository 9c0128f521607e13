// oneDNN behind a C interface, for onednn.py.

#include <oneapi/dnnl/dnnl.hpp>
#include <oneapi/dnnl/dnnl_debug.h>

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

/// A tensor of a primitive. The pointers to parameters may be null.
struct Operand {
  const char *type, *tag;
  void *data, *scales, *zeroPoint;
  int scaleMask;
};

/// The enumerator below `end` that `getName` calls `name`, or the undefined
/// one.
template <typename Enum>
Enum findByName(const char *(*getName)(Enum), int end, std::string_view name) {
  for (int value = 0; value < end; ++value)
    if (name == getName(static_cast<Enum>(value)))
      return static_cast<Enum>(value);
  return {};
}

void addOperand(Primitive &made, dnnl::primitive_attr &attributes, int argument,
                const memory::dims &shape, const Operand &operand) {
  auto type = DataType(findByName(dnnl_dt2str, dnnl_f4_e2m1 + 1, operand.type));
  auto tag = memory::format_tag(
      findByName(dnnl_fmt_tag2str, dnnl_format_tag_last, operand.tag));
  made.arguments[argument] =
      memory({shape, type, tag}, getEngine(), operand.data);
  auto addParameter = [&](int kind, int mask, DataType element, void *data) {
    memory::dim count = 1;
    for (size_t dim = 0; dim < shape.size(); ++dim)
      count *= (mask >> dim) & 1 ? shape[dim] : 1;
    made.arguments[kind | argument] =
        memory({{count}, element, memory::format_tag::a}, getEngine(), data);
  };
  if (operand.scales) {
    attributes.set_scales_mask(argument, operand.scaleMask);
    addParameter(DNNL_ARG_ATTR_SCALES, operand.scaleMask, DataType::f32,
                 operand.scales);
  }
  if (operand.zeroPoint) {
    attributes.set_zero_points_mask(argument, 0);
    addParameter(DNNL_ARG_ATTR_ZERO_POINTS, 0, DataType::s32,
                 operand.zeroPoint);
  }
}

} // namespace

extern "C" {

const char *peerVersion() {
  static const std::string version = std::to_string(dnnl_version()->major) +
                                     "." +
                                     std::to_string(dnnl_version()->minor);
  return version.c_str();
}

void peerSetThreads(int threads) { omp_set_num_threads(threads); }

/// Null if oneDNN has no such product.
Primitive *peerMatmul(int batch, int m, int n, int k, const Operand *lhs,
                      const Operand *rhs, const Operand *result) try {
  auto made = std::make_unique<Primitive>();
  dnnl::primitive_attr attributes;
  auto add = [&](int argument, Operand operand, int rows, int columns) {
    operand.tag = batch == 1 ? "ab" : "abc";
    addOperand(*made, attributes, argument,
               batch == 1 ? memory::dims{rows, columns}
                          : memory::dims{batch, rows, columns},
               operand);
    return made->arguments[argument].get_desc();
  };
  memory::desc plain = add(DNNL_ARG_WEIGHTS, *rhs, k, n);
  dnnl::matmul::primitive_desc description(
      getEngine(), add(DNNL_ARG_SRC, *lhs, m, k),
      {plain.get_dims(), plain.get_data_type(), memory::format_tag::any},
      add(DNNL_ARG_DST, *result, m, n));
  made->primitive = dnnl::matmul(description);

  memory &weights = made->arguments[DNNL_ARG_WEIGHTS];
  memory packed(description.weights_desc(), getEngine());
  dnnl::reorder(weights, packed).execute(made->stream, weights, packed);
  weights = packed;
  return made.release();
} catch (const dnnl::error &) {
  return nullptr;
}

/// Null if oneDNN has no such reorder. A `sumScale` of 0 leaves the sum out.
Primitive *peerReorder(int rank, const int64_t *sizes, const Operand *source,
                       const Operand *result, float sumScale) try {
  auto made = std::make_unique<Primitive>();
  dnnl::primitive_attr attributes;
  addOperand(*made, attributes, DNNL_ARG_SRC, {sizes, sizes + rank}, *source);
  addOperand(*made, attributes, DNNL_ARG_DST, {sizes, sizes + rank}, *result);
  if (sumScale != 0) {
    dnnl::post_ops sum;
    sum.append_sum(sumScale);
    attributes.set_post_ops(sum);
  }
  made->primitive = dnnl::reorder(made->arguments[DNNL_ARG_SRC],
                                  made->arguments[DNNL_ARG_DST], attributes);
  return made.release();
} catch (const dnnl::error &) {
  return nullptr;
}

void peerRun(Primitive *peer, int repeats) {
  for (int i = 0; i < repeats; ++i)
    peer->primitive.execute(peer->stream, peer->arguments);
  peer->stream.wait();
}

void peerFree(Primitive *peer) { delete peer; }

} // extern "C"
