// Tests the threads behind firn_rt_parallel.

#include "test/runtime/Fixtures.h"

#include "runtime/core/FloatMode.h"

#include <barrier>
#include <cfenv>
#include <thread>
#include <vector>

using namespace firn::rt;
using namespace std::chrono_literals;

namespace {

constexpr int64_t Heavy = 1'000'000'000;

template <typename Body>
void parallel(firn_instance *instance, int64_t count, int64_t cycles,
              Body body) {
  auto kernel = [](void *body, int64_t begin, int64_t end) {
    (*static_cast<Body *>(body))(begin, end);
  };
  firn::FlushDenormals mode;
  firn_rt_parallel(instance, kernel, &body, count, cycles);
}

void expectEachTaskRunsOnce(firn_instance *instance, int64_t count) {
  std::vector<int> runs(count);
  parallel(instance, count, Heavy, [&](int64_t begin, int64_t end) {
    EXPECT_LT(begin, end);
    EXPECT_TRUE(flushesDenormals());
    for (int64_t i = begin; i < end; ++i)
      ++runs[i];
  });
  EXPECT_EQ(runs, std::vector<int>(count, 1));
}

TEST(ThreadPoolTest, RunsEachTaskOnce) {
  for (int32_t threads : {1, 2, 3, 64}) {
    Instance instance({.threads = threads});
    for (int64_t count = 0; count < 200; ++count)
      expectEachTaskRunsOnce(instance, count);
  }
}

TEST(ThreadPoolTest, SmallWorkStartsNoThreads) {
  CountingAllocator heap;
  Instance instance({.threads = 4, .allocator = &heap.interface});
  size_t before = heap.allocations;
  int64_t done = 0;
  parallel(instance, 100, 2 * MinCyclesPerThread - 1,
           [&](int64_t begin, int64_t end) { done = end - begin; });
  EXPECT_EQ(done, 100);
  EXPECT_EQ(heap.allocations, before);
}

TEST(ThreadPoolTest, WakesSleepersAndWaitsForStragglers) {
  Instance instance({.threads = 4});
  auto caller = std::this_thread::get_id();
  for (int round = 0; round < 5; ++round) {
    std::barrier allRunning(4);
    std::vector<int> done(4);
    parallel(instance, 4, Heavy, [&](int64_t part, int64_t) {
      allRunning.arrive_and_wait();
      EXPECT_EQ(std::this_thread::get_id() == caller, part == 0);
      EXPECT_TRUE(flushesDenormals());
      std::this_thread::sleep_for(part * 1ms);
      done[part] = 1;
    });
    EXPECT_EQ(done, std::vector<int>(4, 1));
    std::this_thread::sleep_for(5ms);
  }
}

TEST(ThreadPoolTest, WorksAloneWithoutMemoryForWorkers) {
  CountingAllocator heap;
  Instance instance({.threads = 4, .allocator = &heap.interface});
  heap.limit = heap.held;
  expectEachTaskRunsOnce(instance, 10);
}

TEST(ThreadPoolTest, InstancesShareAPool) {
  firn_thread_pool *pool = createSharedPool(3);
  std::vector<std::jthread> callers;
  for (int i = 0; i < 4; ++i)
    callers.emplace_back([pool] {
      Instance instance({.pool = pool});
      for (int64_t count = 0; count < 500; ++count)
        expectEachTaskRunsOnce(instance, count);
    });
  callers.clear();
  destroySharedPool(pool);
}

TEST(ThreadPoolTest, ABusySharedPoolRunsInline) {
  firn_thread_pool *pool = createSharedPool(2);
  {
    Instance outer({.pool = pool}), inner({.pool = pool});
    int64_t done = 0;
    parallel(outer, 2, Heavy, [&](int64_t part, int64_t) {
      if (part == 0)
        parallel(inner, 10, Heavy,
                 [&](int64_t begin, int64_t end) { done = end - begin; });
    });
    EXPECT_EQ(done, 10);
  }
  destroySharedPool(pool);
}

TEST(ThreadPoolTest, RestoresTheModeOfAUsersThreads) {
  auto run = [](void *, firn_task task, void *argument, int64_t count) {
    EXPECT_EQ(count, 3);
    for (int64_t i = 0; i < count; ++i)
      std::jthread([=] {
        fesetenv(FE_DFL_ENV);
        task(argument, i, i + 1);
        EXPECT_FALSE(flushesDenormals());
      });
  };
  firn_thread_pool pool = {nullptr, 3, run};
  expectEachTaskRunsOnce(Instance({.threads = 8, .pool = &pool}), 10);
}

} // namespace
