// Tells an optimiser's own variables from a model's.

#ifndef FIRN_COMPILER_CHECKPOINT_OPTIMIZERSLOTS_H
#define FIRN_COMPILER_CHECKPOINT_OPTIMIZERSLOTS_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"

namespace firn {

/// Whether `key` is a slot (`w/Adam_1`, `w/.OPTIMIZER_SLOT/...`) or other state
/// of an optimiser (`beta1_power`, `optimizer/iter/...`). `exists` says which
/// keys stand beside it: `w/Momentum` is a slot only if there is a `w`.
bool isOptimizerSlot(llvm::StringRef key,
                     llvm::function_ref<bool(llvm::StringRef)> exists);

} // namespace firn

#endif
