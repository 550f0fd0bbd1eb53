// Scalar expressions, with TensorFlow's meaning for each dtype.

#ifndef FIRN_DIALECTS_FIRN_BUILDER_SCALAR_H
#define FIRN_DIALECTS_FIRN_BUILDER_SCALAR_H

#include "dialects/firn/builder/Builder.h"

#include <variant>

namespace firn {

/// An element type. Unlike the IR's scalars, it tells unsigned from signed.
using DType = mlir::Type;

namespace dtype {
DType boolean();
DType integer(unsigned bits);
DType unsignedInteger(unsigned bits);
inline DType int32() { return integer(32); }
inline DType int64() { return integer(64); }
DType float32();
DType float64();
DType index();
/// `part` is float32 or float64.
DType complex(DType part);
} // namespace dtype

inline bool isFloat(DType type) { return mlir::isa<mlir::FloatType>(type); }
inline bool isComplex(DType type) { return mlir::isa<mlir::ComplexType>(type); }
/// The dtype of a complex number's parts. Any other dtype is its own.
DType getPartType(DType type);
inline bool isBool(DType type) { return type.isInteger(1); }
inline bool isUnsigned(DType type) {
  return type.isUnsignedInteger() || isBool(type);
}

/// One element. A C++ number or an Index takes the dtype of whatever it is
/// combined with; otherwise operands have equal dtypes. float16 and bfloat16
/// are computed in float32, and rounded when they are stored in a tensor.
class Scalar {
public:
  Scalar() = default;
  template <std::integral T> Scalar(T literal) : literal(int64_t(literal)) {}
  Scalar(double literal) : literal(literal) {}
  Scalar(const Index &index);
  Scalar(mlir::Value value, DType type) : value(value), type(type) {}

  /// int64 or float64 for a C++ number.
  DType getType() const;
  bool isLiteral() const { return !value; }

  /// Gives a number or an Index this dtype. Anything else must have it already.
  Scalar as(DType type) const;

  /// The value to compute with, and the value to store.
  mlir::Value getValue() const;
  mlir::Value getStoredValue() const;

  /// Set for an integer or a bool that is known now.
  std::optional<int64_t> getInteger() const;
  /// Set for any number that is known now.
  std::optional<double> getNumber() const;

private:
  mlir::Value value;
  DType type;
  std::variant<int64_t, double> literal;
};

/// Converts as `Cast` does.
Scalar convert(const Scalar &x, DType type);
/// Keeps the bits. The dtypes have one width.
Scalar bitcast(const Scalar &x, DType type);
/// An integer as an index, which remembers how it was made from sizes.
Index toIndex(const Scalar &x);
/// Set for an index, and for an integer that is a constant or made from sizes.
std::optional<Index> getSize(const Scalar &x);

Scalar operator+(const Scalar &a, const Scalar &b);
Scalar operator-(const Scalar &a, const Scalar &b);
Scalar operator*(const Scalar &a, const Scalar &b);
Scalar operator-(const Scalar &x);
/// Integer divisions check their divisor. `/` and `%` round towards zero.
Scalar operator/(const Scalar &a, const Scalar &b);
Scalar operator%(const Scalar &a, const Scalar &b);
Scalar floorDiv(const Scalar &a, const Scalar &b);
Scalar floorMod(const Scalar &a, const Scalar &b);

/// These give NaN if an operand is NaN.
Scalar min(const Scalar &a, const Scalar &b);
Scalar max(const Scalar &a, const Scalar &b);
inline Scalar clamp(const Scalar &x, const Scalar &low, const Scalar &high) {
  return min(max(x, low), high);
}
/// Real, for a complex number too.
Scalar abs(const Scalar &x);

/// Complex numbers also have + - * /, abs, equal, select, exp, log and sqrt;
/// whatever else is done to one is refused.
Scalar makeComplex(const Scalar &real, const Scalar &imag);
/// These take real numbers too.
Scalar real(const Scalar &x);
Scalar imag(const Scalar &x);
Scalar conj(const Scalar &x);
Scalar angle(const Scalar &x);

Scalar equal(const Scalar &a, const Scalar &b);
Scalar operator<(const Scalar &a, const Scalar &b);
Scalar operator<=(const Scalar &a, const Scalar &b);
inline Scalar operator>(const Scalar &a, const Scalar &b) { return b < a; }
inline Scalar operator>=(const Scalar &a, const Scalar &b) { return b <= a; }

/// Bitwise, and so logical on bools.
Scalar operator&(const Scalar &a, const Scalar &b);
Scalar operator|(const Scalar &a, const Scalar &b);
Scalar operator^(const Scalar &a, const Scalar &b);
Scalar operator!(const Scalar &x);
/// `b` is below the width. A right shift keeps the sign of a signed dtype.
Scalar operator<<(const Scalar &a, const Scalar &b);
Scalar operator>>(const Scalar &a, const Scalar &b);

inline Scalar notEqual(const Scalar &a, const Scalar &b) {
  return !equal(a, b);
}
inline Scalar isNaN(const Scalar &x) { return notEqual(x, x); }
/// 0 <= index < size
inline Scalar inRange(const Index &index, const Index &size) {
  return (index >= 0) & (index < size);
}

/// Computes both; see `when` for a choice that computes one.
Scalar select(const Scalar &condition, const Scalar &a, const Scalar &b);

/// Fails the call, or the compilation if that is certain, unless `condition`
/// holds. Each {} of `message` stands for the next of `values`.
void require(const Scalar &condition, llvm::StringRef message,
             Indices values = {});

/// Refuses anything but a floating-point number.
Scalar expectFloat(const Scalar &x);

/// Applies an op of the `math` dialect to floating-point numbers.
template <typename Op, typename... More>
Scalar applyMath(const Scalar &first, const More &...more) {
  Scalar x = expectFloat(first);
  return {TensorBuilder::get().createOrFold<Op>(
              x.getValue(), Scalar(more).as(x.getType()).getValue()...),
          x.getType()};
}

Scalar exp(const Scalar &x);
Scalar log(const Scalar &x);
Scalar sqrt(const Scalar &x);
inline Scalar tanh(const Scalar &x) { return applyMath<mlir::math::TanhOp>(x); }
inline Scalar rsqrt(const Scalar &x) { return 1 / sqrt(x); }
inline Scalar sigmoid(const Scalar &x) { return 1 / (1 + exp(-x)); }
inline Scalar expm1(const Scalar &x) {
  return applyMath<mlir::math::ExpM1Op>(x);
}
inline Scalar log1p(const Scalar &x) {
  return applyMath<mlir::math::Log1pOp>(x);
}
inline Scalar floor(const Scalar &x) {
  return applyMath<mlir::math::FloorOp>(x);
}
inline Scalar ceil(const Scalar &x) { return applyMath<mlir::math::CeilOp>(x); }

} // namespace firn

#endif
