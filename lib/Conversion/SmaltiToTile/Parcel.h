#ifndef SMALTI_LIB_CONVERSION_SMALTITOTILE_PARCEL_H
#define SMALTI_LIB_CONVERSION_SMALTITOTILE_PARCEL_H

#include "Lanes.h"

#include "llvm/ADT/MapVector.h"

namespace smalti {

/// Carries loads into a loop's next trip as the vectors that they are in,
/// untouched, so that nothing waits for them yet.
class Parcel {
public:
  Values pack(ArrayRef<Lanes> loads) {
    llvm::MapVector<Value, size_t> vectors;
    places.clear();
    for (const Lanes &lanes : loads) {
      auto &own = places.emplace_back();
      for (Lane lane : lanes)
        own.emplace_back(
            vectors.try_emplace(lane.vector, vectors.size()).first->second,
            lane.index);
    }
    count = vectors.size();
    return llvm::to_vector(llvm::make_first_range(vectors));
  }

  /// `vectors` are like those that `pack` last gave.
  SmallVector<Lanes> unpack(ValueRange vectors) const {
    return llvm::map_to_vector(places, [&](const auto &own) {
      return Lanes(llvm::map_range(own, [&](auto place) {
        return Lane{vectors[place.first], place.second};
      }));
    });
  }

  size_t size() const { return count; }

private:
  /// For each load, which vector and lane holds each element.
  SmallVector<SmallVector<std::pair<size_t, int64_t>>> places;
  size_t count = 0;
};

} // namespace smalti

#endif // SMALTI_LIB_CONVERSION_SMALTITOTILE_PARCEL_H
