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
  ~BlockLowering();

  /// The one that is at work, for the rules of ops that name functions.
  static BlockLowering &get();

  /// Lowers the `tf` ops from `first` up to `end`.
  void lower(mlir::Operation *first, mlir::Operation *end);

  mlir::func::FuncOp lookUp(mlir::FlatSymbolRefAttr symbol) const {
    return symbols.lookup<mlir::func::FuncOp>(symbol.getAttr());
  }
  /// Lowers a copy of `callee` here, as called by the node `site`.
  Tensors inlineCall(mlir::func::FuncOp callee, mlir::ValueRange arguments,
                     mlir::Operation *site);
  /// Adds a function for `firn.callback`, and has `fill` build its body. Also
  /// returns whether that can end without a failure.
  std::pair<mlir::func::FuncOp, bool>
  addCallback(mlir::TypeRange parameters,
              llvm::function_ref<void(mlir::ValueRange)> fill);
  /// For the one loop that the current node builds.
  LoopHistory &getHistory();

  /// Those that have been added to the module.
  llvm::SmallVector<mlir::func::FuncOp> getFunctions() const {
    return llvm::to_vector(llvm::concat<const mlir::func::FuncOp>(
        specializations.getFunctions(), callbacks));
  }

private:
  /// Lowers a block at the insertion point, and returns its terminator.
  mlir::Operation *lowerHere(mlir::Block &block);
  /// The same for a copy. `site` is the call that it is inlined at.
  mlir::Operation *lowerCopy(mlir::Block &block, mlir::ValueRange arguments,
                             mlir::Operation *site = nullptr);
  Tensors lowerCopy(mlir::Block &block, llvm::ArrayRef<Tensor> arguments);

  /// Counts the ops of a copy. False if there are too many, which is refused.
  bool addCopy(mlir::func::FuncOp function);
  /// Nothing if the function must be inlined after all, as it takes an array.
  std::optional<Tensors> callShared(mlir::func::FuncOp callee,
                                    mlir::ValueRange inputs);

  void lowerChoice(mlir::Operation *op);
  void lowerWhile(tf::WhileOp op);
  void lowerCall(tf::CallOp op);
  void replace(mlir::OpResult result, mlir::Value value);

  mlir::SymbolTable &symbols;
  TypeObserver observe;
  Inlining inlining;
  uint64_t size = 0;
  Specializations specializations;
  llvm::SmallVector<mlir::func::FuncOp> callbacks;
  /// By the loop's number, and its location, which tells inlined copies apart.
  using Histories = std::map<std::pair<int64_t, const void *>, LoopHistory>;
  Histories histories;
};

/// Numbers the loops of a module, so that their copies can be recognised.
void numberLoops(mlir::ModuleOp module);

} // namespace firn

#endif
