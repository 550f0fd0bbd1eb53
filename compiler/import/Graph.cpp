// Indexes a graph's nodes and explains names that are not among them.

#include "compiler/import/Graph.h"

#include "compiler/import/Failure.h"
#include "dialects/tf/NodeLocation.h"

using namespace llvm;

namespace firn::importer {

Edge::Edge(StringRef text) : isControl(text.consume_front("^")) {
  auto [name, suffix] = text.rsplit(':');
  node = suffix.getAsInteger(10, index) ? text : name;
}

const proto::AttrValue *findAttr(const Attrs &attrs, StringRef name) {
  // As in any protobuf map, the last value of a key holds.
  for (const proto::Attr &attr : reverse(attrs))
    if (attr.key() == name)
      return &attr.value();
  return nullptr;
}

bool isPlaceholder(const Node &node) {
  return node.op() == "Placeholder" || node.op() == "PlaceholderV2";
}

Graph::Graph(const proto::GraphDef &def, const Library &library,
             StringRef function)
    : def(def), library(library),
      prefix(function.empty() ? "" : function.str() + "/"),
      nodes(def.node_size()) {
  for (const Node &node : def.node()) {
    auto [entry, isNew] = nodes.try_emplace(node.name(), &node);
    if (!isNew)
      entry->second = nullptr;
  }
}

/// The name that is fewest slips away, or that differs only by a scope.
static StringRef findNearName(const proto::GraphDef &def, StringRef name) {
  auto hasScope = [](StringRef scoped, StringRef bare) {
    return scoped.consume_back(bare) && scoped.ends_with("/");
  };
  unsigned limit = std::clamp<size_t>(name.size() / 3, 1, 4);
  unsigned best = limit + 1;
  StringRef nearest;
  for (const Node &node : def.node()) {
    unsigned distance =
        hasScope(node.name(), name) || hasScope(name, node.name())
            ? 1
            : name.edit_distance_insensitive(node.name(), true, limit);
    if (distance < best) {
      best = distance;
      nearest = node.name();
    }
  }
  return nearest;
}

Expected<const Node *> Graph::find(StringRef name) const {
  if (const Node *node = lookup(name))
    return node;
  if (nodes.contains(name))
    return fail("more than one node is named '{0}'", name);
  if (StringRef near = findNearName(def, name); !near.empty())
    return fail("the graph has no node '{0}'\ndid you mean '{1}'?", name, near);
  return fail("the graph has no node '{0}'", name);
}

Expected<TensorRef> Graph::findTensor(StringRef name) const {
  Edge edge(name);
  if (edge.isControl)
    return fail("this is a control edge, not a tensor\nrun the node with "
                "--op {0}",
                edge.node);
  Expected<const Node *> node = find(edge.node);
  if (!node)
    return node.takeError();
  return TensorRef(*node, edge.index);
}

mlir::Location Graph::getLocation(const Node &node) const {
  return tf::getNodeLocation(getContext(), getFullName(node), node.op());
}

std::string Graph::describe(const Node &node) const {
  return tf::describeNode(getLocation(node));
}

Error Graph::checkOutputIndex(TensorRef tensor, size_t outputs) const {
  auto [node, index] = tensor;
  if (index < outputs)
    return Error::success();
  if (outputs == 0)
    return fail("{0} has no outputs\nrun it with --op {1}", describe(*node),
                node->name());
  return fail("there is no tensor '{0}:{1}', as {2} has {3} output{4}",
              node->name(), index, describe(*node), outputs,
              outputs == 1 ? "" : "s");
}

} // namespace firn::importer
