// Registers and verifies the ops that hold regions or name functions.

#include "dialects/tf/ControlFlowOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/SmallVectorExtras.h"

using namespace mlir;

#define GET_OP_CLASSES
#include "dialects/tf/ControlFlowOps.cpp.inc"

namespace firn::tf {

void TFDialect::addControlFlowOps() {
  addOperations<
#define GET_OP_LIST
#include "dialects/tf/ControlFlowOps.cpp.inc"
      >();
}

SmallVector<Type> getUnrankedTypes(TypeRange types) {
  return llvm::map_to_vector(types, [](Type type) -> Type {
    return UnrankedTensorType::get(getElementTypeOrSelf(type));
  });
}

static bool haveSameDTypes(TypeRange a, TypeRange b) {
  return getUnrankedTypes(a) == getUnrankedTypes(b);
}

static LogicalResult verifyYieldsResults(Region &region) {
  Operation *op = region.getParentOp();
  auto yield = dyn_cast<YieldOp>(region.front().back());
  if (!yield || !haveSameDTypes(yield.getOperandTypes(), op->getResultTypes()))
    return op->emitOpError("region ")
           << region.getRegionNumber() << " must yield the op's dtypes";
  return success();
}

LogicalResult IfOp::verifyRegions() {
  return success(succeeded(verifyYieldsResults(getThenRegion())) &&
                 succeeded(verifyYieldsResults(getElseRegion())));
}

LogicalResult CaseOp::verifyRegions() {
  if (getBranches().empty())
    return emitOpError("needs a region");
  return success(llvm::all_of(getBranches(), [](Region &branch) {
    return succeeded(verifyYieldsResults(branch));
  }));
}

LogicalResult WhileOp::verifyRegions() {
  for (Region *region : getRegions())
    if (!haveSameDTypes(region->getArgumentTypes(), getResultTypes()))
      return emitOpError("regions must take the carried values");
  auto yield = dyn_cast<YieldOp>(getCondition().front().back());
  if (!yield || yield.getNumOperands() != 1)
    return emitOpError("condition must yield one tensor");
  return verifyYieldsResults(getBodyRegion());
}

LogicalResult CallOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto callee =
      symbols.lookupNearestSymbolFrom<func::FuncOp>(*this, getCalleeAttr());
  if (!callee)
    return emitOpError("names no function");
  if (!haveSameDTypes(getOperandTypes(), callee.getArgumentTypes()) ||
      !haveSameDTypes(getResultTypes(), callee.getResultTypes()))
    return emitOpError("must have the dtypes of its callee");
  return success();
}

} // namespace firn::tf
