// Recycles buffers by their size.

#ifndef FIRN_RUNTIME_CORE_BUFFERPOOL_H
#define FIRN_RUNTIME_CORE_BUFFERPOOL_H

#include "firn/runtime.h"

namespace firn::rt {

/// Keeps freed buffers on a stack per size class, so taking and freeing cost
/// constant time and a call that repeats an earlier one allocates nothing.
///
/// When a call needs more memory than any before it, the buffers that it has
/// not used go back to the allocator. So growing sizes leave no trail, and any
/// mix of sizes settles once its largest call has been seen.
class BufferPool {
public:
  explicit BufferPool(const firn_allocator &allocator) : allocator(allocator) {}

  /// Returns an aligned buffer, or null if there is no memory.
  void *take(uint64_t bytes);
  void free(void *buffer);

  /// The latest of the buffers that are taken, of which there must be one.
  void *getLatest() const;

  /// Frees every buffer that is still taken.
  void startCall() {
    if (callBytes)
      endCall();
  }

  /// Gives the allocator the free blocks of at least this size.
  void releaseIdle(uint64_t bytes) {
    releaseIdleBefore(UINT64_MAX, classOf(bytes));
  }
  /// Gives all memory back to the allocator.
  void clear();

private:
  struct Block;

  /// Four classes to each doubling waste at most a fifth of a block.
  static constexpr int StepBits = 2;
  static constexpr int SmallestBits = 8, LargestBits = 56;
  static constexpr int Classes = ((LargestBits - SmallestBits) << StepBits) + 1;
  static int classOf(uint64_t bytes);
  static uint64_t bytesOf(int sizeClass);

  Block *allocate(int sizeClass);
  void releaseIdleBefore(uint64_t firstKept, int firstClass = 0);
  void endCall();

  firn_allocator allocator;
  Block *taken = nullptr;
  /// Numbers the calls that used the pool.
  uint64_t call = 1;
  uint64_t lastTrimmedCall = 0;
  /// The size of the distinct blocks that this call has used, and its record.
  uint64_t callBytes = 0, peakBytes = 0;
  Block *idle[Classes] = {};
};

} // namespace firn::rt

#endif
