// Picking slices of a tensor along one axis.

#ifndef FIRN_PASSES_LOWER_RULES_GATHER_H
#define FIRN_PASSES_LOWER_RULES_GATHER_H

#include "dialects/firn/builder/Tensor.h"

namespace firn {

/// The first `batch` dimensions of `params` and `indices` run together.
Tensor gatherAlong(const Tensor &params, const Tensor &indices, int64_t axis,
                   int64_t batch);

} // namespace firn

#endif
