// Builds calls, and the If, Case and While that choose among or repeat them.

#include "compiler/import/Calls.h"

#include "compiler/import/Failure.h"
#include "compiler/import/Liveness.h"
#include "compiler/import/Ops.h"
#include "dialects/tf/NodeLocation.h"

using namespace mlir;
using llvm::Expected;

namespace firn::importer {

func::FuncOp declareFunction(SymbolTable &symbols, const Twine &name,
                             FunctionType type) {
  // The prefix keeps a library's names apart from those of the runtime and
  // libc.
  auto function = func::FuncOp::create(
      NameLoc::get(StringAttr::get(type.getContext(), name)),
      ("fn." + name).str(), type);
  function.setPrivate();
  symbols.insert(function);
  return function;
}

StringRef getFunctionName(func::FuncOp function) {
  return cast<NameLoc>(function.getLoc()).getName();
}

Expected<Values> createCall(OpBuilder &builder, Location location,
                            func::FuncOp callee, ValueRange arguments) {
  if (getDTypes(arguments) != getDTypes(callee.getArgumentTypes()))
    return fail("{0}: passes {1} to '{2}', which takes {3}",
                tf::describeNode(location), formatDTypes(arguments),
                getFunctionName(callee),
                formatDTypes(callee.getArgumentTypes()));
  return Values(
      tf::CallOp::create(builder, location,
                         tf::getUnrankedTypes(callee.getResultTypes()),
                         callee.getName(), arguments)
          .getResults());
}

static Expected<Values> buildWhile(OpBuilder &builder, Location location,
                                   const Routine &condition,
                                   const Routine &body, ValueRange inits) {
  if (getDTypes(body.outputTypes) != getDTypes(body.inputTypes) ||
      getDTypes(body.inputTypes) != getDTypes(inits))
    return fail("{0}: the loop starts with {1}, but its body maps {2} to {3}",
                tf::describeNode(location), formatDTypes(inits),
                formatDTypes(body.inputTypes), formatDTypes(body.outputTypes));

  // What the body returns unchanged is captured instead of carried.
  SmallVector<unsigned> changing;
  for (auto [index, feed, fetch] :
       llvm::enumerate(body.flow->feeds, body.flow->fetches))
    if (getOrigin(fetch) != Port{feed})
      changing.push_back(index);
  auto select = [&](ValueRange all) {
    Values carried;
    for (unsigned index : changing)
      carried.push_back(all[index]);
    return carried;
  };
  auto complete = [&](ValueRange carried) {
    Values all(inits);
    for (auto [index, value] : llvm::zip_equal(changing, carried))
      all[index] = value;
    return all;
  };

  Expected<Values> results = createLoop(
      builder, location, select(inits),
      [&](ValueRange carried) {
        return createCall(builder, location, condition.op, complete(carried));
      },
      [&](ValueRange carried) -> Expected<Values> {
        auto next = createCall(builder, location, body.op, complete(carried));
        if (!next)
          return next;
        return select(*next);
      });
  if (!results)
    return results;
  return complete(*results);
}

Expected<Values> buildCalls(OpBuilder &builder, Location location,
                            const Vertex &vertex, ValueRange inputs,
                            Gradients &gradients) {
  ArrayRef<Routine *> callees = vertex.callees;
  switch (vertex.role) {
  case Role::While:
    return buildWhile(builder, location, *callees[0], *callees[1], inputs);
  case Role::Gradient: {
    Expected<func::FuncOp> gradient = gradients.get(callees.front()->op);
    if (!gradient)
      return about(tf::describeNode(location), gradient.takeError());
    return createCall(builder, location, *gradient, inputs);
  }
  case Role::If:
  case Role::Case: {
    auto call = [&](unsigned branch) {
      return createCall(builder, location, callees[branch]->op,
                        inputs.drop_front());
    };
    if (callees.size() == 1)
      return call(0);
    return createFork(builder, location, inputs.front(),
                      vertex.role == Role::Case ? callees.size() : 0, call);
  }
  default:
    return createCall(builder, location, callees.front()->op, inputs);
  }
}

} // namespace firn::importer
