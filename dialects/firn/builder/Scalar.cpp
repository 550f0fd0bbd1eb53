// Scalars, their dtypes, and the conversions between those.

#include "dialects/firn/builder/Scalar.h"

#include "dialects/firn/builder/Complex.h"
#include "dialects/firn/builder/Refusals.h"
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

static void refuseIntegers(DType type) {
  refuse("needs floating-point numbers, not " + tf::getDTypeName(type));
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
  // A rule whose literal is no integer was written for floats.
  if (const double *number = std::get_if<double>(&literal);
      number && !isFloat(to) &&
      (*number != std::trunc(*number) || std::abs(*number) >= 0x1p63)) {
    refuseIntegers(to);
    return Scalar(0).as(to);
  }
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

Scalar firn::expectFloat(const Scalar &x) {
  if (isFloat(x.getType()))
    return x;
  refuseComplex(x.getType());
  refuseIntegers(x.getType());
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
