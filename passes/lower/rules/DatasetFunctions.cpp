// The transformations of datasets that call functions. Those that TensorFlow
// may run in parallel run in order.

#include "dialects/tf/Closures.h"
#include "dialects/tf/DatasetLoops.h"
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
              getScalarInput(node, count - 1, "drop_remainder"),
              rt::data::Fusion::On);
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
  if (!tf::findLoopFrom(node.getOperation()).empty()) {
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

namespace {
enum class Interleaving : uint8_t {
  /// One slot, and one call at once.
  Flat,
  Sequential,
  /// The last input is the number of calls at once.
  Parallel,
  /// There are as many calls at once as slots.
  LegacyParallel,
};
} // namespace

template <Interleaving Kind> static Tensor interleave(Node &node) {
  constexpr int64_t automatic = -1;
  NodeFunction function(node, "f");
  Recipe recipe = startFromInput(node, "interleave");
  recipe.type = getInnerType(addCallback(recipe, function, recipe.type));
  size_t first = 1 + function.captured.size();
  Scalar cycle = 1, block = 1;
  if (Kind != Interleaving::Flat) {
    cycle = getScalarInput(node, first, "the cycle's length");
    require((cycle > 0) | equal(cycle, automatic),
            "the cycle's length must be greater than 0, not {}",
            toIndex(cycle));
    block = getPositiveInput(node, first + 1, "the block's length");
  }
  // Only the sequential op names its inner iterators by their slots.
  Scalar calls = Kind == Interleaving::Sequential ? Scalar(0) : cycle;
  if (Kind == Interleaving::Parallel) {
    calls =
        getScalarInput(node, node.inputs().size() - 1, "num_parallel_calls");
    require((calls > 0) | equal(calls, automatic),
            "num_parallel_calls must be greater than 0, not {}",
            toIndex(calls));
  }
  recipe.arguments.append({cycle, block, calls});
  return makeDataset(recipe);
}

namespace {
/// The functions of a node that has several. The dataset holds what all of them
/// capture, which is every input after the first.
class Functions {
public:
  explicit Functions(Node &node)
      : node(node), captures(node.inputs().drop_front()) {}

  Callback build(llvm::StringRef attribute,
                 const ElementType &parameters) const {
    NodeFunction function(node, attribute);
    return captures.buildCallback(parameters, [&](auto arguments, auto all) {
      return function.call(
          arguments, all.slice(findFirst(attribute), function.captured.size()));
    });
  }

  Tensor finish(Recipe recipe, llvm::ArrayRef<Callback> callbacks) const {
    for (const Callback &callback : callbacks)
      callback.addTo(recipe);
    recipe.held = captures.getHeld();
    return makeDataset(recipe);
  }

private:
  /// Among all that is captured.
  size_t findFirst(llvm::StringRef attribute) const {
    for (const tf::Closure &closure : tf::getClosures(node.getOperation()))
      if (closure.attribute == attribute && !closure.captured.empty())
        return closure.captured.front()->getOperandNumber() - 1;
    return 0;
  }

  Node &node;
  Captures captures;
};
} // namespace

static Component getKeyType() {
  return {Component::Plain, dtype::int64(), {}, {}};
}

static Tensor groupByWindow(Node &node) {
  Recipe recipe = startFromInput(node, "group_by_window");
  Functions functions(node);
  Component window{Component::Nested, node.getOutputType(), {}, recipe.type};
  Callback key = functions.build("key_func", recipe.type);
  checkScalarResult(key.results, dtype::int64());
  Callback reduce = functions.build("reduce_func", {getKeyType(), window});
  recipe.type = getInnerType(reduce.results);
  Callback size = functions.build("window_size_func", {getKeyType()});
  checkScalarResult(size.results, dtype::int64());
  return functions.finish(recipe, {key, reduce, size});
}

static Tensor groupByReducer(Node &node) {
  Recipe recipe = startFromInput(node, "group_by_reducer");
  Functions functions(node);
  Callback key = functions.build("key_func", recipe.type);
  checkScalarResult(key.results, dtype::int64());
  Callback start = functions.build("init_func", {getKeyType()});
  // Sizes of the state that the function changes are left open in the next try.
  for (ElementType state = start.results;;) {
    ElementType parameters = state;
    llvm::append_range(parameters, recipe.type);
    Callback reduce = functions.build("reduce_func", parameters);
    if (widen(state, reduce.results))
      continue;
    Callback finish = functions.build("finalize_func", state);
    recipe.type = finish.results;
    return functions.finish(recipe, {key, start, reduce, finish});
  }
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

  using enum Interleaving;
  add({"FlatMapDataset"}, "variant, f:Targuments -> variant", interleave<Flat>);
  add({"InterleaveDataset"}, "variant, f:Targuments, int64, int64 -> variant",
      interleave<Sequential>);
  add({"ParallelInterleaveDatasetV2", "ParallelInterleaveDatasetV3"},
      "variant, f:Targuments, int64, int64, int64 -> variant",
      interleave<Parallel>);
  add({"ParallelInterleaveDatasetV4"},
      "variant, f:Targuments, int64, int64, int64, int64, int64 -> variant",
      interleave<Parallel>);
  add({"ParallelInterleaveDataset", "ExperimentalParallelInterleaveDataset"},
      "variant, f:Targuments, int64, int64, bool, int64, int64 -> variant",
      interleave<LegacyParallel>);
  add({"LegacyParallelInterleaveDatasetV2"},
      "variant, f:Targuments, int64, int64, int64, int64 -> variant",
      interleave<LegacyParallel>);
  add({"GroupByWindowDataset", "ExperimentalGroupByWindowDataset"},
      "variant, key_func:Tkey_func_other_arguments, "
      "reduce_func:Treduce_func_other_arguments, "
      "window_size_func:Twindow_size_func_other_arguments -> variant",
      groupByWindow);
  add({"GroupByReducerDataset", "ExperimentalGroupByReducerDataset"},
      "variant, key_func:Tkey_func_other_arguments, "
      "init_func:Tinit_func_other_arguments, "
      "reduce_func:Treduce_func_other_arguments, "
      "finalize_func:Tfinalize_func_other_arguments -> variant",
      groupByReducer);
}

} // namespace firn
