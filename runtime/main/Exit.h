// How the executable gives up.

#ifndef FIRN_RUNTIME_MAIN_EXIT_H
#define FIRN_RUNTIME_MAIN_EXIT_H

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

namespace firn::rt {

enum ExitStatus { Failure = 1, WrongCommandLine = 2 };

[[noreturn, gnu::format(printf, 2, 3)]] inline void
exitWith(ExitStatus status, const char *format, ...) {
  fprintf(stderr, "%s: error: ", program_invocation_short_name);
  va_list arguments;
  va_start(arguments, format);
  vfprintf(stderr, format, arguments);
  va_end(arguments);
  fputc('\n', stderr);
  if (status == WrongCommandLine)
    fputs("  note: --help lists the options, entries, inputs and outputs\n",
          stderr);
  exit(status);
}

/// A zeroed array that lasts until the process exits.
template <typename T> T *allocateOrExit(size_t count) {
  void *array = calloc(count, sizeof(T));
  if (!array)
    exitWith(Failure, "out of memory");
  return static_cast<T *>(array);
}

} // namespace firn::rt

#endif
