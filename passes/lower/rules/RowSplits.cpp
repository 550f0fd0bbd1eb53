// Conversions between the ways to describe ragged rows.

#include "passes/lower/rules/RowSplits.h"

#include "passes/lower/RuleTable.h"
#include "passes/lower/rules/CheckedIndices.h"

using namespace firn;

//===----------------------------------------------------------------------===//
// One level
//===----------------------------------------------------------------------===//

/// Whether no element is below 0, or below the one before it.
static Scalar rises(const Tensor &x) {
  return map({},
             [&](Indices) {
               return reduce(Reduction::Min, x.getShape(), [&](Indices at) {
                 return loadOr(x, at[0] - 1, 0) <= x(at);
               });
             })
      .at(0);
}

RowSplits RowSplits::check(const Tensor &given, const Index &values) {
  Tensor splits =
      convert(expectIntegers(given, "the row splits"), dtype::int64());
  require(splits.getCount() > 0, "the row splits must not be empty");
  Index first = toIndex(splits.at(0));
  require(equal(first, 0), "the row splits must begin with 0, not {}", first);
  require(rises(splits), "the row splits must not fall");
  checkEqual(toIndex(splits.at(splits.getCount() - 1)), values,
             "the row splits end with {}, but there are {} values");
  return RowSplits(splits);
}

RowSplits RowSplits::fromLengths(const Index &rows, Element length) {
  Tensor steps = map(rows + 1, [&](Indices at) {
    return when(
        at[0] > 0, [&] { return convert(length(at[0] - 1), dtype::int64()); },
        0);
  });
  return RowSplits(scan(Reduction::Sum, steps, /*axis=*/0));
}

RowSplits RowSplits::fromRowIds(const Tensor &ids, const Index &rows) {
  checkIndices(ids, rows, "row");
  require(rises(ids), "the entries are not in the order of their rows");
  Tensor lengths = groupBy(ids, rows).getSizes(dtype::int64());
  return fromLengths(rows, lengths);
}

RowSplits RowSplits::uniform(const Index &rows, const Index &length) {
  return RowSplits(
      map(rows + 1, [&](Indices at) { return Scalar(at[0] * length); }));
}

Index RowSplits::getTotal() const {
  return max(toIndex(splits.at(getRows())), Index(0));
}

Index RowSplits::getLongest() const {
  return getGreatest(
      map(getRows(), [&](Indices row) { return Scalar(getLength(row[0])); }),
      0);
}

Tensor RowSplits::get(DType type) const {
  if (type != dtype::int64())
    require(getTotal() <= llvm::maxIntN(32),
            "{} values are too many for row splits of int32", getTotal());
  return convert(splits, type);
}

/// Each row marks its start, where the last of them is the one that has values.
Tensor RowSplits::getRowIds() const {
  Index total = checkShape(getTotal()).front();
  Tensor marks = update(splat(total, Scalar(0).as(dtype::int64())), getRows(),
                        /*ordered=*/0, [&](Indices row, Destination &out) {
                          Index start = getStart(row[0]);
                          out.onlyIf(inRange(start, total),
                                     [&] { out.store(start, row[0]); });
                        });
  return scan(Reduction::Max, marks, /*axis=*/0);
}

Tensor RowSplits::mapValues(Element element) const {
  Tensor rows = getRowIds();
  return map(rows.getShape(), [&](Indices at) {
    Index row = toIndex(rows(at));
    return element({row, at[0] - getStart(row)});
  });
}

//===----------------------------------------------------------------------===//
// Ragged tensors
//===----------------------------------------------------------------------===//

RaggedTensor RaggedTensor::read(Node &node, unsigned count) {
  RaggedTensor ragged{{}, node.inputOfRankAtLeast(count, 1)};
  if (count == 0) {
    refuse("a ragged tensor needs row splits");
    ragged.levels.push_back(RowSplits::uniform(1, 1));
  }
  for (unsigned level : llvm::seq(count))
    ragged.levels.push_back(RowSplits::check(
        node.input(level, 1), level + 1 < count
                                  ? node.input(level + 1).getCount() - 1
                                  : ragged.values.getSize(0)));
  return ragged;
}

Shape RaggedTensor::getBounds() const {
  Shape bounds{levels.front().getRows()};
  for (const RowSplits &level : levels)
    bounds.push_back(level.getLongest());
  return bounds;
}

SparseTensor RaggedTensor::toSparse() const {
  Tensors rowIds =
      llvm::map_to_vector<1>(levels, std::mem_fn(&RowSplits::getRowIds));
  Shape shape = join({getBounds(), removeAt(values.getShape(), 0)});
  Index count = values.getCount();
  Tensor indices = update(
      uninitialized({count, shape.size()}, dtype::int64()), count, {},
      [&](Indices entry, Destination &out) {
        // From the inside out, a position becomes a row and a place in it.
        Shape at = delinearize(entry[0], values.getShape());
        for (auto [level, ids] : llvm::reverse(llvm::zip(levels, rowIds))) {
          Index row = toIndex(loadOr(ids, at[0], 0));
          at = insertAt(replaceAt(at, 0, at[0] - level.getStart(row)), 0, row);
        }
        for (auto [axis, index] : llvm::enumerate(at))
          out.store({entry[0], axis}, index);
      });
  return {indices, toVector(values), shape};
}

Tensor RaggedTensor::toDense(Indices bounds, const Tensor &padding) const {
  Shape slice = removeAt(values.getShape(), 0);
  if (padding.getRank() > std::ssize(slice)) {
    refuse("a default of shape " + describe(padding.getShape()) +
           " does not fit values of shape " + describe(slice));
    return values;
  }
  Tensor filler = broadcastTo(padding, slice);
  return map(checkShape(join({bounds, slice})), [&](Indices at) {
    Index position = at[0];
    // A position that is outside its row becomes -1, and stays so.
    for (auto [number, level] : llvm::enumerate(levels)) {
      Index row = position, column = at[number + 1];
      position = toIndex(when(
          inRange(row, level.getRows()),
          [&] {
            return select(column < level.getLength(row),
                          level.getStart(row) + column, -1);
          },
          -1));
    }
    Indices within = at.take_back(slice.size());
    return when(
        inRange(position, values.getSize(0)),
        [&] { return values(join({position, within})); },
        [&] { return filler(within); });
  });
}
