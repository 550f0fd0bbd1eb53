// The MLIR context in which a command works on one model.

#ifndef FIRN_COMPILER_DRIVER_MODELCONTEXT_H
#define FIRN_COMPILER_DRIVER_MODELCONTEXT_H

#include "mlir/IR/MLIRContext.h"
#include "llvm/Support/Error.h"

namespace firn {

/// Has every dialect, and prints diagnostics after the model's path.
class ModelContext : public mlir::MLIRContext {
public:
  explicit ModelContext(llvm::StringRef model);

  /// Prints the errors, if there are any.
  llvm::LogicalResult report(llvm::Error errors);
};

} // namespace firn

#endif
