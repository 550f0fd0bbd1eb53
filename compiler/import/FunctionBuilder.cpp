// Creates one op for each node, checking it against its schema.

#include "compiler/import/FunctionBuilder.h"

#include "compiler/import/Attributes.h"
#include "compiler/import/Failure.h"
#include "dialects/tf/DType.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using llvm::Error;
using llvm::Expected;

namespace firn::importer {

static Expected<Type> getConstType(DictionaryAttr attributes, Type dtype) {
  auto value = attributes.getAs<ElementsAttr>("value");
  if (!value)
    return fail("attribute 'value' must be a tensor");
  if (value.getElementType() != dtype)
    return fail("its value is {0}, but its dtype is {1}",
                tf::getDTypeName(value.getElementType()),
                tf::getDTypeName(dtype));
  return value.getShapedType();
}

Expected<Value> FunctionBuilder::getValue(TensorRef tensor) const {
  if (Value argument = arguments.lookup(tensor))
    return argument;
  Operation *op = ops.lookup(tensor.first);
  if (!op)
    return fail("the graph has a cycle through {0}",
                graph.describe(*tensor.first));
  if (Error error = graph.checkOutputIndex(tensor, op->getNumResults()))
    return error;
  return op->getResult(tensor.second);
}

Error FunctionBuilder::addNode(const Node &node) {
  OperationState state(graph.getLocation(node), "tf." + node.op());
  SmallVector<Type> inputDTypes;
  for (const std::string &text : node.input()) {
    Edge edge(text);
    if (edge.isControl)
      continue;
    Expected<Value> value = getValue({graph.lookup(edge.node), edge.index});
    if (!value)
      return value.takeError();
    state.operands.push_back(*value);
    inputDTypes.push_back(getElementTypeOrSelf(*value));
  }

  DictionaryAttr &attrs = attributes[&node];
  if (!attrs)
    if (Error error = convertAttributes(graph, node).moveInto(attrs))
      return error;
  state.attributes = attrs;

  auto dtypes = graph.getSchema(node)->inferOutputs(attrs, inputDTypes);
  if (!dtypes)
    return dtypes.takeError();
  for (Type dtype : *dtypes)
    state.types.push_back(UnrankedTensorType::get(dtype));
  if (node.op() == "Const")
    if (Error error =
            getConstType(attrs, dtypes->front()).moveInto(state.types.front()))
      return error;
  ops[&node] = builder.create(state);
  return Error::success();
}

/// The attributes of arguments or results.
template <typename Ports>
static SmallVector<DictionaryAttr> getNames(Builder &builder,
                                            const Ports &ports) {
  SmallVector<DictionaryAttr> names;
  for (const auto &port : ports)
    names.push_back(builder.getDictionaryAttr(
        builder.getNamedAttr("firn.name", builder.getStringAttr(port.name))));
  return names;
}

Error FunctionBuilder::build(const Subgraph &subgraph, TypeRange feedTypes) {
  Location location = builder.getUnknownLoc();
  builder.setInsertionPointToEnd(module.getBody());
  auto function = func::FuncOp::create(builder, location, subgraph.name,
                                       builder.getFunctionType(feedTypes, {}));
  builder.setInsertionPointToEnd(function.addEntryBlock());

  arguments.clear();
  ops.clear();
  for (auto [feed, argument] :
       llvm::zip_equal(subgraph.feeds, function.getArguments())) {
    argument.setLoc(graph.getLocation(*feed.tensor.first));
    arguments[feed.tensor] = argument;
  }
  for (const Node *node : subgraph.nodes)
    if (Error error = addNode(*node))
      return about(graph.describe(*node), std::move(error));

  SmallVector<Value> results;
  for (const Fetch &fetch : subgraph.fetches)
    if (Error error = getValue(fetch.tensor).moveInto(results.emplace_back()))
      return about("output '" + fetch.name + "'", std::move(error));
  func::ReturnOp::create(builder, location, results);

  function.setFunctionType(
      builder.getFunctionType(feedTypes, ValueRange(results).getTypes()));
  function.setAllArgAttrs(getNames(builder, subgraph.feeds));
  function.setAllResultAttrs(getNames(builder, subgraph.fetches));
  return Error::success();
}

} // namespace firn::importer
