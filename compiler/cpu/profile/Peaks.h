// Measures how fast this machine can compute and read.

#ifndef FIRN_COMPILER_CPU_PROFILE_PEAKS_H
#define FIRN_COMPILER_CPU_PROFILE_PEAKS_H

#include "compiler/cpu/Target.h"
#include "compiler/cpu/profile/Profile.h"

#include "mlir/IR/MLIRContext.h"

#include <map>

namespace firn::cpu {

/// Of some threads together, per second.
struct Peaks {
  struct Level {
    llvm::StringRef name;
    /// The last level holds anything.
    int64_t capacity;
    double bytes;
  };

  /// The first level that holds so many bytes.
  const Level &findLevel(double bytes) const;

  std::map<NumberFormat, double> flops;
  /// The caches from the nearest, and then memory.
  std::vector<Level> levels;
};

/// Fails if this machine lacks vector instructions that `target` has.
llvm::Error checkRunsHere(const Target &target);

/// With the instructions of `target`. It takes a few tenths of a second.
llvm::Expected<Peaks> measurePeaks(mlir::MLIRContext &context,
                                   const Target &target, unsigned threads);

} // namespace firn::cpu

#endif
