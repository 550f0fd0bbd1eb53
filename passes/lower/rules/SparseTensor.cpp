// Reads, checks and sorts sparse tensors.

#include "passes/lower/rules/SparseTensor.h"

#include "passes/lower/RuleTable.h"
#include "passes/lower/Strings.h"
#include "passes/lower/rules/CheckedIndices.h"

using namespace firn;

SparseTensor SparseTensor::read(Node &node, unsigned indicesInput,
                                unsigned valuesInput, unsigned shapeInput) {
  Tensor indices = node.input(indicesInput, 2);
  Tensor values = node.input(valuesInput, 1), sizes = node.input(shapeInput, 1);
  Index count = checkEqual(indices.getSize(0), values.getCount(),
                           "a sparse tensor has {} indices but {} values");
  Index rank = checkEqual(indices.getSize(1), sizes.getCount(),
                          "a sparse tensor has indices of {} coordinates, but "
                          "a shape of {} sizes");
  require(rank > 0, "a sparse tensor cannot have rank 0");
  Shape shape = getIndices(reshape(sizes, rank), "a sparse tensor's shape");
  if (TensorBuilder::get().failed())
    return fromDense(uninitialized(Index(1), values.getType()));
  for (const Index &size : shape)
    require(size >= 0, "a shape cannot have the negative size {}", size);
  return {convert(reshape(indices, {count, rank}), dtype::int64()),
          reshape(values, count), shape};
}

/// A matrix of coordinates, whose rows `row` gives whole.
static Tensor makeIndices(const Index &count, int64_t rank,
                          llvm::function_ref<Shape(const Index &)> row) {
  return update(uninitialized({count, rank}, dtype::int64()), count, {},
                [&](Indices entry, Destination &out) {
                  for (auto [axis, index] : llvm::enumerate(row(entry[0])))
                    out.store({entry[0], axis}, index);
                });
}

SparseTensor SparseTensor::fromDense(const Tensor &x) {
  auto row = [&](const Index &entry) {
    return delinearize(entry, x.getShape());
  };
  return {makeIndices(x.getCount(), x.getRank(), row), toVector(x),
          x.getShape()};
}

Tensors SparseTensor::getParts() const {
  return {indices, values, fromIndices(shape, dtype::int64())};
}

Tensor SparseTensor::getColumns(llvm::ArrayRef<int64_t> axes) const {
  return makeIndices(getCount(), std::ssize(axes), [&](const Index &entry) {
    return llvm::map_to_vector<4>(
        axes, [&](int64_t axis) { return getIndex(entry, axis); });
  });
}

void SparseTensor::checkBounds() const { Coordinates(indices, shape); }

void firn::checkOrder(const Tensor &indices) {
  Index count = indices.getSize(0);
  int64_t rank = indices.getSize(1).getConstantTerm();
  Tensor misplaced = map({}, [&](Indices) {
    return reduce(Reduction::Min, max(count - 1, Index(0)), [&](Indices at) {
      Index next = at[0] + 1;
      Scalar rises = Scalar(false).as(dtype::boolean());
      for (int64_t axis : llvm::reverse(llvm::seq(rank))) {
        Scalar a = indices(at[0], axis), b = indices(next, axis);
        rises = (a < b) | (equal(a, b) & rises);
      }
      return select(rises, count, next);
    });
  });
  Index entry = toIndex(misplaced.at(0));
  require(entry >= count,
          "the indices of entry {} are repeated or out of order", entry);
}

SparseTensor SparseTensor::sort() const {
  Tensor order = SortedRows(indices).order;
  return {takeRows(indices, order, getCount()),
          takeRows(values, order, getCount()), shape};
}

Tensor firn::takeRows(const Tensor &x, const Tensor &positions,
                      const Index &count) {
  return map(replaceAt(x.getShape(), 0, count), [&](Indices at) {
    return x(replaceAt(at, 0, toIndex(positions(at[0]))));
  });
}

SortedRows::SortedRows(const Tensor &x) {
  Index rows = x.getSize(0);
  auto vector = [&] { return uninitialized(rows, dtype::int64()); };
  Tensors places{vector(), vector(), vector(),
                 uninitialized({}, dtype::int64())};
  Tensors results =
      isString(x.getType())
          ? callRuntime("firn_rt_sort_strings", {x, Scalar(rows)}, places)
          : callRuntime("firn_rt_sort_rows",
                        {x, Scalar(rows), Scalar(x.getSize(1))}, places);
  order = results[0];
  numbers = results[1];
  firsts = results[2];
  count = max(toIndex(results[3].at(0)), Index(0));
}
