// The functions that stay functions: one for each kind of call.

#ifndef FIRN_PASSES_LOWER_CONTROL_SPECIALIZATIONS_H
#define FIRN_PASSES_LOWER_CONTROL_SPECIALIZATIONS_H

#include "passes/lower/control/Signature.h"

#include <map>

namespace firn {

/// Calls share a function if their arguments have the same types, the same
/// small integer constants and resources, and run-time sizes that are equal in
/// the same way.
class Specializations {
public:
  explicit Specializations(mlir::SymbolTable &symbols) : symbols(symbols) {}

  using Body = llvm::function_ref<Tensors(llvm::ArrayRef<Tensor>)>;
  /// `body` lowers `callee` for given arguments, if that has yet to be done.
  /// `resources` are the numbers of those that it is given beside them.
  Tensors call(mlir::func::FuncOp callee, llvm::ArrayRef<Tensor> arguments,
               llvm::ArrayRef<int64_t> resources, Body body);

  llvm::ArrayRef<mlir::func::FuncOp> getFunctions() const { return functions; }

private:
  struct Specialization {
    mlir::func::FuncOp function;
    /// The results are known in terms of the sizes of the parameters.
    Tensors parameters;
    Signature results;
    bool returns;
  };

  Specialization build(mlir::func::FuncOp callee, const Signature &signature,
                       Body body);

  mlir::SymbolTable &symbols;
  std::map<std::string, Specialization> known;
  llvm::DenseMap<mlir::Operation *, unsigned> counts;
  llvm::SmallVector<mlir::func::FuncOp> functions;
};

} // namespace firn

#endif
