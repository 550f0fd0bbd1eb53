// The meaning of `firn.conv`, as scalar code.

#ifndef FIRN_DIALECTS_FIRN_BUILDER_CONVOLUTION_H
#define FIRN_DIALECTS_FIRN_BUILDER_CONVOLUTION_H

#include "dialects/firn/builder/Reductions.h"

namespace firn {

/// On a convolution that a back end computes in tiles of these sizes, and that
/// therefore stays whole through fusion.
constexpr llvm::StringLiteral convolutionTileAttr = "firn.tile";

llvm::SmallVector<Window, 3> getWindows(ConvOp op);

/// In a body: one element of a convolution, as the plain sum. `input` and
/// `filter` stand for its operands, and may be of a narrower dtype.
Scalar convolveDirectly(ConvOp op, Element input, Element filter, Indices at);

} // namespace firn

#endif
