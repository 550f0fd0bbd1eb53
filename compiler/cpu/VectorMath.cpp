// Each function is within a few units in the last place, and gives NaN for NaN
// and the limits at infinity.

#include "compiler/cpu/VectorMath.h"

#include "compiler/cpu/MathBuilder.h"

#include "llvm/ADT/TypeSwitch.h"

#include <bit>
#include <numbers>

using namespace mlir;
using namespace firn;
using namespace firn::cpu;

namespace {
struct Math : MathBuilder {
  using MathBuilder::MathBuilder;

  /// `result` where `x` is positive and finite.
  Value withLimitsOfLog(Value x, Value result) {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    result = where(x, Is::OEQ, infinity, x, result);
    result = where(x, Is::OEQ, 0, number(-infinity), result);
    return where(x, Is::ULT, 0, number(NAN), result);
  }
};

/// The coefficients come from scripts/fit_math.py.
class SingleMath : Math {
public:
  using Math::Math;

  Value exp(Value x);
  Value log(Value x);
  Value tanh(Value x);
  Value erf(Value x);
  Value erfc(Value x);

private:
  /// ln 2, split so that a small integer times the first part is exact.
  static constexpr double ln2High = 355.0 / 512,
                          ln2Low = std::numbers::ln2 - ln2High;
  static constexpr int64_t mantissaBits = 23;

  Value expFromTable(Value x);
  Value callIntrinsic(StringRef name, ValueRange operands) {
    return LLVM::CallIntrinsicOp::create(builder, real,
                                         builder.getStringAttr(name), operands)
        .getResult(0);
  }
};

/// The coefficients are those of Taylor's series.
class DoubleMath : Math {
public:
  using Math::Math;

  Value exp(Value x);
  Value log(Value x);
  Value tanh(Value x);

private:
  static constexpr double ln2High = 0x1.62e42fep-1,
                          ln2Low = 0x1.f473de6af278fp-30;
  static constexpr int64_t mantissaBits = 52, bias = 1023;

  /// e^x = 2^n (1 + excess). The lowest bits of `n` hold n + `offset`.
  struct Exponential {
    Value n, excess;
  };
  Exponential splitExp(Value x, int64_t offset);
  Value toPower(Value biased) {
    return toReal(withBits<arith::ShLIOp>(biased, mantissaBits));
  }
};
} // namespace

//===----------------------------------------------------------------------===//
// float32
//===----------------------------------------------------------------------===//

/// As below, but n is a multiple of 1/32. Two AVX-512 registers hold the powers
/// for its fraction, and a parabola is enough for what is left.
Value SingleMath::expFromTable(Value x) {
  constexpr int64_t lanes = 16, steps = 2 * lanes;
  constexpr float shifter = 0x1.8p23F / steps;
  Value shifted = multiplyAdd(x, number(std::numbers::log2e), number(shifter));
  Value n = add(shifted, number(-shifter));
  Value r =
      multiplyAdd(n, number(-ln2Low), multiplyAdd(n, number(-ln2High), x));
  auto getPowers = [&](int64_t first) -> Value {
    return arith::ConstantOp::create(
        builder, builder.getF32VectorAttr(llvm::map_to_vector(
                     llvm::seq(first, first + lanes), [](int64_t step) {
                       return float(std::exp2(double(step) / steps));
                     })));
  };
  Value power =
      callIntrinsic("llvm.x86.avx512.vpermi2var.ps.512",
                    {getPowers(0), toBits(shifted), getPowers(lanes)});
  Value near = multiply(power, polynomial(r, {1, 1.00001466, 0.500001132}));
  constexpr int64_t currentRounding = 4;
  return callIntrinsic(
      "llvm.x86.avx512.mask.scalef.ps.512",
      {near, n, near, builder.getInteger(-1, builder.getI16Type()),
       builder.getInteger(currentRounding, builder.getI32Type())});
}

/// e^x = 2^n e^r, where n is the integer nearest to x / ln 2.
Value SingleMath::exp(Value x) {
  // Adding this rounds to an integer, and leaves n, biased, in the lowest bits.
  constexpr int64_t bias = 127;
  constexpr float shifter = 0x1.8p23F + bias;
  x = clamp(x, -88, 89);
  if (builder.target.scalesByPowersOfTwo &&
      real == VectorType::get(16, builder.getF32Type()))
    return expFromTable(x);
  Value shifted = multiplyAdd(x, number(std::numbers::log2e), number(shifter));
  Value n = add(shifted, number(-shifter));
  Value r =
      multiplyAdd(n, number(-ln2Low), multiplyAdd(n, number(-ln2High), x));
  Value near = polynomial(r, {1, 1.00000003, 0.499999942, 0.166664313,
                              0.0416680021, 0.00837415521, 0.00138436518});
  if (builder.target.scalesByPowersOfTwo)
    return callIntrinsic(
        "llvm.ldexp",
        {near, withBits<arith::SubIOp>(toBits(shifted),
                                       std::bit_cast<int32_t>(shifter))});

  // 2^128 is no float, so there the last doubling is a step of its own.
  Value capped =
      where(shifted, Is::OGT, shifter + bias, number(shifter + bias), shifted);
  Value power = toReal(withBits<arith::ShLIOp>(toBits(capped), mantissaBits));
  return multiply(multiplyAdd(near, make<arith::SubFOp>(shifted, capped), near),
                  power);
}

/// log x = n ln 2 + log m, where m is between the roots of 1/2 and of 2.
Value SingleMath::log(Value x) {
  constexpr int64_t rootOfHalf = 0x3f3504f3;
  Value n = withBits<arith::ShRSIOp>(
      withBits<arith::SubIOp>(toBits(x), rootOfHalf), mantissaBits);
  Value m = toReal(
      make<arith::SubIOp>(toBits(x), withBits<arith::ShLIOp>(n, mantissaBits)));
  Value f = add(m, number(-1));
  n = make<arith::SIToFPOp>(real, n);
  Value result =
      multiply(f, polynomial(f, {1, -0.499999916, 0.333339502, -0.250017549,
                                 0.199620719, -0.165705166, 0.149179839,
                                 -0.143074603, 0.0873473602}));
  result =
      multiplyAdd(n, number(ln2High), multiplyAdd(n, number(ln2Low), result));
  return withLimitsOfLog(x, result);
}

Value SingleMath::tanh(Value x) {
  Value near = clamp(x, -9, 9);
  Value result =
      rational(near, multiply(near, near),
               {1, 0.133839827, 0.00349899799, 2.06612585e-05, 1.34197561e-08},
               {1, 0.467173042, 0.0258902161, 0.000329103992, 7.80471483e-07});
  // Far out, `near` itself is clamped to exactly 1.
  return clamp(where(make<math::AbsFOp>(x), Is::OGE, 9, near, result), -1, 1);
}

Value SingleMath::erf(Value x) {
  Value near = clamp(x, -4, 4);
  Value result = rational(multiply(near, number(2 * std::numbers::inv_sqrtpi)),
                          multiply(near, near),
                          {1, 0.170983464, 0.0469869481, 0.00341754936,
                           0.000251519032, 1.76335749e-06},
                          {1, 0.504316286, 0.115095572, 0.0151537079,
                           0.00117870433, 3.74107289e-05});
  return clamp(where(make<math::AbsFOp>(x), Is::OGE, 4, near, result), -1, 1);
}

Value SingleMath::erfc(Value x) {
  Value a = make<math::AbsFOp>(x);
  a = where(a, Is::OGT, 9.4, number(9.4), a);
  Value negated = make<arith::NegFOp>(a), exponent = multiply(a, negated);
  // The exponential would magnify the rounding error of the square. Half of
  // a's bits square exactly, so this finds it with or without a fused product.
  Value high = toReal(withBits<arith::AndIOp>(toBits(a), -(1 << 12)));
  Value lost =
      multiplyAdd(make<arith::SubFOp>(high, a), add(high, a),
                  make<arith::NegFOp>(multiplyAdd(high, high, exponent)));
  Value bell = exp(exponent);
  Value tail = rational(
      multiplyAdd(bell, lost, bell), a,
      {1, 1.23035966, 0.723099711, 0.22513451, 0.0319258541},
      {1, 2.35873917, 2.38464508, 1.30947857, 0.399070646, 0.0565862743});
  return where(x, Is::OLT, 0, make<arith::SubFOp>(number(2), tail), tail);
}

//===----------------------------------------------------------------------===//
// float64
//===----------------------------------------------------------------------===//

DoubleMath::Exponential DoubleMath::splitExp(Value x, int64_t offset) {
  double shifter = 0x1.8p52 + double(offset);
  Value shifted = multiplyAdd(x, number(std::numbers::log2e), number(shifter));
  Value n = add(shifted, number(-shifter));
  Value r =
      multiplyAdd(n, number(-ln2Low), multiplyAdd(n, number(-ln2High), x));
  SmallVector<double, 12> coefficients = {0.5};
  for (int power : llvm::seq_inclusive(3, 13))
    coefficients.push_back(coefficients.back() / power);
  return {toBits(shifted),
          multiplyAdd(multiply(r, r), polynomial(r, coefficients), r)};
}

/// 2^n need not be a normal number, but the powers of its two halves are.
Value DoubleMath::exp(Value x) {
  auto [n, excess] = splitExp(clamp(x, -746, 710), 2 * bias);
  Value half = withBits<arith::ShRUIOp>(n, 1), first = toPower(half);
  return multiply(multiplyAdd(excess, first, first),
                  toPower(make<arith::SubIOp>(n, half)));
}

/// With m = 1 + f as for float32 and s = f / (2 + f), log m = 2 atanh s. Its
/// first term, 2s, is formed as f - fs, which loses less.
Value DoubleMath::log(Value x) {
  // A GPU keeps denormals.
  constexpr double least = std::numeric_limits<double>::min();
  constexpr auto rootOfHalf = std::bit_cast<int64_t>(std::numbers::sqrt2 / 2);
  Value moved = withBits<arith::AddIOp>(
      toBits(where(x, Is::OLT, least, multiply(x, number(0x1p52)), x)),
      std::bit_cast<int64_t>(1.0) - rootOfHalf);
  Value m = toReal(withBits<arith::AddIOp>(
      withBits<arith::AndIOp>(moved, (int64_t(1) << mantissaBits) - 1),
      rootOfHalf));
  // AVX2 cannot convert an int64, so the exponent becomes the last bits of
  // 2^52.
  Value n = add(toReal(withBits<arith::OrIOp>(
                    withBits<arith::ShRUIOp>(moved, mantissaBits),
                    std::bit_cast<int64_t>(0x1p52))),
                where(x, Is::OLT, least, number(-0x1p52 - bias - mantissaBits),
                      number(-0x1p52 - bias)));

  Value f = add(m, number(-1));
  Value s = make<arith::DivFOp>(f, add(m, number(1))), square = multiply(s, s);
  auto coefficients = llvm::map_to_vector(
      llvm::seq(1, 11), [](int k) { return 2.0 / (2 * k + 1); });
  Value result =
      multiplyAdd(s,
                  multiplyAdd(square, polynomial(square, coefficients),
                              make<arith::NegFOp>(f)),
                  f);
  return withLimitsOfLog(
      x,
      multiplyAdd(n, number(ln2High), multiplyAdd(n, number(ln2Low), result)));
}

/// tanh |x| = e / (e + 2), where e = exp 2|x| - 1.
Value DoubleMath::tanh(Value x) {
  Value a = make<math::AbsFOp>(x);
  a = where(a, Is::OGT, 20, number(20), a);
  auto [n, excess] = splitExp(add(a, a), bias);
  Value power = toPower(n);
  Value e = multiplyAdd(excess, power, add(power, number(-1)));
  return make<math::CopySignOp>(make<arith::DivFOp>(e, add(e, number(2))), x);
}

bool cpu::hasVectorMath(Operation *op) {
  if (isa<math::ErfOp, math::ErfcOp>(op))
    return op->getResult(0).getType().isF32();
  return isa<math::ExpOp, math::LogOp, math::TanhOp>(op) &&
         isa<Float32Type, Float64Type>(op->getResult(0).getType());
}

template <typename Functions>
static Value emitElementary(Functions math, Operation *op, Value x) {
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](math::ExpOp) { return math.exp(x); })
      .Case([&](math::LogOp) { return math.log(x); })
      .Case([&](math::TanhOp) { return math.tanh(x); });
}

Value cpu::emitVectorMath(CodeBuilder &builder, Operation *op, Value x) {
  if (op->getResult(0).getType().isF64())
    return emitElementary(DoubleMath(builder, x.getType()), op, x);
  SingleMath math(builder, x.getType());
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](math::ErfOp) { return math.erf(x); })
      .Case([&](math::ErfcOp) { return math.erfc(x); })
      .Default([&](Operation *) { return emitElementary(math, op, x); });
}
