// The counters that random ops keep in an instance.

#include "runtime/core/CounterTable.h"

#include "test/runtime/Fixtures.h"

using namespace firn::rt;

TEST(CounterTable, KeepsCollidingCountersApartAsItGrows) {
  CountingAllocator memory;
  CounterTable table;
  for (uint64_t i = 1; i <= 100; ++i)
    *table.find(i << 32, memory.interface) += i;
  size_t allocations = memory.allocations;
  for (uint64_t i = 1; i <= 100; ++i)
    EXPECT_EQ(*table.find(i << 32, memory.interface), i);
  EXPECT_EQ(memory.allocations, allocations);
  table.clear(memory.interface);
}

TEST(CounterTable, SurvivesALackOfMemory) {
  CountingAllocator memory;
  CounterTable table;
  *table.find(1, memory.interface) = 7;
  memory.limit = memory.held;
  uint64_t key = 2;
  while (key < 1000 && table.find(key, memory.interface))
    ++key;
  EXPECT_LT(key, 1000u);
  EXPECT_EQ(*table.find(1, memory.interface), 7u);
  table.clear(memory.interface);
}
