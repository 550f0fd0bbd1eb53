// Which convolutions `--winograd` rewrites, and so `--expand-ops` leaves.

#ifndef FIRN_PASSES_FUSION_WINOGRAD_H
#define FIRN_PASSES_FUSION_WINOGRAD_H

#include "dialects/firn/builder/Tensor.h"

namespace firn {

/// `constants` is what `findConstants` gave.
bool suitsWinograd(ConvOp op, const llvm::DenseSet<mlir::Value> &constants);

/// In a body: one element of a convolution, as the plain sum.
Scalar convolveDirectly(ConvOp op, Indices at);

} // namespace firn

#endif
