// Sparse and ragged tensors as variants, which is how datasets carry them.

#include "dialects/tf/DType.h"
#include "passes/lower/RuntimeResults.h"
#include "passes/lower/Strings.h"
#include "passes/lower/data/Callbacks.h"
#include "passes/lower/rules/Features.h"
#include "passes/lower/rules/SparseTensor.h"

#include "llvm/Support/xxhash.h"

namespace firn {

/// TensorFlow has a variant for each of a sparse tensor's parts.
static constexpr int64_t sparseParts = 3;

/// What a box holds is described by two components: one of int64 whose rank is
/// that of a sparse tensor or the number of ragged levels, and the values.
static ElementType describeContents(int64_t levels, const Tensor &values) {
  Component flat = Component::of(values);
  flat.shape[0] = -1;
  return {{Component::Plain, dtype::int64(), Integers(levels, -1), {}}, flat};
}

/// See runtime/data/Boxes.cpp.
static Scalar getTag(llvm::StringRef kind, const ElementType &contents) {
  std::string text = kind.str();
  for (const Component &part : contents)
    text += tf::getDTypeName(part.type) + ' ' + llvm::utostr(part.shape.size());
  return int64_t(llvm::xxh3_64bits(text));
}

static Scalar getWidth(DType type) {
  return isString(type) ? 0 : getElementBytes(type);
}

static std::optional<Boxes> getBoxes(Node &node, DType type) {
  const auto *boxes = Objects::get().find<Boxes>(node.input(0));
  if (!boxes || !isString(boxes->strings.getType()))
    refuse("needs variants that hold sparse or ragged tensors");
  else if (boxes->contents.empty())
    refuse("the ranks of what the variants hold are not known",
           "compile the entry that initializes their iterator too");
  else if (boxes->contents[1].type != type)
    refuse("the variants hold " + tf::getDTypeName(boxes->contents[1].type) +
           ", not " + tf::getDTypeName(type));
  return TensorBuilder::get().failed() ? std::nullopt : std::optional(*boxes);
}

//===----------------------------------------------------------------------===//
// Sparse tensors
//===----------------------------------------------------------------------===//

static Tensor boxSparse(const SparseTensor &x, bool splitsRows) {
  ElementType contents = describeContents(x.getRank() - splitsRows, x.values);
  Shape shape = {sparseParts};
  if (splitsRows)
    shape = checkShape({x.shape[0], sparseParts});
  Tensor strings =
      callRuntime("firn_rt_box_sparse",
                  {getTag("sparse", contents), x.indices, x.values,
                   getWidth(x.values.getType()), Scalar(x.getCount()),
                   fromIndices(x.shape, dtype::int64()), Scalar(x.getRank()),
                   asBool(splitsRows)},
                  uninitialized(shape, dtype::string()))[0];
  return makeHandle(Boxes{strings, contents});
}

template <bool SplitsRows> static Tensor serializeSparse(Node &node) {
  SparseTensor x = SparseTensor::read(node, 0);
  if (!isHandleType(node.getOutputType()))
    refuse("out_type must be variant");
  if (SplitsRows && x.getRank() < 2)
    refuse("the rank must be at least 2");
  if (TensorBuilder::get().failed())
    return makeAbsent();
  if (SplitsRows) {
    x.checkBounds();
    checkOrder(x.indices);
  }
  return boxSparse(x, SplitsRows);
}

static SparseTensor unboxSparse(const Boxes &boxes) {
  DType type = boxes.contents[1].type;
  Shape shape = boxes.strings.getShape();
  checkEqual(shape.pop_back_val(), sparseParts,
             "has {} variants for each sparse tensor, not {}");
  Index count = product(shape);
  require(count > 0, "needs at least one sparse tensor");
  int64_t outerRank = std::ssize(shape);
  shape.append(boxes.contents[0].shape.size(), 0);
  int64_t rank = std::ssize(shape);
  Tensors parts = callRuntimeForVectors(
      "firn_rt_unbox_sparse",
      {getTag("sparse", boxes.contents), boxes.strings, Scalar(count),
       Scalar(outerRank), Scalar(rank), getWidth(type)},
      fromIndices(shape, dtype::int64()), {dtype::int64(), type});
  Tensor indices = map({parts[2].getCount(), rank}, [&](Indices at) {
    return parts[1](at[0] * rank + at[1]);
  });
  // The outer sizes stay known.
  for (int64_t axis : llvm::seq(outerRank, rank))
    shape[axis] = toIndex(parts[0](axis));
  return {indices, parts[2], shape};
}

static Tensors deserializeSparse(Node &node) {
  std::optional<Boxes> boxes = getBoxes(node, node.getOutputType(1));
  if (boxes && boxes->strings.getRank() == 0)
    refuse("needs three variants for each sparse tensor");
  if (TensorBuilder::get().failed())
    return {};
  return unboxSparse(*boxes).getParts();
}

/// A negative size in `bounds` leaves that of the row.
static Tensor boxRow(const Tensor &dense, const Tensor &bounds) {
  SparseTensor row = SparseTensor::fromDense(dense);
  for (auto [axis, size] : llvm::enumerate(row.shape)) {
    Index most = toIndex(bounds(axis));
    require((most < 0) | (size <= most),
            "an element has the size {}, which is larger than the {} of the "
            "row shape",
            {size, most});
    size = max(size, most);
  }
  return boxSparse(row, /*splitsRows=*/false);
}

static Tensor sparseBatch(Node &node) {
  ElementType given = getDataset(node.input(0)).type;
  Tensor bounds = node.input(2, 1);
  if (given.size() != 1 || given[0].kind != Component::Plain)
    refuse("each element must be one dense tensor");
  else
    checkEqual(bounds.getCount(), std::ssize(given[0].shape),
               "the row shape has rank {}, but the elements have rank {}");
  if (TensorBuilder::get().failed())
    return makeAbsent();
  Tensor rows = mapDataset(node.input(0), bounds, [](auto row, auto held) {
    return Tensors{boxRow(row[0], held[0])};
  });
  Recipe recipe{"batch", getDataset(rows).type, {rows}};
  addBatching(recipe, getPositiveInput(node, 1, "the batch size"),
              asBool(false));
  return mapDataset(makeDataset(recipe), {}, [](auto batch, auto) {
    return Tensors{boxSparse(unboxSparse(*Objects::get().find<Boxes>(batch[0])),
                             /*splitsRows=*/false)};
  });
}

//===----------------------------------------------------------------------===//
// Ragged tensors
//===----------------------------------------------------------------------===//

static Tensor convertAll(const Tensor &x, DType type) {
  return elementwise([&](const Scalar &one) { return convert(one, type); }, x);
}

static Tensor boxRagged(llvm::ArrayRef<Tensor> splits, const Tensor &values,
                        bool splitsRows) {
  Tensors levels = {uninitialized({0}, dtype::int64())};
  Shape starts = {0}, shape;
  for (const Tensor &level : splits) {
    levels.push_back(convertAll(level, dtype::int64()));
    starts.push_back(starts.back() + level.getCount());
  }
  if (splitsRows)
    shape = {max(splits[0].getCount() - 1, Index(0))};
  ElementType contents =
      describeContents(std::ssize(splits) - splitsRows, values);
  Tensor strings =
      callRuntime("firn_rt_box_ragged",
                  {getTag("ragged", contents), concat(levels, 0),
                   fromIndices(starts, dtype::int64()), Scalar(splits.size()),
                   values, getWidth(values.getType()),
                   fromIndices(values.getShape(), dtype::int64()),
                   Scalar(values.getRank()), asBool(splitsRows)},
                  uninitialized(shape, dtype::string()))[0];
  return makeHandle(Boxes{strings, contents});
}

static Tensor raggedToVariant(Node &node) {
  bool splitsRows = node.attr<bool>("batched_input");
  Tensors splits;
  for (unsigned number : llvm::seq(node.inputs().size() - 1))
    splits.push_back(node.input(number, 1));
  Tensor values = node.inputOfRankAtLeast(splits.size(), 1);
  if (isHandleType(values.getType()) || (splitsRows && splits.empty()))
    refuse("needs a ragged tensor of numbers or strings");
  if (TensorBuilder::get().failed())
    return makeAbsent();
  return boxRagged(splits, values, splitsRows);
}

static Tensors raggedFromVariant(Node &node) {
  DType type = node.getOutputType(node.getNumOutputs() - 1);
  std::optional<Boxes> boxes = getBoxes(node, type);
  if (!boxes)
    return {};
  int64_t levels = std::ssize(boxes->contents[0].shape);
  if (int64_t said = node.attr<int64_t>("input_ragged_rank");
      said != -1 && said != levels)
    refuse("the variants have the ragged rank " + llvm::Twine(levels));
  Integers known = boxes->contents[1].shape;
  llvm::SmallVector<DType> vectors(levels + 1, dtype::int64());
  vectors.push_back(type);
  Tensors parts =
      callRuntimeForVectors("firn_rt_unbox_ragged",
                            {getTag("ragged", boxes->contents), boxes->strings,
                             Scalar(boxes->strings.getCount()), Scalar(levels),
                             Scalar(known.size()), getWidth(type)},
                            splat({std::ssize(known)}, Scalar(0)), vectors);

  Indices outer = boxes->strings.getShape();
  Tensors results;
  for (size_t axis = 1; axis < outer.size(); ++axis)
    results.push_back(
        map({product(outer.take_front(axis)) + 1}, [&](Indices at) {
          return Scalar(at[0] * outer[axis]).as(dtype::int64());
        }));
  // A single box needs no splits that tell it from others.
  results.append(parts.begin() + 1 + outer.empty(), parts.end() - 1);
  for (Tensor &splits : results)
    splits = convertAll(splits, node.getOutputType());
  Shape shape;
  for (auto [axis, size] : llvm::enumerate(known))
    shape.push_back(size < 0 ? max(toIndex(parts[0](axis)), Index(0)) : size);
  checkEqual(product(shape), parts.back().getCount(),
             "the values should number {}, but number {}");
  results.push_back(reshape(parts.back(), shape));
  return results;
}

//===----------------------------------------------------------------------===//
// Datasets of parsed examples
//===----------------------------------------------------------------------===//

/// A component for each feature, in the order of their keys.
static Tensors parseComponents(const Tensor &records,
                               const Features &features) {
  Tensors parts =
      parseFeatures(reshape(records, {records.getCount()}), features);
  if (TensorBuilder::get().failed())
    return {};
  std::map<std::string, Tensor> components;
  size_t count = features.sparse.size();
  for (auto [i, feature] : llvm::enumerate(features.sparse))
    components[feature.key] =
        boxSparse({parts[i], parts[count + i],
                   getIndices(parts[2 * count + i], "a shape")},
                  false);
  llvm::ArrayRef<Tensor> rest = llvm::ArrayRef(parts).drop_front(3 * count);
  for (const DenseFeature &feature : features.dense)
    components[feature.key] = rest.consume_front();
  for (auto [i, feature] : llvm::enumerate(features.ragged))
    components[feature.key] =
        boxRagged(rest[features.ragged.size() + i], rest[i], false);
  return Tensors(llvm::make_second_range(components));
}

static Tensor parseExampleDataset(Node &node) {
  node.ignore({"sloppy", "deterministic"});
  constexpr unsigned firstDefault = 2;
  Features features = describeNamedFeatures(node, firstDefault);
  ElementType given = getDataset(node.input(0)).type;
  if (given.size() != 1 || !isString(given[0].type))
    refuse("needs a dataset of strings");
  return mapDataset(node.input(0), node.inputs().drop_front(firstDefault),
                    [&](auto element, auto defaults) {
                      for (auto [feature, x] :
                           llvm::zip(features.dense, defaults))
                        feature.fallback = x;
                      return parseComponents(element[0], features);
                    });
}

void addVariantsRules(RuleTable &rules) {
  constexpr llvm::StringLiteral serialized =
      "int64, T, int64 -> out_type=string";
  constexpr llvm::StringLiteral onlyVariants = "Only to and from variants.";
  rules.add("SerializeSparse", serialized, serializeSparse<false>)
      .withHandles()
      .limit(onlyVariants);
  rules.add("SerializeManySparse", serialized, serializeSparse<true>)
      .withHandles()
      .limit(onlyVariants);
  rules
      .add("DeserializeSparse",
           "Tserialized -> sparse_indices:int64, sparse_values:dtype, "
           "sparse_shape:int64",
           deserializeSparse)
      .withHandles()
      .limit(onlyVariants);
  constexpr llvm::StringLiteral inDatasets =
      "Only datasets and tensor lists can slice or stack the variants.";
  rules
      .add("RaggedTensorToVariant", "RAGGED_RANK*Tsplits, Tvalues -> variant",
           raggedToVariant)
      .withHandles()
      .limit(inDatasets);
  rules
      .add("RaggedTensorFromVariant",
           "variant -> output_nested_splits:output_ragged_rank*Tsplits=int64, "
           "output_dense_values:Tvalues",
           raggedFromVariant)
      .withHandles()
      .limit(inDatasets);
  for (const char *op : {"ParseExampleDataset", "ParseExampleDatasetV2",
                         "ExperimentalParseExampleDataset"})
    addDatasetRule(rules, op, "variant, int64, Tdense -> variant",
                   parseExampleDataset);
  for (const char *op :
       {"DenseToSparseBatchDataset", "ExperimentalDenseToSparseBatchDataset"})
    addDatasetRule(rules, op, "variant, int64, int64 -> variant", sparseBatch);
}

} // namespace firn
