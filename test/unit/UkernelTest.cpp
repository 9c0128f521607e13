#include "smalti/error.hpp"
#include "ukernels/Table.h"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <random>

using namespace smalti::ukernel;

namespace {

enum class Placement : uint8_t { AtStart, AtEnd, Misaligned };
enum class Values : uint8_t { Random, Lowest, Highest };

/// A copy of an array between two pages that fault when touched.
template <typename Element>
class GuardedArray {
public:
  GuardedArray(const std::vector<Element> &values, Placement placement)
      : bytes(values.size() * sizeof(Element)) {
    size_t page = getpagesize(), usable = ((bytes / page) + 1) * page;
    mappedBytes = usable + (2 * page);
    mapping = static_cast<char *>(mmap(nullptr, mappedBytes, PROT_NONE,
                                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    if (mapping == MAP_FAILED ||
        mprotect(mapping + page, usable, PROT_READ | PROT_WRITE) != 0)
      throw std::bad_alloc();
    start = mapping + page + (placement == Placement::Misaligned);
    if (placement == Placement::AtEnd)
      start += usable - bytes;
    std::copy_n(reinterpret_cast<const char *>(values.data()), bytes, start);
  }
  GuardedArray(const GuardedArray &) = delete;
  GuardedArray &operator=(const GuardedArray &) = delete;
  ~GuardedArray() { munmap(mapping, mappedBytes); }

  void *data() const { return start; }
  std::vector<Element> read() const {
    std::vector<Element> values(bytes / sizeof(Element));
    std::memcpy(values.data(), start, bytes);
    return values;
  }

private:
  size_t bytes, mappedBytes;
  char *mapping, *start;
};

struct Row {
  const char *name, *features;
  Function *function;
  int64_t m0, n0, k0;
  void (*check)(const Row &, int64_t steps, bool accumulate, Values, Placement);
};

class Ukernel : public testing::TestWithParam<Row> {
protected:
  void SetUp() override {
    smalti_device *cpu = nullptr;
    smalti::check(smalti_device_open("cpu", 1, &cpu));
    std::string description = smalti_device_description(cpu);
    smalti_device_free(cpu);
    std::istringstream needed(GetParam().features);
    for (std::string feature; std::getline(needed, feature, ',');)
      if (description.find('"' + feature + '"') == std::string::npos)
        GTEST_SKIP() << "this CPU lacks " << feature;
  }
};

} // namespace

template <typename Element>
static Element fromWhole(int64_t value) {
  if constexpr (std::is_same_v<Element, bf16>)
    return bf16(std::bit_cast<uint32_t>(static_cast<float>(value)) >> 16);
  else
    return static_cast<Element>(value);
}

template <typename Element>
static int64_t toWhole(Element value) {
  if constexpr (std::is_same_v<Element, bf16>)
    return static_cast<int64_t>(
        std::bit_cast<float>(static_cast<uint32_t>(value) << 16));
  else
    return static_cast<int64_t>(value);
}

/// Floats are small whole numbers, whose sums are exact in any order.
template <typename Element>
static std::vector<Element> makeValues(int64_t count, Values kind,
                                       std::mt19937 &random) {
  int64_t lowest = -8, highest = 8;
  if constexpr (std::is_integral_v<Element>) {
    highest = std::numeric_limits<Element>::max();
    lowest = -highest - 1;
  }
  std::uniform_int_distribution<int64_t> pick(
      kind == Values::Highest ? highest : lowest,
      kind == Values::Lowest ? lowest : highest);
  std::vector<Element> values(count);
  for (Element &value : values)
    value = fromWhole<Element>(pick(random));
  return values;
}

namespace {
/// The rhs as a ukernel reads it, and its factors as [steps][N0][K0].
template <typename Rhs>
struct Panel {
  Panel(const Row &row, int64_t steps, Values kind, std::mt19937 &random) {
    int64_t count = steps * row.n0 * row.k0;
    if constexpr (std::is_same_v<Rhs, u4> || std::is_same_v<Rhs, u8>) {
      constexpr bool kIsNibble = std::is_same_v<Rhs, u4>;
      flip = steps % 2 * (kIsNibble ? 8 : 128);
      stored.resize(kIsNibble ? count / 2 : count);
      for (i8 drawn : makeValues<i8>(count, kind, random)) {
        int64_t number = (drawn + 128) >> (kIsNibble ? 4 : 0),
                at = std::ssize(factors);
        Rhs &byte = stored[kIsNibble ? (at / 8 * 4) + (at % 4) : at];
        byte = Rhs(static_cast<uint8_t>(byte) |
                   (number ^ flip) << (kIsNibble ? at & 4 : 0));
        factors.push_back(number);
      }
      areCodes = true;
    } else {
      stored = makeValues<Rhs>(count, kind, random);
      std::ranges::transform(stored, std::back_inserter(factors), toWhole<Rhs>);
    }
  }

  std::vector<Rhs> stored;
  std::vector<int64_t> factors;
  int64_t flip = 0;
  bool areCodes = false;
};
} // namespace

template <typename Lhs, typename Rhs, typename Acc>
static void checkTile(const Row &row, int64_t steps, bool accumulate,
                      Values kind, Placement placement) {
  std::mt19937 random(steps + static_cast<int>(placement));
  int64_t rows = placement == Placement::AtStart
                     ? row.m0
                     : 1 + static_cast<int64_t>(random() % row.m0);
  int64_t columns = placement == Placement::Misaligned ? row.n0 / 2 : row.n0;
  SCOPED_TRACE(testing::Message() << rows << "x" << columns << ", " << steps
                                  << " steps, accumulate " << accumulate);
  int64_t depth = steps * row.k0;
  auto lhs = makeValues<Lhs>(rows * depth, kind, random);
  Panel<Rhs> rhs(row, steps, kind, random);
  auto bases = makeValues<f32>(row.n0, Values::Random, random);
  auto sums = makeValues<Acc>(rows * row.n0, Values::Random, random);
  // A NaN shows a read of the old tile, even one that is multiplied by zero.
  if (!accumulate && std::is_floating_point_v<Acc> && columns == row.n0)
    std::ranges::fill(sums, std::numeric_limits<Acc>::quiet_NaN());
  GuardedArray guardedLhs(lhs, placement);
  GuardedArray guardedRhs(rhs.stored, placement);
  GuardedArray tile(sums, placement);
  row.function(
      tile.data(), guardedLhs.data(), guardedRhs.data(), bases.data(),
      guardedRhs.data(), accumulate, rows, columns, steps, depth * sizeof(Lhs),
      steps == 0 ? 0 : rhs.stored.size() * sizeof(Rhs) / steps, rhs.flip,
      /*aheadStride=*/4096, /*aheadLines=*/2);

  for (int64_t m = 0; m < rows; ++m) {
    for (int64_t n = 0; n < columns; ++n) {
      Acc &place = sums[(m * row.n0) + n];
      int64_t sum = accumulate ? static_cast<int64_t>(place) : 0;
      int64_t base =
          rhs.areCodes && std::is_floating_point_v<Acc> ? toWhole(bases[n]) : 0;
      for (int64_t k = 0; k < depth; ++k)
        sum +=
            toWhole(lhs[(m * depth) + k]) *
            (base +
             rhs.factors[((k / row.k0 * row.n0 + n) * row.k0) + (k % row.k0)]);
      place = static_cast<Acc>(sum);
    }
  }
  EXPECT_EQ(tile.read(), sums);
}

TEST_P(Ukernel, MatchesThePlainLoops) {
  for (int64_t steps : {0, 1, 2, 3, 17, 64})
    for (bool accumulate : {false, true})
      for (Placement placement :
           {Placement::AtStart, Placement::AtEnd, Placement::Misaligned})
        GetParam().check(GetParam(), steps, accumulate, Values::Random,
                         placement);
  // These would saturate a 16-bit sum, and those of i16 wrap an i32.
  for (Values kind : {Values::Lowest, Values::Highest})
    GetParam().check(GetParam(), 1001, /*accumulate=*/true, kind,
                     Placement::AtEnd);
}

// clang-format off
#define SMALTI_ROW(ISA, LHS, RHS, ACC, M0, N0, K0)                             \
  Row{#ISA "_" #LHS "_" #RHS "_" #ACC "_" #M0 "x" #N0 "x" #K0, features::ISA,  \
      SMALTI_UKERNEL_NAME(ISA, LHS, RHS, ACC, M0, N0, K0), M0, N0, K0,         \
      checkTile<LHS, RHS, ACC>},
// clang-format on

INSTANTIATE_TEST_SUITE_P(
    Table, Ukernel, testing::ValuesIn({SMALTI_UKERNELS_X86_64(SMALTI_ROW)}),
    [](const auto &row) { return row.param.name; });
