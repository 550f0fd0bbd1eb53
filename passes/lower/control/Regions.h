// Branches and loops over tensors and handles. They also carry the states of
// the resources that they change.

#ifndef FIRN_PASSES_LOWER_CONTROL_REGIONS_H
#define FIRN_PASSES_LOWER_CONTROL_REGIONS_H

#include "passes/lower/Node.h"

namespace firn {

/// Builds only the side that is taken, if that is known. What both sides agree
/// on stays known. Gives nothing if the builder has failed.
Tensors branch(const Scalar &condition, llvm::function_ref<Tensors()> then,
               llvm::function_ref<Tensors()> otherwise);

/// What has been found to change in a loop. A loop inside another is built
/// again with each attempt at the outer one; going on from its history keeps
/// the attempts from multiplying.
struct LoopHistory {
  /// How a number moves from one iteration to the next. `Up` and `Down` are
  /// steps of 1.
  enum Trend : uint8_t { Same, Up, Down, Varies };

  /// Of one part of a carried value.
  struct Course {
    bool changes = false;
    llvm::SmallVector<Trend> sizes, elements;
    /// Sizes that vary stay equal if they start equal and are of one group.
    llvm::SmallVector<unsigned> groups;
  };

  Tensors layouts;
  std::vector<std::vector<Course>> courses;
  bool conditionHasEffects = false;
};

struct Loop {
  llvm::function_ref<Scalar(llvm::ArrayRef<Tensor>)> condition;
  llvm::function_ref<Tensors(llvm::ArrayRef<Tensor>)> body;
};

/// Starts from the guess that nothing changes, and builds the loop again until
/// the body confirms the guess. Counters become one index that counts from 0,
/// and conditions on them one comparison with a limit.
Tensors repeat(llvm::ArrayRef<Tensor> inits, Loop loop, LoopHistory &history);

/// `x` after `step` has been applied for each index below `count`.
Tensor repeat(const Index &count, const Tensor &x,
              llvm::function_ref<Tensor(const Index &, const Tensor &)> step);

inline Tensor fromSize(const Index &size) {
  return fromScalar(Scalar(size).as(dtype::int64()));
}

} // namespace firn

#endif
