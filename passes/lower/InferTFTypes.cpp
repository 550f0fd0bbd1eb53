// Lowers a copy of a function, to give the original the types that it finds.

#include "passes/Passes.h"
#include "passes/lower/LowerTF.h"

#include "mlir/IR/IRMapping.h"

namespace firn {
#define GEN_PASS_DEF_INFERTFTYPES
#include "passes/Passes.h.inc"
} // namespace firn

using namespace mlir;
using namespace firn;

namespace {
struct InferTFTypes : firn::impl::InferTFTypesBase<InferTFTypes> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    IRMapping mapping;
    OwningOpRef<ModuleOp> copy = cast<ModuleOp>(module->clone(mapping));
    DenseMap<Value, Value> originals;
    for (auto [original, clone] : mapping.getValueMap())
      originals[clone] = original;

    ScopedDiagnosticHandler soften(&getContext(), [](Diagnostic &diagnostic) {
      if (diagnostic.getSeverity() != DiagnosticSeverity::Error)
        return failure();
      emitWarning(diagnostic.getLocation(), diagnostic.str());
      return success();
    });
    for (auto entry : copy->getOps<func::FuncOp>())
      (void)lowerEntry(entry, [&](OpResult result, Type type) {
        originals.lookup(result).setType(type);
      });

    for (auto entry : module.getOps<func::FuncOp>())
      entry.setType(
          FunctionType::get(&getContext(), entry.getArgumentTypes(),
                            entry.front().getTerminator()->getOperandTypes()));
  }
};
} // namespace
