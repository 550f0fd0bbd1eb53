// The transformations of datasets that call no function.

#include "dialects/tf/Producer.h"
#include "passes/lower/RuntimeResults.h"
#include "passes/lower/Strings.h"
#include "passes/lower/data/Making.h"
#include "runtime/wire/Protobuf.h"

namespace firn {

using rt::data::Fusion;
using rt::data::Fusions;
using rt::data::Reshuffling;

/// For a step whose inputs after the dataset are all passed on as scalars.
static auto withScalars(llvm::StringRef kind) {
  return [kind](Node &node) {
    Recipe recipe = startFromInput(node, kind);
    for (unsigned number : llvm::seq<unsigned>(1, node.inputs().size()))
      recipe.arguments.push_back(getScalarInput(node, number, "a count"));
    return makeDataset(recipe);
  };
}

static Tensor shard(Node &node) {
  if (node.attr<bool>("require_non_empty", false))
    refuse("require_non_empty is not supported");
  Recipe recipe = startFromInput(node, "shard");
  Scalar shards = getPositiveInput(node, 1, "the number of shards");
  Scalar index = getScalarInput(node, 2, "the index");
  require((index >= 0) & (index < shards), "the index {} is not in [0, {})",
          {toIndex(index), toIndex(shards)});
  recipe.arguments = {shards, index};
  return makeDataset(recipe);
}

static Tensor zip(Node &node) { return zipDatasets(node.inputs()); }

static Tensor concatenate(Node &node) {
  Recipe recipe = startFromInput(node, "concatenate");
  widen(recipe.type, getDataset(node.input(1)).type);
  recipe.inputs.push_back(node.input(1));
  return makeDataset(recipe);
}

static Tensor choose(Node &node) {
  Recipe recipe{"choose", getDataset(node.input(1)).type,
                Tensors(node.inputs())};
  if (getDataset(node.input(0)).type !=
      ElementType{{Component::Plain, dtype::int64(), {}, {}}})
    refuse("the choices must be scalars of int64");
  for (const Tensor &input : node.inputs().drop_front())
    widen(recipe.type, getDataset(input).type);
  recipe.arguments = {asBool(node.attr<bool>("stop_on_empty_dataset", false))};
  return makeDataset(recipe);
}

static Tensor unique(Node &node) {
  Recipe recipe = startFromInput(node, "unique");
  if (recipe.type.size() != 1 || !recipe.type[0].shape.empty() ||
      !llvm::is_contained({dtype::int32(), dtype::int64(), dtype::string()},
                          recipe.type[0].type)) {
    refuse("each element must be one scalar of int32, int64 or string");
    return makeAbsent();
  }
  recipe.arguments = {Scalar(findDTypeCode(recipe.type[0].type))};
  return makeDataset(recipe);
}

static Tensor ignoreErrors(Node &node) {
  Recipe recipe = startFromInput(node, "ignore_errors");
  recipe.arguments = {asBool(node.attr<bool>("log_warning", false))};
  return makeDataset(recipe);
}

//===----------------------------------------------------------------------===//
// Batches
//===----------------------------------------------------------------------===//

/// The first versions of the ops have no input for it.
static Scalar getDropsRemainder(Node &node, size_t inputsWithout) {
  node.ignore({"parallel_copy", "deterministic"});
  return node.inputs().size() > inputsWithout
             ? getScalarInput(node, node.inputs().size() - 1, "drop_remainder")
             : asBool(false);
}

template <Fusion WithMap> static Tensor batch(Node &node) {
  Recipe recipe = startFromInput(node, "batch");
  addBatching(recipe, getPositiveInput(node, 1, "the batch size"),
              getDropsRemainder(node, 2), WithMap);
  return makeDataset(recipe);
}

static Tensor paddedBatch(Node &node) {
  Recipe recipe = startFromInput(node, "padded_batch");
  size_t count = recipe.type.size();
  if (node.attr<int64_t>("N") != int64_t(count) ||
      node.attr<llvm::SmallVector<DType>>("Toutput_types").size() != count) {
    refuse("needs a padded shape and a padding value for each component");
    return makeAbsent();
  }
  Tensors paddings;
  for (auto [i, component] : llvm::enumerate(recipe.type)) {
    Tensor padded = node.input(2 + i, 1);
    require(equal(padded.getCount(), component.shape.size()),
            "component {} has rank {}, but its padded shape has rank {}",
            {int64_t(i), std::ssize(component.shape), padded.getCount()});
    if (node.input(2 + count + i).getType() != component.type ||
        component.kind != Component::Plain)
      refuse("a padding value must have the dtype of its component, which "
             "must be a dense tensor");
    if (TensorBuilder::get().failed())
      return makeAbsent();
    for (auto [axis, size] : llvm::enumerate(component.shape))
      if (std::optional<int64_t> wanted = padded(axis).getInteger();
          !wanted || *wanted >= 0)
        size = wanted.value_or(-1);
    recipe.held.push_back(padded);
    paddings.push_back(node.input(2 + count + i, 0));
  }
  recipe.held.append(paddings);
  addBatching(recipe, getPositiveInput(node, 1, "the batch size"),
              getDropsRemainder(node, 2 + 2 * count));
  return makeDataset(recipe);
}

static Tensor unbatch(Node &node) {
  Recipe recipe = startFromInput(node, "unbatch");
  int64_t rows = -1;
  for (const Component &component : recipe.type)
    rows = std::max(rows, component.shape.empty() ? -1 : component.shape[0]);
  dropFirstAxis(recipe.type);
  recipe.arguments = {Scalar(rows)};
  return makeDataset(recipe);
}

static Tensor rebatch(Node &node) {
  Scalar size = getScalar(node.input(1), "the batch size");
  Tensor rows = unbatch(node);
  if (TensorBuilder::get().failed())
    return makeAbsent();
  require(size > 0, "the batch size must be greater than 0, not {}",
          toIndex(size));
  Recipe recipe{"batch", getDataset(rows).type, {rows}};
  addBatching(recipe, size, getDropsRemainder(node, 2));
  return makeDataset(recipe);
}

static Tensor window(Node &node) {
  Recipe recipe = startFromInput(node, "window");
  DType variant = node.getOutputType();
  for (Component &component : recipe.type)
    component = {Component::Nested, variant, {}, {component}};
  recipe.arguments = {getPositiveInput(node, 1, "the size"),
                      getPositiveInput(node, 2, "the shift"),
                      getPositiveInput(node, 3, "the stride"),
                      getScalarInput(node, 4, "drop_remainder")};
  return makeDataset(recipe);
}

//===----------------------------------------------------------------------===//
// Shuffles
//===----------------------------------------------------------------------===//

/// Up to version 2.2, TensorFlow seeded the passes of a shuffle in another way.
static bool isLegacyGraph(Node &node) {
  constexpr int64_t firstModernProducer = 200;
  auto module = node.getOperation()->getParentOfType<mlir::ModuleOp>();
  auto producer = module->getAttrOfType<mlir::IntegerAttr>(tf::producerAttr);
  return producer && producer.getInt() < firstModernProducer;
}

/// A seed generator is never shared, so it is just its seeds and whether it
/// reshuffles.
static Tensors seedGenerator(Node &node) {
  Tensors settings(node.inputs());
  settings.resize(3, fromScalar(asBool(true)));
  return {Objects::get().add(Optional::of(settings), node.getOutputType(0)),
          makeAbsent()};
}

/// The seeds, and whether to reshuffle.
static std::array<Scalar, 3> getSeeding(Node &node, bool hasGenerator) {
  Tensors settings = {
      fromScalar(Scalar(0)), fromScalar(Scalar(0)),
      fromScalar(asBool(node.attr<bool>("reshuffle_each_iteration", true)))};
  bool hasSeeds = node.inputs().size() > 3;
  if (hasSeeds)
    llvm::copy(node.inputs().slice(2, 2), settings.begin());
  if (const auto *generator =
          hasGenerator ? Objects::get().find<Optional>(node.inputs().back())
                       : nullptr)
    settings = generator->contents.begin()->second.values;
  else if (!hasSeeds)
    refuse("its seed generator must be made in the same graph");
  return {getScalar(settings[0], "a seed"), getScalar(settings[1], "a seed"),
          getScalar(settings[2], "reshuffle")};
}

template <bool IsRepeated> static Tensor shuffle(Node &node) {
  constexpr int64_t unknownCardinality = -2;
  Recipe recipe = startFromInput(node, "shuffle");
  Scalar size = getScalarInput(node, 1, "the buffer's size");
  require((size > 0) | equal(size, unknownCardinality),
          "the buffer's size must be greater than 0, not {}", toIndex(size));
  bool hasGenerator = isHandleType(node.inputs().back().getType());
  auto [seed, seed2, reshuffles] = getSeeding(node, hasGenerator);
  Reshuffling mode = hasGenerator          ? Reshuffling::PerDataset
                     : isLegacyGraph(node) ? Reshuffling::Legacy
                                           : Reshuffling::PerIterator;
  recipe.arguments = {
      size,
      seed,
      seed2,
      select(reshuffles, asWord(mode), asWord(Reshuffling::Never)),
      IsRepeated ? getScalarInput(node, 4, "the count") : Scalar(1),
      asBool(IsRepeated)};
  return makeDataset(recipe);
}

//===----------------------------------------------------------------------===//
// Steps that keep the elements
//===----------------------------------------------------------------------===//

/// Such a step still stands between two that TensorFlow would fuse.
static Tensor keep(Node &node, const Scalar &isRemoved, Fusions fusions = {}) {
  Recipe recipe = startFromInput(node, "same");
  recipe.arguments = {asBool(isRemoved), asWord(fusions.repeat),
                      asWord(fusions.batch)};
  return makeDataset(recipe);
}

static Tensor prefetch(Node &node) {
  node.ignore({"slack_period", "legacy_autotune", "buffer_size_min"});
  return keep(node, equal(getScalarInput(node, 1, "the buffer's size"), 0));
}

static Tensor hint(Node &node) {
  node.ignore({"algorithm", "cpu_budget", "ram_budget", "has_captured_ref"});
  return keep(node, false);
}

static Tensor optimize(Node &node) {
  constexpr int64_t mostOptimizations = 1024;
  node.ignore({"optimization_configs"});
  auto choose = [&](llvm::StringRef name) {
    auto lists = [&](unsigned input) {
      auto names = getConstantStrings(node.input(input), mostOptimizations);
      return names && llvm::is_contained(*names, name);
    };
    // The second version also lists those that are disabled, and the defaults.
    bool fuses =
        lists(1) || (node.inputs().size() > 2 && lists(3) && !lists(2));
    return fuses ? Fusion::On : Fusion::Off;
  };
  return keep(
      node, false,
      {choose("shuffle_and_repeat_fusion"), choose("map_and_batch_fusion")});
}

/// Reads TensorFlow's message `Options`.
static Tensor options(Node &node) {
  constexpr uint32_t optimizationField = 3;
  constexpr uint32_t defaultsField = 1, batchField = 9, repeatField = 17;
  llvm::StringRef bytes = node.attr<llvm::StringRef>("serialized_options");
  Fusions fusions, asked;
  rt::MessageReader all({bytes.data(), std::ssize(bytes)});
  for (rt::Field group; all.next(group);) {
    if (!group.is(optimizationField, rt::WireType::Bytes))
      continue;
    rt::MessageReader optimizations(group.bytes);
    for (rt::Field field; optimizations.next(field);) {
      Fusion value = field.value ? Fusion::On : Fusion::Off;
      if (field.number == defaultsField)
        fusions = {value, value};
      else if (field.number == batchField)
        asked.batch = value;
      else if (field.number == repeatField)
        asked.repeat = value;
    }
  }
  fusions.update(asked);
  return keep(node, false, fusions);
}

void addDatasetStepsRules(RuleTable &rules) {
  auto add = [&](llvm::StringRef op, llvm::StringRef signature,
                 auto lower) -> Rule & {
    return addDatasetRule(rules, op, signature, lower);
  };
  constexpr llvm::StringLiteral counted = "variant, int64 -> variant";
  add("TakeDataset", counted, withScalars("take"));
  add("SkipDataset", counted, withScalars("skip"));
  add("RepeatDataset", counted, withScalars("repeat"));
  add("AssertCardinalityDataset", counted, withScalars("assert_cardinality"));
  add("ShardDataset", "variant, int64, int64 -> variant", shard)
      .limit("No require_non_empty.");
  add("ZipDataset", "N*variant -> variant", zip);
  add("ConcatenateDataset", "variant, variant -> variant", concatenate);
  for (const char *op :
       {"DirectedInterleaveDataset", "ExperimentalDirectedInterleaveDataset"})
    add(op, "variant, N*variant -> variant", choose);
  for (const char *op :
       {"IgnoreErrorsDataset", "ExperimentalIgnoreErrorsDataset"})
    add(op, "variant -> variant", ignoreErrors);
  for (const char *op : {"UniqueDataset", "ExperimentalUniqueDataset"})
    add(op, "variant -> variant", unique);

  add("BatchDataset", counted, batch<Fusion::Unset>);
  add("BatchDatasetV2", "variant, int64, bool -> variant",
      batch<Fusion::Unset>);
  add("ParallelBatchDataset", "variant, int64, int64, bool -> variant",
      batch<Fusion::Off>);
  add("PaddedBatchDataset", "variant, int64, N*int64, Toutput_types -> variant",
      paddedBatch);
  add("PaddedBatchDatasetV2",
      "variant, int64, N*int64, Toutput_types, bool -> variant", paddedBatch);
  for (const char *op : {"UnbatchDataset", "ExperimentalUnbatchDataset"})
    add(op, "variant -> variant", unbatch);
  add("RebatchDatasetV2", "variant, int64, bool -> variant", rebatch)
      .limit("One batch size.");
  add("WindowDataset", "variant, int64, int64, int64, bool -> variant", window);

  add("ShuffleDataset", "variant, int64, int64, int64 -> variant",
      shuffle<false>);
  add("ShuffleDatasetV2", "variant, int64, resource -> variant",
      shuffle<false>);
  add("ShuffleDatasetV3", "variant, int64, int64, int64, resource -> variant",
      shuffle<false>);
  add("ShuffleAndRepeatDataset",
      "variant, int64, int64, int64, int64 -> variant", shuffle<true>);
  add("ShuffleAndRepeatDatasetV2",
      "variant, int64, int64, int64, int64, resource -> variant",
      shuffle<true>);
  add("AnonymousSeedGenerator",
      "int64, int64, bool -> handle:resource, deleter:variant", seedGenerator);
  add("AnonymousRandomSeedGenerator",
      "int64, int64 -> handle:resource, deleter:variant", seedGenerator);

  auto cache = [](Node &node) {
    return makeDataset(startFromInput(node, "cache"));
  };
  constexpr llvm::StringLiteral inMemory =
      "The cache is in memory; no file is read or written.";
  add("CacheDataset", "variant, string -> variant", cache).limit(inMemory);
  add("CacheDatasetV2", "variant, string, resource -> variant", cache)
      .limit(inMemory);

  // The dataset itself keeps what TensorFlow keeps in these resources.
  auto unused = [](Node &node) {
    Tensors handles;
    for (unsigned number : llvm::seq(node.getNumOutputs()))
      handles.push_back(
          Objects::get().add(Absent(), node.getOutputType(number)));
    return handles;
  };
  for (const char *op : {"DummySeedGenerator", "DummyMemoryCache"})
    add(op, "-> resource", unused);
  add("AnonymousMemoryCache", "-> handle:resource, deleter:variant", unused);
  for (const char *op : {"DeleteSeedGenerator", "DeleteRandomSeedGenerator",
                         "DeleteMemoryCache"})
    add(op, "resource, variant ->", unused);

  add("PrefetchDataset", counted, prefetch);
  for (const char *op : {"ModelDataset", "FinalizeDataset"})
    add(op, "variant -> variant", hint);
  for (const char *op :
       {"MaxIntraOpParallelismDataset", "PrivateThreadPoolDataset",
        "ExperimentalMaxIntraOpParallelismDataset",
        "ExperimentalPrivateThreadPoolDataset"})
    add(op, counted, hint);
  add("RewriteDataset", "variant, string -> variant", hint);
  add("OptimizeDataset", "variant, string -> variant", optimize);
  add("OptimizeDatasetV2", "variant, string, string, string -> variant",
      optimize);
  add("OptionsDataset", "variant -> variant", options);
  for (const char *op : {"WrapDatasetVariant", "UnwrapDatasetVariant"})
    add(op, "variant -> variant", [](Node &node) { return node.input(0); });
}

} // namespace firn
