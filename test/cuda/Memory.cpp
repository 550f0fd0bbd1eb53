// Allocates device memory and pinned host memory.

#include "test/cuda/Memory.h"

#include <cstring>
#include <sys/mman.h>

namespace firn::simulator {

/// Reserved after each allocation, so that an overrun does not hit the next.
static constexpr uint64_t gapBytes = 1 << 20;

static std::byte *map(uint64_t bytes, int protection) {
  void *start = mmap(nullptr, bytes + gapBytes, protection,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return start == MAP_FAILED ? nullptr : static_cast<std::byte *>(start);
}

/// The contents of an allocation are followed by their stamps.
static uint64_t getStampsOffset(uint64_t bytes) {
  return (bytes / gapBytes + 2) * gapBytes;
}
static uint64_t countMapped(uint64_t bytes) {
  return getStampsOffset(bytes) + bytes * sizeof(Stamp);
}

uint64_t Memory::allocate(Place place, uint64_t bytes) {
  std::byte *data = map(countMapped(bytes), PROT_READ | PROT_WRITE);
  if (!data)
    return 0;
  auto address =
      reinterpret_cast<uint64_t>(place == Host ? data : map(bytes, PROT_NONE));
  if (!address) {
    munmap(data, countMapped(bytes) + gapBytes);
    return 0;
  }
  std::memset(data, unwrittenByte, bytes);
  auto *writers = reinterpret_cast<Stamp *>(data + getStampsOffset(bytes));
  regions[address] = {address, bytes, data, new History{writers}};
  deviceBytes += place == Device ? bytes : 0;
  return address;
}

bool Memory::free(Place place, uint64_t address) {
  auto found = regions.find(address);
  if (found == regions.end() || found->second.isOnHost() != (place == Host))
    return false;
  Region region = found->second;
  regions.erase(found);
  delete region.history;
  munmap(region.data, countMapped(region.size) + gapBytes);
  if (place == Device) {
    munmap(reinterpret_cast<void *>(address), region.size + gapBytes);
    deviceBytes -= region.size;
  }
  return true;
}

Region Memory::find(uint64_t address) const {
  auto after = regions.upper_bound(address);
  if (after == regions.begin() || !std::prev(after)->second.holds(address, 1))
    return {};
  return std::prev(after)->second;
}

} // namespace firn::simulator
