// Generates the functions of a kernel that is a `firn.strips`.

#ifndef FIRN_COMPILER_CPU_STRIPS_STRIPEMITTER_H
#define FIRN_COMPILER_CPU_STRIPS_STRIPEMITTER_H

#include "compiler/cpu/CodeBuilder.h"

namespace firn::cpu {

/// Emits a launcher as `emitKernel` does. `cycles` holds the estimate for each
/// kernel that a strip launches, all of which have been emitted.
void emitStrips(CodeBuilder &builder, mlir::func::FuncOp kernel,
                const llvm::StringMap<double> &cycles);

} // namespace firn::cpu

#endif
