// Matches a node's function attributes with its inputs.

#include "dialects/tf/Closures.h"

#include "dialects/tf/TFDialect.h"

#include "mlir/IR/SymbolTable.h"

using namespace mlir;

namespace firn::tf {

SmallVector<Closure, 1> getClosures(Operation *op) {
  SmallVector<Closure, 1> closures;
  for (NamedAttribute attribute : op->getAttrs()) {
    auto callee = dyn_cast<FlatSymbolRefAttr>(attribute.getValue());
    const Schema *schema = callee ? TFDialect::getSchema(op) : nullptr;
    if (!schema)
      continue;
    Closure &closure =
        closures.emplace_back(Closure{attribute.getName(), callee, {}});
    // The op's verifier has checked the inputs against the schema.
    auto slots = cantFail(schema->getInputs(op->getAttrDictionary()));
    for (auto [slot, use] : llvm::zip(slots, op->getOpOperands()))
      if (slot.argument->name == closure.attribute)
        closure.captured.push_back(&use);
  }
  return closures;
}

BlockArgument getCapturingArgument(OpOperand &use, const SymbolTable &symbols) {
  for (const Closure &closure : getClosures(use.getOwner())) {
    size_t fromEnd =
        closure.captured.end() - llvm::find(closure.captured, &use);
    Operation *callee = symbols.lookup(closure.callee.getAttr());
    if (fromEnd == 0 || !callee || callee->getNumRegions() != 1)
      continue;
    if (auto all = callee->getRegion(0).getArguments(); fromEnd <= all.size())
      return all[all.size() - fromEnd];
  }
  return nullptr;
}

} // namespace firn::tf
