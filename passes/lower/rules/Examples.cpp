// The ops that parse tf.Example and SequenceExample. They differ in where they
// keep the names of the features: in attributes, in a scalar input for each, or
// in one vector for each kind.

#include "passes/lower/RuleTable.h"
#include "passes/lower/Strings.h"
#include "passes/lower/rules/Features.h"

namespace firn {

using llvm::StringRef;
using Keys = llvm::SmallVector<std::string>;

namespace {
/// Reads a node's inputs in their order.
struct Inputs {
  Tensor take() { return node.input(next++); }
  Keys takeKeys();
  /// From as many scalars as an attribute says.
  Keys takeKeys(StringRef count);

  Node &node;
  unsigned next = 0;
};

/// The attributes that describe one map of features.
struct AttributeNames {
  StringRef sparseTypes, denseTypes, denseShapes, raggedTypes, splitTypes;
};
} // namespace

static constexpr AttributeNames ofExample{"sparse_types", "Tdense",
                                          "dense_shapes", "ragged_value_types",
                                          "ragged_split_types"};
static constexpr AttributeNames ofContext{
    "context_sparse_types", "Tcontext_dense", "context_dense_shapes",
    "context_ragged_value_types", "context_ragged_split_types"};
static constexpr AttributeNames ofLists{
    "feature_list_sparse_types", "feature_list_dense_types",
    "feature_list_dense_shapes", "feature_list_ragged_value_types",
    "feature_list_ragged_split_types"};

Keys Inputs::takeKeys() {
  Tensor keys = take();
  if (keys.getCount() == 0)
    return {};
  std::optional<Keys> known = getConstantStrings(keys, maxElements);
  if (!known)
    refuse("the names of the features must be known at compile time");
  return known.value_or(Keys());
}

Keys Inputs::takeKeys(StringRef count) {
  Keys keys;
  for ([[maybe_unused]] int64_t key : llvm::seq(node.attr<int64_t>(count, 0)))
    keys.append(takeKeys());
  return keys;
}

static Keys getKeys(Node &node, StringRef attribute) {
  return llvm::to_vector_of<std::string>(
      node.attr<llvm::SmallVector<StringRef>>(attribute, {}));
}

/// Takes the defaults of the dense features off `defaults`, if there are any.
static Features describeFeatures(Node &node, const AttributeNames &names,
                                 Inputs *defaults, const Keys &sparse,
                                 const Keys &dense, const Keys &ragged = {}) {
  auto read = [&]<typename T>(StringRef name, const Keys &keys, T standIn) {
    auto list = node.attr<llvm::SmallVector<T>>(name, {});
    if (list.size() != keys.size())
      refuse("the attribute '" + name + "' has " + llvm::Twine(list.size()) +
             " items for " + llvm::Twine(keys.size()) + " features");
    list.resize(keys.size(), standIn);
    return list;
  };
  DType any = dtype::int64();
  Features features;
  for (auto [key, type] :
       llvm::zip(sparse, read(names.sparseTypes, sparse, any)))
    features.sparse.push_back({key, type});
  for (auto [key, type, splitType] :
       llvm::zip(ragged, read(names.raggedTypes, ragged, any),
                 read(names.splitTypes, ragged, any)))
    features.ragged.push_back({key, type, splitType});
  for (auto [key, type, attribute] :
       llvm::zip(dense, read(names.denseTypes, dense, any),
                 read(names.denseShapes, dense, mlir::Attribute()))) {
    auto shape = mlir::dyn_cast_if_present<mlir::DenseI64ArrayAttr>(attribute);
    if (!shape)
      refuse("the shape of feature '" + key + "' has no known rank");
    features.dense.push_back({key, type,
                              shape ? Integers(shape.asArrayRef()) : Integers(),
                              defaults ? defaults->take() : Tensor()});
  }
  return features;
}

//===----------------------------------------------------------------------===//
// Examples. The names of the records are for TensorFlow's messages alone.
//===----------------------------------------------------------------------===//

/// TensorFlow has another parser for a single record than for a batch.
static Tensors parseRecords(const Tensor &records, Features features) {
  if (records.getRank() == 0)
    features.parser = rt::RecordParser::Single;
  return parseFeatures(records, features);
}

static Tensors parseExample(Node &node) {
  Inputs inputs{node, 2};
  Keys sparse = inputs.takeKeys("Nsparse"), dense = inputs.takeKeys("Ndense");
  return parseRecords(
      node.input(0, 1),
      describeFeatures(node, ofExample, &inputs, sparse, dense));
}

static Tensors parseExampleV2(Node &node) {
  Inputs inputs{node, 2};
  Keys sparse = inputs.takeKeys(), dense = inputs.takeKeys();
  Keys ragged = inputs.takeKeys();
  return parseRecords(node.input(0), describeFeatures(node, ofExample, &inputs,
                                                      sparse, dense, ragged));
}

Features describeNamedFeatures(Node &node, unsigned firstDefault) {
  Inputs inputs{node, firstDefault};
  return describeFeatures(
      node, ofExample, &inputs, getKeys(node, "sparse_keys"),
      getKeys(node, "dense_keys"), getKeys(node, "ragged_keys"));
}

static Tensors parseSingleExample(Node &node) {
  return parseRecords(node.input(0, 0), describeNamedFeatures(node, 1));
}

//===----------------------------------------------------------------------===//
// Sequences
//===----------------------------------------------------------------------===//

static Tensors
parseSequences(const Tensor &records, Features context, Features lists,
               const Keys &optional,
               rt::RecordParser parser = rt::RecordParser::Sequence) {
  for (DenseFeature &list : lists.dense)
    list.mayBeMissing |= llvm::is_contained(optional, list.key);
  context.parser = lists.parser = parser;
  Tensors results = parseFeatures(records, context);
  results.append(parseFeatureLists(records, lists));
  return results;
}

static Tensors parseSequenceExample(Node &node) {
  node.ignore({"Ncontext_dense"});
  Inputs inputs{node, 2};
  return parseSequences(
      node.input(0, 1),
      describeFeatures(node, ofContext, &inputs,
                       getKeys(node, "context_sparse_keys"),
                       getKeys(node, "context_dense_keys")),
      describeFeatures(node, ofLists, nullptr,
                       getKeys(node, "feature_list_sparse_keys"),
                       getKeys(node, "feature_list_dense_keys")),
      getKeys(node, "feature_list_dense_missing_assumed_empty"));
}

static Tensors parseSequenceExampleV2(Node &node) {
  Inputs inputs{node, 2};
  Keys keys[6];
  for (Keys &ofKind : keys)
    ofKind = inputs.takeKeys();
  Features lists =
      describeFeatures(node, ofLists, nullptr, keys[3], keys[4], keys[5]);
  Integers isOptional = getIntegers(inputs.take(), "which lists are optional");
  if (isOptional.size() != lists.dense.size())
    refuse("must say of each dense feature list whether it is optional");
  for (auto [list, flag] : llvm::zip(lists.dense, isOptional))
    list.mayBeMissing = flag;
  return parseSequences(
      node.input(0),
      describeFeatures(node, ofContext, &inputs, keys[0], keys[1], keys[2]),
      lists, {});
}

/// Gives no lengths for the dense lists.
static Tensors parseSingleSequenceExample(Node &node) {
  Inputs inputs{node, 1};
  Keys optional = inputs.takeKeys();
  Keys sparse = inputs.takeKeys("Ncontext_sparse");
  Keys dense = inputs.takeKeys("Ncontext_dense");
  Keys sparseLists = inputs.takeKeys("Nfeature_list_sparse");
  Keys denseLists = inputs.takeKeys("Nfeature_list_dense");
  Tensors results = parseSequences(
      node.input(0, 0),
      describeFeatures(node, ofContext, &inputs, sparse, dense),
      describeFeatures(node, ofLists, nullptr, sparseLists, denseLists),
      optional, rt::RecordParser::Protobuf);
  results.pop_back_n(denseLists.size());
  return results;
}

void addExamplesRules(RuleTable &rules) {
  auto add = [&](StringRef op, StringRef signature, auto lower) {
    rules.add(op, signature, lower)
        .limit("The names of the features must be known at compile time.");
  };
  add("ParseExample",
      "string, string, Nsparse*string, Ndense*string, Tdense -> "
      "sparse_indices:Nsparse*int64, sparse_values:sparse_types, "
      "sparse_shapes:Nsparse*int64, dense_values:Tdense",
      parseExample);
  add("ParseExampleV2",
      "string, string, string, string, string, Tdense -> "
      "sparse_indices:num_sparse*int64, sparse_values:sparse_types, "
      "sparse_shapes:num_sparse*int64, dense_values:Tdense, "
      "ragged_values:ragged_value_types, ragged_row_splits:ragged_split_types",
      parseExampleV2);
  rules.add("ParseSingleExample",
            "string, Tdense -> sparse_indices:num_sparse*int64, "
            "sparse_values:sparse_types, sparse_shapes:num_sparse*int64, "
            "dense_values:Tdense",
            parseSingleExample);

#define FIRN_CONTEXT                                                           \
  "context_sparse_indices:Ncontext_sparse*int64=none, "                        \
  "context_sparse_values:context_sparse_types=none, "                          \
  "context_sparse_shapes:Ncontext_sparse*int64=none, "                         \
  "context_dense_values:Tcontext_dense=none, "
#define FIRN_LISTS                                                             \
  "feature_list_sparse_indices:Nfeature_list_sparse*int64=none, "              \
  "feature_list_sparse_values:feature_list_sparse_types=none, "                \
  "feature_list_sparse_shapes:Nfeature_list_sparse*int64=none, "               \
  "feature_list_dense_values:feature_list_dense_types=none"
#define FIRN_LENGTHS                                                           \
  ", feature_list_dense_lengths:Nfeature_list_dense*int64=none"
  rules.add("ParseSequenceExample",
            "string, string, Tcontext_dense=none -> " FIRN_CONTEXT FIRN_LISTS
                FIRN_LENGTHS,
            parseSequenceExample);
  add("ParseSequenceExampleV2",
      "string, string, string, string, string, string, string, string, bool, "
      "Tcontext_dense=none -> " FIRN_CONTEXT
      "context_ragged_values:context_ragged_value_types=none, "
      "context_ragged_row_splits:context_ragged_split_types=none,"
      " " FIRN_LISTS FIRN_LENGTHS
      ", feature_list_ragged_values:feature_list_ragged_value_types=none, "
      "feature_list_ragged_outer_splits:feature_list_ragged_split_types=none, "
      "feature_list_ragged_inner_splits:feature_list_ragged_split_types=none",
      parseSequenceExampleV2);
  add("ParseSingleSequenceExample",
      "string, string, Ncontext_sparse*string=none, "
      "Ncontext_dense*string=none, "
      "Nfeature_list_sparse*string=none, Nfeature_list_dense*string=none, "
      "Tcontext_dense=none, string -> " FIRN_CONTEXT FIRN_LISTS,
      parseSingleSequenceExample);
}

} // namespace firn
