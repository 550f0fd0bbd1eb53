// Saves a V2 checkpoint atomically.

#ifndef FIRN_RUNTIME_CHECKPOINT_COMMIT_H
#define FIRN_RUNTIME_CHECKPOINT_COMMIT_H

#include "runtime/checkpoint/WriteV2.h"

namespace firn::rt::checkpoint {

/// Saves `items` under `prefix`, making its folder if need be, and names it as
/// the latest in the folder's state file. At every moment, and after a failure
/// or a crash, the prefix holds the old checkpoint or the new one, whole.
bool commit(Job &job, const char *prefix, List<Item> &items);

} // namespace firn::rt::checkpoint

#endif
