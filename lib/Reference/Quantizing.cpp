#include "Quantizing.h"

#include "smalti/Support/FloatFormat.h"

using namespace smalti;
using namespace smalti::reference;

uint32_t reference::getRandomBits(uint64_t seed, uint64_t index) {
  using llvm::Hi_32, llvm::Lo_32;
  std::array<uint32_t, 4> words = {Lo_32(index / 4), Hi_32(index / 4), 0, 0};
  uint32_t key0 = Lo_32(seed), key1 = Hi_32(seed);
  for (int round = 0; round < 10;
       ++round, key0 += 0x9E3779B9, key1 += 0xBB67AE85) {
    uint64_t first = uint64_t{0xD2511F53} * words[0],
             second = uint64_t{0xCD9E8D57} * words[2];
    words = {Hi_32(second) ^ words[1] ^ key0, Lo_32(second),
             Hi_32(first) ^ words[3] ^ key1, Lo_32(first)};
  }
  return words[index % 4];
}

Element reference::vary(function_ref<Element()> compute,
                        ArrayRef<Parameters *> parameters, Type type) {
  Element result = compute();
  for (Parameters *own : parameters) {
    for (auto [value, slack] : {std::pair(&own->scale, own->scaleSlack),
                                {&own->zeroPoint, own->zeroPointSlack}}) {
      if (slack == 0)
        continue;
      double middle = **value, change = 0;
      for (double step : {-slack, slack}) {
        *value = middle + step;
        Element moved = compute();
        change = std::max(change, measureChange(result.bits, moved.bits, type) +
                                      moved.slack);
      }
      *value = middle;
      result.slack += change;
    }
  }
  return result;
}

double reference::dequantize(uint64_t bits, Type type, Parameters parameters) {
  double x = toDouble(bits, type), zero = parameters.zeroPoint.value_or(0);
  double difference = type.isInteger() ? fl(x - zero) : fl(fl(x) - fl(zero));
  return fl(difference * parameters.scale.value_or(1));
}

/// Away from zero if `random` / 2^32 is below the fraction of a step there.
static double roundAtRandom(double value, Type type, uint32_t random) {
  if (!std::isfinite(value) || value == 0)
    return value;
  FloatFormat format(type);
  double step = std::max(std::ldexp(1.0, std::ilogb(value) - format.mantissa),
                         format.getSubnormalStep());
  double steps = std::floor(std::abs(value) / step);
  bool goesUp =
      random < std::floor(((std::abs(value) / step) - steps) * 0x1p32);
  return std::copysign((steps + goesUp) * step, value);
}

uint64_t reference::roundTo(Type type, double value, double offset,
                            const Rounding &rounding,
                            std::optional<uint32_t> random) {
  if (type.isInteger()) {
    auto [least, greatest] = rounding.getRange(type);
    double sum = (std::isnan(value) ? 0 : std::nearbyint(value)) + offset;
    return fromDouble(std::clamp<double>(sum, least, greatest), type);
  }
  FloatFormat format(type);
  if (std::isnan(value) && !format.hasNaN)
    value = 0;
  if (rounding.saturates(type) && !std::isnan(value))
    value = std::clamp(value, -format.largest, format.largest);
  return fromDouble(random ? roundAtRandom(value, type, *random) : value, type);
}

uint64_t reference::quantize(double x, Type type, Parameters parameters,
                             const Rounding &rounding,
                             std::optional<uint32_t> random) {
  double scale = parameters.scale.value_or(1),
         zero = parameters.zeroPoint.value_or(0);
  x = rounding.convention == Convention::Torch ? fl(x * fl(1 / scale))
                                               : fl(x / scale);
  if (!parameters.zeroPoint ||
      (type.isInteger() && rounding.convention != Convention::OneDnn))
    return roundTo(type, x, zero, rounding, random);
  if (type.isInteger() && std::isnan(x))
    x = 0;
  return roundTo(type, fl(x + fl(zero)), 0, rounding, random);
}
