// What an instance keeps between calls: variables and other objects.

#include "runtime/core/OwnedObjects.h"
#include "test/runtime/Fixtures.h"

#include <string_view>

using namespace firn::rt;

namespace {

constexpr int64_t Unknown[] = {-1};
constexpr firn_rt_variable Infos[] = {
    {.name = "log",
     .dtype = FIRN_INT32,
     .rank = 1,
     .shape = Unknown,
     .offset = -1},
    {.name = "word", .dtype = FIRN_STRING, .offset = -1}};
constexpr VariableTable Table = {2, Infos, 0};

struct VariablesTest : testing::Test {
  VariablesTest() { EXPECT_TRUE(createVariables(instance, Table)); }

  void assignNumbers(std::initializer_list<int32_t> values) {
    int64_t size = std::ssize(values);
    firn_rt_variable_assign(instance, "node", 0, &size, values.begin());
  }
  void assignWord(std::string_view text) {
    firn_string word{text.data(), std::ssize(text)};
    firn_rt_variable_assign(instance, "node", 1, nullptr, &word);
  }
  template <typename T> T getFirst(int64_t number) {
    return *static_cast<T *>(firn_rt_variable_data(instance, number));
  }

  CountingAllocator allocator;
  Instance instance{{.allocator = &allocator.interface}};
};

TEST_F(VariablesTest, AShorterValueReusesTheBlock) {
  EXPECT_FALSE(firn_rt_variable_is_initialized(instance, 0));
  assignNumbers({1, 2, 3});
  size_t allocations = allocator.allocations;
  assignNumbers({7});
  EXPECT_EQ(allocator.allocations, allocations);
  EXPECT_EQ(firn_rt_variable_size(instance, 0, 0), 1);
  EXPECT_EQ(getFirst<int32_t>(0), 7);
}

TEST_F(VariablesTest, WithoutMemoryTheOldValueStays) {
  assignNumbers({1});
  allocator.limit = allocator.held;
  assignNumbers({2, 3});
  EXPECT_EQ(firn_rt_failed(instance), FIRN_OUT_OF_MEMORY);
  EXPECT_EQ(firn_rt_variable_size(instance, 0, 0), 1);
  EXPECT_EQ(getFirst<int32_t>(0), 1);
}

TEST_F(VariablesTest, OldStringsLastUntilTheNextCall) {
  assignWord("first");
  size_t held = allocator.held;
  auto old = getFirst<firn_string>(1);
  assignWord("other");
  EXPECT_EQ(std::string_view(old.data, old.size), "first");
  instance.call([](firn_instance *, const firn_tensor *, firn_tensor *) {});
  EXPECT_EQ(allocator.held, held);
}

struct Counter {
  void clear(const firn_allocator &) const { ++*ends; }
  int *ends;
};

TEST(OwnedObjectsTest, StayInPlaceAndEndWithTheInstance) {
  CountingAllocator allocator;
  int ends = 0;
  {
    Instance instance({.allocator = &allocator.interface});
    EXPECT_EQ(findObject<Counter>(instance, 0), nullptr);
    auto *first = getObject<Counter>(instance, "node", 0);
    first->ends = getObject<Counter>(instance, "node", 90)->ends = &ends;
    EXPECT_EQ(getObject<Counter>(instance, "node", 0), first);
    destroyObject(instance, 0);
    EXPECT_EQ(ends, 1);
  }
  EXPECT_EQ(ends, 2);
}

} // namespace
