// Makes a model time its kernels and its calls of the runtime. The code holds
// addresses of this process, and runs nowhere else.

#ifndef FIRN_COMPILER_CPU_PROFILE_INSTRUMENTATION_H
#define FIRN_COMPILER_CPU_PROFILE_INSTRUMENTATION_H

#include "compiler/cpu/Target.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace firn::cpu {

class Profile;

/// Locates each nest at all the nodes that are fused in it. It must run before
/// outlining, which keeps one body of those that are equal.
std::unique_ptr<mlir::Pass> createGatherNodes();

/// Adds the sites of `plan` to `profile`. `generateCode` turns the plan into
/// LLVM's dialect as it always does, so the kernels are the ordinary ones.
mlir::LogicalResult
generateInstrumented(mlir::ModuleOp plan, const Target &target,
                     Profile &profile,
                     llvm::function_ref<mlir::LogicalResult()> generateCode);

} // namespace firn::cpu

#endif
