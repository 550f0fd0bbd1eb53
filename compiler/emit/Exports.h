// Turns a module of compiled entries into a self-contained model.

#ifndef FIRN_COMPILER_EMIT_EXPORTS_H
#define FIRN_COMPILER_EMIT_EXPORTS_H

#include "compiler/emit/Interface.h"

#include "llvm/Support/Error.h"

namespace llvm {
class Module;
} // namespace llvm

namespace firn {

/// Adds the model's description and C functions, links in the parts of the
/// runtime that are used, and makes every other definition internal.
///
/// `module` has its triple and data layout, and defines each entry's symbol.
/// With `forExecutable`, only the description that `main` reads is exported.
llvm::Error addExports(llvm::Module &module, const ModelInterface &model,
                       bool forExecutable);

} // namespace firn

#endif
