// The memory that kernels can reach by global addresses.

#ifndef FIRN_TEST_CUDA_MEMORY_H
#define FIRN_TEST_CUDA_MEMORY_H

#include <cstddef>
#include <cstdint>
#include <map>

namespace firn::simulator {

/// What nothing has written holds this byte: NaN, for floats of every width.
constexpr int unwrittenByte = 0xFF;

/// Names a thread, between two barriers of its block. Later ones are greater.
using Stamp = uint64_t;

/// What kernels have done to an allocation.
struct History {
  /// For each byte, the last to write it.
  Stamp *writers;
  bool isWritten = false;
  /// While the kernel before may still have been running.
  bool isUsedEarly = false;
};

/// A range of addresses, and where the host keeps their contents.
struct Region {
  uint64_t address = 0, size = 0;
  std::byte *data = nullptr;
  /// Null unless it is an allocation.
  History *history = nullptr;

  bool holds(uint64_t start, uint64_t bytes) const {
    return start - address <= size && bytes <= size - (start - address);
  }
  std::byte *at(uint64_t start) const { return data + (start - address); }
  bool isOnHost() const { return address == reinterpret_cast<uint64_t>(data); }
};

class Memory {
public:
  enum Place { Device, Host };

  /// Returns 0 on failure. Device addresses crash a host that uses them. No
  /// two allocations are adjacent.
  uint64_t allocate(Place place, uint64_t bytes);
  /// Returns whether an allocation in `place` began there.
  bool free(Place place, uint64_t address);
  /// Returns the allocation that holds `address`, or an empty region.
  Region find(uint64_t address) const;
  uint64_t getDeviceBytes() const { return deviceBytes; }

private:
  std::map<uint64_t, Region> regions;
  uint64_t deviceBytes = 0;
};

} // namespace firn::simulator

#endif
