// Lets a loop that makes strings run in bounded memory; see
// runtime/text/Compaction.cpp.

#ifndef FIRN_PASSES_LOWER_CONTROL_LOOPSTRINGS_H
#define FIRN_PASSES_LOWER_CONTROL_LOOPSTRINGS_H

#include "dialects/firn/builder/Tensor.h"

namespace firn {

/// At the end of the body of `loop`: if it makes strings, frees the bytes that
/// none of `carried` points to, and updates those. They are all that changes
/// from one iteration to the next.
void compactStrings(mlir::Operation *loop, llvm::ArrayRef<Tensor *> carried);

} // namespace firn

#endif
