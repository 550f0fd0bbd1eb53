// Short names for the ops that numerical recipes are made of.

#ifndef FIRN_COMPILER_CPU_MATHBUILDER_H
#define FIRN_COMPILER_CPU_MATHBUILDER_H

#include "compiler/cpu/CodeBuilder.h"

#include "mlir/IR/TypeUtilities.h"

namespace firn::cpu {

/// Arithmetic on floats of one type, scalar or vector, and on their bits.
class MathBuilder {
public:
  MathBuilder(CodeBuilder &builder, mlir::Type real)
      : builder(builder), real(real),
        integer(withElement(
            real,
            builder.getIntegerType(
                mlir::getElementTypeOrSelf(real).getIntOrFloatBitWidth()))) {}

protected:
  using Is = mlir::arith::CmpFPredicate;

  mlir::Value number(double value) { return builder.getFloat(value, real); }
  mlir::Value bits(int64_t value) { return builder.getInteger(value, integer); }
  template <typename Op, typename... Args> mlir::Value make(Args... args) {
    return Op::create(builder, args...);
  }
  template <typename Op> mlir::Value withBits(mlir::Value x, int64_t constant) {
    return make<Op>(x, bits(constant));
  }
  mlir::Value add(mlir::Value a, mlir::Value b) {
    return make<mlir::arith::AddFOp>(a, b);
  }
  mlir::Value multiply(mlir::Value a, mlir::Value b) {
    return make<mlir::arith::MulFOp>(a, b);
  }
  mlir::Value multiplyAdd(mlir::Value a, mlir::Value b, mlir::Value c) {
    return builder.multiplyAdd(a, b, c);
  }
  mlir::Value toBits(mlir::Value x) {
    return make<mlir::arith::BitcastOp>(integer, x);
  }
  mlir::Value toReal(mlir::Value x) {
    return make<mlir::arith::BitcastOp>(real, x);
  }
  /// `then` where `x` compares so with `limit`.
  mlir::Value where(mlir::Value x, Is predicate, double limit, mlir::Value then,
                    mlir::Value otherwise) {
    return make<mlir::arith::SelectOp>(
        make<mlir::arith::CmpFOp>(predicate, x, number(limit)), then,
        otherwise);
  }
  /// Keeps NaN.
  mlir::Value clamp(mlir::Value x, double low, double high) {
    x = where(x, Is::OLT, low, number(low), x);
    return where(x, Is::OGT, high, number(high), x);
  }
  mlir::Value polynomial(mlir::Value x, llvm::ArrayRef<double> coefficients) {
    mlir::Value sum = number(coefficients.back());
    for (double coefficient : llvm::reverse(coefficients.drop_back()))
      sum = multiplyAdd(sum, x, number(coefficient));
    return sum;
  }
  /// factor * above(x) / below(x)
  mlir::Value rational(mlir::Value factor, mlir::Value x,
                       llvm::ArrayRef<double> above,
                       llvm::ArrayRef<double> below) {
    mlir::Value dividend = multiply(factor, polynomial(x, above));
    return builder.divideRoughly(dividend, polynomial(x, below));
  }

  CodeBuilder &builder;
  mlir::Type real, integer;
};

} // namespace firn::cpu

#endif
