// Gathers the facts from a model's nodes, then its collections, then its saver.

#include "compiler/import/load/Inventory.h"

#include "compiler/import/load/Tracer.h"
#include "compiler/model/Collections.h"
#include "dialects/tf/Resources.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace firn::importer {

bool Resource::isVariable() const { return tf::isVariableNode(node->op()); }

bool Resource::isCounter() const {
  return (!sizes || sizes->empty()) &&
         is_contained({proto::DT_INT32, proto::DT_INT64}, dtype);
}

std::string Resource::describe() const {
  StringRef op = node->op();
  StringRef kind = isVariable()                 ? "variable"
                   : isTableNode(op)            ? "table"
                   : op.starts_with("Iterator") ? "iterator"
                                                : "accumulator";
  return (kind + " '" + name + "'").str();
}

std::string Resource::describeType() const {
  return sizes ? firn::describeType(dtype, *sizes)
               : getSavedTypeName(dtype).str();
}

const Resource *Inventory::find(StringRef name) const {
  auto found = partition_point(
      resources, [&](const Resource &other) { return other.name < name; });
  return found != resources.end() && found->name == name ? &*found : nullptr;
}

const Resource *Inventory::find(const Node &node) const {
  return isResourceNode(node.op()) ? find(getResourceName(node, node.name()))
                                   : nullptr;
}

Resource *Inventory::findTensor(StringRef tensor) {
  const Node *node = graph->lookup(Edge(tensor).node);
  const Resource *found = node ? find(*node) : nullptr;
  return found ? &resources[found - resources.data()] : nullptr;
}

const Resource *Inventory::findCounter(StringRef name) const {
  auto isCounter = [](const Resource *variable) {
    return variable && variable->isCounter();
  };
  for (const std::string &tensor : getCollectedNames(*model, name))
    if (const Node *node = graph->lookup(Edge(tensor).node))
      if (isCounter(find(*node)))
        return find(*node);
  if (isCounter(find(name)))
    return find(name);
  for (const Resource &resource : resources)
    if (StringRef(resource.name).ends_with(("/" + name).str()) &&
        isCounter(&resource))
      return &resource;
  return nullptr;
}

void Inventory::setTrainable(const StringMap<bool> &byKey) {
  for (Resource &resource : resources)
    if (const SavedPart *part = resource.getSavedPart())
      if (auto found = byKey.find(part->key); found != byKey.end())
        resource.isTrainable = found->second;
}

bool Inventory::hasCollections() const {
  return findCollection(*model, "variables") ||
         findCollection(*model, "local_variables");
}

static Resource describeNode(const Node &node, StringRef fullName) {
  Resource resource{getResourceName(node, fullName), &node};
  if (!resource.isVariable())
    return resource;
  resource.ownPart.key = fullName;
  if (const proto::AttrValue *dtype = findAttr(node, "dtype"))
    resource.dtype = dtype->type();
  // The first op for variables wrote an unknown shape as a scalar's.
  const proto::AttrValue *shape = findAttr(node, "shape");
  if (shape && (node.op() != "Variable" || !shape->shape().dim().empty()))
    resource.sizes = getSizes(shape->shape());
  return resource;
}

void Inventory::addNodes() {
  std::map<std::string, Resource> byName;
  auto add = [&](Resource resource) {
    byName.try_emplace(std::string(resource.name), std::move(resource));
  };
  for (const Node &node : graph->getDef().node())
    if (isResourceNode(node.op()))
      add(describeNode(node, node.name()));
  for (const proto::Function &function : graph->getDef().library().function())
    for (const Node &node : function.node_def())
      if (isResourceNode(node.op())) {
        Resource resource =
            describeNode(node, function.signature().name() + "/" + node.name());
        resource.ownPart.key = resource.name;
        add(std::move(resource));
      }
  for (Resource &resource : make_second_range(byName))
    resources.push_back(std::move(resource));
}

/// A variable's is named after it. An immutable table can have only one.
void Inventory::addInitializers() {
  for (const Node &node : graph->getDef().node()) {
    StringRef op = node.op();
    Resource *resource = node.input().empty() || !getWrittenInput(op)
                             ? nullptr
                             : findTensor(node.input(0));
    if (!resource || resource->initializer)
      continue;
    if (isAssignment(op)
            ? node.name() == (Edge(node.input(0)).node + "/Assign").str()
            : StringRef(resource->node->op()).starts_with("HashTable"))
      resource->initializer = &node;
  }
}

static std::string formatSlice(const proto::Variable::Slice &slice) {
  std::string text;
  raw_string_ostream os(text);
  for (int64_t size : slice.full_shape())
    os << size << ' ';
  ListSeparator colon(":");
  for (auto [start, size] : zip(slice.var_offset(), slice.var_shape()))
    os << colon << start << ',' << size;
  return text;
}

void Inventory::addCollections() {
  for (StringRef name : {"local_variables", "variables", "trainable_variables"})
    for (const proto::Variable &def : getCollectedVariables(*model, name)) {
      Resource *variable = findTensor(def.variable_name());
      if (!variable || !variable->isVariable())
        continue;
      variable->isTrainable = name == "trainable_variables";
      if (name != "trainable_variables")
        variable->isLocal = name == "local_variables";
      if (const Node *node = graph->lookup(Edge(def.initializer_name()).node))
        variable->initializer = node;
      if (def.has_save_slice_info_def())
        variable->ownPart = {def.save_slice_info_def().full_name(),
                             formatSlice(def.save_slice_info_def())};
    }
}

Expected<Inventory> Inventory::take(const Model &model, const Graph &graph,
                                    const Checkpoint *checkpoint) {
  Inventory inventory(model, graph);
  inventory.addNodes();
  inventory.addInitializers();
  inventory.addCollections();
  std::optional<Restores> restores;
  if (!inventory.resources.empty())
    if (Error error = followSaver(model, graph, checkpoint).moveInto(restores))
      return error;

  inventory.isSaverFound = restores.has_value();
  for (Resource &resource : inventory.resources) {
    if (!restores) {
      if (resource.isVariable() && !resource.isLocal)
        resource.restore = Restore{{resource.ownPart}};
    } else if (auto found = restores->find(resource.name);
               found != restores->end()) {
      Restore &restore = resource.restore.emplace(std::move(found->second));
      if (restore.obstacle.empty() &&
          restore.parts.size() != (resource.isVariable() ? 1 : 2))
        restore.obstacle = "an op for another kind of resource";
    }
  }
  return inventory;
}

} // namespace firn::importer
