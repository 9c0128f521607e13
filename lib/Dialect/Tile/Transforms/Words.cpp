#include "Words.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <numeric>

using namespace smalti;
using namespace smalti::tile;

static constexpr int64_t kChunkWords = 8 * kChunkBytes / kWordBits;

static uint32_t getMask(int64_t bits) {
  return llvm::maskTrailingOnes<uint32_t>(bits);
}

Value tile::extractField(ImplicitLocOpBuilder &builder, Field field,
                         int64_t bits, bool isSigned) {
  Expr word(builder, field.word);
  if (isSigned)
    return (word << (kWordBits - bits - field.shift))
        .apply<arith::ShRSIOp>(kWordBits - bits);
  word = word >> field.shift;
  return field.shift + bits == kWordBits ? word : word & getMask(bits);
}

Fields tile::unpackWords(ImplicitLocOpBuilder &builder, ValueRange words,
                         Type element, int64_t count) {
  int64_t bits = element.getIntOrFloatBitWidth();
  Fields fields;
  for (int64_t at = 0; at < count * bits; at += bits) {
    Field field{words[at / kWordBits], at % kWordBits};
    if (bits == kWordBits) {
      field.word = Expr(builder, field.word).bitcast(element);
    } else if (bits > kWordBits) {
      Value pair = vector::FromElementsOp::create(
          builder, VectorType::get(2, builder.getI32Type()),
          words.slice(at / kWordBits, 2));
      field.word = vector::ExtractOp::create(
          builder,
          vector::BitCastOp::create(builder, VectorType::get(1, element), pair),
          0);
    }
    fields.push_back(field);
  }
  return fields;
}

/// Fields that move the same distance from the same word move together.
static Value packWord(ImplicitLocOpBuilder &builder, ArrayRef<Field> fields,
                      int64_t bits, int64_t keptBits) {
  llvm::SmallMapVector<std::pair<Value, int64_t>, uint32_t, 8> moves;
  for (auto [index, field] : llvm::enumerate(fields)) {
    int64_t to = static_cast<int64_t>(index) * bits;
    moves[{field.word, to - field.shift}] |= getMask(keptBits) << to;
  }
  Expr word = Expr(builder, fields[0].word).like(0);
  for (auto [move, mask] : moves) {
    auto [from, distance] = move;
    Expr source(builder, from);
    word = word |
           ((distance < 0 ? source >> -distance : source << distance) & mask);
  }
  return word;
}

SmallVector<Value> tile::packWords(ImplicitLocOpBuilder &builder,
                                   ArrayRef<Field> fields, Type element,
                                   int64_t keptBits) {
  int64_t bits = element.getIntOrFloatBitWidth();
  size_t perWord = std::max<int64_t>(kWordBits / bits, 1);
  SmallVector<Value> words;
  for (size_t at = 0; at < fields.size(); at += perWord) {
    if (bits < kWordBits) {
      words.push_back(packWord(builder,
                               fields.drop_front(at).take_front(perWord), bits,
                               std::min(bits, keptBits)));
    } else if (bits == kWordBits) {
      words.push_back(Expr(builder, fields[at].word).bits());
    } else {
      Value pair = vector::BitCastOp::create(
          builder, VectorType::get(2, builder.getI32Type()),
          vector::BroadcastOp::create(builder, VectorType::get(1, element),
                                      fields[at].word));
      for (int64_t half : {0, 1})
        words.push_back(vector::ExtractOp::create(builder, pair, half));
    }
  }
  return words;
}

/// Cuts the first `count` words of a word-aligned span into the widest aligned
/// accesses, and gives `visit` each one's first word, length and index.
static void forEachAccess(const Span &span, int64_t count,
                          function_ref<void(int64_t, int64_t, Value)> visit) {
  int64_t step = span.alignment / kWordBits;
  for (int64_t at = 0, length = 0; at < count; at += length) {
    length = std::min<int64_t>(std::gcd(step, kChunkWords),
                               llvm::bit_floor<uint64_t>(count - at));
    visit(at, length, (span.index * (step / length)) + (at / length));
  }
}

/// The word that holds bit `bit` of the span, and the bit's place in it.
static std::pair<Expr, Expr> locateBit(const Span &span, int64_t bit) {
  ImplicitLocOpBuilder &builder = span.index.getBuilder();
  int64_t unit = std::gcd(std::gcd(span.alignment, bit), kWordBits);
  Expr units = (span.index * (span.alignment / unit)) + (bit / unit);
  Expr within = (units % (kWordBits / unit))
                    .convert<arith::IndexCastUIOp>(builder.getI32Type());
  return {units / (kWordBits / unit), within * unit};
}

SmallVector<Value> tile::loadWords(const Span &span) {
  ImplicitLocOpBuilder &builder = span.index.getBuilder();
  SmallVector<Value> words;
  auto load = [&](int64_t, int64_t length, Value index) {
    Value vector =
        LoadOp::create(builder, VectorType::get(length, builder.getI32Type()),
                       span.memory, index, length);
    for (int64_t lane : llvm::seq(length))
      words.push_back(vector::ExtractOp::create(builder, vector, lane));
  };
  int64_t count = llvm::divideCeilSigned(span.bits, kWordBits);
  if (span.alignment % kWordBits == 0) {
    forEachAccess(span, count, load);
    return words;
  }

  // Read the words around the span, and shift them into place.
  int64_t unit = std::gcd(span.alignment, kWordBits);
  auto [first, shift] = locateBit(span, 0);
  int64_t touched =
      llvm::divideCeilSigned(span.bits + kWordBits - unit, kWordBits);
  for (int64_t at : llvm::seq(touched))
    load(at, 1,
         at < count ? first + at
                    : locateBit(span, (span.bits - 1) / unit * unit).first);
  for (int64_t at : llvm::seq(count)) {
    Expr word = Expr(builder, words[at]) >> shift;
    // In two steps, since a shift by 32 is undefined.
    if (at + 1 < touched)
      word = word | ((Expr(builder, words[at + 1]) << 1) << (shift ^ 31));
    words[at] = word;
  }
  words.truncate(count);
  return words;
}

/// For a span that may start anywhere in a word: shifts it into place, and
/// masks only the words that it may not fill.
static void storeShifted(const Span &span, ValueRange words) {
  ImplicitLocOpBuilder &builder = span.index.getBuilder();
  int64_t slack = kWordBits - std::gcd(span.alignment, kWordBits);
  auto [first, shift] = locateBit(span, 0);
  auto funnel = [&](int64_t at, auto get) {
    Expr word = at < std::ssize(words) ? get(at) << shift : shift.like(0);
    return at == 0 ? word : word | ((get(at - 1) >> 1) >> (shift ^ 31));
  };
  for (int64_t at = 0; at * kWordBits < span.bits + slack; ++at) {
    Expr word = funnel(at, [&](int64_t i) { return Expr(builder, words[i]); });
    if (at > 0 && (at + 1) * kWordBits <= span.bits) {
      StoreOp::create(
          builder,
          vector::BroadcastOp::create(
              builder, VectorType::get(1, builder.getI32Type()), word),
          span.memory, first + at, 1);
      continue;
    }
    Expr mask = funnel(at, [&](int64_t i) {
      return shift.like(
          getMask(std::min(span.bits - (i * kWordBits), kWordBits)));
    });
    auto store = [&](OpBuilder &, Location) {
      StoreBitsOp::create(builder, word, mask, span.memory, first + at);
      scf::YieldOp::create(builder);
    };
    scf::IfOp::create(builder, mask > 0, store);
  }
}

void tile::storeWords(const Span &span, ValueRange words,
                      plan::TargetAttr target) {
  ImplicitLocOpBuilder &builder = span.index.getBuilder();
  bool isShared = span.memory.getDefiningOp<AllocOp>();
  auto canStore = [&](int64_t bits) {
    return !isShared && target.has("storage" + std::to_string(bits)) &&
           target.has("int" + std::to_string(bits));
  };
  int64_t unit = std::gcd(span.alignment, kWordBits);
  // A few narrow stores cost less than the atomics at the ends.
  constexpr int64_t kFewStores = 6;
  if (unit < kWordBits && span.bits / unit > (canStore(unit) ? kFewStores : 1))
    return storeShifted(span, words);
  int64_t whole = span.alignment % kWordBits == 0 ? span.bits / kWordBits : 0;
  forEachAccess(span, whole, [&](int64_t at, int64_t length, Value index) {
    Value vector = vector::FromElementsOp::create(
        builder, VectorType::get(length, builder.getI32Type()),
        words.slice(at, length));
    StoreOp::create(builder, vector, span.memory, index, length);
  });

  for (int64_t at = whole * kWordBits, bits = 0; at < span.bits; at += bits) {
    bits = std::min<int64_t>(std::gcd(span.alignment, kWordBits / 2),
                             llvm::bit_floor<uint64_t>(span.bits - at));
    if (bits == 16 && !canStore(16) && canStore(8))
      bits = 8;
    Expr piece = Expr(builder, words[at / kWordBits]) >> (at % kWordBits);
    if (canStore(bits)) {
      StoreLowOp::create(builder, piece, bits, span.memory,
                         (span.index * (span.alignment / bits)) + (at / bits));
      continue;
    }
    auto [word, shift] = locateBit(span, at);
    StoreBitsOp::create(builder, (piece & getMask(bits)) << shift,
                        piece.like(getMask(bits)) << shift, span.memory, word);
  }
}
