// Hands out offsets in an arena, as buffers come and go in program order.

#ifndef FIRN_PASSES_MEMORY_ARENA_H
#define FIRN_PASSES_MEMORY_ARENA_H

#include <cstdint>
#include <map>
#include <set>

namespace firn {

/// Best fit, with neighbouring gaps joined. The arena ends in an open gap.
class Arena {
public:
  int64_t allocate(int64_t bytes);
  void release(int64_t offset, int64_t bytes);
  /// The most that was ever in use.
  int64_t getSize() const { return size; }

private:
  void removeGap(std::map<int64_t, int64_t>::iterator gap);
  void addGap(int64_t offset, int64_t bytes);

  std::map<int64_t, int64_t> gapsByOffset;
  std::set<std::pair<int64_t, int64_t>> gapsByBytes;
  int64_t top = 0, size = 0;
};

} // namespace firn

#endif
