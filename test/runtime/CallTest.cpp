// Tests instances and what surrounds a call.

#include "test/runtime/Fixtures.h"

using namespace firn::rt;

namespace {

void doNothing(firn_instance *, const firn_tensor *, firn_tensor *) {}

struct CallTest : testing::Test {
  static constexpr int64_t InputShape[] = {-1, 3}, OutputShape[] = {2, 5};
  firn_tensor_info x = {"x", FIRN_FLOAT32, 2, InputShape};
  firn_tensor_info y = {"y", FIRN_FLOAT32, 2, OutputShape};
  float data[10];
  firn_tensor output = {data};
  Instance instance;

  std::string call(const firn_tensor &input) {
    firn_status status =
        callEntry(instance, {"main", 1, 1, &x, &y}, doNothing, &input, &output);
    std::string error = lastError(instance);
    EXPECT_EQ(status, error.empty() ? FIRN_OK : FIRN_INVALID_ARGUMENT);
    return error;
  }
};

TEST_F(CallTest, FillsInStaticSizes) {
  EXPECT_EQ(call({data, 2, {1, 3}}), "");
  EXPECT_EQ(output.rank, 2);
  EXPECT_EQ(output.shape[0], 2);
  EXPECT_EQ(output.shape[1], 5);
}

TEST_F(CallTest, RefusesWrongShapes) {
  EXPECT_EQ(call({data, 1, {3}}),
            "input 'x' has shape [3], but the model takes shape [?,3]");
  EXPECT_EQ(call({data, 2, {1, 4}}),
            "input 'x' has shape [1,4], but the model takes shape [?,3]");
  EXPECT_EQ(call({data, 99}),
            "input 'x' has rank 99, but the model takes shape [?,3]");
  EXPECT_EQ(call({data, 2, {-1, 3}}),
            "input 'x' has shape [-1,3], which is negative or too large");
  EXPECT_NE(call({data, 2, {INT64_MAX / 8, 3}}), "");
}

TEST_F(CallTest, OnlyEmptyTensorsMayBeNull) {
  EXPECT_EQ(call({nullptr, 2, {1, 3}}), "input 'x' is a null pointer");
  EXPECT_EQ(call({nullptr, 2, {0, 3}}), "");
  output.data = nullptr;
  EXPECT_EQ(call({data, 2, {1, 3}}), "output 'y' is a null pointer");
}

TEST_F(CallTest, KeepsTheFirstFailureUntilTheNextCall) {
  EXPECT_EQ(instance.call([](firn_instance *self, auto *, auto *) {
    int64_t values[] = {-7, 4};
    EXPECT_FALSE(firn_rt_failed(self));
    firn_rt_fail(self, "%s{}", "index {} is not in [0, {})", values);
    firn_rt_fail(self, "later", "ignored", nullptr);
    EXPECT_TRUE(firn_rt_failed(self));
  }),
            FIRN_NODE_FAILED);
  EXPECT_STREQ(lastError(instance), "%s{}: index -7 is not in [0, 4)");
  EXPECT_EQ(instance.call(doNothing), FIRN_OK);
  EXPECT_STREQ(lastError(instance), "");
}

TEST_F(CallTest, FlushesDenormalsOnlyDuringTheCall) {
  instance.call([](auto...) { EXPECT_TRUE(flushesDenormals()); });
  EXPECT_FALSE(flushesDenormals());
}

TEST(InstanceTest, SurvivesAFailedAllocation) {
  CountingAllocator heap;
  Instance instance({.allocator = &heap.interface});
  firn_rt_entry allocate = [](firn_instance *self, auto *, auto *) {
    firn_rt_alloc(self, "big", 5000);
  };
  heap.limit = heap.held;
  EXPECT_EQ(instance.call(allocate), FIRN_OUT_OF_MEMORY);
  EXPECT_STREQ(lastError(instance),
               "big: out of memory for a buffer of 5000 bytes");
  // Room for one buffer: each call must get back that of the last.
  heap.limit += 6000;
  EXPECT_EQ(instance.call(allocate), FIRN_OK);
  EXPECT_EQ(instance.call(allocate), FIRN_OK);
}

TEST(InstanceTest, AFailedCreationLeavesNothing) {
  CountingAllocator heap{.limit = 100'000};
  firn_options options = {.allocator = &heap.interface};
  firn_instance *instance;
  EXPECT_EQ(createInstance(200'000, &options, &instance), FIRN_OUT_OF_MEMORY);
  EXPECT_EQ(instance, nullptr);
  options.threads = -1;
  EXPECT_EQ(createInstance(0, &options, &instance), FIRN_INVALID_ARGUMENT);
}

TEST(InstanceTest, HasASeedAndCountsCalls) {
  Instance given({.seed = 42}), first, second;
  EXPECT_EQ(firn_rt_seed(given), 42u);
  EXPECT_NE(firn_rt_seed(first), firn_rt_seed(second));
  EXPECT_EQ(firn_rt_seed(first), firn_rt_seed(first));
  given.call(doNothing);
  EXPECT_EQ(firn_rt_call_count(given), 1u);
}

} // namespace
