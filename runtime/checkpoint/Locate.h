// Finds the checkpoint that a user means by a path.

#ifndef FIRN_RUNTIME_CHECKPOINT_LOCATE_H
#define FIRN_RUNTIME_CHECKPOINT_LOCATE_H

#include "runtime/checkpoint/Job.h"
#include "runtime/checkpoint/Paths.h"

namespace firn::rt::checkpoint {

struct Location {
  Path prefix;
  bool isV1 = false;
  /// Of a V1 checkpoint; 0 if the prefix itself is its one file.
  int shards = 0;
};

/// `path` is a prefix, any file of the checkpoint, a state file, or a folder.
/// What a state file names is looked for in its own folder and nowhere else.
bool locate(Job &job, const char *path, Location &location);

} // namespace firn::rt::checkpoint

#endif
