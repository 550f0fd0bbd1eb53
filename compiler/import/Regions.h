// Creates branches and loops, for their regions to be filled.

#ifndef FIRN_COMPILER_IMPORT_REGIONS_H
#define FIRN_COMPILER_IMPORT_REGIONS_H

#include "dialects/tf/ControlFlowOps.h"

#include "mlir/IR/Builders.h"

namespace firn::importer {

using Values = llvm::SmallVector<mlir::Value>;

/// Writes one branch at the builder's position, and returns what it yields.
using BranchBuilder = llvm::function_ref<llvm::Expected<Values>(unsigned)>;

/// A `tf.case` of `cases` branches or, if that is 0, a `tf.if` whose branch 1
/// is the true one.
llvm::Expected<Values> createFork(mlir::OpBuilder &builder,
                                  mlir::Location location,
                                  mlir::Value predicate, unsigned cases,
                                  BranchBuilder buildBranch);

/// Writes the condition or the body, given its arguments.
using LoopPartBuilder =
    llvm::function_ref<llvm::Expected<Values>(mlir::ValueRange)>;

llvm::Expected<Values> createLoop(mlir::OpBuilder &builder,
                                  mlir::Location location,
                                  mlir::ValueRange inits,
                                  LoopPartBuilder buildCondition,
                                  LoopPartBuilder buildBody);

} // namespace firn::importer

#endif
