// Lists the writes of each variable in program order.

#include "passes/state/Writes.h"

#include "dialects/firn/Module.h"

using namespace mlir;
using namespace firn;

CalleeWrites::CalleeWrites(ModuleOp module) {
  if (module.getOps<VariableOp>().empty())
    return;
  auto callees = llvm::filter_to_vector(
      getFunctions(module), [](auto function) { return function.isPrivate(); });
  for (bool hasGrown = true; std::exchange(hasGrown, false);)
    for (func::FuncOp function : callees)
      for (Operation *op : getOpsOutsideBodies(function))
        for (StringAttr variable : get(op)) {
          hasGrown |= functions[function.getSymNameAttr()].insert(variable);
          if (function->hasAttr(callbackAttr))
            callbacks.insert(variable);
        }
}

SmallVector<StringAttr, 1> CalleeWrites::get(Operation *op) const {
  if (isVariableWrite(op))
    return getAccessedVariables(op);
  if (isa<CallOp>(op))
    return llvm::to_vector<1>(callbacks);
  if (auto call = dyn_cast<func::CallOp>(op))
    return llvm::to_vector<1>(functions.lookup(call.getCalleeAttr().getAttr()));
  return {};
}

void firn::forEachFunctionWithState(
    ModuleOp module,
    function_ref<void(func::FuncOp, const CalleeWrites &)> visit) {
  if (module.getOps<VariableOp>().empty())
    return;
  CalleeWrites callees(module);
  for (func::FuncOp function : getFunctions(module))
    visit(function, callees);
}

Writes::Writes(func::FuncOp function, const CalleeWrites &callees,
               function_ref<Operation *(Operation *)> getWriter) {
  SmallVector<Operation *> ops = getOpsOutsideBodies(function);
  for (auto [position, op] : llvm::enumerate(ops)) {
    spans[op] = {unsigned(position), unsigned(position + 1)};
    for (StringAttr variable : callees.get(op))
      positions[variable].push_back(
          spans.at(getWriter ? getWriter(op) : op).begin);
  }
  for (Operation *op : llvm::reverse(ops))
    if (auto parent = spans.find(op->getParentOp()); parent != spans.end())
      parent->second.end = std::max(parent->second.end, spans.at(op).end);
}

bool Writes::areIn(StringAttr variable, unsigned begin, unsigned end) const {
  auto found = positions.find(variable);
  if (found == positions.end())
    return false;
  const unsigned *next = llvm::lower_bound(found->second, begin);
  return next != found->second.end() && *next < end;
}
