// Complex numbers. The IR holds one as an integer with the real part in its low
// half, which is how it lies in memory, so only this file knows of the parts.

#include "dialects/firn/builder/Complex.h"

#include "mlir/IR/Matchers.h"

#include <limits>

using namespace mlir;
using namespace firn;

static constexpr double infinity = std::numeric_limits<double>::infinity();

//===----------------------------------------------------------------------===//
// Parts
//===----------------------------------------------------------------------===//

DType dtype::complex(DType part) { return ComplexType::get(part); }

DType firn::getPartType(DType type) {
  auto complex = dyn_cast<ComplexType>(type);
  return complex ? complex.getElementType() : type;
}

Scalar firn::makeComplex(const Scalar &real, const Scalar &imag) {
  DType part = (real.isLiteral() ? imag : real).getType();
  if (!part.isF32() && !part.isF64()) {
    refuse("the parts of a complex number must be float32 or float64");
    return Scalar(0).as(dtype::complex(dtype::float32()));
  }
  unsigned width = part.getIntOrFloatBitWidth();
  auto widen = [&](const Scalar &x) {
    return convert(bitcast(x.as(part), dtype::unsignedInteger(width)),
                   dtype::unsignedInteger(2 * width));
  };
  Scalar low = widen(real);
  return {(low | widen(imag) << width).getValue(), dtype::complex(part)};
}

/// The part that `makeComplex` was given, so that a chain of operations packs
/// only its result. Null if `packed` was made in another way.
static Value findPart(Value packed, unsigned width, bool isImaginary) {
  Value real, imag;
  APInt shift;
  auto widened = [](Value *part) {
    return m_Op<arith::ExtUIOp>(m_Op<arith::BitcastOp>(matchers::m_Any(part)));
  };
  auto pattern = m_Op<arith::OrIOp>(
      widened(&real),
      m_Op<arith::ShLIOp>(widened(&imag), m_ConstantInt(&shift)));
  if (!matchPattern(packed, pattern) || shift != width)
    return nullptr;
  return isImaginary ? imag : real;
}

static Scalar getPart(const Scalar &x, bool isImaginary) {
  DType part = getPartType(x.getType());
  unsigned width = part.getIntOrFloatBitWidth();
  if (Value found = findPart(x.getValue(), width, isImaginary);
      found && found.getType() == part)
    return {found, part};
  Scalar bits(x.getValue(), dtype::unsignedInteger(2 * width));
  return bitcast(
      convert(bits >> (isImaginary ? width : 0), dtype::unsignedInteger(width)),
      part);
}

Scalar firn::real(const Scalar &x) {
  return isComplex(x.getType()) ? getPart(x, /*isImaginary=*/false) : x;
}

Scalar firn::imag(const Scalar &x) {
  return isComplex(x.getType()) ? getPart(x, /*isImaginary=*/true)
                                : Scalar(0).as(x.getType());
}

Scalar firn::conj(const Scalar &x) {
  return isComplex(x.getType()) ? makeComplex(real(x), -imag(x)) : x;
}

Scalar firn::angle(const Scalar &x) {
  return applyMath<math::Atan2Op>(imag(x), real(x));
}

//===----------------------------------------------------------------------===//
// Arithmetic
//===----------------------------------------------------------------------===//

Scalar complexes::add(const Scalar &a, const Scalar &b) {
  return makeComplex(real(a) + real(b), imag(a) + imag(b));
}

Scalar complexes::subtract(const Scalar &a, const Scalar &b) {
  return makeComplex(real(a) - real(b), imag(a) - imag(b));
}

Scalar complexes::multiply(const Scalar &a, const Scalar &b) {
  Scalar p = real(a), q = imag(a), r = real(b), s = imag(b);
  return makeComplex(p * r - q * s, p * s + q * r);
}

/// The divisor is scaled first, so that its square neither overflows nor
/// vanishes. Its larger part becomes 1 even if that is infinite. As in C, a
/// divisor of 0 divides each part.
Scalar complexes::divide(const Scalar &a, const Scalar &b) {
  Scalar scale = max(abs(real(b)), abs(imag(b)));
  auto shrink = [&](const Scalar &part) {
    return select(
        equal(abs(part), scale),
        applyMath<math::CopySignOp>(Scalar(1).as(part.getType()), part),
        part / scale);
  };
  Scalar p = real(a), q = imag(a), r = shrink(real(b)), s = shrink(imag(b));
  Scalar norm = r * r + s * s, isZero = equal(scale, 0);
  return makeComplex(select(isZero, p * r, (p * r + q * s) / norm) / scale,
                     select(isZero, q * r, (q * r - p * s) / norm) / scale);
}

Scalar complexes::areEqual(const Scalar &a, const Scalar &b) {
  return equal(real(a), real(b)) & equal(imag(a), imag(b));
}

Scalar complexes::negate(const Scalar &x) {
  return makeComplex(-real(x), -imag(x));
}

/// As hypot: no square overflows, and an infinite part outweighs a NaN.
Scalar complexes::magnitude(const Scalar &x) {
  Scalar a = abs(real(x)), b = abs(imag(x));
  Scalar larger = max(a, b);
  Scalar ratio = select(equal(larger, 0), 0, min(a, b) / larger);
  return select(equal(a, infinity) | equal(b, infinity), infinity,
                larger * sqrt(1 + ratio * ratio));
}

/// As in C, a real part that is infinite outweighs a phase that is not finite.
Scalar complexes::exponential(const Scalar &x) {
  Scalar radius = exp(real(x)), phase = imag(x);
  Scalar isLimit = equal(abs(real(x)), infinity) & !(abs(phase) < infinity);
  return makeComplex(
      select(isLimit, radius, radius * applyMath<math::CosOp>(phase)),
      select(
          equal(phase, 0), phase,
          select(isLimit, radius * 0, radius * applyMath<math::SinOp>(phase))));
}

Scalar complexes::logarithm(const Scalar &x) {
  return makeComplex(log(abs(x)), angle(x));
}

/// The smaller part comes from the larger, since its own formula cancels.
Scalar complexes::squareRoot(const Scalar &x) {
  Scalar a = real(x), b = imag(x);
  Scalar larger = sqrt(abs(a) * 0.5 + abs(x) * 0.5);
  Scalar smaller = select(equal(larger, 0), 0, abs(b) / (2 * larger));
  smaller = select(equal(abs(b), infinity), infinity, smaller);
  larger = select(equal(abs(b), infinity), infinity, larger);
  return makeComplex(
      select(a < 0, smaller, larger),
      applyMath<math::CopySignOp>(select(a < 0, larger, smaller), b));
}
