// Creates `tf` ops by name.

#ifndef FIRN_COMPILER_IMPORT_OPS_H
#define FIRN_COMPILER_IMPORT_OPS_H

#include "mlir/IR/Builders.h"
#include "llvm/Support/Error.h"

namespace firn::importer {

/// Checks the operands against the op's schema, which also gives the results.
/// Attributes that hold the operands' dtypes may be left out.
llvm::Expected<mlir::Operation *>
createOp(mlir::OpBuilder &builder, mlir::Location location,
         llvm::StringRef name, mlir::ValueRange operands,
         llvm::ArrayRef<mlir::NamedAttribute> attributes = {});

mlir::Value createConst(mlir::OpBuilder &builder, mlir::Location location,
                        mlir::ElementsAttr value);
/// A scalar string.
mlir::Value createText(mlir::OpBuilder &builder, mlir::Location location,
                       llvm::StringRef text);
/// A scalar of any integer or float type.
mlir::Value createScalar(mlir::OpBuilder &builder, mlir::Location location,
                         mlir::Type dtype, double value);

llvm::SmallVector<mlir::Type> getDTypes(mlir::TypeRange tensors);
/// "(float32, int32)"
std::string formatDTypes(mlir::TypeRange tensors);

} // namespace firn::importer

#endif
