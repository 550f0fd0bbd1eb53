// Best-fit placement of buffers.

#include "passes/memory/Arena.h"

#include "dialects/plan/PlanOps.h"

using namespace firn;

static int64_t roundUp(int64_t bytes) {
  return int64_t(
      llvm::alignTo(std::max<int64_t>(bytes, 1), plan::bufferAlignment));
}

void Arena::addGap(int64_t offset, int64_t bytes) {
  gapsByOffset.emplace(offset, bytes);
  gapsByBytes.emplace(bytes, offset);
}

void Arena::removeGap(std::map<int64_t, int64_t>::iterator gap) {
  gapsByBytes.erase({gap->second, gap->first});
  gapsByOffset.erase(gap);
}

int64_t Arena::allocate(int64_t bytes) {
  bytes = roundUp(bytes);
  auto fit = gapsByBytes.lower_bound({bytes, 0});
  if (fit == gapsByBytes.end()) {
    top += bytes;
    size = std::max(size, top);
    return top - bytes;
  }
  auto [room, offset] = *fit;
  removeGap(gapsByOffset.find(offset));
  if (room > bytes)
    addGap(offset + bytes, room - bytes);
  return offset;
}

void Arena::release(int64_t offset, int64_t bytes) {
  int64_t end = offset + roundUp(bytes);
  if (auto after = gapsByOffset.find(end); after != gapsByOffset.end()) {
    end += after->second;
    removeGap(after);
  }
  if (auto before = gapsByOffset.lower_bound(offset);
      before != gapsByOffset.begin() &&
      (--before)->first + before->second == offset) {
    offset = before->first;
    removeGap(before);
  }
  if (end == top)
    top = offset;
  else
    addGap(offset, end - offset);
}
