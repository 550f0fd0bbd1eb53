// Sparse tensors: a matrix of coordinates, a vector of values and a shape.

#include "passes/lower/RuleTable.h"
#include "passes/lower/rules/Accumulators.h"
#include "passes/lower/rules/CheckedIndices.h"
#include "passes/lower/rules/SparseTensor.h"

namespace firn {

static Tensor sparseToDense(Node &node) {
  bool validate = node.attr<bool>("validate_indices", true);
  Shape shape = checkShape(getIndices(node.input(1, 1), "the shape"));
  Tensor indices = node.input(0), values = node.input(2);
  indices = indices.getRank() < 2 ? reshape(indices, {indices.getCount(), 1})
                                  : node.input(0, 2);
  Index count = indices.getSize(0);
  checkSameShape(indices.getShape(), {count, shape.size()}, "the indices");
  if (values.getRank() != 0)
    checkSameShape(values.getShape(), count, "the values");
  Tensor background = splat(shape, node.input(3, 0).at(0));
  if (TensorBuilder::get().failed())
    return background;

  indices = reshape(indices, {count, shape.size()});
  Coordinates coordinates(indices, shape);
  if (validate)
    checkOrder(indices);
  return update(background, count, /*ordered=*/0,
                [&](Indices entry, Destination &out) {
                  out.store(coordinates(entry),
                            values(entry.take_front(values.getRank())));
                });
}

/// `wanted`, where a size of -1 has become what makes `count` elements. A dense
/// shape takes no memory, so its sizes have no limit.
static Shape inferSize(Shape wanted, const Index &count) {
  Index known = 1, unknowns = 0;
  for (const Index &size : wanted) {
    require(size >= -1, "a shape cannot have the size {}", size);
    known *= max(size, -size);
    unknowns += max(-size, Index(0));
  }
  require(unknowns <= 1, "only one size may be -1, not {}", unknowns);
  require(equal(unknowns, 0) | (known > 0),
          "cannot infer a size of -1 beside a size of 0");
  for (Index &size : wanted)
    size =
        toIndex(select(size < 0, floorDiv(count, max(known, Index(1))), size));
  checkEqual(count, product(wanted),
             "cannot reshape a tensor of {} elements to one of {}");
  return wanted;
}

static Tensors sparseReshape(Node &node) {
  Tensor indices = node.input(0, 2);
  Shape from = getIndices(node.input(1, 1), "the input's shape");
  Shape to =
      inferSize(getIndices(node.input(2, 1), "the new shape"), product(from));
  Index count = indices.getSize(0);
  checkSameShape(indices.getShape(), {count, from.size()}, "the indices");
  require(equal(count, 0) | (product(from) > 0),
          "a tensor with no elements cannot have {} entries", count);
  Tensor moved = update(
      uninitialized({count, to.size()}, dtype::int64()), count, {},
      [&](Indices entry, Destination &out) {
        Index offset = 0;
        for (auto [axis, size] : llvm::enumerate(from))
          offset = offset * size + toIndex(indices(entry[0], axis));
        for (auto [axis, index] : llvm::enumerate(delinearize(offset, to)))
          out.store({entry[0], axis}, index);
      });
  return {moved, fromIndices(to, dtype::int64())};
}

/// The ragged op is the sparse one in a single dimension.
static Tensors fillEmptyRows(Node &node, const Tensor &indices,
                             const Tensor &shape) {
  Tensor values = node.input(1, 1), filler = node.input(3, 0);
  Index rank = shape.getCount(), count = values.getCount();
  require(rank > 0, "the dense shape must not be empty");
  checkSameShape(indices.getShape(), {count, rank}, "the indices");
  Index height = checkShape(toIndex(shape.at(0))).front();
  CheckedIndices rowOf(
      map(count, [&](Indices at) { return indices(at[0], 0); }), height, "row");
  Grouping rows{count, height, [&](const Index &at) { return rowOf(at); }};

  Tensor sizes = rows.getSizes(dtype::int64());
  Tensor isEmpty =
      elementwise([](const Scalar &n) { return equal(n, 0); }, sizes);
  Tensor filled = elementwise([](const Scalar &n) { return max(n, 1); }, sizes);
  Tensor ends = scan(Reduction::Sum, filled, /*axis=*/0),
         starts = ends - filled;
  Index total = getGreatest(ends, 0);
  Tensor unfilledStarts = scan(Reduction::Sum, sizes, /*axis=*/0) - sizes;
  Tensor order = rows.sort(unfilledStarts);
  Tensor places =
      update(uninitialized(count, dtype::int64()), count, {},
             [&](Indices at, Destination &out) {
               Index entry = toIndex(order(at)), row = rowOf(entry);
               out.store(entry, starts(row) - unfilledStarts(row) + at[0]);
             });

  // Every row starts with a filler, which its first entry overwrites.
  auto build = [&](Indices slice, DType type, Element ofRow, Element ofEntry) {
    auto write = [&](const Tensor &to, const Tensor &where, Element what) {
      return update(to, join({where.getCount(), slice}), {},
                    [&](Indices at, Destination &out) {
                      out.store(replaceAt(at, 0, toIndex(where(at[0]))),
                                what(at));
                    });
    };
    return write(
        write(uninitialized(join({total, slice}), type), starts, ofRow), places,
        ofEntry);
  };
  return {build(
              rank, dtype::int64(),
              [](Indices at) { return select(equal(at[1], 0), at[0], 0); },
              [&](Indices at) { return indices(at); }),
          build(
              {}, values.getType(), [&](Indices) { return filler.at(0); },
              [&](Indices at) { return values(at); }),
          isEmpty, places};
}

static Tensors sparseFillEmptyRows(Node &node) {
  return fillEmptyRows(node, node.input(0, 2), node.input(2, 1));
}

static Tensors raggedFillEmptyRows(Node &node) {
  Tensor ids = node.input(0, 1);
  Tensors results = fillEmptyRows(node, reshape(ids, {ids.getCount(), 1}),
                                  toVector(node.input(2, 0)));
  results[0] = toVector(results[0]);
  return results;
}

static Tensors fillEmptyRowsGrad(Node &node) {
  Tensor places = node.input(0, 1), gradient = node.input(1, 1);
  CheckedIndices place(places, gradient.getCount());
  Tensor ofFillers = update(
      gradient, places.getShape(), /*ordered=*/0,
      [&](Indices entry, Destination &out) { out.store(place(entry), 0); });
  return {map(places.getShape(),
              [&](Indices entry) { return gradient(place(entry)); }),
          reduceSum(ofFillers, /*axes=*/0, DropDims)};
}

static Tensor sparseTensorDenseMatMul(Node &node) {
  Tensor indices = node.input(0, 2), values = node.input(1, 1);
  Tensor shape = node.input(2, 1), dense = node.input(3, 2);
  bool adjointA = node.attr<bool>("adjoint_a", false);
  if (node.attr<bool>("adjoint_b", false))
    dense = elementwise([](const Scalar &x) { return conj(x); },
                        transpose(dense, {1, 0}));
  Index count = values.getCount();
  checkSameShape(shape.getShape(), Index(2), "the sparse matrix's shape");
  checkSameShape(indices.getShape(), {count, 2}, "the indices");
  if (TensorBuilder::get().failed())
    return dense;

  Shape sizes{toIndex(shape.at(0)), toIndex(shape.at(1))};
  checkEqual(sizes[!adjointA], dense.getSize(0),
             "cannot multiply matrices whose inner sizes are {} and {}");
  Coordinates coordinates(reshape(indices, {count, 2}), sizes);
  Grouping rows{count, sizes[adjointA], [&](const Index &entry) {
                  return coordinates(entry)[adjointA];
                }};
  DType wide = getAccumulatorType(dense.getType());
  Tensor sums = rows.reduce(
      Reduction::Sum, dense.getSize(1), Scalar(0).as(wide), [&](Indices at) {
        Scalar value = values(at[0]);
        return (adjointA ? conj(value) : value) *
               dense(coordinates(at[0])[!adjointA], at[1]);
      });
  return convert(sums, dense.getType());
}

void addSparseRules(RuleTable &rules) {
  rules.add("SparseToDense", "Tindices, Tindices, T, T -> T", sparseToDense)
      .withStrings();
  rules
      .add("SparseReshape",
           "int64, int64, int64 -> output_indices:int64, output_shape:int64",
           sparseReshape)
      .limit("Both dense ranks must be known at compile time.");
  rules
      .add("SparseFillEmptyRows",
           "int64, T, int64, T -> output_indices:int64, output_values:T, "
           "empty_row_indicator:bool, reverse_index_map:int64",
           sparseFillEmptyRows)
      .withStrings();
  rules.add("SparseFillEmptyRowsGrad",
            "int64, T -> d_values:T, d_default_value:T", fillEmptyRowsGrad);
  rules
      .add("RaggedFillEmptyRows",
           "int64, T, int64, T -> output_value_rowids:int64, output_values:T, "
           "empty_row_indicator:bool, reverse_index_map:int64",
           raggedFillEmptyRows)
      .withStrings();
  rules.add("RaggedFillEmptyRowsGrad",
            "int64, T -> d_values:T, d_default_value:T", fillEmptyRowsGrad);
  rules.add("SparseTensorDenseMatMul", "Tindices=int64, T, int64, T -> T",
            sparseTensorDenseMatMul);
}

} // namespace firn
