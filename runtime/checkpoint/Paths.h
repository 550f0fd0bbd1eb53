// The names of a checkpoint's files.

#ifndef FIRN_RUNTIME_CHECKPOINT_PATHS_H
#define FIRN_RUNTIME_CHECKPOINT_PATHS_H

#include <dirent.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

namespace firn::rt::checkpoint {

/// One that is cut off here is still too long for the system to accept.
struct Path {
  Path() { text[0] = 0; }
  [[gnu::format(printf, 2, 3)]] explicit Path(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
  }
  operator const char *() const { return text; }

  char text[PATH_MAX + 1];
};

inline const char *getFileName(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

/// Empty or ending in a slash, so that a file's name can follow.
inline Path getFolder(const char *path) {
  return Path("%.*s", static_cast<int>(getFileName(path) - path), path);
}

inline bool isFile(const char *path) {
  struct stat status;
  return !stat(path, &status) && S_ISREG(status.st_mode);
}

inline bool isFolder(const char *path) {
  struct stat status;
  return !stat(path, &status) && S_ISDIR(status.st_mode);
}

/// Calls `visit(name)` for everything in a folder as getFolder gives it.
template <typename Visit> void listFolder(const char *folder, Visit visit) {
  if (DIR *listing = opendir(*folder ? folder : ".")) {
    while (const dirent *entry = readdir(listing))
      visit(entry->d_name);
    closedir(listing);
  }
}

inline Path getIndexPath(const char *prefix) {
  return Path("%s.index", prefix);
}

inline Path getDataPath(const char *prefix, int shard, int shards) {
  return Path("%s.data-%05d-of-%05d", prefix, shard, shards);
}

inline constexpr size_t ShardSuffixLength = sizeof "-00000-of-00001" - 1;

/// For "-00002-of-00004", 4; the first number may be a pattern of question
/// marks. For any other text, 0.
inline int parseShardSuffix(const char *text) {
  if (strlen(text) != ShardSuffixLength || *text != '-' ||
      strspn(text + 1, "0123456789?") != 5 || strncmp(text + 6, "-of-", 4) != 0)
    return 0;
  int shards = 0;
  for (const char *digit = text + 10; *digit; ++digit) {
    if (*digit < '0' || *digit > '9')
      return 0;
    shards = shards * 10 + (*digit - '0');
  }
  return shards;
}

/// The number of shards if `name` is `stem` and a shard's suffix, or 0.
inline int matchShard(const char *name, const char *stem) {
  size_t length = strlen(stem);
  return strncmp(name, stem, length) ? 0 : parseShardSuffix(name + length);
}

} // namespace firn::rt::checkpoint

#endif
