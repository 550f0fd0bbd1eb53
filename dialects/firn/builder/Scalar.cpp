// Scalar expressions as `arith` ops, folded as they are built.

#include "dialects/firn/builder/Scalar.h"

#include "dialects/firn/builder/Complex.h"
#include "dialects/tf/DType.h"
#include "dialects/tf/TFDialect.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace firn;

static TensorBuilder &builder() { return TensorBuilder::get(); }

template <typename Op, typename... Args> static Value make(Args... args) {
  return builder().createOrFold<Op>(args...);
}

DType dtype::boolean() { return integer(1); }
DType dtype::integer(unsigned bits) { return builder().getIntegerType(bits); }
DType dtype::unsignedInteger(unsigned bits) {
  return builder().getIntegerType(bits, /*isSigned=*/false);
}
DType dtype::float32() { return builder().getF32Type(); }
DType dtype::float64() { return builder().getF64Type(); }
DType dtype::index() { return builder().getIndexType(); }

static Type getComputeType(DType type) {
  return type.isF16() || type.isBF16() ? dtype::float32() : getScalarType(type);
}

static unsigned getWidth(Type type) {
  return type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
}

/// A string is an opaque pointer and length, which can only be moved. Refuses
/// one, and then returns true.
static bool refuseString(DType type) {
  if (isa<tf::StringType>(type))
    refuse("needs numbers, not strings");
  return isa<tf::StringType>(type);
}

static Value resizeFloat(Value value, Type type) {
  if (value.getType() == type)
    return value;
  // arith's folder leaves a conversion that rounds.
  if (FloatAttr constant; matchPattern(value, m_Constant(&constant)))
    return make<arith::ConstantOp>(
        builder().getFloatAttr(type, constant.getValueAsDouble()));
  if (getWidth(value.getType()) < getWidth(type))
    return make<arith::ExtFOp>(type, value);
  return make<arith::TruncFOp>(type, value);
}

//===----------------------------------------------------------------------===//
// Scalar
//===----------------------------------------------------------------------===//

Scalar::Scalar(const Index &index)
    : value(builder().emit(index)), type(dtype::index()) {}

DType Scalar::getType() const {
  if (value)
    return type;
  return std::holds_alternative<double>(literal) ? dtype::float64()
                                                 : dtype::int64();
}

Scalar Scalar::as(DType to) const {
  if (value) {
    if (type != to && !type.isIndex())
      refuse("cannot combine " + tf::getDTypeName(type) + " with " +
             tf::getDTypeName(to));
    return convert(*this, to);
  }
  if (isComplex(to))
    return makeComplex(as(getPartType(to)), 0);
  // Zero is the empty string.
  if (std::visit([](auto number) { return number != 0; }, literal))
    refuseString(to);
  Type held = getComputeType(to);
  auto getAttr = [&](auto number) -> TypedAttr {
    if (isFloat(held))
      return builder().getFloatAttr(held, double(number));
    return builder().getIntegerAttr(
        held, APInt(64, int64_t(number), true).sextOrTrunc(getWidth(held)));
  };
  return {make<arith::ConstantOp>(std::visit(getAttr, literal)), to};
}

Value Scalar::getValue() const {
  if (!value)
    return as(getType()).value;
  return isFloat(type) ? resizeFloat(value, getComputeType(type)) : value;
}

Value Scalar::getStoredValue() const {
  return value && isFloat(type) ? resizeFloat(value, type) : getValue();
}

std::optional<int64_t> Scalar::getInteger() const {
  APInt constant;
  if (isComplex(getType()) ||
      !matchPattern(getValue(), m_ConstantInt(&constant)) ||
      constant.getBitWidth() > 64)
    return std::nullopt;
  return isUnsigned(getType()) ? int64_t(constant.getZExtValue())
                               : constant.getSExtValue();
}

std::optional<double> Scalar::getNumber() const {
  if (FloatAttr constant; matchPattern(getValue(), m_Constant(&constant)))
    return constant.getValueAsDouble();
  return getInteger();
}

/// Refuses a complex dtype, and then returns true.
static bool refuseComplex(DType type) {
  if (isComplex(type))
    refuse("is not supported on " + tf::getDTypeName(type),
           "write it in terms of the real and imaginary parts");
  return isComplex(type);
}

Scalar firn::expectFloat(const Scalar &x) {
  if (isFloat(x.getType()))
    return x;
  refuseComplex(x.getType());
  refuse("needs floating-point numbers, not " + tf::getDTypeName(x.getType()));
  return convert(x, dtype::float32());
}

void firn::require(const Scalar &condition, StringRef message, Indices values) {
  builder().require(condition.as(dtype::boolean()).getValue(), message, values);
}

//===----------------------------------------------------------------------===//
// Integers that are sizes
//===----------------------------------------------------------------------===//

static bool canHoldSize(DType type) {
  return type.isSignlessInteger(32) || type.isSignlessInteger(64);
}

std::optional<Index> firn::getSize(const Scalar &x) {
  if (x.getType().isIndex())
    return builder().indices.get(x.getValue());
  if (!canHoldSize(x.getType()))
    return std::nullopt;
  if (std::optional<int64_t> constant = x.getInteger())
    return Index(*constant);
  auto found = builder().sizes.find(x.getValue());
  if (found == builder().sizes.end())
    return std::nullopt;
  return found->second;
}

Index firn::toIndex(const Scalar &x) {
  if (std::optional<Index> size = getSize(x))
    return *size;
  if (refuseComplex(x.getType()))
    return 0;
  if (builder().isInBody())
    return builder().indices.get(convert(x, dtype::index()).getValue());
  // An element is one symbol, however often it is used as a size.
  Value &symbol = builder().symbols[x.getValue()];
  if (!symbol) {
    OpBuilder::InsertionGuard guard(builder());
    builder().leaveFor(x.getValue().getParentBlock());
    symbol = convert(x, dtype::index()).getValue();
  }
  return builder().indices.get(symbol);
}

/// Only sizes that cannot be meant to wrap around stay symbolic: a hash of a
/// size has large coefficients, and any multiple of a counter may overflow.
static bool isPlainSize(const Index &size) {
  Bounds bounds = size.getBounds();
  bool mayWrap = !builder().counters.empty() &&
                 !(llvm::isInt<32>(bounds.min) && llvm::isInt<32>(bounds.max));
  return llvm::all_of(size.getTerms(), [&](const Index::Term &term) {
    if (!llvm::isInt<25>(term.coefficient))
      return false;
    bool isMultiple = term.factors.size() > 1 || std::abs(term.coefficient) > 1;
    return !(mayWrap && isMultiple && Index(term).anyAtom([](const Atom &atom) {
      return builder().counters.contains(&atom);
    }));
  });
}

//===----------------------------------------------------------------------===//
// Conversions
//===----------------------------------------------------------------------===//

static Value resizeInteger(const Scalar &x, Type type) {
  Value value = x.getValue();
  bool zeroExtend = isUnsigned(x.getType());
  if (value.getType() == type)
    return value;
  if (type.isIndex() || value.getType().isIndex())
    return zeroExtend ? make<arith::IndexCastUIOp>(type, value)
                      : make<arith::IndexCastOp>(type, value);
  if (getWidth(type) < getWidth(value.getType()))
    return make<arith::TruncIOp>(type, value);
  return zeroExtend ? make<arith::ExtUIOp>(type, value)
                    : make<arith::ExtSIOp>(type, value);
}

/// As x86 does it for TensorFlow: through int32 or int64, where NaN and values
/// out of range become the least integer.
static Scalar truncateToInteger(const Scalar &x, DType type) {
  unsigned width = getWidth(type) + isUnsigned(type) > 32 ? 64 : 32;
  DType through = dtype::integer(width);
  Scalar wide = select(abs(x) < std::ldexp(1.0, int(width) - 1),
                       {make<arith::FPToSIOp>(through, x.getValue()), through},
                       APInt::getSignedMinValue(width).getSExtValue());
  if (type.isUnsignedInteger(64))
    wide =
        select((x >= 0x1p63) & (x < 0x1p64),
               {make<arith::FPToUIOp>(through, x.getValue()), through}, wide);
  return convert(wide, type);
}

Scalar firn::convert(const Scalar &x, DType type) {
  DType from = x.getType();
  if (x.isLiteral())
    return x.as(type);
  if (from == type)
    return x;
  if (refuseString(from) || refuseString(type))
    return Scalar(0).as(type);
  if (isComplex(type))
    return makeComplex(convert(real(x), getPartType(type)),
                       convert(imag(x), getPartType(type)));
  if (isComplex(from))
    return convert(real(x), type);
  if (isBool(type))
    return notEqual(x, 0);
  Type held = getComputeType(type);
  if (isFloat(from))
    return isFloat(type) ? Scalar(resizeFloat(x.getValue(), held), type)
                         : truncateToInteger(x, type);
  if (isFloat(type)) {
    Value value = (from.isIndex() ? convert(x, dtype::int64()) : x).getValue();
    return {isUnsigned(from) ? make<arith::UIToFPOp>(held, value)
                             : make<arith::SIToFPOp>(held, value),
            type};
  }
  std::optional<Index> size = getSize(x);
  Value value = resizeInteger(x, held);
  if (size && canHoldSize(type) && !builder().isInBody() && isPlainSize(*size))
    builder().sizes.try_emplace(value, *size);
  return {value, type};
}

Scalar firn::bitcast(const Scalar &x, DType type) {
  if (refuseString(x.getType()))
    return Scalar(0).as(type);
  return {make<arith::BitcastOp>(getScalarType(type), x.getStoredValue()),
          type};
}

//===----------------------------------------------------------------------===//
// Arithmetic
//===----------------------------------------------------------------------===//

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
    if (type.isIndex() || (!builder().isInBody() && !areConstants))
      if (std::optional<Index> left = getSize(a), right = getSize(b);
          left && right)
        sizes = {*left, *right};
  }

  template <typename Op> Scalar apply() const {
    if (refuseComplex(type) || refuseString(type))
      return a;
    return {make<Op>(a.getValue(), b.getValue()), type};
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
      return {make<arith::CmpFOp>(onFloats, a.getValue(), b.getValue()),
              dtype::boolean()};
    return {make<arith::CmpIOp>(isUnsigned(type) ? onUnsigned : onSigned,
                                a.getValue(), b.getValue()),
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
  return {make<arith::NegFOp>(x.getValue()), x.getType()};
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
  return {make<arith::SelectOp>(condition.as(dtype::boolean()).getValue(),
                                operands.a.getValue(), operands.b.getValue()),
          operands.type};
}
