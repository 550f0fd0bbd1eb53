// A variable's value takes the place of its ref or handle, in every edge that
// carried one, and the ops at the ends of those edges become plain ones.

#include "compiler/import/strip/Freeze.h"

#include "compiler/import/Failure.h"
#include "compiler/import/Guards.h"
#include "compiler/import/load/Tracer.h"
#include "dialects/tf/Resources.h"

#include "llvm/ADT/SetVector.h"

#include <map>

using namespace llvm;

namespace firn::importer {

/// The dtypes of the values that stand where handles did, by position.
using Values = std::map<unsigned, proto::DataType>;

namespace {
struct Copy {
  std::string name;
  Values results;
};

/// Makes each copy of a function once.
class FunctionCopier {
public:
  FunctionCopier(proto::GraphDef &def, const Library &library)
      : def(def), library(library) {}

  const Library &getLibrary() const { return library; }
  Expected<Copy> copy(const std::string &name, const Values &arguments);

private:
  proto::GraphDef &def;
  const Library &library;
  std::map<std::pair<std::string, Values>, Copy> copies;
  unsigned depth = 0, count = 0;
};

class BodyFreezer {
public:
  BodyFreezer(Nodes &nodes, FunctionCopier &copier, bool isFunction);

  void addRef(StringRef node);
  void addValue(StringRef node, unsigned index, proto::DataType dtype);
  Error run();

  /// None unless the edge carries a value in place of a handle.
  std::optional<proto::DataType> getValue(StringRef edge) const;
  /// ReadVariableOp and others have their own names for their outputs.
  void renameOutput(std::string &edge) const;

private:
  Error freezeReader(Node &node, const Values &inputs);
  void freezeGather(Node &node);
  Error freezeCaptures(Node &node, const Values &inputs);
  Error freezeCall(Node &node, const Values &inputs);

  Nodes &nodes;
  FunctionCopier &copier;
  bool isFunction;
  StringMap<SmallVector<Node *, 1>> readers;
  StringMap<Values> outputs;
  /// A call waits until all that can be frozen without it has been.
  SetVector<Node *> waiting, calls;
  /// Each call as it was at first.
  std::map<const Node *, Node> originals;
  StringSet<> replaced;
  std::optional<NodeWriter> writer;
};
} // namespace

static StringRef getSource(StringRef edge) { return edge.split(':').first; }

BodyFreezer::BodyFreezer(Nodes &nodes, FunctionCopier &copier, bool isFunction)
    : nodes(nodes), copier(copier), isFunction(isFunction) {
  for (Node &node : nodes)
    for (const std::string &edge : node.input())
      readers[getSource(edge)].push_back(&node);
}

void BodyFreezer::addRef(StringRef node) {
  SmallVector<StringRef> refs = {node};
  while (!refs.empty())
    for (Node *reader : readers.lookup(refs.pop_back_val())) {
      StringRef op = reader->op();
      if (op == "IsVariableInitialized") {
        makeConst(*reader, proto::DT_BOOL, {}).add_bool_val(true);
      } else if (op.consume_front("Ref") &&
                 is_contained({"Enter", "Exit", "Identity", "Merge",
                               "NextIteration", "Switch"},
                              op)) {
        reader->set_op(op.str());
        refs.push_back(reader->name());
      }
    }
}

void BodyFreezer::addValue(StringRef node, unsigned index,
                           proto::DataType dtype) {
  if (outputs[node].emplace(index, dtype).second)
    waiting.insert_range(readers.lookup(node));
}

/// No op that passes handles on has two lists of outputs, so the last number
/// of an edge is enough.
std::optional<proto::DataType> BodyFreezer::getValue(StringRef edge) const {
  auto source = outputs.find(getSource(edge));
  if (source == outputs.end() || edge.contains(":value_index"))
    return std::nullopt;
  auto value = source->second.find(Edge(edge).index);
  if (value == source->second.end())
    return std::nullopt;
  return value->second;
}

void BodyFreezer::renameOutput(std::string &edge) const {
  if (isFunction && replaced.contains(getSource(edge)))
    edge = (getSource(edge) + ":output:0").str();
}

static void forgetShapes(Attrs &attrs) {
  eraseItems(attrs, [](const proto::Attr &attr) {
    return is_contained({"_input_shapes", "_output_shapes", "_handle_dtypes",
                         "_handle_shapes", "_read_only_resource_inputs"},
                        attr.key());
  });
}

static void setTypes(Node &node, StringRef attribute, const Values &values) {
  auto &types = *editAttr(node, attribute).mutable_list()->mutable_type();
  for (auto [index, dtype] : values)
    if (index < unsigned(types.size()))
      types[int(index)] = dtype;
}

void BodyFreezer::freezeGather(Node &node) {
  if (!writer)
    writer.emplace(nodes);
  const proto::AttrValue *batch = findAttr(node, "batch_dims");
  // The edge from the values puts the axis into their loop.
  Node &axis = writer->add(node.name() + "/axis", "Const", node.input(0));
  makeConst(axis, proto::DT_INT32, {}).add_int_val(batch ? int(batch->i()) : 0);
  auto &inputs = *node.mutable_input();
  node.add_input(axis.name() + (isFunction ? ":output:0" : ""));
  std::rotate(inputs.begin() + std::min(2, inputs.size() - 1), inputs.end() - 1,
              inputs.end());
  editAttr(node, "Taxis").set_type(proto::DT_INT32);
}

Error BodyFreezer::freezeReader(Node &node, const Values &inputs) {
  std::string op = node.op();
  proto::DataType dtype = inputs.begin()->second;
  auto change = [&](StringRef plain, StringRef typeAttribute) {
    node.set_op(plain.str());
    eraseItems(*node.mutable_attr(), [](const proto::Attr &attr) {
      return attr.key() == "dtype" || attr.key() == "validate_indices";
    });
    editAttr(node, typeAttribute).set_type(dtype);
    replaced.insert(node.name());
  };
  forgetShapes(*node.mutable_attr());
  if (op == "ReadVariableOp") {
    change("Identity", "T");
  } else if (op == "VariableShape") {
    change("Shape", "T");
  } else if (op == "ResourceGatherNd") {
    change("GatherNd", "Tparams");
  } else if (op == "ResourceGather") {
    change("GatherV2", "Tparams");
    freezeGather(node);
  } else if (op == "VarIsInitializedOp") {
    makeConst(node, proto::DT_BOOL, {}).add_bool_val(true);
    replaced.insert(node.name());
  } else if (op == "DisableCopyOnRead") {
    change("Identity", "T");
  } else if (op == "IdentityN") {
    setTypes(node, "T", inputs);
    for (auto [index, type] : inputs)
      addValue(node.name(), index, type);
  } else if (tf::isAlias(op) ||
             is_contained({"Enter", "Exit", "Merge", "NextIteration", "Switch"},
                          op)) {
    editAttr(node, "T").set_type(dtype);
    for (unsigned index : seq(op == "Switch" ? 2U : 1U))
      addValue(node.name(), index, dtype);
  } else {
    return fail("it takes a variable itself, and not its value");
  }
  return Error::success();
}

/// What a dataset's function captures follows the dataset and its state among
/// the inputs, and comes last among the arguments.
Error BodyFreezer::freezeCaptures(Node &node, const Values &inputs) {
  *node.mutable_attr() =
      originals.try_emplace(&node, node).first->second.attr();
  const proto::AttrValue *state = findAttr(node, "Tstate");
  unsigned first = 1 + (state ? state->list().type_size() : 0);
  unsigned count = findAttr(node, "Targuments")->list().type_size();
  std::string &callee = *editAttr(node, findAttr(node, "f") ? "f" : "predicate")
                             .mutable_func()
                             ->mutable_name();
  const proto::Function *function = copier.getLibrary().lookup(callee);
  Values captures, arguments;
  for (auto [index, dtype] : inputs) {
    if (!function || index < first || index >= first + count)
      return fail("it takes a variable itself, and not its value");
    captures[index - first] = dtype;
    arguments[function->signature().input_arg_size() - count + index - first] =
        dtype;
  }
  Expected<Copy> copy = copier.copy(callee, arguments);
  if (!copy)
    return copy.takeError();
  if (!copy->results.empty())
    return fail("its function returns a variable");
  callee = copy->name;
  setTypes(node, "Targuments", captures);
  return Error::success();
}

Error BodyFreezer::freezeCall(Node &node, const Values &inputs) {
  if (findAttr(node, "Targuments"))
    return freezeCaptures(node, inputs);
  const Node &original = originals.try_emplace(&node, node).first->second;
  Role role = copier.getLibrary().getRole(original.op());
  Values arguments;
  for (auto [index, dtype] : inputs)
    arguments[index - (role == Role::If || role == Role::Case)] = dtype;
  *node.mutable_attr() = original.attr();
  forgetShapes(*node.mutable_attr());

  std::optional<Values> results;
  auto redirect = [&](std::string &callee, bool givesResults) -> Error {
    Expected<Copy> copy = copier.copy(callee, arguments);
    if (!copy)
      return copy.takeError();
    callee = copy->name;
    if (givesResults && results && *results != copy->results)
      return fail("its branches do not all return the variable");
    if (givesResults)
      results = copy->results;
    return Error::success();
  };
  if (role == Role::Function) {
    node.set_op(original.op());
    results.emplace();
    return redirect(*node.mutable_op(), /*givesResults=*/true);
  }
  for (proto::Attr &attr : *node.mutable_attr()) {
    proto::AttrValue &value = *attr.mutable_value();
    if (value.has_func())
      if (Error error = redirect(*value.mutable_func()->mutable_name(),
                                 attr.key() != "cond"))
        return error;
    if (value.has_list())
      for (proto::FunctionRef &branch : *value.mutable_list()->mutable_func())
        if (Error error = redirect(*branch.mutable_name(), true))
          return error;
  }

  if (!results)
    return fail("it names no function");
  setTypes(node, role == Role::While ? "T" : "Tin", arguments);
  if (role != Role::While && !results->empty())
    setTypes(node, "Tout", *results);
  for (auto [index, dtype] : *results) {
    addValue(node.name(), index, dtype);
    if (const auto *shapes = findAttr(node, "output_shapes");
        shapes && int(index) < shapes->list().shape_size())
      setShape(*editAttr(node, "output_shapes")
                    .mutable_list()
                    ->mutable_shape(int(index)),
               std::nullopt);
  }
  return Error::success();
}

Error BodyFreezer::run() {
  while (!waiting.empty() || !calls.empty()) {
    bool isCallsTurn = waiting.empty();
    Node &node = *(isCallsTurn ? calls : waiting).pop_back_val();
    Values inputs;
    for (auto [index, edge] : enumerate(node.input()))
      if (std::optional<proto::DataType> dtype = getValue(edge))
        inputs[index] = *dtype;
    if (inputs.empty() || replaced.contains(node.name()))
      continue;
    bool isCall = originals.contains(&node) || findAttr(node, "Targuments") ||
                  is_contained({Role::Function, Role::Call, Role::If,
                                Role::Case, Role::While},
                               copier.getLibrary().getRole(node.op()));
    if (isCall && !isCallsTurn) {
      calls.insert(&node);
      continue;
    }
    std::string subject = "node '" + node.name() + "' (" + node.op() + ")";
    if (Error error =
            isCall ? freezeCall(node, inputs) : freezeReader(node, inputs))
      return about(subject, std::move(error));
  }
  for (Node &node : nodes)
    for (std::string &edge : *node.mutable_input())
      renameOutput(edge);
  return Error::success();
}

static void setType(proto::Function::Argument &argument,
                    proto::DataType dtype) {
  std::string name = argument.name();
  argument.Clear();
  argument.set_name(name);
  argument.set_type(dtype);
}

Expected<Copy> FunctionCopier::copy(const std::string &name,
                                    const Values &arguments) {
  if (auto known = copies.find({name, arguments}); known != copies.end())
    return known->second;
  const proto::Function *original = library.lookup(name);
  if (!original || depth > maxNesting)
    return fail("function '{0}' is missing or recursive", name);
  proto::Function function = *original;
  proto::Function::Signature &signature = *function.mutable_signature();
  forgetShapes(*function.mutable_attr());

  BodyFreezer body(*function.mutable_node_def(), *this, /*isFunction=*/true);
  for (auto [index, dtype] : arguments) {
    if (index >= unsigned(signature.input_arg_size()) ||
        signature.input_arg(int(index)).type() != proto::DT_RESOURCE)
      return fail("function '{0}' does not declare the handle that it is given",
                  name);
    setType(*signature.mutable_input_arg(int(index)), dtype);
    body.addValue(signature.input_arg(int(index)).name(), 0, dtype);
  }
  eraseItems(*function.mutable_arg_attr(), [&](const auto &attrs) {
    return arguments.contains(attrs.key());
  });
  ++depth;
  Error error = body.run();
  --depth;
  if (error)
    return about("function '" + name + "'", std::move(error));

  Copy result;
  StringMap<proto::DataType> returned;
  for (proto::Function::Return &value : *function.mutable_ret()) {
    if (std::optional<proto::DataType> dtype = body.getValue(value.value()))
      returned[value.key()] = *dtype;
    body.renameOutput(*value.mutable_value());
  }
  for (auto [index, output] : enumerate(*signature.mutable_output_arg()))
    if (proto::DataType dtype = returned.lookup(output.name()))
      setType(output, result.results[index] = dtype);
  do
    result.name = name + "_frozen_" + std::to_string(count++);
  while (library.lookup(result.name));
  signature.set_name(result.name);
  *def.mutable_library()->add_function() = std::move(function);
  return copies[{name, arguments}] = result;
}

Error freeze(proto::GraphDef &def, const Library &library,
             const StringMap<SavedValue> &values) {
  FunctionCopier copier(def, library);
  BodyFreezer body(*def.mutable_node(), copier, /*isFunction=*/false);
  for (Node &node : *def.mutable_node()) {
    auto value = tf::isVariableNode(node.op())
                     ? values.find(getResourceName(node, node.name()))
                     : values.end();
    if (value == values.end())
      continue;
    if (node.op() == "VarHandleOp")
      body.addValue(node.name(), 0,
                    static_cast<proto::DataType>(value->second.dtype));
    else
      body.addRef(node.name());
    makeConst(node, value->second);
  }
  if (Error error = body.run())
    return about("cannot freeze the graph", std::move(error));
  return Error::success();
}

} // namespace firn::importer
