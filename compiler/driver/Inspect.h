// Describes a model: all that `firn inspect` does.

#ifndef FIRN_COMPILER_DRIVER_INSPECT_H
#define FIRN_COMPILER_DRIVER_INSPECT_H

#include "compiler/import/load/LoadOptions.h"

#include "llvm/Support/LogicalResult.h"
#include "llvm/Support/raw_ostream.h"

namespace firn {

struct InspectOptions {
  std::string model;
  LoadOptions load;
  bool json = false;
};

/// Fails only if the model cannot be read, and says so on standard error.
llvm::LogicalResult inspect(const InspectOptions &options,
                            llvm::raw_ostream &out);

} // namespace firn

#endif
