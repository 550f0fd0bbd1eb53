// Runs the parts of a kernel on several threads.
//
// Each worker has a mailbox of one cache line, so a hand-off moves one line
// there and back and no two workers touch the same memory. A part that its
// worker has not started by the time the caller is free is taken back. Progress
// therefore never depends on a worker that is asleep, preempted, or lost in a
// fork, and posting needs no fence.

#include "runtime/core/ThreadPool.h"

#include "runtime/core/Clock.h"
#include "runtime/core/FloatMode.h"
#include "runtime/core/Heap.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace firn::rt {
namespace {

/// Long enough to bridge the serial kernels between two parallel ones, and
/// short enough that an idle model costs nothing.
constexpr int64_t SpinNanoseconds = 100'000;

/// A round trip to a core that shares a cache takes 100 to 200 ns, and to any
/// other 400 or more. A virtual processor may move, so the answer goes stale.
constexpr int64_t NearNanoseconds = 300, ProbeLifeNanoseconds = 4'000'000;
/// Short tasks have too few parts for more.
constexpr int32_t MaxNearWorkers = 7;
/// About 100 microseconds. Work counts as steady if this much comes in 300.
constexpr int64_t ReviewCycles = 400'000, SteadyNanoseconds = 300'000;

/// A word that threads share and can sleep on.
class Futex {
public:
  uint32_t load() const { return __atomic_load_n(&word, __ATOMIC_SEQ_CST); }
  void publish(uint32_t value) {
    __atomic_store_n(&word, value, __ATOMIC_RELEASE);
  }
  uint32_t exchange(uint32_t value) {
    return __atomic_exchange_n(&word, value, __ATOMIC_SEQ_CST);
  }
  bool change(uint32_t from, uint32_t to) {
    return __atomic_compare_exchange_n(&word, &from, to, /*weak=*/false,
                                       __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
  }
  void sleepWhile(uint32_t value) {
    while (load() == value)
      syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, nullptr);
  }
  void wake() { syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1); }

  /// Returns false if the word still holds `value` after SpinNanoseconds.
  bool spinWhile(uint32_t value) const {
    constexpr int PollsPerClockRead = 32;
    for (int64_t deadline = 0;;) {
      for (int poll = 0; poll < PollsPerClockRead; ++poll) {
        if (load() != value)
          return true;
#ifdef __x86_64__
        asm volatile("pause");
#else
        asm volatile("isb");
#endif
      }
      int64_t now = nanoseconds();
      if (!deadline)
        deadline = now + SpinNanoseconds;
      else if (now >= deadline)
        return false;
    }
  }

private:
  uint32_t word = 0;
};

} // namespace

struct ThreadPool::Worker {
  /// Awaited is Running with the caller asleep.
  enum State : uint32_t { Idle, Posted, Running, Awaited, Stopped };

  // Processors fetch lines in pairs, so neighbours are kept two lines apart.
  alignas(Alignment) Futex state;
  firn_task task;
  void *argument;
  int64_t begin, end;
  char afterMailbox[Alignment];
  /// Apart from the mailbox, so that the caller reads it from its own cache.
  alignas(Alignment) Futex asleep;
  pthread_t thread;
  char afterAsleep[Alignment];

  void work() {
    FlushDenormals mode;
    while (true) {
      if (!state.spinWhile(Idle)) {
        asleep.exchange(true);
        if (state.load() == Idle)
          asleep.sleepWhile(true);
        asleep.publish(false);
      } else if (state.change(Posted, Running)) {
        task(argument, begin, end);
        if (state.exchange(Idle) == Awaited)
          state.wake();
      } else if (state.load() == Stopped) {
        return;
      }
    }
  }

  void rouse() {
    if (asleep.load()) {
      asleep.publish(false);
      asleep.wake();
    }
  }

  void runIfUnstarted() {
    if (state.load() == Posted && state.change(Posted, Idle))
      task(argument, begin, end);
  }

  /// The mean of a few round trips, each of which is cut off if it takes long.
  int64_t timeHandOff() {
    constexpr int Trips = 8;
    task = [](void *, int64_t, int64_t) {};
    int64_t start = nanoseconds();
    for (int trip = 0; trip < Trips; ++trip) {
      state.publish(Posted);
      for (int poll = 0; poll < 4096 && state.load() == Posted;)
        ++poll;
      runIfUnstarted();
      await();
    }
    return (nanoseconds() - start) / Trips;
  }

  void await() {
    if (!state.spinWhile(Running) && state.change(Running, Awaited))
      state.sleepWhile(Awaited);
  }
};

int32_t availableCores() {
  // Room for the 8192 processors that Linux can be configured for.
  cpu_set_t cores[8192 / CPU_SETSIZE];
  if (sched_getaffinity(0, sizeof cores, cores))
    return 1;
  return CPU_COUNT_S(sizeof cores, cores);
}

[[gnu::cold, gnu::noinline]] void ThreadPool::startWorkers(int64_t wanted) {
  if (!workers)
    workers = static_cast<Worker *>(
        allocator.allocate(allocator.context, capacity * sizeof(Worker)));
  if (!workers)
    return;

  // Threads inherit the mask, and the program's signals are not for workers.
  sigset_t all, saved;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &saved);
  auto work = [](void *worker) -> void * {
    static_cast<Worker *>(worker)->work();
    return nullptr;
  };
  while (started < wanted && !refused) {
    Worker &worker = workers[started] = {};
    refused = pthread_create(&worker.thread, nullptr, work, &worker);
    started += !refused;
  }
  pthread_sigmask(SIG_SETMASK, &saved, nullptr);
}

void ThreadPool::run(firn_task task, void *argument, int64_t count,
                     int64_t parts) {
  if (parts > started + 1 && !refused)
    startWorkers(parts - 1);
  if (parts > started + 1)
    parts = started + 1;

  int64_t helpers = parts - 1;
  for (int64_t i = 0; i < helpers; ++i) {
    Worker &worker = workers[i];
    worker.task = task;
    worker.argument = argument;
    worker.begin = partStart(count, parts, i + 1);
    worker.end = partStart(count, parts, i + 2);
    worker.state.publish(Worker::Posted);
  }
  for (int64_t i = 0; i < helpers; ++i)
    workers[i].rouse();
  task(argument, 0, partStart(count, parts, 1));
  for (int64_t i = 0; i < helpers; ++i)
    workers[i].runIfUnstarted();
  for (int64_t i = 0; i < helpers; ++i)
    workers[i].await();
}

[[gnu::cold, gnu::noinline]] void ThreadPool::review() {
  int64_t now = nanoseconds();
  bool isSteady = now - reviewed < SteadyNanoseconds;
  bool isStale = now > nextProbe;
  reviewed = now;
  offered = 0;
  if (!isSteady)
    return;
  // One more than were near, so that a pool finds its reach by degrees.
  int32_t wanted = near + (isStale && near < capacity && near < MaxNearWorkers);
  if (wanted > started && !refused)
    startWorkers(wanted);
  wanted = wanted < started ? wanted : started;
  bool wereAwake = true;
  for (int32_t i = 0; i < wanted; ++i) {
    wereAwake &= !workers[i].asleep.load();
    workers[i].rouse();
  }
  if (!isStale || !wereAwake)
    return;
  for (near = 0;
       near < wanted && workers[near].timeHandOff() < NearNanoseconds;)
    ++near;
  nextProbe = now + ProbeLifeNanoseconds;
}

int64_t ThreadPool::countNearThreads(int64_t cycles) {
  offered += cycles;
  // A worker that has been woken for a probe must not fall asleep before it.
  if (offered >= (reviewed > nextProbe ? ReviewCycles / 4 : ReviewCycles))
    review();
  int32_t awake = 0;
  while (awake < near && !workers[awake].asleep.load())
    ++awake;
  return 1 + awake;
}

void ThreadPool::stop() {
  for (int32_t i = 0; i < started; ++i) {
    workers[i].state.exchange(Worker::Stopped);
    workers[i].rouse();
  }
  for (int32_t i = 0; i < started; ++i)
    pthread_join(workers[i].thread, nullptr);
  if (workers)
    allocator.release(allocator.context, workers, capacity * sizeof(Worker));
  workers = nullptr;
  started = near = 0;
}

namespace {
struct SharedPool {
  firn_thread_pool interface;
  ThreadPool threads;
  Futex busy;

  static void run(void *context, firn_task task, void *argument,
                  int64_t count) {
    auto &pool = *static_cast<SharedPool *>(context);
    if (count < 2 || !pool.busy.change(false, true))
      return task(argument, 0, count);
    int64_t threads = pool.interface.threads;
    pool.threads.run(task, argument, count, count < threads ? count : threads);
    pool.busy.publish(false);
  }
};
} // namespace

firn_thread_pool *createSharedPool(int32_t threads) {
  auto *pool = static_cast<SharedPool *>(allocateAligned(sizeof(SharedPool)));
  if (!pool)
    return nullptr;
  if (!threads)
    threads = availableCores();
  *pool = {{pool, threads, SharedPool::run}, ThreadPool(threads, Heap)};
  return &pool->interface;
}

void destroySharedPool(firn_thread_pool *pool) {
  auto *shared = static_cast<SharedPool *>(pool->context);
  shared->threads.stop();
  free(shared);
}

} // namespace firn::rt
