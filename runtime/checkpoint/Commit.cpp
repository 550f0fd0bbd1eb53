// Saves a V2 checkpoint atomically, although it is two files.
//
// The index does not name its data files, but it gives their number, which is
// part of their names. So the new data is written under a number of shards that
// the old checkpoint does not have, and renaming the index switches both files
// at once. Then the same is done again with a second link to the data, which
// brings back the usual name, PREFIX.data-00000-of-00001.

#include "runtime/checkpoint/Commit.h"

#include "runtime/checkpoint/StateFile.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

namespace firn::rt::checkpoint {
namespace {

/// Saves into one folder take turns, so they can share their temporary names,
/// and what a killed one left is gone after the next.
class LockedFolder {
public:
  explicit LockedFolder(Path path) {
    for (char *slash = path.text; *slash && (slash = strchr(slash + 1, '/'));) {
      *slash = 0;
      bool exists = !mkdir(path, ACCESSPERMS) || errno == EEXIST;
      if (int reason = errno; !exists && !isFolder(path)) {
        errno = reason;
        return;
      }
      *slash = '/';
    }
    file = open(*path ? path.text : ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    while (file >= 0 && flock(file, LOCK_EX) && errno == EINTR) {
    }
  }
  LockedFolder(const LockedFolder &) = delete;
  ~LockedFolder() {
    if (file < 0)
      return;
    // Closing would not unlock it if the process has forked meanwhile.
    flock(file, LOCK_UN);
    close(file);
  }

  /// If not, errno says why.
  bool isOpen() const { return file >= 0; }

  /// Waits until the disk has the folder's names.
  void sync(Job &job) const {
    if (!job.hasFailed() && fsync(file) && errno != EINVAL)
      job.fail("cannot write the checkpoint's folder: %s", strerror(errno));
  }

private:
  int file = -1;
};

class Commit {
public:
  Commit(Job &job, const char *prefix, const LockedFolder &lock)
      : job(job), prefix(prefix), lock(lock), folder(getFolder(prefix)),
        indexPath(getIndexPath(prefix)),
        statePath("%s%s", folder.text, StateFileName), rows(job) {}

  bool run(List<Item> &items);

private:
  /// Calls `visit(name, shards)` for each of the prefix's data files.
  template <typename Visit> void listData(Visit visit) const {
    Path stem("%s.data", getFileName(prefix));
    listFolder(folder, [&](const char *name) {
      if (int shards = matchShard(name, stem))
        visit(name, shards);
    });
  }

  int chooseShards() const;
  bool readState(StateFile &state) const;
  bool switchIndex(int shards);
  void removeDataExcept(int shards) const;
  void restoreUsualName(int shards);

  Job &job;
  const char *prefix;
  const LockedFolder &lock;
  Path folder, indexPath, statePath;
  List<Row> rows;
};

} // namespace

/// The lowest number of shards that no data file of the prefix has. All but the
/// first are empty, and a shard that no entry refers to needs no file.
int Commit::chooseShards() const {
  for (int shards = 1;; ++shards) {
    bool isTaken = false;
    listData([&](const char *, int count) { isTaken |= count == shards; });
    if (!isTaken)
      return shards;
  }
}

/// False if something else has the state file's name.
bool Commit::readState(StateFile &state) const {
  firn_string text;
  return access(statePath, F_OK) ||
         (!job.map(statePath, text) && state.parse(text));
}

/// Returns whether the new index is in place, even if the job has then failed.
bool Commit::switchIndex(int shards) {
  NewFile index(job, Path("%s.firn-index.tmp", folder.text), indexPath);
  writeIndex(job, rows, shards, index);
  index.finish();
  // The name of the data must reach the disk before the index that needs it.
  lock.sync(job);
  if (!index.moveTo(indexPath))
    return false;
  lock.sync(job);
  return true;
}

void Commit::removeDataExcept(int shards) const {
  listData([&](const char *name, int count) {
    if (count != shards)
      unlink(Path("%s%s", folder.text, name));
  });
}

/// The checkpoint is whole under either name, so this may fail, as it does on
/// file systems without hard links.
void Commit::restoreUsualName(int shards) {
  Path usual = getDataPath(prefix, 0, 1);
  if (link(getDataPath(prefix, 0, shards), usual))
    return;
  if (!switchIndex(1))
    unlink(usual);
  else if (!job.hasFailed())
    removeDataExcept(1);
  job.forgetFailure();
}

bool Commit::run(List<Item> &items) {
  // All that needs room on the disk comes before the switch.
  StateFile oldState(job);
  bool mayReplaceState = readState(oldState);
  NewFile state(job, Path("%s.firn-state.tmp", folder.text), statePath);
  state.write(oldState.printWith(getFileName(prefix)));
  state.finish();
  int shards = chooseShards();
  NewFile data(job, getDataPath(prefix, 0, shards), indexPath);
  rows = writeData(job, items, data);
  if (!data.finish() || !switchIndex(shards))
    return false;
  data.keep();

  if (mayReplaceState)
    state.moveTo(statePath);
  lock.sync(job);
  if (job.hasFailed())
    return false;
  removeDataExcept(shards);
  if (shards != 1)
    restoreUsualName(shards);
  return mayReplaceState ||
         job.fail("'%s' is saved, but not listed in '%s', which is no readable "
                  "list of checkpoints\nmove that away",
                  prefix, statePath.text);
}

bool commit(Job &job, const char *prefix, List<Item> &items) {
  if (!*prefix)
    return job.fail("the checkpoint's prefix is empty");
  if (bool hasName = *getFileName(prefix); !hasName || isFolder(prefix))
    return job.fail("'%s' is a folder\ngive a prefix for the checkpoint's "
                    "files, such as '%s%smodel.ckpt'",
                    prefix, prefix, hasName ? "/" : "");
  LockedFolder lock(getFolder(prefix));
  if (!lock.isOpen())
    return job.fail("cannot open the folder of '%s': %s", prefix,
                    strerror(errno));
  return Commit(job, prefix, lock).run(items);
}

} // namespace firn::rt::checkpoint
