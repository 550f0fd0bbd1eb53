// Converts the tensors that are stored in a graph.

#ifndef FIRN_COMPILER_IMPORT_CONSTANTS_H
#define FIRN_COMPILER_IMPORT_CONSTANTS_H

#include "compiler/model/Model.h"

#include "mlir/IR/BuiltinAttributes.h"

namespace firn::importer {

/// Strings, splats and small tensors become a DenseElementsAttr. The rest stay
/// out of the context, in a resource whose key is made from `name`.
llvm::Expected<mlir::ElementsAttr> convertTensor(mlir::MLIRContext *context,
                                                 const proto::Tensor &tensor,
                                                 llvm::StringRef name);

} // namespace firn::importer

#endif
