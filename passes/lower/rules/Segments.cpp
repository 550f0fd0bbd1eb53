// Reductions of the rows that share a segment id, and counting into bins.

#include "passes/lower/RuleTable.h"
#include "passes/lower/rules/Accumulators.h"
#include "passes/lower/rules/CheckedIndices.h"
#include "passes/lower/rules/Grouping.h"
#include "passes/lower/rules/Ordering.h"

namespace firn {

/// What the sum of a segment is divided by.
enum class Divisor : uint8_t { None, Size, RootOfSize };

//===----------------------------------------------------------------------===//
// Segments
//===----------------------------------------------------------------------===//

/// Without a count, there are as many segments as the ids call for.
static Grouping getSegments(const Tensor &ids, std::optional<Index> count) {
  Index last = getGreatest(expectIntegers(ids, "the segment ids"), -1);
  if (!count)
    return groupBy(ids, checkShape(last + 1).front());
  require(last < *count, "segment id {} is out of range [0, {})",
          {last, *count});
  return groupBy(ids, *count);
}

/// `countInput` is the number of the input that a node may have for the count.
static Grouping getSortedSegments(Node &node, const Tensor &ids,
                                  unsigned countInput) {
  Index first = getLeast(ids, 0), steps = max(ids.getCount() - 1, Index(0));
  require(first >= 0, "segment id {} is negative", first);
  Tensor isSorted = map({}, [&](Indices) {
    return reduce(Reduction::Min, steps,
                  [&](Indices at) { return ids(at) <= ids(at[0] + 1); });
  });
  require(isSorted.at(0), "the segment ids are not sorted");
  if (countInput >= node.inputs().size())
    return getSegments(ids, std::nullopt);
  return getSegments(ids,
                     getSizeArgument(node.input(countInput), "num_segments"));
}

/// Reduces the rows of `data`, whose shape begins with that of `ids`.
static Tensor reduceData(const Grouping &segments, Reduction kind,
                         const Tensor &data, const Tensor &ids,
                         const Scalar &initial) {
  Shape slice = checkPrefix(data.getShape(), ids.getShape(), "the data");
  return segments.reduce(kind, slice, initial, [&](Indices at) {
    return data.at(linearize(at, join({segments.rows, slice})));
  });
}

/// Divides the row of each segment.
static Tensor divide(const Tensor &x, const Grouping &segments,
                     Divisor divisor) {
  if (divisor == Divisor::None)
    return x;
  Tensor divisors = elementwise(
      [&](const Scalar &size) {
        Scalar count = convert(max(size, 1), getAccumulatorType(x.getType()));
        return divisor == Divisor::Size ? count : sqrt(count);
      },
      segments.getSizes(getCounterType(segments.rows)));
  return map(x.getShape(), [&](Indices at) {
    return convert(convert(x(at), divisors.getType()) / divisors(at[0]),
                   x.getType());
  });
}

template <Reduction Kind> static Tensor unsortedSegment(Node &node) {
  Tensor data = node.input(0), ids = node.input(1);
  Index count = getSizeArgument(node.input(2), "num_segments");
  return reduceData(getSegments(ids, count), Kind, data, ids,
                    getFiniteIdentity(Kind, data.getType()));
}

template <Reduction Kind, Divisor By = Divisor::None>
static Tensor sortedSegment(Node &node) {
  Tensor data = node.input(0), ids = node.input(1, 1);
  Grouping segments = getSortedSegments(node, ids, /*countInput=*/2);
  Tensor totals =
      reduceData(segments, Kind, data, ids, getIdentity(Kind, data.getType()));
  if (Kind == Reduction::Sum || Kind == Reduction::Product)
    return divide(totals, segments, By);

  // Version 2 changed the extreme of an empty segment.
  Scalar ofNone = node.inputs().size() == 2
                      ? Scalar(0)
                      : getFiniteIdentity(Kind, data.getType());
  Tensor sizes = segments.getSizes(getCounterType(segments.rows));
  return map(totals.getShape(), [&](Indices at) {
    return select(sizes(at[0]) > 0, totals(at), ofNone);
  });
}

//===----------------------------------------------------------------------===//
// Segments of gathered rows
//===----------------------------------------------------------------------===//

template <Divisor By> static Tensor sparseSegment(Node &node) {
  node.ignore({"sparse_gradient"});
  Tensor data = node.inputOfRankAtLeast(0, 1);
  Tensor indices = node.input(1, 1), ids = node.input(2, 1);
  checkSameShape(ids.getShape(), indices.getShape(), "the segment ids");
  CheckedIndices row(indices, data.getSize(0));
  Grouping segments = getSortedSegments(node, ids, /*countInput=*/3);
  Tensor sums = segments.reduce(
      Reduction::Sum, removeAt(data.getShape(), 0),
      Scalar(0).as(getAccumulatorType(data.getType())),
      [&](Indices at) { return data(replaceAt(at, 0, row(at[0]))); });
  return convert(divide(sums, segments, By), data.getType());
}

/// The distinct indices, rising, and the grouping of the entries by them.
static std::pair<Tensor, Grouping> groupByDistinct(const Tensor &indices) {
  DistinctRows distinct(reshape(indices, {indices.getCount(), 1}));
  Tensor values = map(distinct.count, [&](Indices number) {
    return indices(toIndex(distinct.firsts(number)));
  });
  Tensor order = findLargest(-values, distinct.count);
  Tensor ranks = update(uninitialized(distinct.count, dtype::int32()),
                        distinct.count, {}, [&](Indices at, Destination &out) {
                          out.store(toIndex(order(at)), at[0]);
                        });
  return {map(distinct.count,
              [&](Indices at) { return values(toIndex(order(at))); }),
          {indices.getCount(), distinct.count, [=](const Index &entry) {
             return toIndex(ranks(toIndex(distinct.numbers(entry))));
           }}};
}

/// Version 2 gives only the rows that were gathered, and their indices.
template <Divisor By> static Tensors sparseSegmentGrad(Node &node) {
  Tensor gradient = node.inputOfRankAtLeast(0, 1);
  Tensor indices = node.input(1, 1), ids = node.input(2, 1);
  checkSameShape(ids.getShape(), indices.getShape(), "the segment ids");
  Index count = getSizeArgument(node.input(3, 0), "the number of rows");
  checkIndices(indices, count, "index");
  CheckedIndices segment(ids, gradient.getSize(0), "segment id");
  Tensor shares =
      divide(convert(gradient, getAccumulatorType(gradient.getType())),
             groupBy(ids, gradient.getSize(0)), By);
  auto sum = [&](const Grouping &rows) {
    Tensor sums = rows.reduce(Reduction::Sum, removeAt(shares.getShape(), 0),
                              Scalar(0).as(shares.getType()), [&](Indices at) {
                                return shares(replaceAt(at, 0, segment(at[0])));
                              });
    return convert(sums, gradient.getType());
  };
  if (node.getNumOutputs() == 1)
    return {sum(groupBy(indices, count))};
  auto [distinct, rows] = groupByDistinct(indices);
  return {sum(rows), distinct};
}

//===----------------------------------------------------------------------===//
// Bins
//===----------------------------------------------------------------------===//

/// Counts each row of `values` apart. Empty weights are ones, and values beyond
/// the last bin are left out.
static Tensor countBins(Node &node, Indices batch, bool isBinary) {
  Tensor values = expectIntegers(node.input(0), "the values");
  Index bins = getSizeArgument(node.input(1, 0), "the number of bins");
  Tensor weights = node.input(2);
  Index least = getLeast(values, 0);
  require(least >= 0, "cannot count the negative value {}", least);
  Scalar isWeighted = weights.getCount() > 0;
  require(!isWeighted | equal(weights.getCount(), values.getCount()),
          "has {} weights for {} values",
          {weights.getCount(), values.getCount()});

  Shape extents = batch.empty() ? Shape{values.getCount()} : values.getShape();
  Scalar zero = Scalar(0).as(weights.getType());
  return update(
      splat(checkShape(join({batch, bins})), zero), extents,
      /*ordered=*/std::ssize(batch), [&](Indices at, Destination &out) {
        Index offset = linearize(at, extents);
        Shape bin = join({at.drop_back(), toIndex(values.at(offset))});
        out.onlyIf(inRange(bin.back(), bins), [&] {
          if (isBinary)
            return out.store(bin, 1);
          Scalar weight =
              when(isWeighted, [&] { return weights.at(offset); }, Scalar(1));
          out.store(bin, out.current(bin) + weight);
        });
      });
}

static Tensor bincount(Node &node) {
  return countBins(node, /*batch=*/{}, /*isBinary=*/false);
}

static Tensor denseBincount(Node &node) {
  Tensor values = node.input(0);
  Shape batch;
  if (values.getRank() > 1)
    batch.push_back(node.input(0, 2).getSize(0));
  return countBins(node, batch, node.attr<bool>("binary_output", false));
}

void addSegmentsRules(RuleTable &rules) {
  using enum Reduction;
  using enum Divisor;
  llvm::StringRef plain = "T, Tindices -> T";
  rules.add("SegmentSum", plain, sortedSegment<Sum>);
  rules.add("SegmentMean", plain, sortedSegment<Sum, Size>);
  rules.add("SegmentProd", plain, sortedSegment<Product>);
  rules.add("SegmentMin", plain, sortedSegment<Min>);
  rules.add("SegmentMax", plain, sortedSegment<Max>);

  llvm::StringRef counted = "T, Tindices, Tnumsegments=int32 -> T";
  rules.add("SegmentSumV2", counted, sortedSegment<Sum>);
  rules.add("SegmentProdV2", counted, sortedSegment<Product>);
  rules.add("SegmentMinV2", counted, sortedSegment<Min>);
  rules.add("SegmentMaxV2", counted, sortedSegment<Max>);
  rules.add("UnsortedSegmentSum", counted, unsortedSegment<Sum>);
  rules.add("UnsortedSegmentProd", counted, unsortedSegment<Product>);
  rules.add("UnsortedSegmentMin", counted, unsortedSegment<Min>);
  rules.add("UnsortedSegmentMax", counted, unsortedSegment<Max>);

  llvm::StringRef sparse = "T, Tidx=int32, Tsegmentids=int32 -> T";
  rules.add("SparseSegmentSum", sparse, sparseSegment<None>);
  rules.add("SparseSegmentMean", sparse, sparseSegment<Size>);
  rules.add("SparseSegmentSqrtN", sparse, sparseSegment<RootOfSize>);

  sparse = "T, Tidx=int32, Tsegmentids=int32, Tnumsegments=int32 -> T";
  rules.add("SparseSegmentSumWithNumSegments", sparse, sparseSegment<None>);
  rules.add("SparseSegmentMeanWithNumSegments", sparse, sparseSegment<Size>);
  rules.add("SparseSegmentSqrtNWithNumSegments", sparse,
            sparseSegment<RootOfSize>);

  sparse = "T, Tidx=int32, Tsegmentids=int32, int32 -> T";
  rules.add("SparseSegmentSumGrad", sparse, sparseSegmentGrad<None>);
  rules.add("SparseSegmentMeanGrad", sparse, sparseSegmentGrad<Size>);
  rules.add("SparseSegmentSqrtNGrad", sparse, sparseSegmentGrad<RootOfSize>);

  sparse = "T, Tidx=int32, Tsegmentids=int32, int32 -> output:T, "
           "sorted_unique_indices:Tidx";
  rules.add("SparseSegmentSumGradV2", sparse, sparseSegmentGrad<None>);
  rules.add("SparseSegmentMeanGradV2", sparse, sparseSegmentGrad<Size>);
  rules.add("SparseSegmentSqrtNGradV2", sparse, sparseSegmentGrad<RootOfSize>);

  rules.add("Bincount", "int32, int32, T -> T", bincount);
  rules.add("DenseBincount", "Tidx, Tidx, T -> T", denseBincount);
}

} // namespace firn
