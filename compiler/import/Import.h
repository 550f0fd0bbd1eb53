// Turns a model's graph into the `tf` dialect.

#ifndef FIRN_COMPILER_IMPORT_IMPORT_H
#define FIRN_COMPILER_IMPORT_IMPORT_H

#include "compiler/import/Entry.h"
#include "compiler/import/load/LoadOptions.h"
#include "compiler/model/Model.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace firn {

/// One function per entry, or per default entry if there are none, and a
/// private one for each instance of a library function that they use. The ops
/// that the context's `tf` dialect has are the supported ones.
///
/// Arguments and results carry their names in `firn.name`. Arguments and
/// `tf.Const` are ranked, and all other values are not; a result has the type
/// of the value that it returns. The module does not refer to `model`.
///
/// Variables are declared with their saved values, and what creating an
/// instance has to run is the module's initialiser.
///
/// Returns null after emitting errors. Entries that firn chose are remarks.
mlir::OwningOpRef<mlir::ModuleOp> importModel(const Model &model,
                                              llvm::ArrayRef<Entry> entries,
                                              const LoadOptions &options,
                                              mlir::MLIRContext &context);

/// Fails if writing to `path` would replace the model's file or one of its
/// checkpoints'.
llvm::Error checkIsNoModelFile(const Model &model, const LoadOptions &options,
                               llvm::StringRef path);

/// Emits each error in `errors`, with its lines after the first as notes.
void emitErrors(mlir::MLIRContext &context, llvm::Error errors);

} // namespace firn

#endif
