// Reports the ops that firn cannot compile.

#ifndef FIRN_COMPILER_IMPORT_UNSUPPORTEDOPS_H
#define FIRN_COMPILER_IMPORT_UNSUPPORTEDOPS_H

#include "compiler/import/Program.h"

namespace firn::importer {

/// One error for each op that has no schema and that some node may run.
llvm::Error checkOpsAreSupported(const Program &program);

} // namespace firn::importer

#endif
