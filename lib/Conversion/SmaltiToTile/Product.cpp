#include "Generators.h"

using namespace smalti;

Indices Product::locateTask(KernelBuilder &builder, Index &tasks) const {
  ArrayRef<int64_t> tile = config.getTile();
  Indices counts(ArrayRef(padded).take_front(m));
  counts.append({padded[m].ceilDiv(tile[0]), padded[n].ceilDiv(tile[1])});
  tasks = llvm::product_of(counts, Index(1));

  Indices origin =
      builder.delinearize(builder.getId(tile::IdKind::Task), counts);
  origin[m] = origin[m] * tile[0];
  origin[n] = origin[n] * tile[1];
  origin.push_back(0);
  return origin;
}

ArrayRef<View> Product::getInputs(Side side) const {
  return ArrayRef(inputs).slice(op.getFirstInput(side),
                                op.getFactorInputs(side).size());
}

TileMap Product::getEpilogue(int64_t rows, int64_t columns) const {
  SmallVector<Bound> bounds;
  for (auto [size, end] : llvm::zip_equal(sizes, padded))
    bounds.push_back({size, end, end});
  bounds[m].covered = padded[m].roundUp(rows);
  bounds[n].covered = padded[n].roundUp(columns);
  bounds[k] = {1, 1, 1};
  return {&op.getEpilogue(),
          llvm::to_vector(
              ArrayRef(inputs).take_back(op.getEpilogueInputs().size())),
          output, nullptr, bounds};
}

Tile Product::getTile(ArrayRef<Index> origin, Index row, Index column,
                      int64_t rows, int64_t columns) const {
  Tile tile{Indices(origin), Shape(origin.size(), 1)};
  tile.origin[m] = tile.origin[m] + row;
  tile.origin[n] = tile.origin[n] + column;
  tile.shape[m] = rows;
  tile.shape[n] = columns;
  return tile;
}
