// Scalar ops of the core dialect, on scalars or on vectors.

#ifndef FIRN_COMPILER_CPU_ARITHMETIC_H
#define FIRN_COMPILER_CPU_ARITHMETIC_H

#include "compiler/cpu/CodeBuilder.h"

namespace firn::cpu {

/// Applies an `arith` or `math` op to converted operands, any of which may be
/// a vector.
mlir::Value emitArithmetic(CodeBuilder &builder, mlir::Operation *op,
                           Values operands);

/// Whether `op` becomes a call of libm for each lane.
bool callsLibrary(mlir::Operation *op);

/// One step of a reduction, and the step that joins the lanes of a vector.
mlir::Value emitCombination(CodeBuilder &builder,
                            mlir::arith::AtomicRMWKind kind, mlir::Value total,
                            mlir::Value term);
mlir::Value emitHorizontal(CodeBuilder &builder,
                           mlir::arith::AtomicRMWKind kind, mlir::Value vector);
/// The same for as many vectors as each has lanes, giving one vector.
mlir::Value emitHorizontals(CodeBuilder &builder,
                            mlir::arith::AtomicRMWKind kind, Values vectors);

/// For operands that are not NaN.
mlir::Value emitMaximumOfNumbers(CodeBuilder &builder, mlir::Value a,
                                 mlir::Value b);

} // namespace firn::cpu

#endif
