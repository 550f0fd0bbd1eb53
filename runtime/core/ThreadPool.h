// Runs the parts of a kernel on several threads.

#ifndef FIRN_RUNTIME_CORE_THREADPOOL_H
#define FIRN_RUNTIME_CORE_THREADPOOL_H

#include "firn/runtime.h"

namespace firn::rt {

/// The least work that is worth a thread, in cycles. Fetching a kernel's input
/// from another core costs several microseconds where the cores share no cache.
/// After a kernel that was spread over threads it is staying alone that pays
/// that price, so less work is enough.
inline constexpr int64_t MinCyclesPerThread = 24000;
inline constexpr int64_t MinCyclesPerThreadOnceSpread = 6000;
/// The same for a thread that is awake on a core nearby.
inline constexpr int64_t MinCyclesPerNearThread = 1200;

/// Where part `part` starts when [0, count) is cut into `parts` even ranges.
inline int64_t partStart(int64_t count, int64_t parts, int64_t part) {
  int64_t longer = count % parts;
  return count / parts * part + (part < longer ? part : longer);
}

/// How many cores the process may use.
int32_t availableCores();

/// Part i always goes to the same thread, whose cache then keeps that part's
/// weights. Threads start when first needed. One caller at a time.
class ThreadPool {
public:
  /// `threads` counts the caller.
  ThreadPool(int32_t threads, const firn_allocator &allocator)
      : allocator(allocator), capacity(threads - 1) {}

  /// Runs [0, count) as `parts` ranges, the first of them on this thread.
  /// `parts` is at least 1, and at most `count` and the number of threads.
  void run(firn_task task, void *argument, int64_t count, int64_t parts);

  /// How many threads, this one included, would take a short task at once.
  /// `cycles` is the work that is on offer: a steady stream of such work wakes
  /// the workers, and now and then has their distance measured.
  int64_t countNearThreads(int64_t cycles);

  /// Ends the threads and frees their memory.
  void stop();

private:
  struct Worker;
  void startWorkers(int64_t wanted);
  void review();

  firn_allocator allocator;
  Worker *workers = nullptr;
  int32_t started = 0, capacity;
  /// Once the system has refused a thread, the pool makes do with those it has.
  bool refused = false;
  /// How many of the first workers answered quickly when they were last asked.
  int32_t near = 0;
  /// The work since the last review, when that was, and when to measure next.
  int64_t offered = 0, reviewed = 0, nextProbe = 0;
};

/// A pool that any number of instances may use at once; null if there is no
/// memory. Whoever finds it busy does the work alone rather than wait.
firn_thread_pool *createSharedPool(int32_t threads);
void destroySharedPool(firn_thread_pool *pool);

} // namespace firn::rt

#endif
