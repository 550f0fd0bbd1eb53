// Running totals by any step, in either direction.

#ifndef FIRN_DIALECTS_FIRN_BUILDER_SCAN_H
#define FIRN_DIALECTS_FIRN_BUILDER_SCAN_H

#include "dialects/firn/builder/Tensor.h"

namespace firn {

struct ScanOrder {
  /// Leaves each element out of its own total.
  bool isExclusive = false;
  bool isReversed = false;
};
using ScanStep = llvm::function_ref<Scalar(const Scalar &, const Scalar &)>;

Tensor scan(ScanStep step, const Scalar &identity, const Tensor &x,
            int64_t axis, ScanOrder order = {});

} // namespace firn

#endif
