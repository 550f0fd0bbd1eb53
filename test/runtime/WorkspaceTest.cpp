// Tests the region that large buffers share.

#include "runtime/core/Workspace.h"
#include "test/runtime/Fixtures.h"

#include <cstring>

using namespace firn::rt;

namespace {

constexpr size_t Mebibyte = 1 << 20;

struct WorkspaceTest : testing::Test {
  /// A chain of layers that shrink, of which two are alive at a time. Returns
  /// the last, full of ones.
  char *call(size_t scale) {
    workspace.startCall();
    char *last = nullptr;
    for (size_t bytes : {8, 7, 6, 5, 4, 3, 2, 1}) {
      auto *next = static_cast<char *>(workspace.take(bytes * scale));
      memset(next, int(bytes), bytes * scale);
      if (last) {
        EXPECT_EQ(last[0], char(bytes + 1));
        EXPECT_EQ(last[(bytes + 1) * scale - 1], char(bytes + 1));
        workspace.free(last);
      }
      last = next;
    }
    workspace.endCall();
    return last;
  }

  CountingAllocator heap;
  Workspace workspace{heap.interface};
  ~WorkspaceTest() override {
    workspace.clear();
    EXPECT_EQ(heap.held, 0u);
  }
};

TEST_F(WorkspaceTest, AfterOneCallLargeBuffersShareMemory) {
  call(Mebibyte);
  size_t warm = heap.allocations;
  call(Mebibyte);
  call(Mebibyte / 2);
  EXPECT_EQ(heap.allocations, warm);
  EXPECT_LE(heap.held, 17 * Mebibyte);
}

TEST_F(WorkspaceTest, AnOutputSurvivesGrowth) {
  for (size_t scale : {Mebibyte, 2 * Mebibyte, 3 * Mebibyte}) {
    char *output = call(scale);
    EXPECT_EQ(output[0], 1);
    EXPECT_EQ(output[scale - 1], 1);
  }
}

TEST_F(WorkspaceTest, ARefusedBufferLeavesItUsable) {
  heap.limit = 64 * Mebibyte;
  EXPECT_EQ(workspace.take(INT64_MAX), nullptr);
  EXPECT_EQ(call(Mebibyte)[0], 1);
}

} // namespace
