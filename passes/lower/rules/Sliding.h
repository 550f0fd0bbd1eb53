// The geometry of windows that slide over an image, forwards and backwards.

#ifndef FIRN_PASSES_LOWER_RULES_SLIDING_H
#define FIRN_PASSES_LOWER_RULES_SLIDING_H

#include "passes/lower/rules/Channels.h"

namespace firn {

/// Checks a list with a positive number for each dimension, and returns it with
/// the channels last.
Integers checkSteps(Integers steps, const Format &format, llvm::StringRef name);
/// The spatial items of such a list, whose others must be 1.
Integers getSpatialSteps(const Integers &steps, llvm::StringRef name);
/// Both, for an attribute.
Integers readSteps(Node &node, const Format &format, llvm::StringRef name);

/// Windows laid over an image whose channels are last.
struct Sliding {
  struct Steps {
    Integers strides;
    /// Empty where all are 1.
    Integers dilations = {};
  };
  /// `taps` and `steps` have an item for each spatial dimension. Reads the
  /// attributes `padding` and `explicit_paddings`.
  Sliding(Node &node, const Format &format, Indices imageShape, Indices taps,
          const Steps &steps);

  Shape getOutputShape(const Index &channels) const {
    return join({batch, outputs, channels});
  }

  /// Whether, along some axis, windows do not overlap and may miss a position.
  bool leavesGaps() const;

  /// The image's position under these taps of the window at `positions`.
  Shape getSources(Indices positions, Indices taps) const;

  /// Takes the taps of a window and the spatial position that goes with them.
  using Term = llvm::function_ref<Scalar(Indices taps, Indices positions)>;

  /// In a body: combines the taps of the window at `positions` that lie inside
  /// the image. `term` gets positions in the image.
  Scalar reduceTaps(Reduction kind, Indices positions, Term term) const {
    return reduceWindow(kind, windows, positions, inputs, term);
  }

  /// In a body: the `label` of the first tap whose `term` is the greatest, or
  /// `none` if no tap is inside. Labels rise with the taps, up to `none`.
  /// No term may be NaN.
  Scalar findMaximum(Indices positions, Term term,
                     llvm::function_ref<Index(Indices, Indices)> label,
                     const Index &none) const;

  /// In a body: sums over the windows that cover `positions` of the image.
  /// `term` gets positions in the output.
  Scalar sumCovering(Indices positions, Term term) const;

  /// A map over the batch, the image's positions and `channels`. It loops over
  /// the phases of each stride, which rids `sumCovering` of its divisions.
  /// The last phases may lie beyond the image; their elements are dropped.
  Tensor mapImage(Indices channels, Element element) const;

  llvm::SmallVector<Window, 3> windows;
  Index batch;
  /// The spatial sizes.
  Shape inputs, outputs;
};

/// TensorFlow's 2-D maxima start from the least finite number, which neither
/// NaN nor minus infinity replaces.
Scalar raiseToFinite(const Scalar &x);

/// The index of an image that has the batch and the channel of `at`.
inline Shape movedTo(Indices at, Indices positions) {
  return join({at.front(), positions, at.back()});
}

} // namespace firn

#endif
