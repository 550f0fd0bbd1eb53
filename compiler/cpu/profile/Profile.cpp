// Threads count apart, so that no cache line moves between them while timing.

#include "compiler/cpu/profile/Profile.h"

#include "runtime/core/Clock.h"

#include "llvm/ADT/STLExtras.h"

using namespace firn::cpu;

static thread_local std::vector<Tally> *ownTallies = nullptr;
/// The time that this thread has given to sites.
static thread_local int64_t accounted = 0;

Profile::Profile() : entryTallies(&tallies.emplace_back()) {
  ownTallies = entryTallies;
}
Profile::~Profile() { ownTallies = nullptr; }

/// A dataset's call runs kernels. This clock skips the sites that have ended,
/// so their time is not counted twice.
int64_t Profile::start() { return firn::rt::nanoseconds() - accounted; }

void Profile::stop(Profile *profile, int64_t site, int64_t started,
                   int64_t flops, int64_t bytes) {
  int64_t elapsed = start() - started;
  accounted += elapsed;
  if (!ownTallies) {
    std::scoped_lock lock(profile->mutex);
    ownTallies = &profile->tallies.emplace_back();
  }
  ownTallies->resize(profile->sites.size());
  bool isEntrys = ownTallies == profile->entryTallies;
  (*ownTallies)[site] +=
      {1, double(flops), double(bytes), isEntrys ? elapsed : 0};
}

std::vector<Tally> Profile::takeTallies() {
  std::vector<Tally> sums(sites.size());
  for (std::vector<Tally> &thread : tallies)
    for (auto [sum, tally] : llvm::zip(sums, thread))
      sum += std::exchange(tally, {});
  return sums;
}
