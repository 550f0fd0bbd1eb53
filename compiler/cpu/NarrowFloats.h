// Between float32 and the bits of a float16 or a bfloat16, rounding to even.

#ifndef FIRN_COMPILER_CPU_NARROWFLOATS_H
#define FIRN_COMPILER_CPU_NARROWFLOATS_H

#include "compiler/cpu/CodeBuilder.h"

namespace firn::cpu {

mlir::Value emitWiden(CodeBuilder &builder, mlir::Value bits,
                      mlir::Type narrow);
mlir::Value emitNarrow(CodeBuilder &builder, mlir::Value x, mlir::Type narrow);

} // namespace firn::cpu

#endif
