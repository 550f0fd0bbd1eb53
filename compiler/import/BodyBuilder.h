// Writes the body of a routine as `tf` ops.

#ifndef FIRN_COMPILER_IMPORT_BODYBUILDER_H
#define FIRN_COMPILER_IMPORT_BODYBUILDER_H

#include "compiler/import/Gradients.h"
#include "compiler/import/Regions.h"

namespace firn::importer {

/// Kept between routines, so that entries share their weights.
using AttributeCache = llvm::DenseMap<const Node *, mlir::DictionaryAttr>;

/// Fills the routine's op, and returns the values that it returns. Every op
/// must be supported, and the callees must have been built.
llvm::Expected<Values> buildBody(const Routine &routine,
                                 AttributeCache &attributes,
                                 Gradients &gradients);

} // namespace firn::importer

#endif
