// Placement of buffers in the gaps between others.

#include "passes/memory/Arena.h"

#include "dialects/plan/PlanOps.h"

using namespace firn;

/// A smaller buffer is seldom written by more than one thread.
static constexpr int64_t minCentredBytes = int64_t(64) << 10;
static constexpr size_t maxCentres = 16;

static int64_t roundUp(int64_t bytes) {
  return int64_t(
      llvm::alignTo(std::max<int64_t>(bytes, 1), plan::bufferAlignment));
}

Arena::Arena() { addGap(0, std::numeric_limits<int64_t>::max()); }

void Arena::addGap(int64_t offset, int64_t bytes) {
  if (bytes == 0)
    return;
  gapsByOffset.emplace(offset, bytes);
  gapsByBytes.emplace(bytes, offset);
}

void Arena::removeGap(Gap gap) {
  gapsByBytes.erase({gap->second, gap->first});
  gapsByOffset.erase(gap);
}

/// At the centre of the smallest earlier buffer that was as large and is gone.
std::optional<int64_t> Arena::findCentred(int64_t bytes) {
  std::optional<int64_t> best;
  int64_t least = std::numeric_limits<int64_t>::max();
  for (auto [centre, room] : centres) {
    int64_t offset = centre - roundUp(bytes / 2);
    auto after = gapsByOffset.upper_bound(offset);
    if (room < bytes || room >= least || after == gapsByOffset.begin() ||
        std::prev(after)->first + std::prev(after)->second < offset + bytes)
      continue;
    best = offset;
    least = room;
  }
  return best;
}

int64_t Arena::allocate(int64_t bytes) {
  bytes = roundUp(bytes);
  bool isLarge = bytes >= minCentredBytes;
  std::optional<int64_t> centred = isLarge ? findCentred(bytes) : std::nullopt;
  int64_t offset =
      centred.value_or(gapsByBytes.lower_bound({bytes, 0})->second);
  if (isLarge && !centred) {
    centres.emplace_back(offset + roundUp(bytes / 2), bytes);
    if (centres.size() > maxCentres)
      centres.pop_front();
  }

  auto gap = std::prev(gapsByOffset.upper_bound(offset));
  auto [start, room] = *gap;
  removeGap(gap);
  addGap(start, offset - start);
  addGap(offset + bytes, start + room - offset - bytes);
  size = std::max(size, offset + bytes);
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
  addGap(offset, end - offset);
}
