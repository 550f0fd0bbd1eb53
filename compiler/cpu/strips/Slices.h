// The part of a loop nest that one strip runs, and what that part reads.

#ifndef FIRN_COMPILER_CPU_STRIPS_SLICES_H
#define FIRN_COMPILER_CPU_STRIPS_SLICES_H

#include "compiler/cpu/Target.h"
#include "dialects/firn/IndexAnalysis.h"

namespace firn::cpu {

/// What deciding on strips needs to know of a normalised nest.
struct Nest {
  Nest(UpdateOp update, IndexAnalysis &indices, const Target &target);

  UpdateOp update;
  llvm::SmallVector<const Atom *> loops;
  llvm::SmallVector<std::pair<LoadOp, Index>> loads;
  llvm::SmallVector<Index> stores;
  /// How many outer loops may be cut, and how many of those are outside
  /// register tiles, so that their indices need not step evenly.
  unsigned cuttable = 0, outsideTiles = 0;
  bool hasHoistedCode = false, isContraction = false;
  /// Here and below, a run-time size counts as 1.
  double cycles = 0;
};

/// `length` points from `first` on, of the nest's first `depth` loops taken as
/// one.
struct Slice {
  /// None if the nest cannot be cut so.
  static std::optional<Slice> get(const Nest &nest,
                                  llvm::ArrayRef<const Atom *> loops,
                                  unsigned depth, const Index &first,
                                  int64_t length, AtomTable &atoms);

  const Nest *nest;
  /// In their new order.
  llvm::SmallVector<const Atom *> loops;
  unsigned depth;
  Index first;
  /// The loop over the points, and the indices that it gives the cut loops.
  const Atom *point;
  Index::Substitution outer;
  /// The slice's share of the nest.
  double share;
  /// The part of the result that it writes, if that is scratch memory.
  Index firstElement;
  int64_t elements = 0;
};

/// Elements [base + min, base + max] of a tensor, where `base` depends on the
/// strip alone.
struct Span {
  Index base;
  Bounds bounds;
};

/// What a load at `offset` reads; none if there are no bounds to that.
std::optional<Span> findSpan(const Slice &slice, const Index &offset,
                             const Atom &strip);

/// The least slice of `producer` that writes all of `span`.
std::optional<Slice> findSliceFor(const Nest &producer, const Span &span,
                                  AtomTable &atoms);

} // namespace firn::cpu

#endif
