// Writes a program as a module of `tf` functions.

#ifndef FIRN_COMPILER_IMPORT_MODULEBUILDER_H
#define FIRN_COMPILER_IMPORT_MODULEBUILDER_H

#include "compiler/import/BodyBuilder.h"
#include "compiler/import/Program.h"

#include "mlir/IR/BuiltinOps.h"

namespace firn::importer {

/// Appends the entries, and then the functions that they call, which are
/// private. The program must have no faults, and every op must be supported.
llvm::Error buildProgram(Program &program, mlir::SymbolTable &symbols,
                         AttributeCache &attributes);

/// Calls an entry that is a part and has been built.
Values callPart(mlir::OpBuilder &builder, const Routine &part,
                mlir::ValueRange arguments);

/// Gives an entry's arguments and results the names that users know them by.
void namePorts(mlir::func::FuncOp entry, llvm::ArrayRef<Feed> feeds,
               llvm::ArrayRef<Fetch> fetches);

} // namespace firn::importer

#endif
