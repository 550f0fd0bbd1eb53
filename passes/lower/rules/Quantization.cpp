// Converting between real numbers and codes, and between codes of two ranges.

#include "passes/lower/rules/CheckedIndices.h"
#include "passes/lower/rules/QuantizedRange.h"

namespace firn {

static llvm::StringRef readMode(Node &node) {
  return node.choice("mode", {"MIN_COMBINED", "MIN_FIRST", "SCALED"},
                     "MIN_COMBINED");
}

static Scalar encodeCombined(const Scalar &x, const QuantizedRange &range) {
  Scalar scale = toFloat((range.highest - range.lowest) /
                         toDouble(range.high - range.low));
  Scalar steps = (clamp(x, range.low, range.high) - range.low) * scale;
  return convert(isUnsigned(range.type) ? steps + 0.5
                                        : roundAway(steps + range.lowest),
                 range.type);
}

static Tensors quantizeScaled(Node &node, const RangesAlongAxis &ranges,
                              const Tensor &lows, const Tensor &highs) {
  QuantizedRange codes(0, 0, node.getOutputType());
  Scalar lowest =
      toFloat(codes.lowest + node.attr<bool>("narrow_range", false));
  Scalar highest = toFloat(codes.highest);
  bool toEven = node.attr<llvm::StringRef>("round_mode", "") == "HALF_TO_EVEN";
  Tensor scales = elementwise(
      [&](const Scalar &low, const Scalar &high) {
        return min(getScaleForEnd(low, lowest), getScaleForEnd(high, highest));
      },
      lows, highs);
  Tensor newLows = lowest / scales, newHighs = highest / scales;
  Tensor y = elementwise(
      [&](const Scalar &x, const Scalar &low, const Scalar &high,
          const Scalar &scale) {
        Scalar steps = clamp(x, low, high) * scale;
        return convert(toEven ? roundToEven(steps) : roundAway(steps),
                       codes.type);
      },
      ranges.x, newLows, newHighs, scales);
  return {y, ranges.toOutput(newLows), ranges.toOutput(newHighs)};
}

static Tensors quantize(Node &node) {
  auto ranges = RangesAlongAxis::read(node, node.input(0));
  Tensor givenLows = ranges.input(node, 1, "min_range");
  Tensor givenHighs = ranges.input(node, 2, "max_range");
  checkRanges(givenLows, givenHighs);

  // A range holds zero, and is wide enough to tell its codes apart.
  double margin = node.attr<double>("ensure_minimum_range", 0.01);
  Tensor lows =
      elementwise([](const Scalar &low) { return min(low, 0); }, givenLows);
  Tensor highs = elementwise(
      [&](const Scalar &low, const Scalar &high) {
        Scalar width = max(max(abs(low), abs(high)), 1) * margin;
        return max(max(high, min(low, 0) + width), 0);
      },
      givenLows, givenHighs);

  llvm::StringRef mode = readMode(node);
  llvm::StringRef rounding =
      node.choice("round_mode", {"HALF_AWAY_FROM_ZERO", "HALF_TO_EVEN"},
                  "HALF_AWAY_FROM_ZERO");
  if (mode == "SCALED")
    return quantizeScaled(node, ranges, lows, highs);
  if (rounding == "HALF_TO_EVEN")
    refuse("the round_mode HALF_TO_EVEN needs the mode SCALED");
  node.ignore({"narrow_range"});
  Tensor y = elementwise(
      [&](const Scalar &x, const Scalar &low, const Scalar &high) {
        QuantizedRange range(low, high, node.getOutputType());
        return mode == "MIN_FIRST" ? range.encode(x) : encodeCombined(x, range);
      },
      ranges.x, lows, highs);
  return {y, ranges.toOutput(lows), ranges.toOutput(highs)};
}

static Tensor dequantize(Node &node) {
  auto ranges = RangesAlongAxis::read(node, node.input(0));
  llvm::StringRef mode = readMode(node);
  bool isNarrow = node.attr<bool>("narrow_range", false);
  auto decode = [&](const Scalar &code, const Scalar &low, const Scalar &high) {
    QuantizedRange range(low, high, code.getType());
    if (mode == "MIN_FIRST")
      return range.decode(code);
    if (mode == "MIN_COMBINED")
      return (toFloat(code) - range.lowest) * range.getStep() + low;
    Scalar step = high / range.highest;
    if (range.lowest != 0)
      step = max(step, low / (range.lowest + isNarrow));
    return toFloat(code) * step;
  };
  Tensor lows = ranges.input(node, 1, "min_range");
  Tensor highs = ranges.input(node, 2, "max_range");
  return convert(elementwise(decode, ranges.x, lows, highs),
                 node.getOutputType());
}

/// From 32 bits to 8, in fixed point with 16 bits of fraction.
static Tensors requantizeTo(const Tensor &x, const QuantizedRange &from,
                            const QuantizedRange &to) {
  if (from.type != dtype::int32() || to.type != dtype::unsignedInteger(8)) {
    refuse("only qint32 can be requantised, and only to quint8");
    return {};
  }
  constexpr int64_t fractionBits = 16, one = 1 << fractionBits;
  Scalar width = toDouble(to.high - to.low);
  auto toFixed = [&](const Scalar &value) {
    return convert(select(equal(width, 0), 0, value), dtype::int64());
  };
  Scalar scale = toFixed(255.0 * one * toDouble(from.high - from.low) / width);
  Scalar middle = (from.low + from.high) * 0.5 * toFloat(255 / width);
  Scalar offset = toFixed(middle * one) + one / 2 -
                  toFixed(roundAway(one * (toDouble(to.low) * 255) / width));
  return to.with(elementwise(
      [&](const Scalar &code) {
        Scalar fixed = (convert(code, dtype::int64()) * scale >> 32) + offset;
        return to.saturate(fixed >> fractionBits);
      },
      x));
}

static Tensors requantize(Node &node) {
  Tensor x = node.input(0);
  auto from = QuantizedRange::read(node, 1, x.getType());
  auto to = QuantizedRange::read(node, 3, node.getOutputType());
  require((to.low <= 0) & (to.low <= to.high),
          "the requested minimum must exceed neither 0 nor the maximum");
  return requantizeTo(x, from, to);
}

/// The range that the codes use, down to zero at least.
static QuantizedRange getUsedRange(const Tensor &x, const QuantizedRange &range,
                                   DType type) {
  auto getEnd = [&](Reduction kind) {
    return range.decodeFinely(
        reduce(kind, toVector(x), /*axes=*/-1, DropDims).at(0));
  };
  return {min(getEnd(Reduction::Min), 0), getEnd(Reduction::Max), type};
}

static Tensors requantizationRange(Node &node) {
  Tensor x = node.input(0);
  QuantizedRange used =
      getUsedRange(x, QuantizedRange::read(node, 1, x.getType()), x.getType());
  return {fromScalar(used.low), fromScalar(used.high)};
}

static Tensors quantizeDownAndShrinkRange(Node &node) {
  Tensor x = node.input(0);
  auto from = QuantizedRange::read(node, 1, x.getType());
  return requantizeTo(x, from, getUsedRange(x, from, node.getOutputType()));
}

void addQuantizationRules(RuleTable &rules) {
  rules.add("QuantizeV2",
            "float32, float32, float32 -> output:T, output_min:float32, "
            "output_max:float32",
            quantize);
  rules.add("Dequantize", "T, float32, float32 -> dtype=float32", dequantize);
  rules.add("Requantize",
            "Tinput, float32, float32, float32, float32 -> output:out_type, "
            "output_min:float32, output_max:float32",
            requantize);
  rules.add(
      "RequantizationRange",
      "Tinput, float32, float32 -> output_min:float32, output_max:float32",
      requantizationRange);
  rules.add("QuantizeDownAndShrinkRange",
            "Tinput, float32, float32 -> output:out_type, output_min:float32, "
            "output_max:float32",
            quantizeDownAndShrinkRange);
}

} // namespace firn
