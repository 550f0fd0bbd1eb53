// A collection's name tells the type of the messages in it, as in TensorFlow.

#include "compiler/import/strip/References.h"

#include "compiler/import/strip/NodeWriter.h"
#include "compiler/model/Contexts.pb.h"

#include "llvm/ADT/SetVector.h"

using namespace llvm;

namespace firn::importer {

static bool holdsVariables(StringRef collection) {
  return collection == "variables" || collection == "global_step" ||
         is_contained({"local_variables", "metric_variables", "model_variables",
                       "moving_average_variables", "trainable_variables"},
                      collection);
}

namespace {
/// Each `visit` says whether an item stays. If so, it lists what the item needs
/// and drops what the item only mentions.
struct ItemVisitor {
  IsKept isKept, isState;
  std::vector<std::string> needed;

  void need(std::initializer_list<StringRef> names) {
    for (StringRef name : names)
      if (!name.empty())
        needed.push_back(name.str());
  }
  template <typename Names> void dropGone(Names &names) {
    eraseItems(names, [&](const std::string &name) { return !isKept(name); });
  }

  bool visit(proto::Variable &variable) {
    if (!isState(variable.variable_name()))
      return false;
    need({variable.initializer_name(), variable.snapshot_name(),
          variable.initial_value_name()});
    return true;
  }

  bool visit(proto::QueueRunner &runner) {
    if (!isKept(runner.queue_name()))
      return false;
    append_range(needed, runner.enqueue_op_name());
    need({runner.close_op_name(), runner.cancel_op_name()});
    return true;
  }

  /// A context stays as long as one of the nodes inside it does.
  template <typename Context> bool visitContents(Context &context) {
    eraseItems(*context.mutable_nested_contexts(), [&](proto::Context &inner) {
      return inner.has_cond_ctxt() ? !visit(*inner.mutable_cond_ctxt())
                                   : !visit(*inner.mutable_while_ctxt());
    });
    proto::ContextValues &values = *context.mutable_values_def();
    dropGone(*values.mutable_values());
    eraseItems(*values.mutable_external_values(), [&](const auto &pair) {
      return !isKept(pair.key()) || !isKept(pair.value());
    });
    StringRef scope = context.context_name();
    scope = scope.take_front(scope.rfind('/') + 1);
    return any_of(values.values(),
                  [&](StringRef name) { return name.starts_with(scope); });
  }

  bool visit(proto::CondContext &context) {
    if (!visitContents(context) || !isKept(context.pred_name()))
      return false;
    need({context.pivot_name()});
    return true;
  }

  bool visit(proto::WhileContext &context) {
    if (!visitContents(context) || !isKept(context.pivot_name()))
      return false;
    dropGone(*context.mutable_loop_exit_names());
    dropGone(*context.mutable_loop_enter_names());
    need({context.pivot_for_pred_name(), context.pivot_for_body_name(),
          context.maximum_iterations_name()});
    return true;
  }

  template <typename Item> void visitAll(proto::Collection::Items &items) {
    eraseItems(*items.mutable_bytes_list()->mutable_value(),
               [&](std::string &bytes) {
                 Item item;
                 if (!item.ParseFromString(bytes) || !visit(item))
                   return true;
                 bytes = item.SerializeAsString();
                 return false;
               });
  }

  /// Returns whether anything is left of it.
  bool visit(proto::Collection &collection) {
    const std::string &name = collection.key();
    proto::Collection::Items &items = *collection.mutable_value();
    if (items.has_node_list()) {
      dropGone(*items.mutable_node_list()->mutable_value());
      return !items.node_list().value().empty();
    }
    if (items.has_any_list() && name == "saved_model_assets") {
      eraseItems(*items.mutable_any_list()->mutable_value(), [&](auto &item) {
        proto::Asset asset;
        return !asset.ParseFromString(item.value()) ||
               !isKept(asset.tensor_info().name());
      });
      return !items.any_list().value().empty();
    }
    if (!items.has_bytes_list())
      return true;
    if (holdsVariables(name))
      visitAll<proto::Variable>(items);
    else if (name == "queue_runners")
      visitAll<proto::QueueRunner>(items);
    else if (name == "cond_context")
      visitAll<proto::CondContext>(items);
    else if (name == "while_context")
      visitAll<proto::WhileContext>(items);
    return name != "savers" && !items.bytes_list().value().empty();
  }
};
} // namespace

std::vector<std::string> getCompanions(const Model &model, IsKept isKept,
                                       IsKept isState) {
  ItemVisitor visitor{isKept, isState};
  for (proto::Collection collection : model.meta.collection_def())
    visitor.visit(collection);
  return visitor.needed;
}

void pruneReferences(proto::MetaGraph &meta, IsKept isKept, IsKept isState) {
  ItemVisitor visitor{isKept, isState};
  eraseItems(*meta.mutable_collection_def(),
             [&](proto::Collection &collection) {
               return !visitor.visit(collection);
             });
  eraseItems(*meta.mutable_asset_file_def(), [&](const proto::Asset &asset) {
    return !isKept(asset.tensor_info().name());
  });
}

static void pruneColocations(Nodes &nodes) {
  StringSet<> names;
  for (const Node &node : nodes)
    names.insert(node.name());
  for (Node &node : nodes)
    eraseItems(*node.mutable_attr(), [&](proto::Attr &attr) {
      if (attr.key() != "_class")
        return false;
      auto &groups = *attr.mutable_value()->mutable_list()->mutable_s();
      eraseItems(groups, [&](StringRef group) {
        return group.consume_front("loc:@") && !names.contains(group);
      });
      return groups.empty();
    });
}

/// Protobuf limits how deep this recurses.
static void addFunctions(const Attrs &attrs, SetVector<StringRef> &names) {
  auto add = [&](const proto::FunctionRef &function) {
    names.insert(function.name());
    addFunctions(function.attr(), names);
  };
  for (const proto::Attr &attr : attrs) {
    if (attr.value().has_func())
      add(attr.value().func());
    for_each(attr.value().list().func(), add);
  }
}

void pruneReferences(proto::GraphDef &def) {
  pruneColocations(*def.mutable_node());
  StringMap<const proto::Function *> functions;
  for (const proto::Function &function : def.library().function())
    functions[function.signature().name()] = &function;
  StringMap<StringRef> gradients;
  for (const proto::Library::Gradient &gradient : def.library().gradient())
    gradients[gradient.function_name()] = gradient.gradient_func();

  SetVector<StringRef> names;
  auto addNodes = [&](const Nodes &nodes) {
    for (const Node &node : nodes) {
      names.insert(node.op());
      addFunctions(node.attr(), names);
    }
  };
  addNodes(def.node());
  StringSet<> used;
  for (size_t i = 0; i < names.size(); ++i)
    if (const proto::Function *function = functions.lookup(names[i])) {
      used.insert(names[i]);
      names.insert(gradients.lookup(names[i]));
      addNodes(function->node_def());
    }
  if (!def.has_library())
    return;
  eraseItems(*def.mutable_library()->mutable_function(), [&](auto &function) {
    return !used.contains(function.signature().name());
  });
  eraseItems(*def.mutable_library()->mutable_gradient(), [&](auto &gradient) {
    return !used.contains(gradient.function_name());
  });
}

bool isWhole(const proto::TensorInfo &port, IsKept isKept) {
  const proto::TensorInfo::Sparse &sparse = port.coo_sparse();
  if (port.has_coo_sparse())
    return isKept(sparse.values_tensor_name()) &&
           isKept(sparse.indices_tensor_name()) &&
           isKept(sparse.dense_shape_tensor_name());
  if (port.has_composite_tensor())
    return all_of(port.composite_tensor().components(),
                  [&](const auto &part) { return isWhole(part, isKept); });
  return isKept(port.name());
}

} // namespace firn::importer
