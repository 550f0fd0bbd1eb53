// Generates a kernel's functions.

#ifndef FIRN_COMPILER_CPU_KERNELEMITTER_H
#define FIRN_COMPILER_CPU_KERNELEMITTER_H

#include "compiler/cpu/CodeBuilder.h"

namespace firn::cpu {

/// The name of the function that runs a kernel, on as many threads as pay. It
/// takes a pointer to 8-byte slots: the instance, then the kernel's arguments.
std::string getLauncherName(llvm::StringRef kernel);

llvm::SmallVector<mlir::Type> getLauncherSlots(CodeBuilder &builder,
                                               mlir::func::FuncOp kernel);

struct EmittedKernel {
  mlir::LLVM::LLVMFuncOp launcher;
  /// On one core; 0 if the extents are known only at run time.
  double cycles;
};

/// For a kernel that is an update.
EmittedKernel emitKernel(CodeBuilder &builder, mlir::func::FuncOp kernel);

} // namespace firn::cpu

#endif
