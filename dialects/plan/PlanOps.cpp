// The verifiers of the plan dialect.

#include "dialects/plan/PlanOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace firn::plan;

#include "dialects/plan/PlanDialect.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "dialects/plan/PlanTypes.cpp.inc"
#define GET_OP_CLASSES
#include "dialects/plan/PlanOps.cpp.inc"

void PlanDialect::initialize() {
  addTypes<BufferType>();
  addOperations<
#define GET_OP_LIST
#include "dialects/plan/PlanOps.cpp.inc"
      >();
}

LogicalResult EntryOp::verify() {
  FunctionType signature = getSignature();
  if (getInputNames().size() != signature.getNumInputs() ||
      getOutputNames().size() != signature.getNumResults())
    return emitOpError("needs a name for each input and output");
  auto isRanked = llvm::IsaPred<RankedTensorType>;
  if (!llvm::all_of(signature.getInputs(), isRanked) ||
      !llvm::all_of(signature.getResults(), isRanked))
    return emitOpError("must take and give ranked tensors");
  return success();
}

LogicalResult ArenaOp::verify() {
  auto entry = (*this)->getParentOfType<EntryOp>();
  auto function = (*this)->getParentOfType<FunctionOp>();
  if ((!entry && !function) ||
      getOffset() + getBytes() >
          (entry ? entry.getArena() : function.getArena()))
    return emitOpError("must lie inside its entry's arena");
  if (getOffset() % bufferAlignment)
    return emitOpError("must be aligned to ") << bufferAlignment << " bytes";
  return success();
}

LogicalResult LaunchOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto kernel =
      symbols.lookupNearestSymbolFrom<func::FuncOp>(*this, getKernelAttr());
  auto fits = [](Type parameter, Type operand) {
    return isa<TensorType>(parameter) ? isa<BufferType>(operand)
                                      : parameter == operand;
  };
  if (!kernel ||
      !llvm::all_of_zip(kernel.getArgumentTypes(), getOperandTypes(), fits))
    return emitOpError(
        "must name a kernel, and have the operands that it takes");
  return success();
}

LogicalResult InvokeOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto callee =
      symbols.lookupNearestSymbolFrom<FunctionOp>(*this, getCalleeAttr());
  Block *body = callee ? callee.getBody() : nullptr;
  if (!body ||
      !llvm::equal(body->getArgumentTypes(), getArguments().getTypes()) ||
      !llvm::equal(body->getTerminator()->getOperandTypes(), getResultTypes()))
    return emitOpError(
        "must name a function, and have its arguments and results");
  return success();
}
