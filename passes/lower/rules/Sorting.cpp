// Ops that rank, search or compare the elements of a tensor.

#include "passes/lower/RuleTable.h"
#include "passes/lower/Strings.h"
#include "passes/lower/objects/Objects.h"
#include "passes/lower/rules/Accumulators.h"
#include "passes/lower/rules/CheckedIndices.h"
#include "passes/lower/rules/Grouping.h"
#include "passes/lower/rules/Ordering.h"
#include "passes/lower/rules/Selection.h"

namespace firn {

//===----------------------------------------------------------------------===//
// Ranks
//===----------------------------------------------------------------------===//

/// The elements at `positions` along the last axis of `x`.
static Tensor takeFromRows(const Tensor &x, const Tensor &positions) {
  return map(positions.getShape(), [&](Indices at) {
    return x(join({at.take_front(x.getRank() - 1), toIndex(positions(at))}));
  });
}

/// In version 1, `k` is an attribute.
static Index getK(Node &node, unsigned input) {
  if (input < node.inputs().size())
    return toIndex(getScalar(expectIntegers(node.input(input), "k"), "k"));
  return node.attr<int64_t>("k");
}

static Tensors topK(Node &node) {
  // Without `sorted`, any order will do.
  node.ignore({"sorted"});
  Tensor x = node.inputOfRankAtLeast(0, 1);
  Index k = getK(node, 1);
  require(inRange(k, x.getSize(-1) + 1),
          "k is {}, but must be from 0 to {}, the last size of the input",
          {k, x.getSize(-1)});
  Tensor positions = findLargest(x, max(k, Index(0)));
  return {takeFromRows(x, positions),
          convert(positions, node.getOutputType(1))};
}

static Tensor nthElement(Node &node) {
  Tensor x = node.inputOfRankAtLeast(0, 1);
  Index n = toIndex(getScalar(node.input(1, 0), "n")), size = x.getSize(-1);
  require(inRange(n, size), "n is {}, which is out of range [0, {})",
          {n, size});
  bool fromLargest = node.attr<bool>("reverse", false);
  return takeFromRows(x, findNthLargest(x, fromLargest ? n : size - 1 - n));
}

/// Ties are in. A target out of range, or a row that is not finite, is out.
static Tensor inTopK(Node &node) {
  Tensor predictions = node.input(0, 2);
  Tensor targets = expectIntegers(node.input(1, 1), "the targets");
  Index k = getK(node, 2), classes = predictions.getSize(1);
  checkSameShape(targets.getShape(), predictions.getSize(0), "the targets");
  constexpr double infinity = std::numeric_limits<double>::infinity();
  Tensor marks = map(targets.getShape(), [&](Indices row) {
    return loadOr(predictions, {row[0], toIndex(targets(row))}, infinity);
  });
  return map(targets.getShape(), [&](Indices row) {
    // A number that is not finite counts as all the classes.
    Scalar better = reduce(Reduction::Sum, classes, [&](Indices label) {
      Scalar x = predictions(row[0], label[0]);
      return select(abs(x) < infinity, convert(x > marks(row), dtype::int64()),
                    classes);
    });
    return (better < min(k, classes)) & (marks(row) < infinity);
  });
}

//===----------------------------------------------------------------------===//
// Searches
//===----------------------------------------------------------------------===//

/// For each index `at` of `shape`, how many of `length` sorted elements come
/// before its value, which `isBefore(at, position)` tells of each. The binary
/// search settles one bit of the count in each step, and has no branches.
static Tensor
countBefore(Indices shape, const Index &length, DType type,
            llvm::function_ref<Scalar(Indices, const Index &)> isBefore) {
  Scalar wide = Scalar(length).as(dtype::int64());
  Scalar zeros(
      TensorBuilder::get().createOrFold<mlir::math::CountLeadingZerosOp>(
          wide.getValue()),
      wide.getType());
  Index bits = max(64 - toIndex(zeros), Index(0));
  DType counter = getCounterType(2 * length);
  Tensor counts = update(
      splat(shape, Scalar(0).as(counter)), join({shape, bits}),
      /*ordered=*/std::ssize(shape), [&](Indices all, Destination &out) {
        Indices at = all.drop_back();
        Scalar count = out.current(at);
        Scalar more = min(
            count + (Scalar(1).as(counter) << bits - 1 - all.back()), length);
        out.store(at, select(isBefore(at, toIndex(more) - 1), more, count));
      });
  return convert(counts, type);
}

template <bool AfterEquals> static Tensor searchSorted(Node &node) {
  Tensor sorted = node.input(0, 2), values = node.input(1, 2);
  checkPrefix(values.getShape(), sorted.getSize(0), "the values");
  return countBefore(values.getShape(), sorted.getSize(1), node.getOutputType(),
                     [&](Indices at, const Index &position) {
                       Scalar element = sorted(at[0], position);
                       return AfterEquals ? !(values(at) < element)
                                          : element < values(at);
                     });
}

static Tensor bucketize(Node &node) {
  Tensor x = node.input(0);
  Numbers numbers = node.attr<Numbers>("boundaries");
  if (!llvm::is_sorted(numbers))
    refuse("the boundaries are not sorted");
  DType type = x.getType().isF64() ? x.getType() : dtype::float32();
  Tensor boundaries = fromElements(Index(numbers.size()), type,
                                   llvm::to_vector_of<Scalar>(numbers));
  return countBefore(x.getShape(), numbers.size(), dtype::int32(),
                     [&](Indices at, const Index &position) {
                       return !(convert(x(at), type) < boundaries(position));
                     });
}

//===----------------------------------------------------------------------===//
// Sets
//===----------------------------------------------------------------------===//

/// Version 2 may name an axis, and then compares the slices along it.
static Tensors unique(Node &node) {
  Integers axes;
  if (node.inputs().size() == 2)
    axes = getIntegers(node.input(1, 1), "the axis");
  if (axes.size() > 1)
    refuse("takes at most one axis");
  Tensor x = axes.empty() ? node.input(0, 1) : node.inputOfRankAtLeast(0, 1);
  int64_t axis = axes.empty() ? 0 : x.getAxis(axes[0]);

  DistinctRows distinct(
      reshape(moveAxis(x, axis, 0),
              {x.getSize(axis), product(removeAt(x.getShape(), axis))}));
  Tensor values =
      map(replaceAt(x.getShape(), axis, distinct.count), [&](Indices at) {
        return x(replaceAt(at, axis, toIndex(distinct.firsts(at[axis]))));
      });
  if (x.getRank() == 1)
    Objects::get().distinct.insert(values.getValue());
  DType type = node.getOutputType(1);
  Tensors results{values, convert(distinct.numbers, type)};
  if (node.getNumOutputs() == 3)
    results.push_back(groupBy(distinct.numbers, distinct.count).getSizes(type));
  return results;
}

/// Whether each element of `x` is absent from `y`.
static Tensor isAbsent(const Tensor &x, const Tensor &y) {
  // Lists of axes must be evaluated, which a hash table would prevent.
  if (y.getCount().getBounds().max <= maxRank && !isString(y.getType()))
    return map(x.getShape(), [&](Indices at) {
      return reduce(Reduction::Min, y.getShape(),
                    [&](Indices other) { return notEqual(x(at), y(other)); });
    });
  Tensor both = concat({y, x}, 0);
  DistinctRows distinct(reshape(both, {both.getCount(), 1}));
  return map(x.getShape(), [&](Indices at) {
    Index number = toIndex(distinct.numbers(y.getCount() + at[0]));
    return toIndex(distinct.firsts(number)) >= y.getCount();
  });
}

static Tensors listDiff(Node &node) {
  Tensor x = node.input(0, 1);
  Selection kept(isAbsent(x, node.input(1, 1)));
  return {kept.collect(x),
          kept.collect({}, node.getOutputType(1),
                       [](Indices at, Indices) { return Scalar(at[0]); })};
}

void addSortingRules(RuleTable &rules) {
  rules.add("TopK", "T -> values:T, indices:int32", topK);
  rules.add("TopKV2", "T, Tk=int32 -> values:T, indices:index_type=int32",
            topK);
  rules.add("NthElement", "T, int32 -> T", nthElement);
  rules.add("InTopK", "float32, T=int32 -> bool", inTopK);
  rules.add("InTopKV2", "float32, T=int32, T -> bool", inTopK);

  rules.add("LowerBound", "T, T -> out_type=int32", searchSorted<false>);
  rules.add("UpperBound", "T, T -> out_type=int32", searchSorted<true>);
  rules.add("Bucketize", "T -> int32", bucketize);

  constexpr llvm::StringLiteral axisLimit =
      "The axis must be known at compile time.";
  rules.add("Unique", "T -> y:T, idx:out_idx=int32", unique).withStrings();
  rules
      .add("UniqueWithCounts",
           "T -> y:T, idx:out_idx=int32, count:out_idx=int32", unique)
      .withStrings();
  rules.add("UniqueV2", "T, Taxis=int64 -> y:T, idx:out_idx=int32", unique)
      .withStrings()
      .limit(axisLimit);
  rules
      .add("UniqueWithCountsV2",
           "T, Taxis=int64 -> y:T, idx:out_idx=int32, count:out_idx=int32",
           unique)
      .withStrings()
      .limit(axisLimit);
  rules.add("ListDiff", "T, T -> out:T, idx:out_idx=int32", listDiff)
      .withStrings();
}

} // namespace firn
