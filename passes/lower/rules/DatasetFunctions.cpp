// The transformations of datasets that call functions. Those that TensorFlow
// may run in parallel run in order.

#include "passes/lower/data/Iteration.h"

namespace firn {

static void ignoreScheduling(Node &node) {
  node.ignore({"use_inter_op_parallelism", "force_synchronous", "sloppy",
               "deterministic", "use_unbounded_threadpool",
               "use_default_device"});
}

static Scalar keepsCardinality(Node &node) {
  return asBool(node.attr<bool>("preserve_cardinality", false));
}

static Tensor mapElements(Node &node) {
  Recipe recipe = startFromInput(node, "map");
  recipe.type = addCallback(recipe, NodeFunction(node, "f"), recipe.type);
  recipe.arguments.push_back(keepsCardinality(node));
  return makeDataset(recipe);
}

static Tensor mapAndBatch(Node &node) {
  Tensor mapped = mapElements(node);
  Recipe recipe{"batch", getDataset(mapped).type, {mapped}};
  size_t count = node.inputs().size();
  addBatching(recipe, getPositiveInput(node, count - 3, "the batch size"),
              getScalarInput(node, count - 1, "drop_remainder"));
  return makeDataset(recipe);
}

template <bool Stops> static Tensor filter(Node &node) {
  NodeFunction predicate(node, "predicate");
  if (Dataset input = getDataset(node.input(0)); input.scan) {
    input.scan = std::make_shared<InlinedScan>(
        InlinedScan{input.scan->function, input.scan->state, predicate});
    return makeHandle(input);
  }
  Recipe recipe = startFromInput(node, "filter");
  checkScalarResult(addCallback(recipe, predicate, recipe.type),
                    dtype::boolean());
  recipe.arguments.push_back(asBool(Stops));
  return makeDataset(recipe);
}

static Tensor scan(Node &node) {
  NodeFunction function(node, "f");
  Tensors state(node.inputs().drop_front().drop_back(function.captured.size()));
  Scalar keeps = keepsCardinality(node);
  if (isOnlyReduced(node.getOperation())) {
    Dataset input = getDataset(node.input(0));
    input.scan =
        std::make_shared<InlinedScan>(InlinedScan{function, state, {}});
    return makeHandle(input);
  }

  // Sizes of the state that the function changes are left open in the next try.
  ElementType carried = getElementType(state);
  while (true) {
    Recipe recipe = startFromInput(node, "scan");
    recipe.held = state;
    ElementType parameters = carried;
    llvm::append_range(parameters, recipe.type);
    ElementType results = addCallback(recipe, function, parameters);
    auto firstOutput = results.begin() + std::min(state.size(), results.size());
    if (widen(carried, ElementType(results.begin(), firstOutput)))
      continue;
    recipe.type.assign(firstOutput, results.end());
    recipe.arguments.push_back(keeps);
    return makeDataset(recipe);
  }
}

/// With no inputs after the captured ones, the cycle has one slot.
static Tensor interleave(Node &node) {
  constexpr int64_t automatic = -1;
  NodeFunction function(node, "f");
  Recipe recipe = startFromInput(node, "interleave");
  recipe.type = getInnerType(addCallback(recipe, function, recipe.type));
  size_t first = 1 + function.captured.size();
  size_t settings = node.inputs().size() - first;
  Scalar cycle = 1, block = 1;
  if (settings > 0) {
    cycle = getScalarInput(node, first, "the cycle's length");
    require((cycle > 0) | equal(cycle, automatic),
            "the cycle's length must be greater than 0, not {}",
            toIndex(cycle));
    block = getPositiveInput(node, first + 1, "the block's length");
  }
  // Only the sequential op names its inner iterators by their slots.
  recipe.arguments.append({cycle, block, asBool(settings == 2)});
  return makeDataset(recipe);
}

static Tensor groupByWindow(Node &node) {
  Recipe recipe = startFromInput(node, "group_by_window");
  Captures captures(node.inputs().drop_front());
  size_t first = 0;
  auto build = [&](llvm::StringRef attribute, const ElementType &parameters) {
    NodeFunction function(node, attribute);
    size_t count = function.captured.size();
    Callback callback =
        captures.buildCallback(parameters, [&](auto arguments, auto all) {
          return function.call(arguments, all.slice(first, count));
        });
    first += count;
    callback.addTo(recipe);
    return callback.results;
  };
  Component key{Component::Plain, dtype::int64(), {}, {}};
  Component window{Component::Nested, node.getOutputType(), {}, recipe.type};
  checkScalarResult(build("key_func", recipe.type), dtype::int64());
  recipe.type = getInnerType(build("reduce_func", {key, window}));
  checkScalarResult(build("window_size_func", {key}), dtype::int64());
  recipe.held = captures.getHeld();
  return makeDataset(recipe);
}

void addDatasetFunctionsRules(RuleTable &rules) {
  auto add = [&](std::initializer_list<const char *> ops,
                 llvm::StringRef signature, Tensor (*lower)(Node &)) {
    for (const char *op : ops)
      addDatasetRule(rules, op, signature, [lower](Node &node) {
        ignoreScheduling(node);
        return lower(node);
      });
  };
  add({"MapDataset", "ExperimentalMapDataset"},
      "variant, f:Targuments -> variant", mapElements);
  add({"ParallelMapDataset"}, "variant, f:Targuments, int32 -> variant",
      mapElements);
  add({"ParallelMapDatasetV2"}, "variant, f:Targuments, int64 -> variant",
      mapElements);
  add({"MapAndBatchDataset", "MapAndBatchDatasetV2",
       "ExperimentalMapAndBatchDataset"},
      "variant, f:Targuments, int64, int64, bool -> variant", mapAndBatch);
  add({"FilterDataset"}, "variant, predicate:Targuments -> variant",
      filter<false>);
  add({"ParallelFilterDataset"},
      "variant, predicate:Targuments, int64 -> variant", filter<false>);
  add({"TakeWhileDataset", "ExperimentalTakeWhileDataset"},
      "variant, predicate:Targuments -> variant", filter<true>);
  add({"ScanDataset", "ExperimentalScanDataset"},
      "variant, Tstate, f:Targuments -> variant", scan);

  add({"FlatMapDataset"}, "variant, f:Targuments -> variant", interleave);
  add({"InterleaveDataset"}, "variant, f:Targuments, int64, int64 -> variant",
      interleave);
  add({"ParallelInterleaveDatasetV2", "ParallelInterleaveDatasetV3"},
      "variant, f:Targuments, int64, int64, int64 -> variant", interleave);
  add({"ParallelInterleaveDatasetV4"},
      "variant, f:Targuments, int64, int64, int64, int64, int64 -> variant",
      interleave);
  add({"ParallelInterleaveDataset", "ExperimentalParallelInterleaveDataset"},
      "variant, f:Targuments, int64, int64, bool, int64, int64 -> variant",
      interleave);
  add({"LegacyParallelInterleaveDatasetV2"},
      "variant, f:Targuments, int64, int64, int64, int64 -> variant",
      interleave);
  add({"GroupByWindowDataset", "ExperimentalGroupByWindowDataset"},
      "variant, key_func:Tkey_func_other_arguments, "
      "reduce_func:Treduce_func_other_arguments, "
      "window_size_func:Twindow_size_func_other_arguments -> variant",
      groupByWindow);
}

} // namespace firn
