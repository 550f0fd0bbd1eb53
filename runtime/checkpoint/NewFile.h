// A file that is written in full before anything depends on it.

#ifndef FIRN_RUNTIME_CHECKPOINT_NEWFILE_H
#define FIRN_RUNTIME_CHECKPOINT_NEWFILE_H

#include "runtime/checkpoint/Job.h"
#include "runtime/checkpoint/Paths.h"

namespace firn::rt::checkpoint {

/// It is removed again unless it is kept. Once the job has failed, for whatever
/// reason, nothing more is done to it.
class NewFile {
public:
  /// Takes the place of what a killed save left at `path`, and gets the
  /// permissions of the file `model` if there is one.
  NewFile(Job &job, const Path &path, const char *model);
  NewFile(const NewFile &) = delete;
  ~NewFile();

  void write(firn_string bytes);
  int64_t size() const { return written + buffer.size(); }

  /// Closes it once the disk has it.
  bool finish();
  /// Replaces `target` in one step, and keeps it.
  bool moveTo(const char *target);
  void keep() { exists = false; }

private:
  void writeThrough(firn_string bytes);
  void fail(const char *path);

  Job &job;
  Path path;
  int file = -1;
  bool exists = false;
  int64_t written = 0;
  Bytes buffer;
};

} // namespace firn::rt::checkpoint

#endif
