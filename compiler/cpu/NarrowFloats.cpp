// Integer arithmetic stands in where the processor has no conversion.

#include "compiler/cpu/NarrowFloats.h"

#include "compiler/cpu/MathBuilder.h"

using namespace mlir;
using namespace firn;
using namespace firn::cpu;

namespace {
struct Converter : MathBuilder {
  Converter(CodeBuilder &builder, Value model)
      : MathBuilder(builder,
                    withElement(model.getType(), builder.getF32Type())) {}

  Value widen(Value half, Type narrow);
  Value narrow(Value x, Type narrow);
};
} // namespace

/// How float16 lies in float32: the bits that it lacks, and the difference of
/// the exponents' biases.
static constexpr int64_t droppedBits = 13, rebias = int64_t(127 - 15) << 23;

Value Converter::widen(Value half, Type narrow) {
  if (narrow.isF16() && builder.target.convertsFloat16)
    return make<arith::ExtFOp>(
        real, make<arith::BitcastOp>(withElement(real, narrow), half));
  Value word = make<arith::ExtUIOp>(integer, half);
  Value high = withBits<arith::ShLIOp>(word, 16);
  if (narrow.isBF16())
    return toReal(high);

  Value magnitude = withBits<arith::AndIOp>(word, 0x7fff);
  Value moved = withBits<arith::ShLIOp>(magnitude, droppedBits);
  Value count = make<arith::SIToFPOp>(real, magnitude);
  Value result = toReal(withBits<arith::AddIOp>(moved, rebias));
  result =
      where(count, Is::OLT, 0x400, multiply(count, number(0x1p-24)), result);
  result = where(count, Is::OGE, 0x7c00,
                 toReal(withBits<arith::OrIOp>(moved, 0x7f800000)), result);
  return make<math::CopySignOp>(result, toReal(high));
}

Value Converter::narrow(Value x, Type narrow) {
  Type half = withElement(real, builder.getI16Type());
  if (narrow.isF16() && builder.target.convertsFloat16)
    return make<arith::BitcastOp>(
        half, make<arith::TruncFOp>(withElement(real, narrow), x));
  auto dropBits = [&](Value word, int64_t count) {
    Value isOdd =
        withBits<arith::AndIOp>(withBits<arith::ShRUIOp>(word, count), 1);
    Value nudged =
        withBits<arith::AddIOp>(word, (int64_t(1) << (count - 1)) - 1);
    return withBits<arith::ShRUIOp>(make<arith::AddIOp>(nudged, isOdd), count);
  };
  if (narrow.isBF16())
    return make<arith::TruncIOp>(
        half, where(x, Is::UNO, 0, bits(0x7fc0), dropBits(toBits(x), 16)));

  Value a = make<math::AbsFOp>(x);
  Value result =
      dropBits(withBits<arith::SubIOp>(toBits(a), rebias), droppedBits);
  // Next to 1/2, the last place of a float32 is float16's least denormal.
  Value denormal = withBits<arith::AndIOp>(toBits(add(a, number(0.5))), 0x7ff);
  result = where(a, Is::OLT, 0x1p-14, denormal, result);
  result = where(a, Is::OGE, 0x1p16, bits(0x7c00), result);
  result = where(a, Is::UNO, 0, bits(0x7e00), result);
  Value sign =
      withBits<arith::AndIOp>(withBits<arith::ShRUIOp>(toBits(x), 16), 0x8000);
  return make<arith::TruncIOp>(half, make<arith::OrIOp>(result, sign));
}

Value cpu::emitWiden(CodeBuilder &builder, Value bits, Type narrow) {
  return Converter(builder, bits).widen(bits, narrow);
}

Value cpu::emitNarrow(CodeBuilder &builder, Value x, Type narrow) {
  return Converter(builder, x).narrow(x, narrow);
}
