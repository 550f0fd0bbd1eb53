// Reductions, scans and contractions of whole tensors.

#ifndef FIRN_DIALECTS_FIRN_BUILDER_REDUCTIONS_H
#define FIRN_DIALECTS_FIRN_BUILDER_REDUCTIONS_H

#include "dialects/firn/builder/Tensor.h"

namespace firn {

enum KeepDimsFlag : bool { DropDims, KeepDims };
using Axes = llvm::ArrayRef<int64_t>;

/// Axes may be negative, and may repeat.
Tensor reduce(Reduction kind, const Tensor &x, Axes axes, KeepDimsFlag keep);
Tensor reduceMean(const Tensor &x, Axes axes, KeepDimsFlag keep);
inline Tensor reduceSum(const Tensor &x, Axes axes, KeepDimsFlag keep) {
  return reduce(Reduction::Sum, x, axes, keep);
}
inline Tensor reduceMax(const Tensor &x, Axes axes, KeepDimsFlag keep) {
  return reduce(Reduction::Max, x, axes, keep);
}

/// Each element combined with all those before it on `axis`.
Tensor scan(Reduction kind, const Tensor &x, int64_t axis);

/// See `firn.contract`. Checks that the sizes of each letter agree.
Tensor contract(llvm::StringRef equation, const Tensor &lhs, const Tensor &rhs);

/// How a filter or a pool moves along one dimension.
struct Window {
  Index size = 1;
  int64_t stride = 1, dilation = 1;
  Index low = 0, high = 0;

  /// The input positions from the first tap to the last.
  Index getSpan() const { return (size - 1) * dilation + 1; }
  /// The input position of a tap.
  Index getSource(const Index &position, const Index &tap) const {
    return position * stride + tap * dilation - low;
  }
};

/// See `firn.conv`. The caller has checked the shapes.
Tensor convolve(const Tensor &input, const Tensor &filter,
                llvm::ArrayRef<Window> windows, int64_t groups, Indices shape);

/// In a body: combines `term(taps, sources)` over those taps of the windows at
/// `positions` that lie inside an input of `sizes`.
Scalar reduceWindow(Reduction kind, llvm::ArrayRef<Window> windows,
                    Indices positions, Indices sizes,
                    llvm::function_ref<Scalar(Indices, Indices)> term);

} // namespace firn

#endif
