// Recognises the files that are mistaken for TensorFlow graphs.

#ifndef FIRN_COMPILER_MODEL_FOREIGNFILES_H
#define FIRN_COMPILER_MODEL_FOREIGNFILES_H

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

namespace firn {

/// Says what the file is and what to do; success if it is of no known kind.
llvm::Error refuseForeignFile(llvm::StringRef bytes);

/// The error for a checkpoint that is given as the model.
llvm::Error refuseCheckpoint();

} // namespace firn

#endif
