// A file that is written in full before anything depends on it.

#include "runtime/checkpoint/NewFile.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

namespace firn::rt::checkpoint {

NewFile::NewFile(Job &job, const Path &path, const char *model)
    : job(job), path(path), buffer(job) {
  if (job.hasFailed())
    return;
  struct stat old;
  bool hasModel = !stat(model, &old);
  mode_t mode = hasModel ? old.st_mode & ACCESSPERMS : DEFFILEMODE;
  unlink(path);
  file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  exists = file >= 0;
  if (!exists)
    fail(path);
  else if (hasModel)
    fchmod(file, mode);
}

NewFile::~NewFile() {
  if (file >= 0)
    close(file);
  if (exists)
    unlink(path);
}

void NewFile::fail(const char *name) {
  job.fail("cannot write '%s': %s", name, strerror(errno));
}

void NewFile::writeThrough(firn_string bytes) {
  for (int64_t done = 0; done < bytes.size && !job.hasFailed();) {
    ssize_t count = ::write(file, bytes.data + done, bytes.size - done);
    if (count >= 0)
      done += count;
    else if (errno != EINTR)
      fail(path);
  }
  // The disk can work on this much while the rest is being checksummed.
  constexpr int64_t Batch = 8 << 20;
  if ((written + bytes.size) / Batch > written / Batch)
    sync_file_range(file, 0, 0, SYNC_FILE_RANGE_WRITE);
  written += bytes.size;
}

void NewFile::write(firn_string bytes) {
  constexpr int64_t BufferBytes = 128 << 10;
  if (buffer.size() + bytes.size > BufferBytes) {
    writeThrough(buffer);
    buffer.truncate(0);
  }
  if (bytes.size > BufferBytes)
    writeThrough(bytes);
  else
    buffer.append(bytes);
}

bool NewFile::finish() {
  writeThrough(buffer);
  buffer.truncate(0);
  if (job.hasFailed())
    return false;
  // EINVAL is from a file system that has no such operation.
  if (fsync(file) && errno != EINVAL)
    fail(path);
  if (close(file))
    fail(path);
  file = -1;
  return !job.hasFailed();
}

bool NewFile::moveTo(const char *target) {
  if (!job.hasFailed() && rename(path, target))
    fail(target);
  exists &= job.hasFailed();
  return !job.hasFailed();
}

} // namespace firn::rt::checkpoint
