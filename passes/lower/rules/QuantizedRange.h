// The maps between real numbers and the integer codes that stand for them.
// TensorFlow has several, which round differently; each op keeps to its own.

#ifndef FIRN_PASSES_LOWER_RULES_QUANTIZEDRANGE_H
#define FIRN_PASSES_LOWER_RULES_QUANTIZEDRANGE_H

#include "passes/lower/rules/Channels.h"
#include "passes/lower/rules/Rounding.h"

namespace firn {

/// The real numbers that the lowest and the highest code of `type` stand for.
struct QuantizedRange {
  QuantizedRange(const Scalar &low, const Scalar &high, DType type);
  /// From input `first` and the next.
  static QuantizedRange read(Node &node, unsigned first, DType type);

  /// In float32, with zero moved onto a code.
  Scalar encode(const Scalar &x) const;
  Scalar decode(const Scalar &code) const;

  /// The same in float64. The first gives an int64, in range or not.
  Scalar encodeUnclamped(const Scalar &x) const;
  Scalar encodeFinely(const Scalar &x) const;
  Scalar decodeFinely(const Scalar &code) const;

  /// The distance between the numbers of two neighbouring codes.
  Scalar getStep() const { return (high - low) / (highest - lowest); }
  /// Clamps an int64 to the codes, and converts it to one.
  Scalar saturate(const Scalar &code) const;

  /// The three outputs of a quantised op.
  Tensors with(const Tensor &codes) const {
    return {codes, fromScalar(low), fromScalar(high)};
  }

  Scalar low, high;
  DType type;
  int64_t lowest, highest;
};

/// The ranges of an op with an attribute `axis`: one for each index of that
/// axis, or for -1 a single one. They broadcast against `x`.
struct RangesAlongAxis {
  static RangesAlongAxis read(Node &node, const Tensor &x);

  /// Checks an input that holds one end of each range.
  Tensor input(Node &node, unsigned number, llvm::StringRef what) const;
  /// Such an end, as an output.
  Tensor toOutput(const Tensor &ends) const;
  /// Combines the terms of each range.
  Tensor combine(Reduction kind, const Tensor &terms) const;

  Tensor x;
  std::optional<int64_t> axis = std::nullopt;
};

/// Checks that no range ends before it begins.
void checkRanges(const Tensor &lows, const Tensor &highs);

/// The factor that takes one end of a range to `code`; the largest there is if
/// their signs differ.
Scalar getScaleForEnd(const Scalar &end, const Scalar &code);

} // namespace firn

#endif
