#include "Streaming.h"

#include "smalti/Support/Expr.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace smalti;

Streaming::Streaming(KernelBuilder &builder, const Product &product,
                     ArrayRef<Index> origin)
    : builder(builder), product(product), origin(origin),
      fragmentDepth(product.config.getInstruction()[2]),
      tripDepth(product.config.getTile()[2] / product.config.countSplits()) {
  ArrayRef<int64_t> shape = product.config.getInstruction();
  std::array<Ring, 2> rings =
      getRings(product.op, product.config, builder.getTarget());
  for (auto [index, side] : llvm::enumerate(kSides)) {
    streams.push_back(
        {side,
         Factors(builder, product, side, product.op.getFactorType(side), true),
         product.config.getSubtile()[index], shape[index], rings[index]});
    placeElements(
        streams.back(),
        *FragmentOrder::get(product.op, side, builder.getTarget(), shape));
  }
}

void Streaming::placeElements(Stream &stream, const FragmentOrder &order) {
  auto isAlongK = [&](Layout::Factor bit) {
    return bit.dim == static_cast<int>(product.k);
  };
  stream.free = stream.depths = {0};
  Index lane = builder.getId(tile::IdKind::Lane);
  for (ArrayRef<Layout::Factor> bits = order.laneBits; !bits.empty();) {
    // Bits that follow each other make one digit.
    Layout::Factor digit = bits.consume_front();
    while (!bits.empty() && bits[0].dim == digit.dim &&
           bits[0].divisor == digit.divisor * digit.block)
      digit.block *= bits.consume_front().block;
    Index &first = (isAlongK(digit) ? stream.depths : stream.free)[0];
    first = first + (lane.mod(digit.block) * digit.divisor);
    lane = lane.floorDiv(digit.block);
  }

  stream.elements = {{0, 0}};
  for (Layout::Factor bit : order.elementBits) {
    Indices &positions = isAlongK(bit) ? stream.depths : stream.free;
    int64_t count = std::ssize(positions);
    // Rows that no call has repeat others, which takes no reads.
    bool isIdle = bit.dim == static_cast<int>(product.m) &&
                  bit.divisor >= product.getMaxRows();
    for (Index position : Indices(positions))
      positions.push_back(position + (isIdle ? 0 : bit.divisor));
    for (auto [free, depth] : llvm::to_vector(stream.elements))
      stream.elements.push_back(isAlongK(bit) ? std::pair(free, depth + count)
                                              : std::pair(free + count, depth));
  }
}

SmallVector<Lanes> Streaming::load(const Stream &stream, Index depth,
                                   int64_t length, bool mayPassK) const {
  Grid own(origin.size(), Indices{0});
  own[product.op.getFreeDim(stream.side)] = stream.free;
  own[product.k].clear();
  for (int64_t at = 0; at < length; at += fragmentDepth)
    for (Index position : stream.depths)
      own[product.k].push_back(position + at);

  SmallVector<Lanes> loaded;
  for (int64_t at = 0; at < stream.extent; at += stream.fragmentExtent)
    for (size_t input : llvm::seq(stream.factors.countInputs()))
      loaded.push_back(
          product.loadInside(builder, stream.side, input,
                             product.getTile(stream.side, origin, at, depth,
                                             stream.fragmentExtent, length),
                             mayPassK, own));
  return loaded;
}

Values Streaming::fetch(Stream &stream, Index depth) const {
  // As a symbol, so that every fetch has the same loads.
  int64_t length = stream.ring.slotDepth;
  depth = builder.wrap(builder.getValue(depth.floorDiv(length))) * length;
  return stream.parcel.pack(load(stream, depth, length, /*mayPassK=*/false));
}

Values Streaming::decode(const Stream &stream, ArrayRef<Lanes> loaded,
                         int64_t offset, std::optional<Index> depth) const {
  size_t inputs = stream.factors.countInputs();
  int64_t first = offset / fragmentDepth * std::ssize(stream.depths);
  auto type = product.getFragmentType(stream.side);
  Values fragments;
  for (; !loaded.empty(); loaded = loaded.drop_front(inputs)) {
    SmallVector<Lanes> arguments(inputs);
    for (auto [all, own] : llvm::zip_first(arguments, loaded))
      for (auto [free, at] : stream.elements)
        all.push_back(
            own[(free * own.size() / stream.free.size()) + first + at]);
    Lanes lanes = stream.factors.apply(builder, arguments);
    if (depth)
      for (auto [lane, element] : llvm::zip_equal(lanes, stream.elements))
        lane = product.clearPastK(builder, lane,
                                  *depth + stream.depths[element.second])[0];

    int64_t count = std::ssize(lanes) *
                    type.getElementType().getIntOrFloatBitWidth() /
                    tile::kWordBits;
    Value words = vector::BitCastOp::create(
        builder, VectorType::get(count, builder.getI32Type()),
        gather(builder, lanes).front());
    fragments.push_back(tile::FragmentFromWordsOp::create(
        builder, type, llvm::map_to_vector(llvm::seq(count), [&](int64_t word) {
          return Value(vector::ExtractOp::create(builder, words, word));
        })));
  }
  return fragments;
}

/// `state` is the sums and then the slots that are on their way.
Values Streaming::takeTrip(ValueRange state, size_t sumCount, Index here,
                           Index next, Multiply multiply) {
  Values sums(state.take_front(sumCount));
  state = state.drop_front(sumCount);
  std::array<SmallVector<Values>, 2> rings;
  for (auto [stream, slots] : llvm::zip_equal(streams, rings))
    while (std::ssize(slots) < stream.ring.countAhead()) {
      slots.emplace_back(state.take_front(stream.parcel.size()));
      state = state.drop_front(stream.parcel.size());
    }

  for (int64_t at = 0; at < tripDepth; at += fragmentDepth) {
    for (auto [stream, slots] : llvm::zip_equal(streams, rings)) {
      int64_t ahead = at + (stream.ring.slotDepth * stream.ring.countAhead());
      if (at % stream.ring.slotDepth == 0)
        slots.push_back(fetch(stream, ahead < tripDepth
                                          ? here + ahead
                                          : next + ahead - tripDepth));
    }
    SmallVector<Values, 2> fragments;
    for (auto [stream, slots] : llvm::zip_equal(streams, rings)) {
      fragments.push_back(decode(stream, stream.parcel.unpack(slots.front()),
                                 at % stream.ring.slotDepth));
      if ((at + fragmentDepth) % stream.ring.slotDepth == 0)
        slots.erase(slots.begin());
    }
    sums = multiply(sums, fragments[0], fragments[1]);
  }
  for (const SmallVector<Values> &slots : rings)
    for (const Values &slot : slots)
      sums.append(slot);
  return sums;
}

Values Streaming::accumulate(Values sums, Index split, Index tasks,
                             Multiply multiply) {
  if (llvm::is_contained(product.sizes, Index(0)))
    return sums;
  int64_t splits = product.config.countSplits();
  Index size = product.sizes[product.k], wholeTrips = size.floorDiv(tripDepth);
  auto locate = [&](Index number) {
    return builder.min(number, wholeTrips - 1) * tripDepth;
  };
  if (wholeTrips != 0) {
    Values state = sums;
    state.append(Product::fetchFirst(builder, tasks, wholeTrips, [&] {
      Values slots;
      Index first = locate(split);
      for (Stream &stream : streams)
        for (int64_t slot : llvm::seq(stream.ring.countAhead()))
          slots.append(fetch(stream, first + (slot * stream.ring.slotDepth)));
      return slots;
    }));
    state = builder.loopInTurns(
        wholeTrips, split, splits, state, [&](Index trip, ValueRange current) {
          return takeTrip(current, sums.size(), trip * tripDepth,
                          locate(trip + splits), multiply);
        });
    sums.assign(state.begin(), state.begin() + sums.size());
  }

  return builder.loopInTurns(
      size.mod(tripDepth).ceilDiv(fragmentDepth), split, splits, sums,
      [&](Index step, ValueRange current) {
        Index depth = (wholeTrips * tripDepth) + (step * fragmentDepth);
        bool isRagged = !size.isMultipleOf(fragmentDepth);
        auto getFragments = [&](const Stream &stream) {
          return decode(stream, load(stream, depth, fragmentDepth, isRagged), 0,
                        isRagged ? std::optional(depth) : std::nullopt);
        };
        Values lhs = getFragments(streams[0]), rhs = getFragments(streams[1]);
        return multiply(current, lhs, rhs);
      });
}
