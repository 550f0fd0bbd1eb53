// Finds the paths that match a pattern. libc's `glob` would pass over hidden
// folders, and spell the paths otherwise than TensorFlow.

#include "runtime/core/Growing.h"
#include "runtime/text/Arena.h"
#include "runtime/text/FilePath.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <unistd.h>

using namespace firn::rt;

namespace {
struct Finder {
  void find(Text pattern);
  /// Adds the entries of a folder that match, each followed by `suffix`.
  void addEntries(Text folder, const char *pattern, Text suffix);

  firn_instance *instance;
  const char *node;
  Growing<Text> paths = {instance, node};
};
} // namespace

void Finder::addEntries(Text folder, const char *pattern, Text suffix) {
  FilePath path;
  if (firn_rt_failed(instance) || !path.set(folder))
    return;
  DIR *entries = opendir(path.text);
  if (!entries) {
    if (errno == ENOMEM || errno == EMFILE || errno == ENFILE)
      failInNode(instance, FIRN_NODE_FAILED, node, "cannot list '%s': %s",
                 path.text, strerror(errno));
    return;
  }
  TextWriter writer(instance, node);
  while (const dirent *entry = readdir(entries)) {
    const char *name = entry->d_name;
    if (!strcmp(name, ".") || !strcmp(name, "..") || fnmatch(pattern, name, 0))
      continue;
    writer.write(folder);
    writer.write(toText(name));
    writer.write(suffix);
    paths.push(writer.finish());
  }
  closedir(entries);
}

void Finder::find(Text pattern) {
  FilePath local;
  if (!local.set(pattern))
    return;
  char *part = strpbrk(local.text, "*?[\\");
  if (!part) {
    if (access(local.text, F_OK) == 0)
      paths.push(pattern);
    return;
  }
  while (part != local.text && part[-1] != '/')
    --part;
  // TensorFlow finds nothing after a doubled slash.
  if (part - local.text > 1 && part[-2] == '/')
    return;
  Text start = {pattern.data, pattern.size - toText(part).size};

  // Each part of the pattern replaces the folders so far by their entries.
  int64_t first = paths.size();
  paths.push(start.size ? start : literal("./"));
  for (char *next; *part && !firn_rt_failed(instance); part = next) {
    if (*(next = strchrnul(part, '/')))
      *next++ = 0;
    int64_t last = paths.size();
    for (int64_t i = first; i < last; ++i)
      addEntries(paths[i], part, *next ? literal("/") : Text{});
    int64_t count = paths.size() - last;
    memmove(paths.begin() + first, paths.begin() + last, count * sizeof(Text));
    paths.truncate(first + count);
  }
}

static int compareBytes(const void *left, const void *right) {
  return compare(*static_cast<const Text *>(left),
                 *static_cast<const Text *>(right));
}

/// The paths that match any of the patterns, sorted by their bytes.
extern "C" void firn_rt_matching_files(firn_instance *instance,
                                       const char *node, const Text *patterns,
                                       int64_t count, SizedResult *results) {
  Finder finder = {instance, node};
  for (int64_t i = 0; i < count; ++i)
    finder.find(patterns[i]);
  Growing<Text> &paths = finder.paths;
  if (paths.size() && !firn_rt_failed(instance))
    qsort(paths.begin(), paths.size(), sizeof(Text), compareBytes);
  results[0] = paths.release();
}
