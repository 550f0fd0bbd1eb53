/* Preloaded, it makes step number FAULT_STEP of a save go wrong. With
   FAULT=kill the process dies there, half-way through if the step is a write.
   With FAULT=full that step and all later ones that need room find the disk
   full. With NO_LINKS set, the file system has no hard links. */

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int steps;

static int is_due(const char *fault) {
  return steps >= atoi(getenv("FAULT_STEP")) && !strcmp(getenv("FAULT"), fault);
}

/* Counts a step, and returns whether it fails. */
static int fails(int needs_room) {
  ++steps;
  if (is_due("kill"))
    raise(SIGKILL);
  errno = ENOSPC;
  return needs_room && is_due("full");
}

ssize_t write(int file, const void *data, size_t size) {
  if (fails(1))
    return -1;
  return syscall(SYS_write, file, data, size > 100 ? size / 2 + 50 : size);
}

int fsync(int file) { return fails(1) ? -1 : 0; }

int rename(const char *from, const char *to) {
  return fails(1) ? -1
                  : syscall(SYS_renameat2, AT_FDCWD, from, AT_FDCWD, to, 0);
}

int link(const char *from, const char *to) {
  return fails(1) || getenv("NO_LINKS")
             ? -1
             : syscall(SYS_linkat, AT_FDCWD, from, AT_FDCWD, to, 0);
}

int unlink(const char *path) {
  return fails(0) ? -1 : syscall(SYS_unlinkat, AT_FDCWD, path, 0);
}

/* Says whether the save had that many steps. */
__attribute__((destructor)) static void report(void) {
  if (!is_due(getenv("FAULT")))
    syscall(SYS_write, 1, "no fault\n", 9);
}
