// The path of a file that a graph names at run time.

#ifndef FIRN_RUNTIME_TEXT_FILEPATH_H
#define FIRN_RUNTIME_TEXT_FILEPATH_H

#include "runtime/core/Text.h"

#include <limits.h>

namespace firn::rt {

struct FilePath {
  /// Takes a local path, with or without TensorFlow's "file://". False if it is
  /// too long or holds a zero byte.
  bool set(Text name) {
    if (Text scheme = literal("file://"); startsWith(name, scheme))
      name = dropFront(name, scheme.size);
    if (name.size >= PATH_MAX)
      return false;
    *copyTo(text, name) = 0;
    return toText(text).size == name.size;
  }

  char text[PATH_MAX];
};

} // namespace firn::rt

#endif
