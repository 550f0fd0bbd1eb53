// Functions as straight-line code, for scalars and vectors alike.

#ifndef FIRN_COMPILER_CPU_VECTORMATH_H
#define FIRN_COMPILER_CPU_VECTORMATH_H

#include "compiler/cpu/CodeBuilder.h"

namespace firn::cpu {

/// Whether `op` is exp, log or tanh, or else erf or erfc of float32.
bool hasVectorMath(mlir::Operation *op);
mlir::Value emitVectorMath(CodeBuilder &builder, mlir::Operation *op,
                           mlir::Value x);

} // namespace firn::cpu

#endif
