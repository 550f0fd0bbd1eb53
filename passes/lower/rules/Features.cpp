// One scan of the records finds the sizes of all results, and then each feature
// is decoded straight into its tensors.

#include "passes/lower/rules/Features.h"

#include "dialects/tf/DType.h"
#include "passes/lower/RuleTable.h"
#include "passes/lower/rules/CheckedIndices.h"
#include "passes/lower/rules/RowSplits.h"
#include "passes/lower/rules/TableImage.h"
#include "passes/lower/rules/Text.h"

using namespace firn;
using llvm::StringRef;
using rt::FeatureSpec;

/// Room for an array of the runtime's structs.
template <typename T> static Tensor makeArray(const Index &count) {
  return uninitialized(count * int64_t(sizeof(T) / sizeof(int64_t)),
                       dtype::int64());
}

//===----------------------------------------------------------------------===//
// Scanning
//===----------------------------------------------------------------------===//

namespace {
/// The lists of one feature: one for each record, or for each step of them all.
struct ValueLists {
  Tensor call(const llvm::Twine &function, Arguments more,
              const Tensor &result) const {
    more.insert(more.begin(), {lists, Scalar(first), Scalar(count)});
    return callRuntime("firn_rt_example_" + function, more, result)[0];
  }
  Tensor getValues(DType type) const {
    return call("values_" + tf::getDTypeName(type), {},
                uninitialized(total, type));
  }
  RowSplits getSplits() const {
    return RowSplits(
        call("splits", {}, uninitialized(count + 1, dtype::int64())));
  }

  Tensor lists;
  Index first, count;
  Index total, longest;
};

/// The features are numbered in the order sparse, dense, ragged.
class Scan {
public:
  Scan(const Tensor &records, const Features &features, StringRef function);

  ValueLists get(int64_t number) const {
    return read(lists, summaries, number, count);
  }
  ValueLists getSteps(int64_t number) const;
  void requirePresent(int64_t number, const Tensor &fallback) const;

  /// Without the first dimension, if the records are a scalar.
  Tensor unbatch(const Tensor &x) const {
    return isBatch ? x : reshape(x, removeAt(x.getShape(), 0));
  }
  SparseTensor unbatch(const SparseTensor &x) const;

  Index count;

private:
  static ValueLists read(const Tensor &lists, const Tensor &summaries,
                         int64_t number, const Index &count);

  bool isBatch;
  Tensor table, lists, summaries;
};
} // namespace

static bool hasVariableLength(const DenseFeature &feature) {
  return !feature.shape.empty() && feature.shape.front() < 0;
}

/// Of one record, or of one item of a feature whose length varies.
static Shape getItemShape(const DenseFeature &feature) {
  auto sizes =
      llvm::ArrayRef(feature.shape).drop_front(hasVariableLength(feature));
  if (llvm::any_of(sizes, [](int64_t size) { return size < 0; }))
    refuse("only the first size of feature '" + feature.key +
           "' may be unknown");
  return checkShape(Shape(sizes));
}

static Tensor makeTable(const Features &features) {
  TableImage image(
      {.key = makeColumn(dtype::string()),
       .value = makeColumn(dtype::integer(8), sizeof(FeatureSpec), 1)});
  auto add = [&](const std::string &key, DType type, FeatureSpec spec) {
    spec.kind = isString(type)  ? FeatureSpec::Bytes
                : isFloat(type) ? FeatureSpec::Floats
                                : FeatureSpec::Integers;
    if (!isString(type) && !type.isF32() && type != dtype::int64())
      refuse("feature '" + key + "' must be float32, int64 or string, not " +
             tf::getDTypeName(type));
    if (rt::Text name{key.data(), std::ssize(key)}; !image.add(&name, &spec))
      refuse("feature '" + key + "' is asked for twice");
  };
  for (const VariableFeature &feature : features.sparse)
    add(feature.key, feature.type, {});
  for (const DenseFeature &feature : features.dense)
    add(feature.key, feature.type,
        {.length = hasVariableLength(feature) ? FeatureSpec::Multiple
                                              : FeatureSpec::Fixed,
         .stride = product(getItemShape(feature)).getConstantTerm(),
         .isRequired = !feature.mayBeMissing});
  for (const VariableFeature &feature : features.ragged)
    add(feature.key, feature.type, {});
  return constant(image.getBytes());
}

Scan::Scan(const Tensor &records, const Features &features, StringRef function)
    : count(records.getCount()), isBatch(records.getRank() > 0),
      table(makeTable(features)) {
  if (records.getRank() > 1)
    refuse("the records must be a scalar or a vector, not of the shape " +
           describe(records.getShape()));
  Index total =
      features.sparse.size() + features.dense.size() + features.ragged.size();
  Tensors results = callRuntime(function,
                                {table, records, Scalar(count),
                                 Scalar(llvm::to_underlying(features.parser))},
                                {makeArray<rt::ValueList>(total * count),
                                 makeArray<rt::FeatureSummary>(total)});
  lists = results[0];
  summaries = results[1];
}

ValueLists Scan::read(const Tensor &lists, const Tensor &summaries,
                      int64_t number, const Index &count) {
  auto get = [&](int64_t field) {
    return max(toIndex(summaries.at(2 * number + field)), Index(0));
  };
  return {lists, number * count, count, get(0), get(1)};
}

ValueLists Scan::getSteps(int64_t number) const {
  Index steps = get(number).total;
  Tensors results = callRuntime(
      "firn_rt_example_scan_steps",
      {table, Scalar(Index(number)), lists, Scalar(count)},
      {makeArray<rt::ValueList>(steps), makeArray<rt::FeatureSummary>(1)});
  return read(results[0], results[1], 0, steps);
}

void Scan::requirePresent(int64_t number, const Tensor &fallback) const {
  if (fallback.getCount().getBounds().min < 1)
    callRuntime("firn_rt_example_require",
                {table, Scalar(Index(number)), lists, Scalar(count),
                 Scalar(fallback.getCount())},
                {});
}

SparseTensor Scan::unbatch(const SparseTensor &x) const {
  if (isBatch)
    return x;
  return {x.getColumns(llvm::to_vector(llvm::seq<int64_t>(1, x.getRank()))),
          x.values, removeAt(x.shape, 0)};
}

//===----------------------------------------------------------------------===//
// Decoding
//===----------------------------------------------------------------------===//

static Tensor decodeDense(const Scan &scan, int64_t number,
                          const DenseFeature &feature) {
  ValueLists lists = scan.get(number);
  Shape shape = getItemShape(feature);
  Index size = product(shape), fillers = feature.fallback.getCount();
  bool varies = hasVariableLength(feature);
  std::string what = "the default of feature '" + feature.key + "' has {} ";
  if (varies) {
    require(equal(fillers, 1), what + "values, but must be one for padding",
            fillers);
    shape = insertAt(shape, 0, floorDiv(lists.longest, max(size, Index(1))));
  } else {
    require(equal(fillers, 0) | equal(fillers, size),
            what + "values, but needs {} or none", {fillers, size});
    scan.requirePresent(number, feature.fallback);
  }
  return scan.unbatch(lists.call(
      "rows_" + tf::getDTypeName(feature.type),
      {Scalar(product(shape)), feature.fallback, Scalar(Index(int(!varies)))},
      uninitialized(checkShape(join({scan.count, shape})), feature.type)));
}

/// Appends the first tensor of each feature, then the second, and so on.
template <typename Feature>
static void appendEach(Tensors &results, const std::vector<Feature> &all,
                       int64_t &number, auto decode) {
  std::vector<Tensors> parts;
  for (const Feature &feature : all)
    parts.push_back(decode(number++, feature));
  for (size_t part = 0; !parts.empty() && part < parts[0].size(); ++part)
    for (const Tensors &ofFeature : parts)
      results.push_back(ofFeature[part]);
}

Tensors firn::parseFeatures(const Tensor &records, const Features &features) {
  Scan scan(records, features, "firn_rt_example_scan");
  Tensors results;
  int64_t next = 0;
  appendEach(results, features.sparse, next,
             [&](int64_t number, const VariableFeature &feature) {
               ValueLists lists = scan.get(number);
               Tensor indices =
                   lists.call("indices", {},
                              uninitialized({lists.total, 2}, dtype::int64()));
               return scan
                   .unbatch(SparseTensor{indices,
                                         lists.getValues(feature.type),
                                         {scan.count, lists.longest}})
                   .getParts();
             });
  appendEach(results, features.dense, next,
             [&](int64_t number, const DenseFeature &feature) {
               return Tensors{decodeDense(scan, number, feature)};
             });
  appendEach(results, features.ragged, next,
             [&](int64_t number, const VariableFeature &feature) {
               ValueLists lists = scan.get(number);
               return Tensors{lists.getValues(feature.type),
                              lists.getSplits().get(feature.splitType)};
             });
  return results;
}

Tensors firn::parseFeatureLists(const Tensor &records,
                                const Features &features) {
  Scan scan(records, features, "firn_rt_example_scan_lists");
  auto decodeRagged = [&](int64_t number, DType type) -> RaggedTensor {
    ValueLists steps = scan.getSteps(number);
    return {{scan.get(number).getSplits(), steps.getSplits()},
            steps.getValues(type)};
  };
  Tensors results;
  int64_t next = 0;
  appendEach(results, features.sparse, next,
             [&](int64_t number, const VariableFeature &feature) {
               return scan
                   .unbatch(decodeRagged(number, feature.type).toSparse())
                   .getParts();
             });
  appendEach(results, features.dense, next,
             [&](int64_t number, const DenseFeature &feature) {
               if (hasVariableLength(feature))
                 refuse("the shape of feature list '" + feature.key +
                        "' must be known");
               ValueLists lists = scan.get(number);
               RowSplits rows = lists.getSplits();
               Tensor values =
                   reshape(scan.getSteps(number).getValues(feature.type),
                           join({lists.total, getItemShape(feature)}));
               Tensor zero = fromScalar(Scalar(0).as(feature.type));
               return Tensors{scan.unbatch(RaggedTensor{{rows}, values}.toDense(
                                  {scan.count, lists.longest}, zero)),
                              scan.unbatch(map(scan.count, [&](Indices row) {
                                return Scalar(rows.getLength(row[0]));
                              }))};
             });
  appendEach(results, features.ragged, next,
             [&](int64_t number, const VariableFeature &feature) {
               RaggedTensor x = decodeRagged(number, feature.type);
               return Tensors{x.values, x.levels[0].get(feature.splitType),
                              x.levels[1].get(feature.splitType)};
             });
  return results;
}
