// Runs a launch: one block at a time, and in it one warp at a time from barrier
// to barrier, in an order that is scrambled but always the same.

#include "test/cuda/Machine.h"

#include <algorithm>
#include <cfenv>
#include <numeric>
#include <random>
#include <utility>

namespace firn::simulator {

void Warp::fail(const Instruction &at, int lane, const std::string &what) {
  if (block.fault.empty())
    block.fault = "kernel " + block.launch.kernel->name + ", PTX line " +
                  std::to_string(at.line) + ", block " +
                  std::to_string(block.index) + ", thread " +
                  std::to_string(getThread(lane)) + ": " + what;
}

static void compute(Warp &warp, const Instruction &instruction) {
  if (!instruction.rounding)
    return instruction.run(warp, instruction);
  std::fesetround(*instruction.rounding);
  instruction.run(warp, instruction);
  std::fesetround(FE_TONEAREST);
}

template <typename T>
static void computeSome(Warp &warp, const Instruction &instruction,
                        Mask lanes) {
  T *target = warp.row<T>(instruction.operands[0]), before[laneCount];
  std::copy_n(target, laneCount, before);
  compute(warp, instruction);
  for (int lane = 0; lane < laneCount; ++lane)
    target[lane] = lanes >> lane & 1 ? target[lane] : before[lane];
}

static void addPath(Warp &warp, Warp::Path path) {
  if (!path.lanes)
    return;
  auto place = std::ranges::lower_bound(warp.paths, path.position, {},
                                        &Warp::Path::position);
  if (place != warp.paths.end() && place->position == path.position)
    *place = {path.position, place->lanes | path.lanes};
  else
    warp.paths.insert(place, path);
}

static Mask findMembers(Warp &warp, const Instruction &instruction,
                        Mask lanes) {
  if (instruction.members == NoRow)
    return warp.live;
  Mask members = 0;
  for (int lane = 0; lane < laneCount; ++lane)
    members |= lanes >> lane & 1 ? warp.row(instruction.members)[lane] : 0;
  return members & warp.live;
}

/// Runs `path` until it splits, waits or comes to `end`. Returns the barrier
/// that the warp has reached, if any.
static const Instruction *runPath(Warp &warp, Warp::Path path, uint32_t end) {
  const Instruction *code = warp.block.launch.kernel->code.data();
  uint32_t position = path.position;
  while (position != end) {
    const Instruction &instruction = code[position++];
    Mask lanes = path.lanes;
    if (instruction.guard != NoRow) {
      lanes &= warp.select(instruction.guard) ^ -instruction.isGuardNegated;
      if (!lanes)
        continue;
    }
    switch (instruction.kind) {
    case Instruction::Pure:
      if (lanes == warp.live)
        compute(warp, instruction);
      else if (instruction.isTargetWide)
        computeSome<uint64_t>(warp, instruction, lanes);
      else
        computeSome<uint32_t>(warp, instruction, lanes);
      continue;
    case Instruction::Collective:
    case Instruction::Barrier:
      if (findMembers(warp, instruction, lanes) & ~lanes) {
        addPath(warp, {position - 1, path.lanes, /*isWaiting=*/true});
        return nullptr;
      }
      if (instruction.kind == Instruction::Barrier) {
        addPath(warp, {position, lanes});
        return &instruction;
      }
      [[fallthrough]];
    case Instruction::Effect:
      warp.active = lanes;
      instruction.run(warp, instruction);
      if (!warp.block.fault.empty())
        return nullptr;
      continue;
    case Instruction::Branch:
      if (lanes == warp.live) {
        position = instruction.number;
        continue;
      }
      addPath(warp, {uint32_t(instruction.number), lanes});
      break;
    case Instruction::Exit:
      warp.live &= ~lanes;
      for (Warp::Path &other : warp.paths)
        other.isWaiting = false;
      break;
    }
    path.lanes &= ~lanes;
    break;
  }
  addPath(warp, {position, path.lanes});
  return nullptr;
}

/// The path that is furthest behind runs first, so that paths join again.
/// Returns the barrier at which the warp stopped, if it has not ended.
static const Instruction *runWarp(Warp &warp) {
  while (warp.live && warp.block.fault.empty()) {
    auto next = std::ranges::find(warp.paths, false, &Warp::Path::isWaiting);
    if (next == warp.paths.end()) {
      Warp::Path stuck = warp.paths.front();
      warp.fail(warp.block.launch.kernel->code[stuck.position],
                std::countr_zero(stuck.lanes),
                "deadlock: other lanes of the warp never come here");
      break;
    }
    Warp::Path path = *next;
    next = warp.paths.erase(next);
    uint32_t end = next == warp.paths.end() ? UINT32_MAX : next->position;
    if (const Instruction *barrier = runPath(warp, path, end))
      return barrier;
  }
  return nullptr;
}

static void start(Warp &warp) {
  const Launch &launch = warp.block.launch;
  int lanes = std::min<int>(launch.threads - warp.index * laneCount, laneCount);
  warp.live = allLanes >> (laneCount - lanes);
  warp.paths = {{0, warp.live}};
  warp.isEarly = launch.overlaps;
  std::fill_n(warp.row(BlockRow), laneCount, warp.block.index);
  std::ranges::fill(warp.local, std::byte(unwrittenByte));
  for (std::vector<Warp::Copy> &copies : warp.copies)
    copies.clear();
}

/// Launches run one at a time.
static Stamp takeStamps() {
  static Stamp last = 0;
  return last += severalThreads + 1;
}

static void runBlock(Block &block, std::vector<Warp *> &warps,
                     std::minstd_rand &random) {
  std::ranges::fill(block.shared, std::byte(unwrittenByte));
  for (Warp *warp : warps)
    start(*warp);
  block.start = takeStamps();
  const Instruction *first;
  do {
    first = nullptr;
    block.lastBarrier = takeStamps();
    block.lastVotes = std::exchange(block.votes, 0);
    std::ranges::fill(block.users, 0);
    std::ranges::shuffle(warps, random);
    for (Warp *warp : warps) {
      const Instruction *barrier = runWarp(*warp);
      if (barrier && first && barrier->number != first->number)
        warp->fail(*barrier, 0,
                   "deadlock: another warp waits at the barrier on line " +
                       std::to_string(first->line));
      first = first ? first : barrier;
    }
  } while (first && block.fault.empty());
}

/// Sets the rows that are the same in all blocks.
static void setConstants(Warp &warp) {
  const Launch &launch = warp.block.launch;
  std::iota(warp.row(ThreadRow), warp.row(ThreadRow) + laneCount,
            warp.index * laneCount);
  std::iota(warp.row(LaneRow), warp.row(LaneRow) + laneCount, 0);
  std::fill_n(warp.row(WarpRow), laneCount, warp.index);
  std::fill_n(warp.row(ThreadCountRow), laneCount, launch.threads);
  std::fill_n(warp.row(BlockCountRow), laneCount, launch.blocks);
  for (auto [row, isWide, bits] : launch.kernel->constants)
    if (isWide)
      std::fill_n(warp.row<uint64_t>(row), laneCount, bits);
    else
      std::fill_n(warp.row(row), laneCount, bits);
}

std::string run(Launch &launch, const Memory &memory) {
  const Kernel &kernel = *launch.kernel;
  Block block = {launch, memory};
  block.shared.resize(kernel.staticSharedBytes + launch.dynamicSharedBytes);
  block.users.resize(block.shared.size());
  block.launchStart = takeStamps();

  struct alignas(64) RowStorage {
    uint32_t lanes[laneCount];
  };
  int warpCount = (launch.threads + laneCount - 1) / laneCount;
  std::vector<RowStorage> rows(size_t(warpCount) * kernel.rowCount);
  std::vector<Warp> warps;
  std::vector<Warp *> order;
  warps.reserve(warpCount);
  for (int index = 0; index < warpCount; ++index) {
    warps.push_back(
        {block, index, rows[size_t(index) * kernel.rowCount].lanes});
    warps.back().local.resize(kernel.localBytes * laneCount);
    setConstants(warps.back());
    order.push_back(&warps.back());
  }

  // The model's thread flushes denormals, which a GPU does only when asked.
  std::fenv_t callers;
  std::fegetenv(&callers);
  std::fesetenv(FE_DFL_ENV);
  std::minstd_rand random;
  std::vector<uint32_t> blocks(launch.blocks);
  std::iota(blocks.begin(), blocks.end(), 0);
  std::ranges::shuffle(blocks, random);
  for (uint32_t index : blocks) {
    block.index = index;
    runBlock(block, order, random);
    if (!block.fault.empty())
      break;
  }
  std::fesetenv(&callers);
  return block.fault;
}

} // namespace firn::simulator
