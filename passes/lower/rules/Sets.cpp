// Sets: the values along the last dimension of a dense or a sparse tensor.

#include "passes/lower/RuleTable.h"
#include "passes/lower/Strings.h"
#include "passes/lower/rules/CheckedIndices.h"
#include "passes/lower/rules/Selection.h"
#include "passes/lower/rules/SparseTensor.h"

namespace firn {

namespace {
enum Layout : uint8_t { Dense = 1, Sparse = 3 };
} // namespace

/// A layout is as many inputs as its value says.
static SparseTensor readSets(Node &node, unsigned first, Layout layout) {
  bool validate = node.attr<bool>("validate_indices", true);
  if (layout == Dense)
    return SparseTensor::fromDense(node.inputOfRankAtLeast(first, 2));
  SparseTensor sets = SparseTensor::read(node, first);
  if (sets.getRank() < 2)
    refuse("needs sets of rank 2 or more, not of the shape " +
           describe(sets.shape));
  sets.checkBounds();
  if (validate)
    checkOrder(sets.indices);
  return sets;
}

/// The distinct members of all sets, by set and then by value.
static SortedRows sortMembers(const SparseTensor &sets) {
  Tensor keys =
      isString(sets.values.getType())
          ? SortedRows(sets.values).numbers
          : convert(expectIntegers(sets.values, "the members of sets"),
                    dtype::int64());
  return SortedRows(map(sets.indices.getShape(), [&](Indices at) {
    return select(at[1] < sets.getRank() - 1, sets.indices(at), keys(at[0]));
  }));
}

/// The set that each entry belongs to, counted in row-major order.
static Tensor numberSets(const Tensor &indices, Indices sets) {
  return map(indices.getSize(0), [&](Indices entry) {
    Index number = 0;
    for (auto [axis, size] : llvm::enumerate(sets))
      number = number * size + toIndex(indices(entry[0], axis));
    return Scalar(number);
  });
}

static Tensor setSize(Node &node) {
  SparseTensor x = readSets(node, 0, Sparse);
  Shape sets = checkShape(Indices(x.shape).drop_back());
  Tensor owners = numberSets(sortMembers(x).takeDistinct(x.indices), sets);
  return reshape(groupBy(owners, product(sets)).getSizes(dtype::int32()), sets);
}

template <Layout First, Layout Second> static Tensors setOperation(Node &node) {
  std::string name = node.attr<llvm::StringRef>("set_operation").lower();
  if (!llvm::is_contained<llvm::StringRef>(
          {"a-b", "b-a", "intersection", "union"}, llvm::StringRef(name)))
    refuse("the set operation '" + name +
           "' must be one of a-b, b-a, intersection, union");
  SparseTensor a = readSets(node, 0, First), b = readSets(node, First, Second);
  Indices sets = Indices(a.shape).drop_back();
  checkSameShape(Indices(b.shape).drop_back(), sets,
                 "the second operand, less its last dimension,");
  if (TensorBuilder::get().failed())
    return {};

  SparseTensor both{concat({a.indices, b.indices}, 0),
                    concat({a.values, b.values}, 0), a.shape};
  SortedRows members = sortMembers(both);
  Tensor lasts = members.getGroups().reduce(
      Reduction::Max, {}, Scalar(0).as(dtype::int64()),
      [](Indices entry) { return Scalar(entry[0]); });
  Selection kept(map(members.count, [&](Indices member) {
    Scalar inA = members.firsts(member) < a.getCount();
    Scalar inB = lasts(member) >= a.getCount();
    if (name == "union")
      return inA | inB;
    if (name == "intersection")
      return inA & inB;
    return name == "a-b" ? !inB : !inA;
  }));
  Tensor indices = kept.collect(members.takeDistinct(both.indices));

  // The last coordinate counts from the first member of each set.
  Tensor owners = numberSets(indices, sets);
  Tensor starts =
      scan(Reduction::Max,
           map(owners.getShape(),
               [&](Indices at) {
                 return select(equal(loadOr(owners, at[0] - 1, -1), owners(at)),
                               0, at[0]);
               }),
           /*axis=*/0);
  Tensor places =
      map(starts.getShape(), [&](Indices at) { return at[0] - starts(at); });
  Tensor placed = map(indices.getShape(), [&](Indices at) {
    return select(at[1] < std::ssize(sets), indices(at), places(at[0]));
  });
  return SparseTensor{placed, kept.collect(members.takeDistinct(both.values)),
                      join({sets, getGreatest(places, -1) + 1})}
      .getParts();
}

void addSetsRules(RuleTable &rules) {
  rules.add("SetSize", "int64, T, int64 -> int32", setSize)
      .limit(sparseRankLimit)
      .withStrings();
  rules
      .add("DenseToDenseSetOperation",
           "T, T -> result_indices:int64, result_values:T, result_shape:int64",
           setOperation<Dense, Dense>)
      .withStrings();
  rules
      .add("DenseToSparseSetOperation",
           "T, int64, T, int64 -> result_indices:int64, result_values:T, "
           "result_shape:int64",
           setOperation<Dense, Sparse>)
      .limit(sparseRankLimit)
      .withStrings();
  rules
      .add("SparseToSparseSetOperation",
           "int64, T, int64, int64, T, int64 -> result_indices:int64, "
           "result_values:T, result_shape:int64",
           setOperation<Sparse, Sparse>)
      .limit(sparseRankLimit)
      .withStrings();
}

} // namespace firn
