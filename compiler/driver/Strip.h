// Writes a pruned or frozen model: all that `firn strip` does.

#ifndef FIRN_COMPILER_DRIVER_STRIP_H
#define FIRN_COMPILER_DRIVER_STRIP_H

#include "compiler/driver/Options.h"

#include "llvm/Support/LogicalResult.h"

#include <optional>

namespace firn {

enum class StripKind : uint8_t { Graph, GraphText, MetaGraph, SavedModel };

struct StripOptions {
  std::string model;
  /// A SavedModel's folder must be new or empty.
  std::string output;
  /// None for the model's own kind.
  std::optional<StripKind> emit;
  /// With none, the model's own entries are kept.
  std::vector<Entry> entries;
  LoadOptions load;
  bool freeze = false;
};

/// Prints its errors to standard error. A failure leaves an older output whole.
llvm::LogicalResult strip(const StripOptions &options);

} // namespace firn

#endif
