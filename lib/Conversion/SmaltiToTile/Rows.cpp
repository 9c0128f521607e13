// The kernel of a map with rows. It walks a row once for each round of
// reductions that depend on one another, and once more to write it. A CPU task
// takes several rows in turn; on a GPU, a team of invocations shares each.

#include "MapTiling.h"
#include "smalti/Support/Expr.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/Support/FormatVariadic.h"

#include <numeric>

using namespace smalti;

static constexpr int64_t kCpuTaskElements = 1 << 13, kGuessedSize = 128;
/// What a member of a team should have to do, to repay its barriers.
static constexpr int64_t kMemberElements = 12, kShortestShared = 64;

static Expr combine(ReduceKind kind, Expr a, Expr b) {
  bool isLeast = kind == ReduceKind::Min || kind == ReduceKind::MinNum;
  if (kind == ReduceKind::Add || kind == ReduceKind::Mul)
    return kind == ReduceKind::Add ? a + b : a * b;
  if (!a.isFloat())
    return isLeast ? a.apply<arith::MinSIOp>(b) : a.apply<arith::MaxSIOp>(b);
  Expr wins = isLeast ? b < a : b > a;
  bool keepsNaN = kind == ReduceKind::Min || kind == ReduceKind::Max;
  return a.replacedIf(keepsNaN ? wins | b.isNaN() : wins, b);
}

static Value getIdentity(KernelBuilder &builder, ReduceOp op, int64_t width) {
  Expr zero(builder, builder.getZero(VectorType::get(width, op.getType())));
  ReduceKind kind = op.getKind();
  if (kind == ReduceKind::Add || kind == ReduceKind::Mul)
    return zero.like(kind == ReduceKind::Mul ? 1 : 0);
  bool isLeast = kind == ReduceKind::Min || kind == ReduceKind::MinNum;
  if (zero.isFloat())
    return zero.like(isLeast ? HUGE_VAL : -HUGE_VAL);
  int64_t greatest = llvm::maxIntN(op.getType().getIntOrFloatBitWidth());
  return zero.like(isLeast ? greatest : -greatest - 1);
}

/// Combines the halves of `lanes` until `width` are left.
static Value fold(KernelBuilder &builder, ReduceOp op, Lanes lanes,
                  size_t width) {
  while (lanes.size() > width) {
    size_t half = lanes.size() / 2;
    Values halves = gather(builder, {Lanes(ArrayRef(lanes).take_front(half)),
                                     Lanes(ArrayRef(lanes).take_back(half))});
    lanes = getLanes(
        combine(op.getKind(), {builder, halves[0]}, {builder, halves[1]}));
  }
  return gather(builder, lanes).front();
}

/// The reductions, each in the first round after those that it depends on.
static SmallVector<SmallVector<ReduceOp>> listRounds(MapOp map) {
  SmallVector<SmallVector<ReduceOp>> rounds;
  DenseMap<Value, size_t> awaited;
  for (Operation &op : map.getBody()->without_terminator()) {
    size_t round = 0;
    for (Value operand : op.getOperands())
      round = std::max(round, awaited.lookup(operand));
    if (auto reduction = dyn_cast<ReduceOp>(op)) {
      rounds.resize(std::max(rounds.size(), round + 1));
      rounds[round++].push_back(reduction);
    }
    awaited[op.getResult(0)] = round;
  }
  return rounds;
}

static int64_t guess(Index size) {
  return size.isConstant() ? size.getConstant() : kGuessedSize;
}

namespace {

class Rows {
public:
  Rows(KernelBuilder &builder, MapOp op, const Operands &operands)
      : builder(builder), op(op), operands(operands), blocks(*op.getRows()),
        rounds(listRounds(op)), along(findFastestLoop()),
        known(op.getRegion().getArguments()) {
    chooseWidths();
    for (auto [dim, block] : llvm::enumerate(blocks)) {
      int64_t step = dim == along && block == 1 ? widths.front() : block;
      counts.push_back(block == 0 ? 1 : operands.sizes[dim].ceilDiv(step));
      if (block != 1 && dim != along)
        inner.push_back(dim);
    }
    if (blocks[along] != 1)
      inner.push_back(along);
    for (unsigned dim : inner) {
      length = llvm::SaturatingMultiply<uint64_t>(length, guessLength(dim));
      if (!shared || guessLength(dim) >= guessLength(*shared))
        shared = dim;
    }
  }

  Launch generate() {
    Launch launch;
    launch.workgroupSize =
        llvm::bit_floor<uint64_t>(getPlainWorkgroupSize(builder));
    Index rows = llvm::product_of(counts, Index(1));
    if (rows != 0)
      launch.tasks = builder.isCpu()
                         ? emitCpuTask(rows)
                         : emitWorkgroup(rows, launch.workgroupSize);
    launch.summary =
        llvm::formatv("rows, {0} round{1}, vectors of {2}", rounds.size(),
                      rounds.size() == 1 ? "" : "s", widths.front());
    if (team > 1)
      launch.summary += llvm::formatv(", teams of {0}", team);
    return launch;
  }

private:
  /// The loop along which the tensor with the most bytes lies.
  unsigned findFastestLoop() const {
    unsigned dim = blocks.size() - 1;
    std::pair<bool, int64_t> best;
    for (const View &view :
         llvm::concat<const View>(operands.inputs, ArrayRef(operands.output))) {
      std::pair weight(isFullSize(operands, view), view.getElementBits());
      if (view.axes.empty() || view.axes.back().dim == Layout::kNoDim ||
          weight <= best)
        continue;
      best = weight;
      dim = view.axes.back().dim;
    }
    return dim;
  }

  int64_t guessLength(unsigned dim) const {
    return blocks[dim] > 1 ? blocks[dim] : guess(operands.sizes[dim]);
  }

  /// A CPU keeps several registers of results going. A GPU leaves no edge.
  void chooseWidths() {
    Index size = operands.sizes[along];
    int64_t lanes = builder.getVectorBytes() / 4;
    int64_t divisor = std::gcd(size.getKnownDivisor(),
                               blocks[along] == 1 ? 0 : blocks[along]);
    if (!builder.isCpu()) {
      widths = {std::gcd(lanes, divisor)};
      return;
    }
    int64_t most = blocks[along] > 1   ? blocks[along]
                   : size.isConstant() ? size.getConstant()
                                       : INT64_MAX;
    for (int64_t width : {4 * lanes, lanes, int64_t{1}})
      if ((width <= most || width == 1) &&
          (widths.empty() || divisor % widths.back() != 0))
        widths.push_back(width);
  }

  Index emitCpuTask(Index rows) {
    auto perTask = std::max<int64_t>(
        kCpuTaskElements / (blocks[along] == 1 ? widths.front() : 1) /
            std::max<uint64_t>(length, 1),
        1);
    Index task = builder.getId(tile::IdKind::Task), first = task * perTask;
    clearLastNibble(builder, operands.output, task);
    builder.loop(builder.min(rows - first, perTask), [&](Index row) {
      Tile tile = locate(first + row);
      if (blocks[along] != 1)
        return emitRow(tile);
      // Neighbouring rows fill the lanes.
      Index start = tile.origin[along], size = operands.sizes[along];
      cover(tile,
            size.isMultipleOf(widths.front())
                ? widths.front()
                : builder.min(size - start, widths.front()),
            {}, [&](const Tile &part, ValueRange) {
              emitRow(part);
              return Values();
            });
    });
    return rows.ceilDiv(perTask);
  }

  Index emitWorkgroup(Index rows, int64_t invocations) {
    // Neighbours must read neighbours, which may be in other rows.
    constexpr int64_t kNeighbours = 16;
    bool isAcross = blocks[along] == 1;
    if (shared && length >= kShortestShared)
      team = llvm::bit_floor<uint64_t>(std::clamp<int64_t>(
          rows == 1 && !operands.sizes[*shared].isConstant()
              ? invocations
              : std::min<uint64_t>(length / kMemberElements,
                                   guessLength(*shared)),
          1, std::max<int64_t>(invocations / (isAcross ? kNeighbours : 1), 1)));
    int64_t teams = invocations / team;
    Index thread = builder.getId(tile::IdKind::Thread);
    member = isAcross ? thread.floorDiv(teams) : thread.mod(team);
    teamNumber = isAcross ? thread.mod(teams) : thread.floorDiv(team);
    if (team > 1)
      exchange = tile::AllocOp::create(
          builder,
          invocations * (isAcross ? widths.front() : 1) * sizeof(double));

    Index task = builder.getId(tile::IdKind::Task);
    clearLastNibble(builder, operands.output, (task * invocations) + thread);
    // A team past the last row goes through the barriers with that one.
    Index row = (task * teams) + teamNumber;
    isInside = builder.isLess(row, rows);
    Tile tile =
        locate(rows.isMultipleOf(teams) ? row : builder.min(row, rows - 1));
    if (isAcross)
      tile.shape[along] = widths.front();
    emitRow(tile);
    return rows.ceilDiv(teams);
  }

  /// The first element of a row, or of those that share a vector.
  Tile locate(Index row) {
    Tile tile{builder.delinearize(row, counts), Shape(blocks.size(), 1)};
    for (auto [dim, at] : llvm::enumerate(tile.origin))
      at = at *
           (dim == along && blocks[dim] == 1 ? widths.front() : blocks[dim]);
    return tile;
  }

  using Visitor = function_ref<Values(const Tile &, ValueRange)>;

  /// Visits `count` elements from the tile along the fastest loop, in ever
  /// narrower vectors. The values that it carries for `round` narrow with them.
  Values cover(Tile tile, Index count, ArrayRef<ReduceOp> round,
               Visitor visit) {
    Values carried = llvm::map_to_vector(round, [&](ReduceOp reduction) {
      return getIdentity(builder, reduction, widths.front());
    });
    Index start = tile.origin[along], done = 0;
    auto narrow = [&](int64_t width) {
      for (auto [reduction, value] : llvm::zip_equal(round, carried))
        value = fold(builder, reduction, getLanes(value), width);
    };
    for (int64_t width : widths) {
      narrow(width);
      tile.shape[along] = width;
      Index steps =
          (done == 0 ? count : builder.fix(count - done)).floorDiv(width);
      carried = step(along, steps, carried, [&](Index at, ValueRange values) {
        tile.origin[along] = start + done + (at * width);
        return visit(tile, values);
      });
      done = count.floorDiv(width) * width;
    }
    narrow(1);
    return carried;
  }

  Values step(unsigned dim, Index count, ValueRange initial,
              function_ref<Values(Index, ValueRange)> body) {
    return dim == shared && team > 1
               ? builder.loopInTurns(count, member, team, initial, body)
               : builder.loop(count, initial, body);
  }

  /// Visits this invocation's part of the row that starts at `tile`, along the
  /// loops `dims`. `carried` has a value for each of `round`.
  Values walk(Tile tile, ArrayRef<unsigned> dims, ArrayRef<ReduceOp> round,
              ValueRange carried, Visitor visit) {
    if (dims.empty())
      return visit(tile, carried);
    unsigned dim = dims.consume_front();
    Index start = tile.origin[dim], count = operands.sizes[dim];
    if (int64_t block = blocks[dim])
      count =
          count.isMultipleOf(block) ? block : builder.min(count - start, block);
    if (dim != along)
      return step(dim, count, carried, [&](Index at, ValueRange values) {
        tile.origin[dim] = start + at;
        return walk(tile, dims, round, values, visit);
      });
    Values own = cover(tile, count, round, visit);
    if (inner.size() > 1)
      for (auto [reduction, value, earlier] : zip_equal(round, own, carried))
        value = combine(ReduceOp(reduction).getKind(), {builder, earlier},
                        {builder, value});
    return own;
  }

  /// `value` of the map's body, at each element of the tile.
  Lanes compute(Value value, const Tile &tile) {
    int64_t count = tile.countElements();
    DenseSet<Value> sources = findSources(
        value, [&](Value other) { return llvm::is_contained(known, other); });
    Values given;
    SmallVector<Lanes> arguments;
    for (Value source : known) {
      if (!sources.contains(source))
        continue;
      given.push_back(source);
      if (auto input = dyn_cast<BlockArgument>(source)) {
        arguments.push_back(
            operands.inputs[input.getArgNumber()].load(builder, tile));
      } else if (Value result = results.lookup(source)) {
        Lanes &lanes = arguments.emplace_back(getLanes(result));
        lanes.resize(count, Lane(lanes.front()));
      } else {
        arguments.push_back(operands.output.load(builder, tile));
      }
    }
    Region region;
    extractScalarRegion(value, given, region);
    return applyRegion(builder, region, arguments,
                       llvm::to_vector(llvm::seq(count)));
  }

  /// Combines the values of a team's members, a few at a time.
  Value share(ReduceOp reduction, Value value) {
    constexpr int64_t kRadix = 16;
    int64_t width = cast<VectorType>(value.getType()).getNumElements();
    auto getSlot = [&](Index owner) {
      return View::getRow(exchange, reduction.getType(),
                          ((teamNumber * team) + owner) * width);
    };
    for (int64_t done = 1; done < team; done *= kRadix) {
      int64_t count = std::min(kRadix, team / done);
      builder.barrier();
      getSlot(member).store(builder, {{0}, {width}}, getLanes(value));
      builder.barrier();
      Index first = member.floorDiv(done * count) * (done * count);
      Grid places(1);
      for (int64_t at : llvm::seq(count * width))
        places[0].push_back((at / width * done * width) + (at % width));
      value =
          fold(builder, reduction, getSlot(first).load(builder, places), width);
    }
    return value;
  }

  /// A costly value that the last round reduces and the result needs too, if
  /// it can wait in the result's place.
  Value findWorthKeeping() {
    if (!builder.isCpu() || rounds.empty() || !op.fillsRows())
      return nullptr;
    Value value = rounds.back().front().getValue();
    auto isCostly = [](Value source) {
      Operation *step = source.getDefiningOp();
      return step && isa<math::MathDialect>(step->getDialect());
    };
    return value.getType() == operands.output.element && !isReduced(value) &&
                   findSources(getYielded(op.getRegion()), isReduced)
                       .contains(value) &&
                   llvm::any_of(findSources(value, isReduced), isCostly)
               ? value
               : Value();
  }

  void emitRow(const Tile &first) {
    Value kept = findWorthKeeping();
    for (ArrayRef<ReduceOp> round : rounds) {
      Values totals = llvm::map_to_vector(round, [&](ReduceOp reduction) {
        return getIdentity(builder, reduction, first.countElements());
      });
      totals = walk(first, inner, round, totals,
                    [&](const Tile &tile, ValueRange sofar) {
                      Values next;
                      for (auto [index, total] : llvm::enumerate(sofar)) {
                        ReduceOp reduction = round[index];
                        Lanes terms = compute(reduction.getValue(), tile);
                        if (kept && reduction == rounds.back().front())
                          operands.output.store(builder, tile, terms);
                        next.push_back(
                            combine(reduction.getKind(), {builder, total},
                                    {builder, gather(builder, terms).front()}));
                      }
                      return next;
                    });
      for (auto [index, total] : llvm::enumerate(totals)) {
        ReduceOp reduction = round[index];
        known.push_back(reduction);
        results[reduction] = share(reduction, total);
      }
    }
    if (kept)
      known.push_back(kept);
    if (builder.isCpu())
      write(first);
    else
      builder.ifElse(isInside, [&] { write(first); });
    known.truncate(operands.inputs.size());
  }

  void write(const Tile &first) {
    auto store = [&](const Tile &tile, ValueRange = {}) {
      operands.output.store(builder, tile,
                            compute(getYielded(op.getRegion()), tile));
      return Values();
    };
    if (op.fillsRows())
      walk(first, inner, {}, {}, store);
    else
      builder.ifLess(member, 1, [&] { store(first); });
  }

  KernelBuilder &builder;
  MapOp op;
  const Operands &operands;
  ArrayRef<int64_t> blocks;
  SmallVector<SmallVector<ReduceOp>> rounds;
  /// The loop that vectors lie along, and their widths, widest first.
  unsigned along;
  Shape widths;
  /// The loops within a row, and a guess at how long they are in all.
  SmallVector<unsigned> inner;
  uint64_t length = 1;
  /// The rows along each loop.
  Indices counts;

  /// The loop that a team's members take turns along.
  std::optional<unsigned> shared;
  int64_t team = 1;
  Index member, teamNumber;
  Value exchange, isInside;

  /// The values of the body that need no computing, and those of the row's
  /// reductions so far.
  Values known;
  DenseMap<Value, Value> results;
};

} // namespace

Launch smalti::generateRows(KernelBuilder &builder, MapOp op,
                            Operands operands) {
  ArrayRef<int64_t> blocks = *op.getRows();
  collapseLoops(operands, [&](int outer, int inner) {
    return blocks[outer] == blocks[inner] && blocks[inner] <= 1;
  });
  return Rows(builder, op, operands).generate();
}
