// Tests the pool behind firn_rt_alloc.

#include "test/runtime/Fixtures.h"

#include <cstring>
#include <vector>

using namespace firn::rt;

namespace {

struct BufferPoolTest : testing::Test {
  CountingAllocator heap;
  BufferPool pool{heap.interface};
  ~BufferPoolTest() override { pool.clear(); }
};

TEST_F(BufferPoolTest, BuffersAreAlignedAndFitTheirSize) {
  for (size_t bytes : {0, 1, 256, 257, 320, 321, 511, 512, 513, 3 << 20}) {
    pool.clear();
    void *buffer = pool.take(bytes);
    ASSERT_NE(buffer, nullptr);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(buffer) % 64, 0u);
    EXPECT_GE(heap.held, bytes + 64);
    EXPECT_LE(heap.held, bytes * 5 / 4 + 320);
    memset(buffer, 1, bytes);
  }
}

TEST_F(BufferPoolTest, ReusesTheLastFreedFirst) {
  void *first = pool.take(1000), *second = pool.take(1000);
  pool.free(second);
  pool.free(first);
  EXPECT_EQ(pool.take(1000), first);
  EXPECT_EQ(pool.take(1000), second);
}

TEST_F(BufferPoolTest, ARepeatedCallDoesNotAllocate) {
  auto call = [&] {
    pool.startCall();
    std::vector<void *> buffers;
    for (int i = 0; i < 5000; ++i)
      buffers.push_back(pool.take(i * 37 % 4000));
    for (int i = 0; i < 5000; i += 3)
      pool.free(buffers[i]);
    return heap.allocations;
  };
  size_t warm = call();
  EXPECT_EQ(call(), warm);
}

TEST_F(BufferPoolTest, AMixOfSizesSettles) {
  auto round = [&] {
    for (int batch = 1; batch <= 64; ++batch) {
      pool.startCall();
      pool.take(batch * 1000);
      pool.take(batch * 3000);
    }
    return heap.allocations;
  };
  round();
  size_t warm = round();
  EXPECT_EQ(round(), warm);
}

TEST_F(BufferPoolTest, GrowingSizesLeaveNoTrail) {
  for (size_t bytes = 1000; bytes < 4'000'000; bytes += 1000) {
    pool.startCall();
    pool.take(bytes);
    ASSERT_LE(heap.held, 2 * bytes);
  }
}

TEST_F(BufferPoolTest, GivesUpIdleBuffersWhenMemoryRunsOut) {
  heap.limit = 100'000;
  pool.free(pool.take(60'000));
  EXPECT_NE(pool.take(80'000), nullptr);
  EXPECT_EQ(pool.take(80'000), nullptr);
  EXPECT_EQ(pool.take(INT64_MAX), nullptr);
  EXPECT_NE(pool.take(1000), nullptr);
}

} // namespace
