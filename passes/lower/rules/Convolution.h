// A convolution node's geometry, and the three sums that it gives rise to.

#ifndef FIRN_PASSES_LOWER_RULES_CONVOLUTION_H
#define FIRN_PASSES_LOWER_RULES_CONVOLUTION_H

#include "passes/lower/rules/Sliding.h"

namespace firn {

/// Images have their channels last. The channels and the features are split
/// into `groups` equal parts, each of which is convolved with its own.
class Convolution {
public:
  /// A depthwise filter is `[taps..., groups, features]`, and any other
  /// `[taps..., channels, groups * features]`.
  enum Kind : bool { Dense, Depthwise };

  Convolution(Node &node, const Format &format, Kind kind, Indices imageShape,
              Indices filterShape);

  Tensor apply(const Tensor &image, const Tensor &filter) const;
  Tensor getImageGradient(const Tensor &filter, const Tensor &gradient) const;
  Tensor getFilterGradient(const Tensor &image, const Tensor &gradient) const;

private:
  Shape getOutputShape() const {
    return sliding.getOutputShape(groups * features);
  }
  /// As `[taps..., channels, groups * features]`.
  Tensor asGrouped(const Tensor &filter) const;
  std::optional<Tensor> convolveBackwards(const Tensor &filter,
                                          const Tensor &gradient) const;

  Shape filterShape, tapCounts;
  Sliding sliding;
  /// `channels` and `features` are those of one group.
  Index groups, channels, features;
};

} // namespace firn

#endif
