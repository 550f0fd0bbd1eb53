// Decides what a save and a restore do with each of a model's variables.

#include "compiler/emit/SaverPlan.h"

#include "compiler/checkpoint/ObjectGraph.h"

#include "llvm/ADT/StringSet.h"

using namespace llvm;

namespace firn {

using rt::checkpoint::OnRestore;

static OnRestore chooseOnRestore(const VariableInterface &variable) {
  // It lists the keys that this model saves, whichever checkpoint it has read.
  if (variable.key == ObjectGraphKey)
    return OnRestore::Ignore;
  if (variable.isUnused)
    return OnRestore::Carry;
  return variable.isFrozen ? OnRestore::Compare : OnRestore::Assign;
}

SaverPlan planSaver(const ModelInterface &model) {
  SaverPlan plan;
  DenseSet<std::pair<StringRef, ArrayRef<int64_t>>> slices;
  StringSet<> listed;
  for (auto [number, variable] : enumerate(model.variables)) {
    if (!variable.key)
      continue;
    const std::string &key = *variable.key;
    OnRestore onRestore = chooseOnRestore(variable);
    plan.variables.push_back(
        {static_cast<int32_t>(number), onRestore,
         slices.insert({key, variable.sliceStart}).second});
    if (onRestore == OnRestore::Assign && listed.insert(key).second)
      plan.assigned.push_back({key, variable.tensor.dtype,
                               variable.fullShape.empty()
                                   ? variable.tensor.shape
                                   : variable.fullShape});
  }
  return plan;
}

} // namespace firn
