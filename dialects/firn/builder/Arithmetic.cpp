// Arithmetic on scalars as `arith` ops, folded as they are built.

#include "dialects/firn/builder/Complex.h"
#include "dialects/firn/builder/Refusals.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace firn;

namespace {
/// Two operands, brought to one dtype.
struct Operands {
  Operands(const Scalar &lhs, const Scalar &rhs) {
    auto firmness = [](const Scalar &x) {
      if (x.isLiteral())
        return isFloat(x.getType()) ? 1 : 0;
      return x.getType().isIndex() ? 2 : 3;
    };
    type = (firmness(lhs) >= firmness(rhs) ? lhs : rhs).getType();
    a = lhs.as(type);
    b = rhs.as(type);
    bool areConstants = !type.isIndex() && a.getInteger() && b.getInteger();
    if (type.isIndex() || (!TensorBuilder::get().isInBody() && !areConstants))
      if (std::optional<Index> left = getSize(a), right = getSize(b);
          left && right)
        sizes = {*left, *right};
  }

  template <typename Op> Scalar apply() const {
    if (refuseComplex(type) || refuseString(type))
      return a;
    return {TensorBuilder::get().createOrFold<Op>(a.getValue(), b.getValue()),
            type};
  }

  template <typename FloatOp, typename SignedOp, typename UnsignedOp = SignedOp>
  Scalar apply(Index (*onSizes)(const Index &, const Index &),
               Scalar (*onComplex)(const Scalar &,
                                   const Scalar &) = nullptr) const {
    if (onComplex && isComplex(type))
      return onComplex(a, b);
    if (sizes)
      return Scalar(onSizes(sizes->first, sizes->second)).as(type);
    if (isFloat(type))
      return apply<FloatOp>();
    return isUnsigned(type) ? apply<UnsignedOp>() : apply<SignedOp>();
  }

  template <typename Op> Scalar applyToBits() const {
    if (!isFloat(type))
      return apply<Op>();
    refuse("needs integers, not " + tf::getDTypeName(type));
    return a;
  }

  Scalar compare(arith::CmpFPredicate onFloats, arith::CmpIPredicate onSigned,
                 arith::CmpIPredicate onUnsigned) const {
    if (isComplex(type) && onFloats == arith::CmpFPredicate::OEQ)
      return complexes::areEqual(a, b);
    refuseComplex(type);
    refuseString(type);
    if (sizes)
      if (std::optional<bool> known =
              decide(onSigned, sizes->first, sizes->second))
        return Scalar(*known).as(dtype::boolean());
    if (isFloat(type))
      return {TensorBuilder::get().createOrFold<arith::CmpFOp>(
                  onFloats, a.getValue(), b.getValue()),
              dtype::boolean()};
    return {TensorBuilder::get().createOrFold<arith::CmpIOp>(
                isUnsigned(type) ? onUnsigned : onSigned, a.getValue(),
                b.getValue()),
            dtype::boolean()};
  }

  bool areSizesWithPositiveDivisor() const {
    return sizes && sizes->second.getBounds().min >= 1;
  }

  Scalar a, b;
  DType type;
  std::optional<std::pair<Index, Index>> sizes;
};
} // namespace

Scalar firn::operator+(const Scalar &a, const Scalar &b) {
  return Operands(a, b).apply<arith::AddFOp, arith::AddIOp>(operator+,
                                                            complexes::add);
}

Scalar firn::operator-(const Scalar &a, const Scalar &b) {
  return Operands(a, b)
      .apply<arith::SubFOp, arith::SubIOp>(operator-, complexes::subtract);
}

Scalar firn::operator*(const Scalar &a, const Scalar &b) {
  return Operands(a, b)
      .apply<arith::MulFOp, arith::MulIOp>(operator*, complexes::multiply);
}

Scalar firn::min(const Scalar &a, const Scalar &b) {
  return Operands(a, b)
      .apply<arith::MinimumFOp, arith::MinSIOp, arith::MinUIOp>(min);
}

Scalar firn::max(const Scalar &a, const Scalar &b) {
  return Operands(a, b)
      .apply<arith::MaximumFOp, arith::MaxSIOp, arith::MaxUIOp>(max);
}

Scalar firn::operator-(const Scalar &x) {
  if (isComplex(x.getType()))
    return complexes::negate(x);
  if (!isFloat(x.getType()))
    return 0 - x;
  return {TensorBuilder::get().createOrFold<arith::NegFOp>(x.getValue()),
          x.getType()};
}

Scalar firn::abs(const Scalar &x) {
  if (isComplex(x.getType()))
    return complexes::magnitude(x);
  if (isFloat(x.getType()))
    return applyMath<math::AbsFOp>(x);
  return isUnsigned(x.getType()) ? x : max(x, -x);
}

Scalar firn::exp(const Scalar &x) {
  return isComplex(x.getType()) ? complexes::exponential(x)
                                : applyMath<math::ExpOp>(x);
}

Scalar firn::log(const Scalar &x) {
  return isComplex(x.getType()) ? complexes::logarithm(x)
                                : applyMath<math::LogOp>(x);
}

Scalar firn::sqrt(const Scalar &x) {
  return isComplex(x.getType()) ? complexes::squareRoot(x)
                                : applyMath<math::SqrtOp>(x);
}

Scalar firn::operator/(const Scalar &a, const Scalar &b) {
  Operands operands(a, b);
  if (isComplex(operands.type))
    return complexes::divide(operands.a, operands.b);
  if (isFloat(operands.type))
    return operands.apply<arith::DivFOp>();
  if (operands.areSizesWithPositiveDivisor() &&
      operands.sizes->first.isNonNegative())
    return floorDiv(a, b);

  // The processor traps on a divisor of 0, and on the least integer over -1.
  Scalar divisor = operands.b, isZero = equal(divisor, 0);
  require(!isZero, "integer division by zero");
  if (isUnsigned(operands.type))
    return Operands(operands.a, select(isZero, 1, divisor))
        .apply<arith::DivUIOp>();
  Scalar negates = equal(divisor, -1);
  return select(negates, -operands.a,
                Operands(operands.a, select(isZero | negates, 1, divisor))
                    .apply<arith::DivSIOp>());
}

Scalar firn::operator%(const Scalar &a, const Scalar &b) {
  Operands operands(a, b);
  if (isFloat(operands.type) || isComplex(operands.type))
    return operands.apply<arith::RemFOp>();
  return a - a / b * b;
}

/// Whether rounding towards zero went up.
static Scalar roundedUp(const Scalar &remainder, const Scalar &divisor) {
  return notEqual(remainder, 0) & ((remainder < 0) ^ (divisor < 0));
}

Scalar firn::floorDiv(const Scalar &a, const Scalar &b) {
  Operands operands(a, b);
  if (isFloat(operands.type))
    return floor(a / b);
  if (operands.areSizesWithPositiveDivisor())
    return Scalar(floorDiv(operands.sizes->first, operands.sizes->second))
        .as(operands.type);
  Scalar quotient = a / b;
  return select(roundedUp(a - quotient * b, operands.b), quotient - 1,
                quotient);
}

Scalar firn::floorMod(const Scalar &a, const Scalar &b) {
  Operands operands(a, b);
  if (operands.areSizesWithPositiveDivisor())
    return a - floorDiv(a, b) * b;
  Scalar remainder = a % b;
  return select(roundedUp(remainder, operands.b), remainder + b, remainder);
}

Scalar firn::equal(const Scalar &a, const Scalar &b) {
  return Operands(a, b).compare(arith::CmpFPredicate::OEQ,
                                arith::CmpIPredicate::eq,
                                arith::CmpIPredicate::eq);
}

Scalar firn::operator<(const Scalar &a, const Scalar &b) {
  return Operands(a, b).compare(arith::CmpFPredicate::OLT,
                                arith::CmpIPredicate::slt,
                                arith::CmpIPredicate::ult);
}

Scalar firn::operator<=(const Scalar &a, const Scalar &b) {
  return Operands(a, b).compare(arith::CmpFPredicate::OLE,
                                arith::CmpIPredicate::sle,
                                arith::CmpIPredicate::ule);
}

Scalar firn::operator&(const Scalar &a, const Scalar &b) {
  return Operands(a, b).applyToBits<arith::AndIOp>();
}

Scalar firn::operator|(const Scalar &a, const Scalar &b) {
  return Operands(a, b).applyToBits<arith::OrIOp>();
}

Scalar firn::operator^(const Scalar &a, const Scalar &b) {
  return Operands(a, b).applyToBits<arith::XOrIOp>();
}

Scalar firn::operator!(const Scalar &x) { return x.as(dtype::boolean()) ^ 1; }

Scalar firn::operator<<(const Scalar &a, const Scalar &b) {
  return Operands(a, b).applyToBits<arith::ShLIOp>();
}

Scalar firn::operator>>(const Scalar &a, const Scalar &b) {
  Operands operands(a, b);
  return isUnsigned(operands.type) ? operands.applyToBits<arith::ShRUIOp>()
                                   : operands.applyToBits<arith::ShRSIOp>();
}

Scalar firn::select(const Scalar &condition, const Scalar &a, const Scalar &b) {
  Operands operands(a, b);
  if (isComplex(operands.type))
    return makeComplex(select(condition, real(operands.a), real(operands.b)),
                       select(condition, imag(operands.a), imag(operands.b)));
  return {TensorBuilder::get().createOrFold<arith::SelectOp>(
              condition.as(dtype::boolean()).getValue(), operands.a.getValue(),
              operands.b.getValue()),
          operands.type};
}
