// TensorFlow's names for element types.

#ifndef FIRN_DIALECTS_TF_DTYPE_H
#define FIRN_DIALECTS_TF_DTYPE_H

#include "mlir/IR/TypeRange.h"

#include <string>

namespace firn::tf {

/// "float32", "uint8", "string" and so on. A type that is no dtype is spelt as
/// MLIR spells it.
std::string getDTypeName(mlir::Type type);

/// Null if `name` is no dtype. Signed integers are signless, and a quantised
/// dtype such as "quint8" is the integer that stores it.
mlir::Type parseDTypeName(mlir::MLIRContext *context, llvm::StringRef name);

llvm::SmallVector<mlir::Type> getDTypes(mlir::TypeRange tensors);

} // namespace firn::tf

#endif
