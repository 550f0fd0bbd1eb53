// Encoding and decoding, with each rounding where TensorFlow has it.

#include "passes/lower/rules/QuantizedRange.h"

#include "dialects/tf/DType.h"
#include "passes/lower/rules/Accumulators.h"
#include "passes/lower/rules/CheckedIndices.h"

using namespace firn;

QuantizedRange::QuantizedRange(const Scalar &low, const Scalar &high,
                               DType type)
    : low(low), high(high), type(type) {
  if (!type.isInteger(8) && !type.isInteger(16) && !type.isInteger(32)) {
    refuse("needs a quantised dtype, not " + tf::getDTypeName(type));
    this->type = type = dtype::int32();
  }
  unsigned bits = type.getIntOrFloatBitWidth();
  lowest = isUnsigned(type) ? 0 : llvm::minIntN(bits);
  highest = lowest + int64_t(llvm::maxUIntN(bits));
}

QuantizedRange QuantizedRange::read(Node &node, unsigned first, DType type) {
  return {getScalar(node.input(first), "a range's minimum"),
          getScalar(node.input(first + 1), "a range's maximum"), type};
}

Scalar QuantizedRange::saturate(const Scalar &code) const {
  return convert(clamp(code, lowest, highest), type);
}

Scalar QuantizedRange::encode(const Scalar &x) const {
  constexpr double lastInt32 = 0x1p31 - 128;
  Scalar scale = select(equal(low, high), 0,
                        toFloat((highest - lowest) / toDouble(high - low)));
  Scalar code = roundAway(x * scale) - (roundAway(low * scale) - lowest);
  return convert(clamp(code, lowest, std::min(double(highest), lastInt32)),
                 type);
}

Scalar QuantizedRange::decode(const Scalar &code) const {
  Scalar step = toFloat(toDouble(high - low) / (highest - lowest));
  Scalar first = select(equal(low, high), low, roundAway(low / step) * step);
  return first - lowest * step + toFloat(code) * step;
}

/// The width of the range, were it a step wider, and the number of codes.
static std::pair<Scalar, double> getSpan(const QuantizedRange &range) {
  double codes = double(range.highest - range.lowest + 1);
  return {toDouble(range.high - range.low) * (codes / (codes - 1)), codes};
}

Scalar QuantizedRange::encodeUnclamped(const Scalar &x) const {
  auto [span, codes] = getSpan(*this);
  Scalar scale = codes / span;
  Scalar steps = roundAway(toDouble(toFloat(x)) * scale) -
                 roundAway(toDouble(low) * scale);
  return convert(select(equal(low, high), 0, steps), dtype::int64()) + lowest;
}

Scalar QuantizedRange::encodeFinely(const Scalar &x) const {
  return saturate(encodeUnclamped(x));
}

Scalar QuantizedRange::decodeFinely(const Scalar &code) const {
  auto [span, codes] = getSpan(*this);
  Scalar step = span / codes;
  Scalar first = roundAway(low / toFloat(step)) * toFloat(step);
  return select(equal(low, high), low,
                toFloat(toDouble(first) + (toDouble(code) - lowest) * step));
}

RangesAlongAxis RangesAlongAxis::read(Node &node, const Tensor &x) {
  if (int64_t given = node.attr<int64_t>("axis", -1); given != -1)
    if (int64_t axis = x.getAxis(given); axis < x.getRank())
      return {x, axis};
  return {x};
}

Tensor RangesAlongAxis::input(Node &node, unsigned number,
                              llvm::StringRef what) const {
  return axis ? alongAxis(node.input(number), x, *axis, what)
              : fromScalar(getScalar(node.input(number), what));
}

Tensor RangesAlongAxis::toOutput(const Tensor &ends) const {
  return axis ? toVector(ends) : ends;
}

Tensor RangesAlongAxis::combine(Reduction kind, const Tensor &terms) const {
  Integers others = llvm::to_vector(llvm::seq(x.getRank()));
  llvm::erase(others, axis);
  Tensor totals = reduce(kind, terms, others, DropDims);
  return axis ? alongAxis(totals, x, *axis, "a range") : totals;
}

void firn::checkRanges(const Tensor &lows, const Tensor &highs) {
  Tensor reversed = elementwise(
      [](const Scalar &low, const Scalar &high) { return high < low; }, lows,
      highs);
  require(!reduceMax(toVector(reversed), /*axes=*/-1, DropDims).at(0),
          "a range's minimum exceeds its maximum");
}

Scalar firn::getScaleForEnd(const Scalar &end, const Scalar &code) {
  return select(code * end > 0, code / end,
                getFiniteIdentity(Reduction::Min, end.getType()));
}
