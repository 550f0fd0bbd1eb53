// Declares every routine, and builds each after those that it calls.

#include "compiler/import/ModuleBuilder.h"

#include "compiler/import/Calls.h"
#include "compiler/import/Failure.h"
#include "compiler/import/Ops.h"

using namespace mlir;
using llvm::Error;
using llvm::Expected;

namespace firn::importer {

namespace {
class ModuleBuilder {
public:
  ModuleBuilder(SymbolTable &symbols, AttributeCache &attributes)
      : builder(symbols.getOp()), symbols(symbols), gradients(symbols),
        attributes(attributes) {}

  Error build(Program &program);

private:
  Error buildCallees(const Routine &routine);
  Error buildFunction(Routine &function);
  Error buildEntry(Routine &entry);

  Builder builder;
  SymbolTable &symbols;
  Gradients gradients;
  AttributeCache &attributes;
};
} // namespace

Error ModuleBuilder::buildCallees(const Routine &routine) {
  for (const Vertex &vertex : routine.flow->vertices)
    for (Routine *callee : vertex.callees)
      if (Error error = buildFunction(*callee))
        return error;
  return Error::success();
}

Error ModuleBuilder::buildFunction(Routine &function) {
  if (function.op)
    return Error::success();
  StringRef name = function.subgraph.name;
  function.op = declareFunction(
      symbols, name,
      builder.getFunctionType(function.inputTypes, function.outputTypes));
  if (Error error = buildCallees(function))
    return error;
  Expected<Values> results = buildBody(function, attributes, gradients);
  if (!results)
    return results.takeError();
  if (getDTypes(ValueRange(*results)) != getDTypes(function.outputTypes))
    return fail("function '{0}' returns {1}, but declares {2}", name,
                formatDTypes(ValueRange(*results)),
                formatDTypes(function.outputTypes));
  // A constant has a rank, and func.return must agree with its function.
  function.op.setType(builder.getFunctionType(function.inputTypes,
                                              ValueRange(*results).getTypes()));

  if (function.gradient) {
    if (Error error = buildFunction(*function.gradient))
      return error;
    gradients.add(function.op, function.gradient->op);
  }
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

void namePorts(func::FuncOp entry, ArrayRef<Feed> feeds,
               ArrayRef<Fetch> fetches) {
  Builder builder(entry);
  entry.setAllArgAttrs(getNames(builder, feeds));
  entry.setAllResultAttrs(getNames(builder, fetches));
}

Error ModuleBuilder::buildEntry(Routine &entry) {
  if (Error error = buildCallees(entry))
    return error;
  Expected<Values> results = buildBody(entry, attributes, gradients);
  if (!results)
    return results.takeError();
  entry.op.setType(builder.getFunctionType(entry.inputTypes,
                                           ValueRange(*results).getTypes()));
  if (!entry.subgraph.isPart)
    namePorts(entry.op, entry.subgraph.feeds, entry.subgraph.fetches);
  return Error::success();
}

Error ModuleBuilder::build(Program &program) {
  // These come first, so that no function takes an entry's name.
  for (Routine &entry : program.entries) {
    const std::string &name = entry.subgraph.name;
    FunctionType type = builder.getFunctionType(entry.inputTypes, {});
    if (entry.subgraph.isPart) {
      entry.op = declareFunction(symbols, name, type);
      continue;
    }
    entry.op = func::FuncOp::create(builder.getUnknownLoc(), name, type);
    symbols.insert(entry.op);
  }
  for (Routine &entry : program.entries)
    if (Error error = buildEntry(entry))
      return error;
  return Error::success();
}

Error buildProgram(Program &program, SymbolTable &symbols,
                   AttributeCache &attributes) {
  return ModuleBuilder(symbols, attributes).build(program);
}

Values callPart(OpBuilder &builder, const Routine &part, ValueRange arguments) {
  return cantFail(
      createCall(builder, builder.getUnknownLoc(), part.op, arguments));
}

} // namespace firn::importer
