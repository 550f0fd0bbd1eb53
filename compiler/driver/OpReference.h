// The list of supported ops, which docs/ops.md is a copy of.

#ifndef FIRN_COMPILER_DRIVER_OPREFERENCE_H
#define FIRN_COMPILER_DRIVER_OPREFERENCE_H

#include "llvm/Support/raw_ostream.h"

namespace firn {

/// As Markdown.
void printOpReference(llvm::raw_ostream &out);

} // namespace firn

#endif
