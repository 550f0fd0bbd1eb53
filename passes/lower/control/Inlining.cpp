// Measures the functions that an entry reaches. The importer has refused
// recursion, and bounded the depth of calls.

#include "passes/lower/control/Inlining.h"

#include "dialects/tf/Closures.h"
#include "dialects/tf/ControlFlowOps.h"
#include "dialects/tf/TFDialect.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace firn;

/// About a layer of a network, whose weights should be seen as constants.
static constexpr uint64_t maxSmallSize = 128;
/// About a whole network. A function that takes variables is shared only among
/// calls with the same ones, so there is less to gain.
static constexpr uint64_t maxSmallSizeWithResources = 2048;

Inlining::Inlining(func::FuncOp entry, const SymbolTable &symbols)
    : symbols(symbols) {
  summaries[entry].calls = 1;
  countCalls(entry);
  measure(entry);
}

SmallVector<func::FuncOp, 1> Inlining::getCallees(Operation *op) const {
  if (auto call = dyn_cast<tf::CallOp>(op))
    return {symbols.lookup<func::FuncOp>(call.getCallee())};
  SmallVector<func::FuncOp, 1> callees;
  for (const tf::Closure &closure : tf::getClosures(op))
    if (auto callee = symbols.lookup<func::FuncOp>(closure.callee.getAttr()))
      callees.push_back(callee);
  return callees;
}

void Inlining::countCalls(func::FuncOp function) {
  function.walk([&](Operation *op) {
    for (func::FuncOp callee : getCallees(op))
      if (summaries[callee].calls++ == 0)
        countCalls(callee);
  });
}

static bool isSeeded(Operation *op) {
  return llvm::any_of(ArrayRef<StringRef>{"seed", "seed2"},
                      [&](StringRef name) {
                        auto seed = op->getAttrOfType<IntegerAttr>(name);
                        return seed && !seed.getValue().isZero();
                      });
}

void Inlining::measure(func::FuncOp function) {
  Summary &summary = summaries.find(function)->second;
  function.walk([&](Operation *op) {
    ++summary.size;
    summary.hasStream |= isSeeded(op);
    for (func::FuncOp callee : getCallees(op)) {
      if (getSize(callee) == 0)
        measure(callee);
      summary.hasStream |= summaries.at(callee).hasStream;
      // Each node that names a function gets a copy of it.
      if (isInlined(callee) || !isa<tf::CallOp>(op))
        summary.size = std::min<uint64_t>(summary.size + getSize(callee),
                                          uint64_t(1) << 40);
    }
  });
}

bool Inlining::isInlined(func::FuncOp function) const {
  auto isNoNumber = [](Type type) {
    return isa<tf::TFDialect>(getElementTypeOrSelf(type).getDialect());
  };
  auto isResource = [](Type type) {
    return isa<tf::ResourceType>(getElementTypeOrSelf(type));
  };
  ArrayRef<Type> arguments = function.getArgumentTypes();
  const Summary &summary = summaries.at(function);
  return summary.calls == 1 ||
         summary.size <= (llvm::any_of(arguments, isResource)
                              ? maxSmallSizeWithResources
                              : maxSmallSize) ||
         summary.hasStream ||
         llvm::any_of(arguments,
                      [&](Type type) {
                        return isNoNumber(type) && !isResource(type);
                      }) ||
         llvm::any_of(function.getResultTypes(), isNoNumber);
}
