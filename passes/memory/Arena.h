// Hands out offsets in an arena, as buffers come and go in program order.

#ifndef FIRN_PASSES_MEMORY_ARENA_H
#define FIRN_PASSES_MEMORY_ARENA_H

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>

namespace firn {

/// Best fit, with neighbouring gaps joined. The arena ends in an open gap.
///
/// A large buffer is centred where an earlier one was, if there is room.
/// Threads write the parts of each in order, so the two halves then stay with
/// the cores that have them, and are not fetched from the other side to be
/// overwritten.
class Arena {
public:
  Arena();
  int64_t allocate(int64_t bytes);
  void release(int64_t offset, int64_t bytes);
  /// The most that was ever in use.
  int64_t getSize() const { return size; }

private:
  using Gap = std::map<int64_t, int64_t>::iterator;

  std::optional<int64_t> findCentred(int64_t bytes);
  void removeGap(Gap gap);
  void addGap(int64_t offset, int64_t bytes);

  std::map<int64_t, int64_t> gapsByOffset;
  std::set<std::pair<int64_t, int64_t>> gapsByBytes;
  /// Of the latest large buffers that found none, with their bytes.
  std::deque<std::pair<int64_t, int64_t>> centres;
  int64_t size = 0;
};

} // namespace firn

#endif
