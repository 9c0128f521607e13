#include "Random.h"

#include "smalti/Support/Expr.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace smalti;

using Words = std::array<Expr, 4>;

/// Bits `shift` and up of each index, as a vector of i32.
static Expr toVector(KernelBuilder &builder, ArrayRef<Index> indices,
                     int shift = 0) {
  Values words = llvm::map_to_vector(indices, [&](Index index) -> Value {
    // In two steps, since an index may have only 32 bits.
    return ((Expr(builder, builder.getValue(index)) >> (shift / 2)) >>
            (shift / 2))
        .convert<arith::IndexCastUIOp>(builder.getI32Type());
  });
  return {builder,
          vector::FromElementsOp::create(
              builder, VectorType::get(std::ssize(words), builder.getI32Type()),
              words)};
}

static Words philox(KernelBuilder &builder, Value seed,
                    ArrayRef<Index> counters) {
  constexpr int kRounds = 10;
  constexpr std::array<uint32_t, 2> kMultipliers = {0xD2511F53, 0xCD9E8D57};
  constexpr std::array<uint32_t, 2> kKeySteps = {0x9E3779B9, 0xBB67AE85};

  Expr low = toVector(builder, counters);
  Words words = {low, toVector(builder, counters, 32), low.like(0),
                 low.like(0)};
  Value key =
      tile::LoadOp::create(builder, VectorType::get(2, builder.getI32Type()),
                           seed, builder.getValue(0), /*scale=*/2);
  for (uint32_t round = 0; round < kRounds; ++round) {
    auto mix = [&](int half) {
      Expr roundKey =
          Expr(builder, vector::ExtractOp::create(builder, key, half)) +
          (round * kKeySteps[half]);
      int other = 1 - half;
      auto product = arith::MulUIExtendedOp::create(
          builder, words[2 * other], low.like(kMultipliers[other]));
      Value keys = vector::BroadcastOp::create(
          builder, product.getLow().getType(), roundKey);
      return std::pair(words[(2 * half) + 1] ^ product.getHigh() ^ keys,
                       low.like(product.getLow()));
    };
    auto [first, second] = mix(0);
    auto [third, fourth] = mix(1);
    words = {first, second, third, fourth};
  }
  return words;
}

Lanes smalti::generateRandomBits(KernelBuilder &builder, Value seed,
                                 ArrayRef<Index> numbers) {
  Indices counters, choices;
  for (Index number : numbers) {
    counters.push_back(number.floorDiv(4));
    choices.push_back(number.mod(4));
  }
  if (!llvm::all_of(choices, std::mem_fn(&Index::isConstant))) {
    Words words = philox(builder, seed, counters);
    Expr choice = toVector(builder, choices), chosen = words[0];
    for (int word : {1, 2, 3})
      chosen = chosen.replacedIf(choice.equals(word), words[word]);
    return getLanes(chosen);
  }

  // Four neighbours share one counter.
  Indices distinct;
  for (Index counter : counters)
    if (!llvm::is_contained(distinct, counter))
      distinct.push_back(counter);
  Words words = philox(builder, seed, distinct);
  Lanes lanes;
  for (auto [counter, choice] : llvm::zip_equal(counters, choices))
    lanes.push_back({words[choice.getConstant()],
                     llvm::find(distinct, counter) - distinct.begin()});
  return lanes;
}
