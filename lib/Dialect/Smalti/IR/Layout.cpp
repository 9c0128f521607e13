#include "smalti/Dialect/Smalti/IR/Layout.h"

#include "mlir/IR/BuiltinTypeInterfaces.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

using namespace smalti;
using Factor = Layout::Factor;

Layout::Layout(unsigned rank, ArrayRef<Factor> factors)
    : rank(rank), factors(factors) {}

Layout Layout::getRowMajor(unsigned rank) {
  return getBlocked(llvm::to_vector(llvm::seq<int64_t>(rank)), {});
}

Layout Layout::getBlocked(ArrayRef<int64_t> order,
                          ArrayRef<std::pair<int64_t, int64_t>> blocks) {
  SmallVector<int64_t> divisors(order.size(), 1);
  SmallVector<Factor> fastestFirst;
  for (auto [dim, block] : llvm::reverse(blocks)) {
    fastestFirst.push_back({static_cast<int>(dim), divisors[dim], block});
    divisors[dim] *= block;
  }
  for (int64_t dim : llvm::reverse(order))
    fastestFirst.push_back({static_cast<int>(dim), divisors[dim], 0});
  return {static_cast<unsigned>(order.size()),
          llvm::to_vector(llvm::reverse(fastestFirst))};
}

static StringRef expandName(StringRef name) {
  return llvm::StringSwitch<StringRef>(name)
      .Case("nchw", "abcd")
      .Case("nhwc", "acdb")
      .Case("nChw8c", "aBcd8b")
      .Case("nChw16c", "aBcd16b")
      .Case("OIhw8i16o2i", "ABcd8b16a2b")
      .Case("4W", "abcD4d")
      .Case("4C", "acdB4b")
      .Case("4C1W", "acBd4b")
      .Case("4W4C", "acDB4d4b")
      .Case("4H4W", "abCD4c4d")
      .Default(name);
}

llvm::Expected<Layout> Layout::parse(StringRef tag) {
  auto fail = [&](const Twine &expectation) {
    return llvm::createStringError("in the layout \"" + tag + "\", expected " +
                                   expectation);
  };
  auto quote = [](int letter) { return "'" + std::string(1, letter) + "'"; };

  StringRef letters = expandName(tag).take_while(llvm::isAlpha);
  StringRef rest = expandName(tag).drop_front(letters.size());
  auto rank = static_cast<int64_t>(letters.size());
  if (rank > kMaxLogicalRank)
    return fail("at most " + Twine(kMaxLogicalRank) + " dimensions");
  if (rank == 0 && !rest.empty())
    return fail("a letter for each dimension first, as in \"aBcd16b\", or one "
                "of the names 4W, 4C, 4C1W, 4W4C and 4H4W");

  SmallVector<int64_t> order;
  for (char letter : letters) {
    int64_t dim = llvm::toLower(letter) - 'a';
    if (dim >= rank || llvm::is_contained(order, dim))
      return fail("each letter from 'a' to " + quote('a' + rank - 1) +
                  " once, but found " + quote(letter));
    order.push_back(dim);
  }

  SmallVector<std::pair<int64_t, int64_t>> blocks;
  int64_t blockElements = 1;
  while (!rest.empty()) {
    StringRef at = rest;
    uint64_t size = 0;
    if (!llvm::isDigit(rest.front()) || rest.consumeInteger(10, size) ||
        size == 0 || rest.empty() || !llvm::isLower(rest.front()))
      return fail("a block such as '16b' at \"" + at + "\"");
    char upper = llvm::toUpper(rest.front());
    if (!letters.contains(upper))
      return fail(quote(upper) + " among the dimensions, since " +
                  quote(rest.front()) + " is blocked");
    if (size > static_cast<uint64_t>(kMaxBlock / blockElements))
      return fail("at most " + Twine(kMaxBlock) + " elements in the blocks");
    if (blocks.size() == kMaxLogicalRank)
      return fail("at most " + Twine(kMaxLogicalRank) + " blocks");
    blockElements *= static_cast<int64_t>(size);
    blocks.emplace_back(upper - 'A', size);
    rest = rest.drop_front();
  }
  for (char letter : letters)
    if (llvm::isUpper(letter) &&
        !llvm::is_contained(llvm::make_first_range(blocks), letter - 'A'))
      return fail("a block such as '16" + Twine(llvm::toLower(letter)) +
                  "', since " + quote(letter) + " is upper case");
  return getBlocked(order, blocks);
}

std::string Layout::getTag() const {
  std::string tag;
  for (const Factor &factor : factors) {
    bool isBlocked = llvm::any_of(factors, [&](const Factor &other) {
      return other.dim == factor.dim && !other.isOuter();
    });
    if (!factor.isOuter())
      tag += std::to_string(factor.block);
    tag += static_cast<char>((factor.isOuter() && isBlocked ? 'A' : 'a') +
                             factor.dim);
  }
  return tag;
}

static std::optional<Factor> parseFactor(AffineExpr expr) {
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return Factor{static_cast<int>(dim.getPosition()), 1, 0};
  if (expr == 0)
    return Factor{Layout::kNoDim, 1, 1};

  auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
  if (!binary || !isa<AffineConstantExpr>(binary.getRHS()))
    return std::nullopt;
  int64_t by = cast<AffineConstantExpr>(binary.getRHS()).getValue();
  std::optional<Factor> factor = parseFactor(binary.getLHS());
  if (!factor || by <= 0 || factor->block % by != 0)
    return std::nullopt;
  if (expr.getKind() == AffineExprKind::Mod)
    return Factor{factor->dim, factor->divisor, by};
  if (expr.getKind() == AffineExprKind::FloorDiv &&
      factor->divisor <= INT32_MAX / by)
    return Factor{factor->dim, factor->divisor * by, factor->block / by};
  return std::nullopt;
}

std::optional<Layout> Layout::fromMap(AffineMap map) {
  if (map.getNumSymbols() != 0)
    return std::nullopt;
  SmallVector<Factor> factors;
  for (AffineExpr expr : map.getResults()) {
    std::optional<Factor> factor = parseFactor(expr);
    if (!factor)
      return std::nullopt;
    factors.push_back(*factor);
  }
  return Layout(map.getNumDims(), factors);
}

AffineMap Layout::getMap(MLIRContext *context) const {
  auto toExpr = [&](const Factor &factor) {
    if (factor.dim == kNoDim)
      return getAffineConstantExpr(0, context);
    AffineExpr expr =
        getAffineDimExpr(factor.dim, context).floorDiv(factor.divisor);
    return factor.isOuter() ? expr : expr % factor.block;
  };
  return AffineMap::get(rank, 0, llvm::map_to_vector(factors, toExpr), context);
}

bool Layout::uses(unsigned dim) const {
  return llvm::any_of(factors, [&](const Factor &factor) {
    return factor.dim == static_cast<int>(dim) && factor.block != 1;
  });
}

bool Layout::separates(unsigned dim) const {
  SmallVector<Factor> digits;
  for (const Factor &factor : factors)
    if (factor.dim == static_cast<int>(dim) && factor.block != 1)
      digits.push_back(factor);
  llvm::sort(digits, [](const Factor &a, const Factor &b) {
    return a.divisor < b.divisor;
  });
  int64_t divisor = 1;
  for (const Factor &digit : digits) {
    if (digit.divisor != divisor)
      return false;
    divisor *= digit.block;
  }
  return divisor == 0;
}

int64_t Layout::getPadMultiple(unsigned dim) const {
  for (const Factor &factor : factors)
    if (factor.dim == static_cast<int>(dim) && factor.isOuter())
      return factor.divisor;
  return 1;
}

static int64_t getExtent(const Factor &factor, ArrayRef<int64_t> shape) {
  if (!factor.isOuter())
    return factor.block;
  int64_t size = shape[factor.dim];
  return ShapedType::isDynamic(size)
             ? size
             : llvm::divideCeilSigned(size, factor.divisor);
}

SmallVector<int64_t> Layout::getPhysicalShape(ArrayRef<int64_t> shape) const {
  return llvm::map_to_vector(
      factors, [&](const Factor &factor) { return getExtent(factor, shape); });
}

bool Layout::hasPadding(ArrayRef<int64_t> shape) const {
  return llvm::any_of(llvm::seq(rank), [&](unsigned dim) {
    int64_t multiple = getPadMultiple(dim);
    return multiple != 1 &&
           (ShapedType::isDynamic(shape[dim]) || shape[dim] % multiple != 0);
  });
}

int64_t Layout::getOffset(ArrayRef<int64_t> shape,
                          ArrayRef<int64_t> index) const {
  int64_t offset = 0;
  for (const Factor &factor : factors) {
    if (factor.dim == kNoDim)
      continue;
    int64_t digit = index[factor.dim] / factor.divisor;
    offset = (offset * getExtent(factor, shape)) +
             (factor.isOuter() ? digit : digit % factor.block);
  }
  return offset;
}

SmallVector<int64_t> Layout::getIndex(ArrayRef<int64_t> shape,
                                      int64_t offset) const {
  SmallVector<int64_t> index(rank, 0);
  for (const Factor &factor : llvm::reverse(factors)) {
    if (factor.dim == kNoDim)
      continue;
    int64_t extent = getExtent(factor, shape);
    index[factor.dim] += offset % extent * factor.divisor;
    offset /= extent;
  }
  return index;
}
