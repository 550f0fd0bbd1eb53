// Most ops are copied with wider types. The exceptions are those that LLVM
// would make slow, inexact, or a call into a library that models do not link.

#include "compiler/cpu/Arithmetic.h"

#include "compiler/cpu/NarrowFloats.h"
#include "compiler/cpu/VectorMath.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace firn;
using namespace firn::cpu;

/// x86's minimum and maximum give their second operand if either is NaN, so one
/// instruction is enough where the first cannot be.
static Value emitExtreme(CodeBuilder &builder, arith::CmpFPredicate wins,
                         Value a, Value b) {
  if (matchPattern(b, m_Constant()))
    std::swap(a, b);
  Value operands[] = {a, b};
  builder.unify(operands);
  auto pickFirstIf = [&](Value condition, Value otherwise) {
    return builder.createOrFold<arith::SelectOp>(condition, operands[0],
                                                 otherwise);
  };
  Value result = pickFirstIf(
      arith::CmpFOp::create(builder, wins, operands[0], operands[1]),
      operands[1]);
  if (APFloat constant(0.0);
      matchPattern(a, m_ConstantFloat(&constant)) && !constant.isNaN())
    return result;
  return pickFirstIf(arith::CmpFOp::create(builder, arith::CmpFPredicate::UNO,
                                           operands[0], operands[0]),
                     result);
}

Value cpu::emitMaximumOfNumbers(CodeBuilder &builder, Value a, Value b) {
  Value operands[] = {a, b};
  builder.unify(operands);
  return arith::SelectOp::create(
      builder,
      arith::CmpFOp::create(builder, arith::CmpFPredicate::OGT, operands[0],
                            operands[1]),
      operands[0], operands[1]);
}

Value cpu::emitCombination(CodeBuilder &builder, arith::AtomicRMWKind kind,
                           Value total, Value term) {
  if (kind == arith::AtomicRMWKind::maximumf)
    return emitExtreme(builder, arith::CmpFPredicate::OGT, total, term);
  if (kind == arith::AtomicRMWKind::minimumf)
    return emitExtreme(builder, arith::CmpFPredicate::OLT, total, term);
  Value operands[] = {total, term};
  builder.unify(operands);
  return arith::getReductionOp(kind, builder, builder.getLoc(), operands[0],
                               operands[1]);
}

Value cpu::emitHorizontal(CodeBuilder &builder, arith::AtomicRMWKind kind,
                          Value vector) {
  for (int64_t half = cast<VectorType>(vector.getType()).getNumElements() / 2;
       half > 0; half /= 2) {
    auto take = [&](int64_t first) -> Value {
      return vector::ShuffleOp::create(
          builder, vector, vector,
          llvm::to_vector(llvm::seq(first, first + half)));
    };
    Value low = take(0);
    vector = emitCombination(builder, kind, low, take(half));
  }
  return vector::ExtractOp::create(builder, vector, 0);
}

Value cpu::emitHorizontals(CodeBuilder &builder, arith::AtomicRMWKind kind,
                           Values vectors) {
  // Each round halves the vectors. A vector then holds runs of `width` partial
  // results, one run for each of the vectors that went into it.
  int64_t lanes = std::ssize(vectors);
  for (int64_t width = lanes / 2; width > 0; width /= 2) {
    for (int64_t pair : llvm::seq(width)) {
      auto take = [&](int64_t half) -> Value {
        return vector::ShuffleOp::create(
            builder, vectors[2 * pair], vectors[2 * pair + 1],
            llvm::map_to_vector(llvm::seq(lanes), [&](int64_t lane) {
              return (lane / width * 2 + half) * width + lane % width;
            }));
      };
      Value low = take(0);
      vectors[pair] = emitCombination(builder, kind, low, take(1));
    }
  }
  return vectors[0];
}

/// The name in libm of a function that LLVM has no exact intrinsic for.
static StringRef getLibraryName(Operation *op) {
  bool isCall =
      isa<math::ErfOp, math::ErfcOp, math::ExpM1Op, math::Log1pOp,
          math::AsinhOp, math::AcoshOp, math::AtanhOp, math::CbrtOp>(op);
  return isCall ? op->getName().stripDialect() : "";
}

bool cpu::callsLibrary(Operation *op) {
  return isa<arith::RemFOp>(op) ||
         (isa<math::MathDialect>(op->getDialect()) && !hasVectorMath(op) &&
          !isa<math::AbsFOp, math::SqrtOp, math::CopySignOp, math::FloorOp,
               math::CeilOp, math::RoundEvenOp, math::TruncOp, math::CtPopOp>(
              op));
}

static Value callForEachLane(CodeBuilder &builder, StringRef function,
                             Value x) {
  Type element = getElementTypeOrSelf(x);
  std::string name = (function + (element.isF32() ? "f" : "")).str();
  auto type = dyn_cast<VectorType>(x.getType());
  if (!type)
    return builder.call(name, x, element);
  Value result = x;
  for (int64_t lane : llvm::seq(type.getNumElements())) {
    Value value = builder.call(
        name, {vector::ExtractOp::create(builder, x, lane)}, element);
    result = vector::InsertOp::create(builder, value, result, lane);
  }
  return result;
}

static Value resizeInteger(CodeBuilder &builder, Value x, Type type,
                           bool isSigned) {
  unsigned from = getElementTypeOrSelf(x).getIntOrFloatBitWidth();
  unsigned to = getElementTypeOrSelf(type).getIntOrFloatBitWidth();
  if (from == to)
    return x;
  if (from > to)
    return builder.createOrFold<arith::TruncIOp>(type, x);
  return isSigned ? builder.createOrFold<arith::ExtSIOp>(type, x)
                  : builder.createOrFold<arith::ExtUIOp>(type, x);
}

static Value emitConstant(CodeBuilder &builder, arith::ConstantOp op) {
  Type type = builder.convertType(op.getType());
  if (type == op.getType())
    return arith::ConstantOp::create(builder, op.getValue());
  auto real = dyn_cast<FloatAttr>(op.getValue());
  APInt bits = real ? real.getValue().bitcastToAPInt()
                    : cast<IntegerAttr>(op.getValue()).getValue();
  return builder.getInteger(bits.getSExtValue(), type);
}

/// `wide << 32` as a shuffle, if `wide` is a vector of widened words, and else
/// null. LLVM 22 cannot select that shift for AVX-512 if the words were floats
/// and only the first lanes are used, as at the end of a row of complex
/// numbers.
static Value emitUpperWords(CodeBuilder &builder, Value wide) {
  auto widening = wide.getDefiningOp<arith::ExtUIOp>();
  auto type =
      widening ? dyn_cast<VectorType>(widening.getIn().getType()) : nullptr;
  if (!type || !type.getElementType().isInteger(32) ||
      !getElementTypeOrSelf(wide).isInteger(64))
    return nullptr;
  int64_t lanes = type.getNumElements();
  Value words = vector::ShuffleOp::create(
      builder, arith::ConstantOp::create(builder, builder.getZeroAttr(type)),
      widening.getIn(),
      llvm::map_to_vector(llvm::seq(2 * lanes),
                          [&](int64_t at) { return at % 2 * lanes + at / 2; }));
  return LLVM::BitcastOp::create(builder, wide.getType(), words);
}

/// Null for an op that needs no care.
static Value emitSpecial(CodeBuilder &builder, Operation *op, ArrayRef<Value> x,
                         Type type) {
  Type from = op->getOperand(0).getType(), to = op->getResult(0).getType();
  if (isa<arith::ExtFOp>(op) && from.getIntOrFloatBitWidth() == 16) {
    Value wide = emitWiden(builder, x[0], from);
    return to.isF32() ? wide : arith::ExtFOp::create(builder, type, wide);
  }
  if (isa<arith::TruncFOp>(op) && to.getIntOrFloatBitWidth() == 16)
    return emitNarrow(
        builder,
        from.isF32()
            ? x[0]
            : arith::TruncFOp::create(
                  builder, withElement(type, builder.getF32Type()), x[0]),
        to);
  if (hasVectorMath(op))
    return emitVectorMath(builder, op, x[0]);
  if (StringRef name = getLibraryName(op); !name.empty())
    return callForEachLane(builder, name, x[0]);
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](arith::MaximumFOp) {
        return emitExtreme(builder, arith::CmpFPredicate::OGT, x[0], x[1]);
      })
      .Case([&](arith::MinimumFOp) {
        return emitExtreme(builder, arith::CmpFPredicate::OLT, x[0], x[1]);
      })
      .Case([&](arith::ShLIOp shift) {
        return getConstantIntValue(shift.getRhs()) == 32
                   ? emitUpperWords(builder, x[0])
                   : nullptr;
      })
      .Case<arith::IndexCastOp, arith::IndexCastUIOp>([&](auto) {
        return resizeInteger(builder, x[0], type, isa<arith::IndexCastOp>(op));
      })
      .Default(nullptr);
}

Value cpu::emitArithmetic(CodeBuilder &builder, Operation *op,
                          Values operands) {
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    return emitConstant(builder, constant);
  builder.unify(operands);
  Type type = withElement(operands[0].getType(),
                          builder.convertType(op->getResult(0).getType()));
  if (Value result = emitSpecial(builder, op, operands, type))
    return result;

  Operation *copy = builder.cloneWithoutRegions(*op);
  copy->setOperands(operands);
  copy->getResult(0).setType(type);
  SmallVector<Value, 1> folded;
  if (failed(builder.tryFold(copy, folded)) || folded.empty())
    return copy->getResult(0);
  copy->erase();
  return folded[0];
}
