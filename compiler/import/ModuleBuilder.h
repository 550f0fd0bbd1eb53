// Writes a program as a module of `tf` functions.

#ifndef FIRN_COMPILER_IMPORT_MODULEBUILDER_H
#define FIRN_COMPILER_IMPORT_MODULEBUILDER_H

#include "compiler/import/Program.h"

#include "mlir/IR/BuiltinOps.h"

namespace firn::importer {

/// Appends the entries, and then the functions that they call, which are
/// private. The program must have no faults, and every op must be supported.
llvm::Error buildProgram(Program &program, mlir::ModuleOp module);

} // namespace firn::importer

#endif
