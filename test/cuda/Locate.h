// Finds the bytes that the lanes of a warp address, and checks that they may.

#ifndef FIRN_TEST_CUDA_LOCATE_H
#define FIRN_TEST_CUDA_LOCATE_H

#include "test/cuda/Machine.h"

#include <algorithm>
#include <cstring>
#include <sstream>

namespace firn::simulator {

enum class Use { Read, Write, Atomic };

/// One access by each of several lanes.
struct Access {
  Use use;
  Space space;
  Row addresses;
  uint64_t offset;
  Mask lanes;
  /// Bytes of each access that must exist, if not all of them.
  const uint32_t *sizes = nullptr;
};

using Pointers = std::array<std::byte *, laneCount>;

/// Marks `Size` shared bytes as used by a thread, and returns whether another
/// has used them in a way that needs a barrier in between. That holds within a
/// warp too, whose lanes need not keep in step.
template <int Size> bool races(Warp &warp, int lane, uint64_t offset, Use use) {
  using Users = uint16_t __attribute__((vector_size(2 * Size)));
  constexpr uint16_t wrote = 0x8000, several = severalThreads + 1;
  uint16_t self = warp.getThread(lane) + 1;
  Users users;
  std::memcpy(&users, &warp.block.users[offset], sizeof users);
  auto isOthers = (users != 0) & ((users & uint16_t(~wrote)) != self);
  bool conflicts = __builtin_reduce_or(
      use == Use::Write ? isOthers : isOthers & (users >= wrote));
  if (use == Use::Write)
    users = Users{} + uint16_t(self | wrote);
  else
    users = isOthers ? Users{} + several : users | self;
  std::memcpy(&warp.block.users[offset], &users, sizeof users);
  return conflicts;
}

constexpr const char *raceMessage =
    "race: another thread used this shared memory, with no barrier between";

/// Whether another thread of the launch has written any of `Size` bytes of an
/// allocation, and no barrier has followed. Atomics do not race each other.
template <int Size>
bool racesGlobally(Warp &warp, int lane, Stamp *writers, Use use) {
  const Block &block = warp.block;
  Stamp self = block.lastBarrier +
               (use == Use::Atomic ? severalThreads : warp.getThread(lane));
  Stamp any = 0;
  for (int byte = 0; byte < Size; ++byte)
    any |= (writers[byte] >= block.launchStart) & (writers[byte] != self);
  bool conflicts =
      any && std::any_of(writers, writers + Size, [&](Stamp other) {
        bool areAtomic = use == Use::Atomic &&
                         other % (severalThreads + 1) == severalThreads;
        bool isOrdered = other < block.launchStart || other == self ||
                         (other >= block.start && other < block.lastBarrier);
        return !isOrdered && !areAtomic;
      });
  if (use != Use::Read)
    std::fill_n(writers, Size, self);
  return conflicts;
}

/// Returns what is wrong with a lane's use of `region`, if anything. A global
/// read that races may see any value, and is harmless if that is not used. So
/// it is pointed at NaN.
template <int Size>
const char *findRace(Warp &warp, int lane, const Region &region, Space space,
                     Use use, std::byte *&pointer) {
  uint64_t offset = pointer - region.data;
  if (space == Space::Shared)
    return races<Size>(warp, lane, offset, use) ? raceMessage : nullptr;
  if (!region.history || !region.history->isWritten ||
      !racesGlobally<Size>(warp, lane, region.history->writers + offset, use))
    return nullptr;
  if (use != Use::Read)
    return "race: another thread wrote this global memory, with no barrier "
           "between";
  alignas(Size) static std::byte anyValue[Size];
  std::memset(anyValue, unwrittenByte, Size);
  pointer = anyValue;
  return nullptr;
}

inline Space findSpace(Space space, uint64_t address) {
  if (space != Space::Generic)
    return space;
  for (Space window : {Space::Shared, Space::Local, Space::Parameter})
    if (address >> 32 == windowOf(window) >> 32)
      return window;
  return Space::Global;
}

inline Region findRegion(Warp &warp, Space written, uint64_t address,
                         int lane) {
  Space space = findSpace(written, address);
  uint64_t window = written == Space::Generic ? windowOf(space) : 0;
  Block &block = warp.block;
  uint64_t localBytes = block.launch.kernel->localBytes;
  switch (space) {
  case Space::Shared:
    return {window + sharedStart, block.shared.size(), block.shared.data()};
  case Space::Local:
    return {window, localBytes, warp.local.data() + lane * localBytes};
  case Space::Parameter:
    return {window, block.launch.parameters.size(),
            block.launch.parameters.data()};
  default:
    return block.memory.find(address);
  }
}

/// Notes a use of `region`, and returns whether it may race with another
/// kernel. Only what no kernel writes may be used before the wait.
inline bool overlaps(const Warp &warp, const Region &region, Use use) {
  if (!region.history)
    return false;
  region.history->isWritten |= use != Use::Read;
  region.history->isUsedEarly |= warp.isEarly;
  return region.history->isWritten && region.history->isUsedEarly;
}

/// Returns what is wrong with one lane's access, if anything.
template <int Size>
const char *locateOne(Warp &warp, const Access &access, uint64_t address,
                      int lane, std::byte *&pointer) {
  Region region = findRegion(warp, access.space, address, lane);
  Space space = findSpace(access.space, address);
  pointer = region.at(address);
  if (address % Size)
    return "misaligned access";
  if (!region.holds(address, access.sizes ? access.sizes[lane] : Size))
    return space == Space::Global   ? "access outside any allocation"
           : space == Space::Shared ? "access outside shared memory"
                                    : "access outside the thread's memory";
  if (overlaps(warp, region, access.use))
    return "kernels write this allocation, and use it before "
           "griddepcontrol.wait";
  return findRace<Size>(warp, lane, region, space, access.use, pointer);
}

/// Finds the bytes of each lane, or fails the launch.
template <int Size>
bool locate(Warp &warp, const Instruction &instruction, const Access &access,
            Pointers &pointers) {
  const uint64_t *bases = warp.row<uint64_t>(access.addresses);
  uint64_t first = bases[std::countr_zero(access.lanes)] + access.offset;
  Space space = findSpace(access.space, first);

  // Usually all lanes use one region, and do nothing wrong.
  Region region = findRegion(warp, access.space, first, 0);
  uint64_t last = 0, bits = 0;
  for (int lane = 0; lane < laneCount; ++lane) {
    uint64_t address = bases[lane] + access.offset;
    pointers[lane] = region.at(address);
    uint64_t place = access.lanes >> lane & 1 ? address - region.address : 0;
    last = std::max(last, place);
    bits |= place;
  }
  if (bits % Size == 0 && region.holds(region.address + last, Size) &&
      space != Space::Local && !overlaps(warp, region, access.use)) {
    if (space != Space::Parameter)
      forEachLane(access.lanes, [&](int lane) {
        if (const char *race = findRace<Size>(warp, lane, region, space,
                                              access.use, pointers[lane]))
          warp.fail(instruction, lane, race);
      });
    return true;
  }

  forEachLane(access.lanes, [&](int lane) {
    uint64_t address = bases[lane] + access.offset;
    if (const char *problem =
            locateOne<Size>(warp, access, address, lane, pointers[lane])) {
      std::ostringstream text;
      text << problem << " (" << Size << " bytes at 0x" << std::hex << address
           << ")";
      warp.fail(instruction, lane, text.str());
    }
  });
  return warp.block.fault.empty();
}

} // namespace firn::simulator

#endif
