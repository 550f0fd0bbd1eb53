// Lowers a copy of a module, to give the original the types that it finds.

#include "dialects/tf/ControlFlowOps.h"
#include "passes/Passes.h"
#include "passes/lower/LowerTF.h"
#include "passes/lower/objects/Objects.h"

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
    // A location is the one thing that further copies of an op keep.
    for (auto [original, clone] : mapping.getOperationMap())
      clone->setLoc(OpaqueLoc::get(original, clone->getLoc()));

    ScopedDiagnosticHandler soften(&getContext(), [](Diagnostic &diagnostic) {
      if (diagnostic.getSeverity() != DiagnosticSeverity::Error)
        return failure();
      emitWarning(diagnostic.getLocation(), diagnostic.str());
      return success();
    });
    (void)lowerModule(*copy, [](OpResult result, Type type) {
      auto *original = OpaqueLoc::getUnderlyingLocation<Operation *>(
          result.getLoc()->findInstanceOf<OpaqueLoc>());
      Value value = original->getResult(result.getResultNumber());
      // The syntax of a loop has no place for the types of its results.
      if (!isa<tf::WhileOp>(original) &&
          getElementTypeOrSelf(type) == getElementTypeOrSelf(value) &&
          !isHandleType(getElementTypeOrSelf(type)))
        value.setType(type);
    });

    for (auto function : module.getOps<func::FuncOp>())
      function.setType(FunctionType::get(
          &getContext(), function.getArgumentTypes(),
          function.front().getTerminator()->getOperandTypes()));
  }
};
} // namespace
