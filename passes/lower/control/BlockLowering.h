// Lowers the ops of a block in order, through branches, loops and calls.

#ifndef FIRN_PASSES_LOWER_CONTROL_BLOCKLOWERING_H
#define FIRN_PASSES_LOWER_CONTROL_BLOCKLOWERING_H

#include "dialects/tf/ControlFlowOps.h"
#include "passes/lower/LowerTF.h"
#include "passes/lower/control/Inlining.h"
#include "passes/lower/control/Regions.h"
#include "passes/lower/control/Specializations.h"

namespace firn {

/// Lowering replaces ops. So the body of a loop or of a function, which may be
/// needed again, is first copied to where its code goes.
class BlockLowering {
public:
  BlockLowering(mlir::func::FuncOp entry, mlir::SymbolTable &symbols,
                TypeObserver observe);

  /// Lowers the `tf` ops from `first` up to `end`.
  void lower(mlir::Operation *first, mlir::Operation *end);

  llvm::ArrayRef<mlir::func::FuncOp> getFunctions() const {
    return specializations.getFunctions();
  }

private:
  /// Lowers a block at the insertion point, and returns its terminator.
  mlir::Operation *lowerHere(mlir::Block &block);
  /// The same for a copy. `site` is the call that it is inlined at.
  mlir::Operation *lowerCopy(mlir::Block &block, mlir::ValueRange arguments,
                             mlir::Operation *site = nullptr);
  Tensors lowerCopy(mlir::Block &block, llvm::ArrayRef<Tensor> arguments);

  void lowerChoice(mlir::Operation *op);
  void lowerWhile(tf::WhileOp op);
  void lowerCall(tf::CallOp op);
  void replace(mlir::OpResult result, mlir::Value value);

  mlir::SymbolTable &symbols;
  TypeObserver observe;
  Inlining inlining;
  Specializations specializations;
  /// By the loop's number, and its location, which tells inlined copies apart.
  using Histories = std::map<std::pair<int64_t, const void *>, LoopHistory>;
  Histories histories;
};

/// Numbers the loops of a module, so that their copies can be recognised.
void numberLoops(mlir::ModuleOp module);

} // namespace firn

#endif
