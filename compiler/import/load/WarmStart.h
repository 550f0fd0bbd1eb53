// Takes from another model's checkpoint whatever fits this one.

#ifndef FIRN_COMPILER_IMPORT_LOAD_WARMSTART_H
#define FIRN_COMPILER_IMPORT_LOAD_WARMSTART_H

#include "compiler/import/load/Sources.h"

namespace firn::importer {

struct WarmStart {
  /// All of them fit.
  Sources sources;
  /// A summary, and then a line for each thing that did not match.
  std::vector<std::string> report;
};

/// Matches every variable that is not local, by its key or else by its name.
llvm::Expected<WarmStart> matchWarmStart(const Inventory &inventory,
                                         const Checkpoint &checkpoint,
                                         const WarmStartOptions &options);

} // namespace firn::importer

#endif
