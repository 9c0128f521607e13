#include "smalti/Dialect/Smalti/IR/Layout.h"

#include "mlir/IR/BuiltinTypeInterfaces.h"
#include "mlir/IR/MLIRContext.h"
#include "llvm/ADT/Sequence.h"

#include <gtest/gtest.h>

#include <random>

using namespace smalti;
using Shape = SmallVector<int64_t>;

static Layout parse(StringRef tag) {
  return llvm::cantFail(Layout::parse(tag));
}

/// No size is a multiple of a block.
static constexpr int64_t kA = 18, kB = 19, kC = 5, kD = 7;
static constexpr int64_t kB16 = 2, kB4 = 5, kC4 = 2, kD4 = 2;

static void expectOffsets(StringRef name, StringRef tag,
                          int64_t (*formula)(int, int, int, int)) {
  SCOPED_TRACE(name.str());
  Layout layout = parse(name);
  EXPECT_EQ(layout.getTag(), tag.str());
  Shape shape = {kA, kB, kC, kD};
  for (int a = 0; a < kA; ++a)
    for (int b = 0; b < kB; ++b)
      for (int c = 0; c < kC; ++c)
        for (int d = 0; d < kD; ++d) {
          Shape index = {a, b, c, d};
          ASSERT_EQ(layout.getOffset(shape, index), formula(a, b, c, d));
          ASSERT_EQ(layout.getIndex(shape, formula(a, b, c, d)), index);
        }
}

// NOLINTBEGIN(readability-math-missing-parentheses): written as formulas are.
TEST(Layout, OneDnnOffsets) {
  expectOffsets("nchw", "abcd", [](int a, int b, int c, int d) {
    return ((a * kB + b) * kC + c) * kD + d;
  });
  expectOffsets("nhwc", "acdb", [](int a, int b, int c, int d) {
    return ((a * kC + c) * kD + d) * kB + b;
  });
  expectOffsets("nChw16c", "aBcd16b", [](int a, int b, int c, int d) {
    return (((a * kB16 + b / 16) * kC + c) * kD + d) * 16 + b % 16;
  });
  expectOffsets("OIhw8i16o2i", "ABcd8b16a2b", [](int a, int b, int c, int d) {
    return (((a / 16 * kB16 + b / 16) * kC + c) * kD + d) * 256 +
           (b % 16 / 2 * 32 + a % 16 * 2 + b % 2);
  });
}

TEST(Layout, ExecuTorchOffsets) {
  expectOffsets("4W", "abcD4d", [](int a, int b, int c, int d) {
    return ((a * kB + b) * kC + c) * 4 * kD4 + d;
  });
  expectOffsets("4C", "acdB4b", [](int a, int b, int c, int d) {
    return ((a * kC + c) * kD + d) * 4 * kB4 + b;
  });
  expectOffsets("4C1W", "acBd4b", [](int a, int b, int c, int d) {
    return (((a * kC + c) * kB4 + b / 4) * kD + d) * 4 + b % 4;
  });
  expectOffsets("4W4C", "acDB4d4b", [](int a, int b, int c, int d) {
    return (((a * kC + c) * kD4 + d / 4) * kB4 + b / 4) * 16 +
           (d % 4 * 4 + b % 4);
  });
  expectOffsets("4H4W", "abCD4c4d", [](int a, int b, int c, int d) {
    return (((a * kB + b) * kC4 + c / 4) * kD4 + d / 4) * 16 +
           (c % 4 * 4 + d % 4);
  });
}
// NOLINTEND(readability-math-missing-parentheses)

TEST(Layout, Mmt4dTiles) {
  EXPECT_EQ(parse("AB8a2b").getPhysicalShape({30, 63}), Shape({4, 32, 8, 2}));
  EXPECT_EQ(parse("BA16b2a").getPhysicalShape({63, 40}), Shape({3, 32, 16, 2}));
}

TEST(Layout, ScalarEmptyAndDynamicShapes) {
  EXPECT_EQ(parse(""), Layout::getRowMajor(0));
  EXPECT_EQ(parse("").getOffset({}, {}), 0);
  Layout layout = parse("aB4b");
  int64_t dynamic = ShapedType::kDynamic;
  EXPECT_EQ(layout.getPhysicalShape({3, 0}), Shape({3, 0, 4}));
  EXPECT_EQ(layout.getPhysicalShape({3, dynamic}), Shape({3, dynamic, 4}));
  EXPECT_TRUE(layout.hasPadding({3, dynamic}));
  EXPECT_FALSE(layout.hasPadding({dynamic, 8}));
}

TEST(Layout, ParseErrorsSayWhatWasExpected) {
  for (auto [tag, expected] :
       std::initializer_list<std::pair<StringRef, StringRef>>{
           {"aab", "each letter from 'a' to 'c' once, but found 'a'"},
           {"ac", "but found 'c'"},
           {"4X", "a letter for each dimension first"},
           {"abcdefghijklm", "at most 12 dimensions"},
           {"aB", "since 'B' is upper case"},
           {"ab4b", "since 'b' is blocked"},
           {"aB0b", "a block such as '16b' at \"0b\""},
           {"aB4", "at \"4\""},
           {"aB4B", "at \"4B\""},
           {"aB-4b", "at \"-4b\""},
           {"aB99999999999999999999b", "a block such as"},
           {"AB1024a1025b", "at most 1048576 elements"},
           {"A1a1a1a1a1a1a1a1a1a1a1a1a1a", "at most 12 blocks"}}) {
    std::string message = toString(Layout::parse(tag).takeError());
    EXPECT_TRUE(StringRef(message).contains(expected))
        << tag.str() << " gave: " << message;
  }
}

TEST(Layout, FromMapTakesOnlyDigits) {
  MLIRContext context(MLIRContext::Threading::DISABLED);
  AffineExpr i = getAffineDimExpr(0, &context);
  AffineExpr j = getAffineDimExpr(1, &context);
  auto fromAxis = [](AffineExpr axis) {
    return Layout::fromMap(AffineMap::get(2, 0, axis));
  };
  for (AffineExpr axis : {i + j, i * 2, i + 1, i.ceilDiv(2), (i % 4) % 3})
    EXPECT_FALSE(fromAxis(axis));

  Layout groups(2, {{1, 32, 0}});
  EXPECT_EQ(fromAxis(j.floorDiv(32)), groups);
  EXPECT_FALSE(groups.uses(0));
  EXPECT_TRUE(groups.uses(1));
  EXPECT_FALSE(groups.separates(1));
}

TEST(Layout, RandomLayoutsPlaceEachElementOnce) {
  MLIRContext context(MLIRContext::Threading::DISABLED);
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    auto rank = static_cast<unsigned>(1 + (random() % 4));
    Shape order = llvm::to_vector(llvm::seq<int64_t>(rank)), shape(rank);
    llvm::shuffle(order.begin(), order.end(), random);
    int64_t elements = 1;
    for (int64_t &size : shape) {
      size = 1 + static_cast<int64_t>(random() % 7);
      elements *= size;
    }
    SmallVector<std::pair<int64_t, int64_t>> blocks(random() % 4);
    for (auto &block : blocks)
      block = {random() % rank, 2 + (random() % 4)};

    Layout layout = Layout::getBlocked(order, blocks);
    SCOPED_TRACE(layout.getTag());
    ASSERT_EQ(parse(layout.getTag()), layout);
    ASSERT_EQ(Layout::fromMap(layout.getMap(&context)), layout);

    int64_t places = llvm::product_of(layout.getPhysicalShape(shape));
    int64_t padded = 1, filled = 0;
    for (unsigned dim : llvm::seq(rank)) {
      ASSERT_TRUE(layout.separates(dim));
      padded *= llvm::alignTo(shape[dim], layout.getPadMultiple(dim));
    }
    for (int64_t offset : llvm::seq(places)) {
      Shape index = layout.getIndex(shape, offset);
      ASSERT_EQ(layout.getOffset(shape, index), offset);
      filled += llvm::equal(index, shape, std::less());
    }
    EXPECT_EQ(places, padded);
    EXPECT_EQ(filled, elements);
    EXPECT_EQ(layout.hasPadding(shape), places != elements);
  }
}
