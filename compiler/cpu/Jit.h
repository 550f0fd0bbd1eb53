// Makes generated code callable in this process.

#ifndef FIRN_COMPILER_CPU_JIT_H
#define FIRN_COMPILER_CPU_JIT_H

#include "compiler/cpu/Target.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"

namespace firn::cpu {

/// `code` is compiled when the first of its symbols is looked up.
llvm::Expected<std::unique_ptr<llvm::orc::LLJIT>>
createJit(mlir::ModuleOp code, const Target &target,
          llvm::CodeGenOptLevel level);

} // namespace firn::cpu

#endif
