// Moving elements without changing them.

#ifndef FIRN_DIALECTS_FIRN_BUILDER_LAYOUT_H
#define FIRN_DIALECTS_FIRN_BUILDER_LAYOUT_H

#include "dialects/firn/builder/Tensor.h"

namespace firn {

/// The caller has made sure that the number of elements stays the same.
Tensor reshape(const Tensor &x, Indices shape);

/// Dimension `i` of the result is dimension `permutation[i]` of `x`.
Tensor transpose(const Tensor &x, llvm::ArrayRef<int64_t> permutation);
Tensor moveAxis(const Tensor &x, int64_t from, int64_t to);

/// The caller has made sure that the box is inside `x`.
Tensor slice(const Tensor &x, Indices begin, Indices shape);
Tensor sliceAxis(const Tensor &x, int64_t axis, const Index &begin,
                 const Index &size);

Tensor concat(llvm::ArrayRef<Tensor> parts, int64_t axis);

/// Paddings are not negative.
Tensor pad(const Tensor &x, Indices low, Indices high, const Scalar &value);
/// The same, as a map with the given shape.
Tensor padWithLoops(const Tensor &x, Indices low, Indices shape,
                    const Scalar &value);

/// `indices` with the one at `axis` replaced, inserted or removed.
Shape replaceAt(Indices indices, int64_t axis, const Index &index);
Shape insertAt(Indices indices, int64_t axis, const Index &index);
Shape removeAt(Indices indices, int64_t axis);
Shape join(llvm::ArrayRef<Indices> parts);

/// In a body: `x(indices)`, or `outside` if any index is out of range.
Scalar loadOr(const Tensor &x, Indices indices, const Scalar &outside);

} // namespace firn

#endif
