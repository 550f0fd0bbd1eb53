// Decides which nests run together in strips, and in how many.

#ifndef FIRN_COMPILER_CPU_STRIPS_CHAINS_H
#define FIRN_COMPILER_CPU_STRIPS_CHAINS_H

#include "compiler/cpu/strips/Slices.h"

namespace firn::cpu {

struct Chain {
  /// The loop over strips, which the slices depend on.
  const Atom *strip;
  /// From last to first. Nothing outside reads any result but the last nest's.
  std::vector<Slice> slices;
  /// The estimate of the cycles saved.
  double gain = 0;
};

/// Visits the chains of one block from last to first. No two share a nest.
/// `visit` may add ops, but erase none.
void forEachChain(mlir::Block &block,
                  const llvm::DenseSet<mlir::Value> &constants,
                  const Target &target,
                  llvm::function_ref<void(const Chain &)> visit);

} // namespace firn::cpu

#endif
