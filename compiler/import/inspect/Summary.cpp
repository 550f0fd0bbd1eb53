// Each part is found by itself, so that a broken model still shows the others.

#include "compiler/import/inspect/Summary.h"

#include "compiler/checkpoint/ObjectGraph.h"
#include "compiler/import/Attributes.h"
#include "compiler/import/FeedTypes.h"
#include "compiler/import/Program.h"
#include "compiler/import/inspect/GradientKinds.h"
#include "compiler/import/load/Sources.h"
#include "dialects/tf/DType.h"

#include "llvm/ADT/StringSet.h"

using namespace llvm;
using namespace firn::importer;

namespace firn {

template <typename Ports>
static std::vector<ModelSummary::Tensor> describePorts(const Ports &ports) {
  std::vector<ModelSummary::Tensor> tensors;
  for (const proto::Port &port : ports) {
    const proto::TensorInfo &info = port.value();
    tensors.push_back(
        {port.key(),
         info.dtype() == proto::DT_INVALID
             ? ""
             : getSavedTypeName(info.dtype()).str(),
         info.has_tensor_shape() ? getSizes(info.tensor_shape()) : std::nullopt,
         info.name()});
  }
  return tensors;
}

/// As much as the graph records of it.
static ModelSummary::Tensor describeTensor(const Graph &graph,
                                           TensorRef tensor) {
  auto [node, index] = tensor;
  ModelSummary::Tensor described{node->name() + ":" + std::to_string(index)};
  if (auto type =
          expectedToOptional(getKnownType(graph, {}, {.tensor = tensor}))) {
    described.dtype = tf::getDTypeName(type->getElementType());
    described.shape = getSizes(*type);
  }
  return described;
}

static void countOps(const Graph &graph, ModelSummary &summary) {
  auto count = [&](const Node &node) {
    StringRef op = node.op();
    ModelSummary::Op &own = summary.ops[node.op()];
    ++own.count;
    own.isSupported =
        graph.getSchema(node) || isPlaceholder(node) || isSaverOp(op);
  };
  for_each(graph.getDef().node(), count);
  for (const proto::Function &function : graph.getDef().library().function())
    for_each(function.node_def(), count);
}

static Error addEntries(const Model &model, const Graph &graph,
                        ModelSummary &summary) {
  Program program(graph);
  Error errors = Error::success();
  DenseSet<TensorRef> inputs, outputs;
  for (const Entry &entry : getDefaultEntries(model)) {
    Expected<Subgraph> subgraph = resolveEntry(graph, model.signatures, entry);
    if (!subgraph) {
      errors = joinErrors(std::move(errors), subgraph.takeError());
      continue;
    }
    for (const Feed &feed : subgraph->feeds)
      if (inputs.insert(feed.tensor).second)
        summary.inputs.push_back(describeTensor(graph, feed.tensor));
    for (const Fetch &fetch : subgraph->fetches)
      if (outputs.insert(fetch.tensor).second)
        summary.outputs.push_back(describeTensor(graph, fetch.tensor));
    errors =
        joinErrors(std::move(errors), program.addEntry(std::move(*subgraph)));
  }
  for (const Routine &routine :
       concat<const Routine>(program.entries, program.functions))
    for (const Node *node : routine.getLiveNodes())
      if (auto op = summary.ops.find(node->op()); op != summary.ops.end())
        op->second.isNeeded = true;
  return errors;
}

/// TensorFlow 2 says it in its objects, whose keys only the checkpoint has.
static Error markTrainable(const Model &model, const Checkpoint &checkpoint,
                           Inventory &inventory) {
  Expected<std::vector<SavedObject>> saved = readObjectGraph(checkpoint);
  if (!saved)
    return saved.takeError();
  StringMap<bool> byKey;
  for (auto [object, own] : zip(*saved, model.meta.object_graph_def().nodes()))
    for (const SavedObject::Attribute &attribute : object.attributes)
      if (own.has_variable())
        byKey[attribute.key] = own.variable().trainable();
  inventory.setTrainable(byKey);
  return Error::success();
}

static Error addVariables(const Model &model, const LoadOptions &options,
                          const Graph &graph, ModelSummary &summary) {
  Checkpoints checkpoints;
  Error errors = Checkpoints::open(model, options).moveInto(checkpoints);
  auto keep = [&](Error error) {
    errors = joinErrors(std::move(errors), std::move(error));
  };
  Expected<Inventory> inventory =
      Inventory::take(model, graph, checkpoints.getMain());
  if (!inventory)
    return joinErrors(std::move(errors), inventory.takeError());
  if (checkpoints.main && options.checkpoint.empty())
    keep(markTrainable(model, *checkpoints.main, *inventory));
  StringMap<GradientKind> kinds;
  if (!inventory->getVariables().empty())
    keep(findGradientKinds(graph, *inventory).moveInto(kinds));

  for (const Resource &variable : inventory->getVariables()) {
    const SavedPart *part = variable.getSavedPart();
    GradientKind kind = kinds.lookup(variable.name);
    summary.variables.push_back(
        {{variable.name, getSavedTypeName(variable.dtype).str(),
          variable.sizes},
         part ? part->key : "",
         variable.isLocal,
         variable.isTrainable,
         kind == GradientKind::None    ? ""
         : kind == GradientKind::Dense ? "dense"
                                       : "sparse"});
  }
  return errors;
}

ModelSummary summarize(const Model &model, const LoadOptions &options,
                       mlir::MLIRContext &context) {
  const auto &tags = model.meta.meta_info_def().tags();
  ModelSummary summary{model.kind,
                       {tags.begin(), tags.end()},
                       model.graph.versions().producer(),
                       model.graph.node_size(),
                       model.graph.library().function_size()};
  for (const proto::Signature &signature : model.signatures)
    summary.signatures.push_back({signature.key(),
                                  describePorts(signature.value().inputs()),
                                  describePorts(signature.value().outputs())});
  ModelGraph own(model, context);
  countOps(own.graph, summary);
  StringSet<> seen;
  handleAllErrors(joinErrors(addEntries(model, own.graph, summary),
                             addVariables(model, options, own.graph, summary)),
                  [&](const ErrorInfoBase &error) {
                    std::string cause = error.message();
                    cause.resize(std::min(cause.size(), cause.find('\n')));
                    if (seen.insert(cause).second)
                      summary.problems.push_back(cause);
                  });
  return summary;
}

} // namespace firn
