// The file named `checkpoint`, which lists the checkpoints of its folder.

#ifndef FIRN_RUNTIME_CHECKPOINT_STATEFILE_H
#define FIRN_RUNTIME_CHECKPOINT_STATEFILE_H

#include "runtime/checkpoint/Job.h"

namespace firn::rt::checkpoint {

inline constexpr const char *StateFileName = "checkpoint";

class StateFile {
public:
  explicit StateFile(Job &job) : job(job), paths(job), times(job) {}

  /// Returns whether `text` is a state file. That does not fail the job.
  bool parse(firn_string text);

  /// As it is written; empty if there is none.
  firn_string getLatest() const { return latest; }

  /// The text once the checkpoint `name`, in the same folder, is the latest.
  Bytes printWith(const char *name) const;

private:
  bool add(firn_string field, firn_string value);

  Job &job;
  firn_string latest = {}, lastPreservedTime = {};
  List<firn_string> paths, times;
};

} // namespace firn::rt::checkpoint

#endif
