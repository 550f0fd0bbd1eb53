// Functions of float32 as straight-line code, for scalars and vectors alike.

#ifndef FIRN_COMPILER_CPU_VECTORMATH_H
#define FIRN_COMPILER_CPU_VECTORMATH_H

#include "compiler/cpu/CodeBuilder.h"

namespace firn::cpu {

/// Whether `op` is exp, log, tanh, erf or erfc, of float32.
bool hasVectorMath(mlir::Operation *op);
mlir::Value emitVectorMath(CodeBuilder &builder, mlir::Operation *op,
                           mlir::Value x);

/// Between float32 and the bits of a float16 or a bfloat16, rounding to even.
mlir::Value emitWiden(CodeBuilder &builder, mlir::Value bits,
                      mlir::Type narrow);
mlir::Value emitNarrow(CodeBuilder &builder, mlir::Value x, mlir::Type narrow);

} // namespace firn::cpu

#endif
