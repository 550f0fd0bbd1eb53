// Grows the entries' nodes to a fixed point: what is kept keeps its inputs, its
// initialisers and what its collections name.

#include "compiler/import/strip/Selection.h"

#include "compiler/import/Failure.h"
#include "compiler/import/FeedTypes.h"
#include "compiler/import/Program.h"
#include "compiler/import/load/InitSteps.h"
#include "compiler/import/strip/References.h"
#include "compiler/model/Collections.h"

using namespace llvm;

namespace firn::importer {

bool Selection::isKept(StringRef name) const {
  const Node *node = graph.lookup(Edge(name).node);
  return kept.contains(node) || groups.contains(node);
}

bool Selection::isState(StringRef name) const {
  const Node *node = graph.lookup(Edge(name).node);
  const Resource *resource = node ? inventory.find(*node) : nullptr;
  return resource && kept.contains(node) && !cuts.contains(node) &&
         !isFrozen(*resource);
}

Error Selection::keep(const Node &root) {
  SmallVector<const Node *> waiting = {&root};
  while (!waiting.empty()) {
    const Node &node = *waiting.pop_back_val();
    if (!kept.insert(&node).second || cuts.contains(&node))
      continue;
    for (const std::string &edge : node.input())
      if (Error error =
              graph.find(Edge(edge).node).moveInto(waiting.emplace_back()))
        return about(graph.describe(node), std::move(error));
  }
  return Error::success();
}

Error Selection::findUsage() {
  Subgraph all;
  for (const Node &node : graph.getDef().node()) {
    if (auto cut = cuts.find(&node); cut != cuts.end())
      for (const Cut &output : cut->second)
        all.feeds.push_back(output.feed);
    else if (kept.contains(&node))
      all.targets.push_back(&node);
  }
  if (Error error = prune(graph, all))
    return error;
  Program program(graph);
  if (Error error = program.addEntry(std::move(all)))
    return error;
  Tracer().addUsage(program.entries.back(), usage);
  // Unlike a compiled model, TensorFlow needs those in dead branches too.
  for (const Node *node : kept)
    if (const Resource *resource = inventory.find(*node);
        resource && !cuts.contains(node))
      usage.used.insert(resource->name);
  return Error::success();
}

Error Selection::keepInitializers() {
  std::vector<InitStep> steps;
  DenseSet<const Node *> initializers;
  for (const Resource &resource : inventory.getResources()) {
    initializers.insert(resource.initializer);
    if (resource.initializer && !isFrozen(resource))
      steps.push_back({resource.initializer, resource.name});
  }
  // The members of these run when a model is loaded.
  std::vector<std::string> names =
      getCollectedNames(model, "table_initializer");
  names.push_back(getInitOp(model));
  std::vector<const Node *> candidates;
  for (const std::string &name : names)
    if (const Node *node = graph.lookup(Edge(name).node))
      candidates.push_back(node);
  size_t loaded = candidates.size();
  for (const Node &node : graph.getDef().node()) {
    StringRef name = node.name();
    if (node.op() == "MakeIterator")
      steps.push_back({&node});
    else if (node.op() == "NoOp" &&
             name.substr(name.rfind('/') + 1).starts_with("init"))
      candidates.push_back(&node);
  }

  std::vector<std::vector<const Node *>> members;
  for (auto [index, group] : enumerate(candidates)) {
    if (Error error = ungroup(graph, *group).moveInto(members.emplace_back()))
      return error;
    if (index < loaded)
      for (const Node *node : members.back())
        steps.push_back({node});
  }
  std::vector<Feed> feeds;
  for (const Node &node : graph.getDef().node())
    for (const Cut &cut : cuts.lookup(&node))
      feeds.push_back(cut.feed);
  StringSet<> needed = usage.used;
  if (Error error = chooseSteps(graph, feeds,
                                to_vector(make_pointer_range(steps)), needed))
    return error;
  for (const InitStep &step : steps)
    if (step.isChosen)
      if (Error error = keep(*step.node))
        return error;

  for (auto [index, group, own] : enumerate(candidates, members)) {
    erase_if(own, [&](const Node *node) { return !kept.contains(node); });
    if (group->op() == "NoOp" && (index < loaded || !own.empty()))
      groups[group] = std::move(own);
  }
  return Error::success();
}

Error Selection::select(ArrayRef<Subgraph> entries) {
  DenseSet<const Node *> computed;
  DenseSet<TensorRef> fed;
  for (const Subgraph &entry : entries)
    computed.insert_range(entry.nodes);
  for (const Subgraph &entry : entries)
    for (const Feed &feed : entry.feeds)
      if (const Node *node = feed.tensor.first;
          !computed.contains(node) && !isPlaceholder(*node) &&
          node->op() != "PlaceholderWithDefault" &&
          fed.insert(feed.tensor).second)
        cuts[node].push_back({&entry, feed});

  for (const Subgraph &entry : entries) {
    std::vector<const Node *> roots = entry.targets;
    for (const Feed &feed : entry.feeds)
      roots.push_back(feed.tensor.first);
    for (const Fetch &fetch : entry.fetches)
      roots.push_back(fetch.tensor.first);
    for (const Node *node : roots)
      if (Error error = keep(*node))
        return error;
  }

  auto isNameKept = [&](StringRef name) { return isKept(name); };
  auto isNameState = [&](StringRef name) { return isState(name); };
  for (size_t before = 0; before != kept.size();) {
    before = kept.size();
    if (Error error = findUsage())
      return error;
    if (Error error = keepInitializers())
      return error;
    std::vector<std::string> names =
        getCompanions(model, isNameKept, isNameState);
    // A saver needs a node outside the functions for each resource.
    for (const Resource &resource : inventory.getResources())
      if (usage.used.contains(resource.name) &&
          graph.lookup(resource.node->name()) == resource.node)
        names.push_back(resource.node->name());
    for (const std::string &name : names)
      if (const Node *node = graph.lookup(Edge(name).node))
        if (Error error = keep(*node))
          return error;
  }
  return Error::success();
}

static proto::DataType getDataType(mlir::Type type) {
  for (int dtype = proto::DT_FLOAT; dtype <= proto::DT_UINT64; ++dtype)
    if (StringRef name = proto::DataType_Name(dtype);
        !name.starts_with("DT_Q") &&
        expectedToOptional(convertDType(type.getContext(), dtype)) == type)
      return static_cast<proto::DataType>(dtype);
  return proto::DT_INVALID;
}

/// Where later outputs are fed too, an IdentityN keeps all their names.
Error Selection::addPlaceholders(Node &node, ArrayRef<Cut> outputs,
                                 NodeWriter &writer) const {
  std::map<unsigned, Node> placeholders;
  for (const auto &[entry, feed] : outputs) {
    Expected<mlir::TensorType> type = getKnownType(graph, *entry, feed);
    if (!type)
      return type.takeError();
    Node &placeholder = placeholders[feed.tensor.second];
    editAttr(placeholder, "dtype")
        .set_type(getDataType(type->getElementType()));
    setShape(*editAttr(placeholder, "shape").mutable_shape(), getSizes(*type));
  }

  node.clear_input();
  unsigned last = placeholders.rbegin()->first;
  replaceOp(node, last == 0 ? "Placeholder" : "IdentityN");
  if (last == 0) {
    *node.mutable_attr() = placeholders[0].attr();
    return Error::success();
  }
  for (unsigned index : seq_inclusive(0U, last)) {
    Node &input =
        writer.add(node.name() + "/output_" + Twine(index), "Placeholder");
    if (placeholders.contains(index))
      *input.mutable_attr() = placeholders[index].attr();
    else
      makeConst(input, proto::DT_FLOAT, {0});
    node.add_input(input.name());
    editAttr(node, "T").mutable_list()->add_type(
        editAttr(input, "dtype").type());
  }
  return Error::success();
}

Error Selection::copyTo(Nodes &nodes) const {
  std::vector<std::pair<Node *, const Node *>> fed;
  for (const Node &node : graph.getDef().node()) {
    if (!kept.contains(&node) && !groups.contains(&node))
      continue;
    Node &copy = *nodes.Add() = node;
    if (cuts.contains(&node)) {
      fed.emplace_back(&copy, &node);
    } else if (!kept.contains(&node)) {
      copy.clear_input();
      for (const Node *member : groups.at(&node))
        copy.add_input("^" + member->name());
    }
  }
  NodeWriter writer(nodes);
  for (auto [copy, node] : fed)
    if (Error error = addPlaceholders(*copy, cuts.at(node), writer))
      return error;
  return Error::success();
}

} // namespace firn::importer
