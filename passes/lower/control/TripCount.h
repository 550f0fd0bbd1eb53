// Reads a loop's condition as a bound on the number of iterations.

#ifndef FIRN_PASSES_LOWER_CONTROL_TRIPCOUNT_H
#define FIRN_PASSES_LOWER_CONTROL_TRIPCOUNT_H

#include "dialects/firn/builder/Scalar.h"

namespace firn {

struct TripCount {
  /// The condition implies that the counter is below this, which is the same
  /// in every iteration. It may be negative.
  std::optional<Index> limit;
  /// Whether the condition says no more than that.
  bool isExact = true;
};

/// Runs in the block of the condition, whose argument `counter` stands for.
TripCount findTripCount(const Scalar &condition, const Atom &counter);

} // namespace firn

#endif
