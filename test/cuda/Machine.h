// Decoded kernels, and the state of the block of threads that runs one.

#ifndef FIRN_TEST_CUDA_MACHINE_H
#define FIRN_TEST_CUDA_MACHINE_H

#include "test/cuda/Memory.h"
#include "test/cuda/Syntax.h"

#include <array>
#include <bit>
#include <type_traits>

namespace firn::simulator {

constexpr int laneCount = 32;
/// No thread has this number. It stands for any number of them.
constexpr int severalThreads = 1024;

/// A bit for each lane of a warp.
using Mask = uint32_t;
constexpr Mask allLanes = ~Mask(0);

template <typename Body> void forEachLane(Mask lanes, Body body) {
  for (; lanes; lanes &= lanes - 1)
    body(std::countr_zero(lanes));
}

/// The place of a register among a warp's. A row has 32 bits for each lane, and
/// a wide register takes two rows. Constants are registers too.
using Row = uint32_t;

/// The first rows. Row 0 is written by what has no use, and read by nothing.
enum SpecialRow : Row {
  NoRow = 0,
  ThreadRow = 2,
  LaneRow,
  WarpRow,
  BlockRow,
  ThreadCountRow,
  BlockCountRow,
  CarryRow,
  FirstFreeRow
};

/// How a register holds a `T`. A predicate is 0 or 1.
template <typename T>
using Bits = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

/// Shared addresses start above 0, as on hardware.
constexpr uint64_t sharedStart = 1024;

/// What `cvta` adds to an address in `space`.
constexpr uint64_t windowOf(Space space) {
  return space <= Space::Global ? 0 : uint64_t(space) << 56;
}

struct Warp;
struct Instruction;
using Handler = void (*)(Warp &, const Instruction &);

struct Instruction {
  enum Kind : uint8_t {
    /// Sets all lanes of its first operand, and does nothing else.
    Pure,
    /// Touches only the active lanes, and may fail.
    Effect,
    /// The same, once all `members` have come.
    Collective,
    Barrier,
    Branch,
    Exit
  } kind;
  Handler run = nullptr;
  std::array<Row, 14> operands = {};
  Row guard = NoRow, members = NoRow;
  bool isGuardNegated = false, isTargetWide = false, flushesToZero = false;
  /// Of <cfenv>, if it is not to nearest.
  std::optional<int> rounding;
  Space space = Space::Generic;
  /// Added to an address; the target of a branch; the number of a barrier.
  uint64_t number = 0;
  int line = 0;
};

struct Kernel {
  struct Constant {
    Row row;
    bool isWide;
    uint64_t bits;
  };
  struct Parameter {
    uint64_t offset, bytes;
  };

  std::string name;
  std::vector<Instruction> code;
  std::vector<Constant> constants;
  std::vector<Parameter> parameters;
  Row rowCount = FirstFreeRow;
  uint64_t parameterBytes = 0, localBytes = 0, staticSharedBytes = 0;
  uint64_t maxThreads = 1024, maxDynamicSharedBytes = 0;
};

struct Launch {
  const Kernel *kernel;
  uint32_t blocks, threads, dynamicSharedBytes;
  std::vector<std::byte> parameters;
  /// Whether it may start before the kernel before it has ended.
  bool overlaps = false;
};

struct Block {
  Launch &launch;
  const Memory &memory;
  uint32_t index = 0;
  std::vector<std::byte> shared;
  /// For each shared byte, the thread that used it since the last barrier.
  std::vector<uint16_t> users;
  /// The first stamps of the launch, of the block, and since the last barrier.
  Stamp launchStart = 0, start = 0, lastBarrier = 0;
  /// Threads that voted at the barrier to come, and at the last one.
  uint32_t votes = 0, lastVotes = 0;
  /// Empty until something goes wrong.
  std::string fault;
};

struct Warp {
  /// Lanes that are at the same instruction.
  struct Path {
    uint32_t position;
    Mask lanes;
    bool isWaiting = false;
  };
  /// A `cp.async` that has not been waited for.
  struct Copy {
    uint32_t group, target, size;
    std::array<std::byte, 16> data;
  };

  Block &block;
  int index;
  uint32_t *registers;
  /// Those that have not ended, and those that run the present instruction.
  Mask live = 0, active = 0;
  /// In order of position.
  std::vector<Path> paths;
  std::vector<std::byte> local;
  std::array<std::vector<Copy>, laneCount> copies;
  std::array<uint32_t, laneCount> committedGroups = {};
  /// Whether the kernel before may still be running.
  bool isEarly = false;

  template <typename T = uint32_t> Bits<T> *row(Row row) const {
    return reinterpret_cast<Bits<T> *>(registers + size_t(row) * laneCount);
  }
  int getThread(int lane) const { return index * laneCount + lane; }
  /// The lanes in which `predicate` holds.
  Mask select(Row predicate) const {
    Mask lanes = 0;
    for (int lane = 0; lane < laneCount; ++lane)
      lanes |= (row(predicate)[lane] & 1) << lane;
    return lanes;
  }
  void fail(const Instruction &at, int lane, const std::string &what);
};

/// Returns what went wrong, if anything.
std::string run(Launch &launch, const Memory &memory);

} // namespace firn::simulator

#endif
