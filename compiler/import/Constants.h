// Converts the tensors that are stored in a graph or in a checkpoint.

#ifndef FIRN_COMPILER_IMPORT_CONSTANTS_H
#define FIRN_COMPILER_IMPORT_CONSTANTS_H

#include "compiler/checkpoint/Checkpoint.h"
#include "compiler/model/Model.h"

#include "mlir/IR/BuiltinAttributes.h"

namespace firn::importer {

/// Strings, splats and small tensors become a DenseElementsAttr. The rest stay
/// out of the context, in a resource whose key is made from `name`.
llvm::Expected<mlir::ElementsAttr> convertTensor(mlir::MLIRContext *context,
                                                 const proto::Tensor &tensor,
                                                 llvm::StringRef name);

/// The same, but a resource is the checkpoint's mapped file itself if it can
/// be.
llvm::Expected<mlir::ElementsAttr> convertSavedValue(mlir::MLIRContext *context,
                                                     const SavedValue &value,
                                                     llvm::StringRef name);

/// The elements of a Const of strings; empty for any other node.
llvm::SmallVector<llvm::StringRef, 0>
getConstantStrings(mlir::MLIRContext *context, const proto::Node &node);

} // namespace firn::importer

#endif
