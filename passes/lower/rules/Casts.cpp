// Changes of dtype, which keep either the value or the bits.

#include "passes/lower/RuleTable.h"

namespace firn {

static unsigned getPrecision(DType type) {
  return mlir::cast<mlir::FloatType>(type).getFPMantissaWidth();
}

static DType getBitsType(DType type) {
  return dtype::unsignedInteger(getScalarType(type).getIntOrFloatBitWidth());
}

/// Clears the digits that `type` lacks, so that converting does not round.
static Scalar dropDigits(const Scalar &x, DType type) {
  DType from = x.getType();
  if (!isFloat(from) || !isFloat(type) ||
      getPrecision(from) <= getPrecision(type))
    return x;
  int64_t kept = int64_t(-1) << (getPrecision(from) - getPrecision(type));
  return select(isNaN(x), x,
                bitcast(bitcast(x, getBitsType(from)) & kept, from));
}

/// TensorFlow's vector loop saturates what fits an int32, and its scalar loop
/// wraps. The one takes nearly all of a tensor, unless that is too short for a
/// single turn of it.
static Tensor narrowFloats(const Tensor &x, DType type) {
  DType from = x.getType(), wide = dtype::int32();
  int64_t turn = from.isF32() ? 32 : from.isBF16() ? 8 : 16;
  auto getBound = [&](Reduction kind) {
    return select(x.getCount() < turn, getIdentity(kind, wide),
                  convert(getIdentity(kind, type), wide));
  };
  Scalar least = getBound(Reduction::Max), most = getBound(Reduction::Min);
  return elementwise(
      [&](const Scalar &value) {
        return convert(clamp(convert(value, wide), least, most), type);
      },
      x);
}

static Tensor cast(Node &node) {
  DType type = node.getOutputType();
  bool truncates = node.attr<bool>("Truncate", false);
  if (isFloat(node.input(0).getType()) &&
      (type.isInteger(8) || type.isInteger(16)))
    return narrowFloats(node.input(0), type);
  if (!truncates)
    return convert(node.input(0), type);
  return elementwise(
      [&](const Scalar &x) { return convert(dropDigits(x, type), type); },
      node.input(0));
}

static Scalar toBits(const Scalar &x) {
  return bitcast(x, getBitsType(x.getType()));
}

/// A wide element is a last dimension of narrow ones, least significant first.
static Tensor bitcastTensor(Node &node) {
  Tensor x = node.input(0);
  DType type = node.getOutputType();
  int64_t from = 8 * getElementBytes(x.getType()),
          to = 8 * getElementBytes(type);
  DType wide = dtype::unsignedInteger(std::max(from, to));
  auto read = [&](Indices at) { return convert(toBits(x(at)), wide); };
  auto write = [&](const Scalar &bits) {
    return isBool(type) ? convert(bits & 0xff, type)
                        : bitcast(convert(bits, getBitsType(type)), type);
  };
  if (from == to)
    return map(x.getShape(), [&](Indices at) { return write(read(at)); });
  if (from > to)
    return map(join({x.getShape(), Index(from / to)}), [&](Indices at) {
      return write(read(at.drop_back()) >> at.back() * to);
    });

  x = node.inputOfRankAtLeast(0, 1);
  checkEqual(x.getSize(-1), to / from, "the last size is {}, but must be {}");
  return map(Indices(x.getShape()).drop_back(), [&](Indices at) {
    Scalar bits = 0;
    for (int64_t part : llvm::seq(to / from))
      bits = bits | read(join({at, Index(part)})) << part * from;
    return write(bits);
  });
}

void addCastsRules(RuleTable &rules) {
  rules.add("Cast", "SrcT -> DstT", cast).withStrings();
  rules.add("Bitcast", "T -> type", bitcastTensor);
}

} // namespace firn
