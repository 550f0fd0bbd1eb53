// The attributes that tell what a model's checkpoints are made of, beyond the
// keys of its variables.

#ifndef FIRN_DIALECTS_FIRN_SAVEDSTATE_H
#define FIRN_DIALECTS_FIRN_SAVEDSTATE_H

#include "llvm/ADT/StringRef.h"

namespace firn {

/// On a module that lacks some of its saver's variables, since no entry changes
/// any: it can restore a checkpoint, but not save one.
inline constexpr llvm::StringLiteral restoreOnlyAttr = "firn.restore_only";

/// On a module: for each table of the saver that is used, a dictionary with its
/// resource's `name` and the checkpoint's keys for its `keys` and `values`.
/// Lowering adds the `image` of the empty table.
inline constexpr llvm::StringLiteral savedTablesAttr = "firn.saved_tables";

} // namespace firn

#endif
