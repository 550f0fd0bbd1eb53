// Converts a graph's dtypes and shapes, and holds the limits on tensors.

#ifndef FIRN_COMPILER_IMPORT_TYPES_H
#define FIRN_COMPILER_IMPORT_TYPES_H

#include "compiler/model/Model.h"

#include "mlir/IR/BuiltinTypes.h"

namespace firn::importer {

/// As in a graph, -1 is a size that is not known.
using Sizes = std::vector<int64_t>;

llvm::Expected<mlir::Type> convertDType(mlir::MLIRContext *context, int dtype);

/// None if the rank is not known.
std::optional<Sizes> getSizes(const proto::Shape &shape);
std::optional<Sizes> getSizes(mlir::TensorType type);

/// "?,224,224,3", as on the command line.
std::string formatSizes(llvm::ArrayRef<int64_t> sizes);

/// Refuses negative sizes, and tensors beyond the limits on rank and elements.
llvm::Expected<mlir::RankedTensorType>
getTensorType(llvm::ArrayRef<int64_t> sizes, mlir::Type dtype);

} // namespace firn::importer

#endif
