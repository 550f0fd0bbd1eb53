// The algebra of guards.

#include "compiler/import/Guards.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

using namespace llvm;

namespace firn::importer {

Fork *GuardTree::getFork(Guard *parent, Predicate predicate) {
  auto [port, cases] = predicate;
  Fork *&fork = forksByKey[{parent, port.vertex, port.index, cases}];
  if (fork)
    return fork;
  fork = &forks.emplace_back(Fork{parent, predicate});
  for (unsigned branch : seq(cases ? cases : 2))
    fork->branches.push_back(&guards.emplace_back(
        Guard{parent, fork, branch, parent->depth + 1, parent->phase}));
  return fork;
}

Fork *GuardTree::addLoop(Guard *outside, Port condition) {
  Guard &header = guards.emplace_back(
      Guard{.parent = outside, .depth = outside->depth + 1});
  Fork *fork = getFork(&header, {condition});
  for (Guard *branch : fork->branches)
    branch->phase = branch;
  return fork;
}

Guard *GuardTree::narrow(Guard *guard, Predicate predicate, unsigned branch) {
  if (!guard)
    return nullptr;
  for (Guard *step = guard; step->fork; step = step->parent)
    if (step->fork->predicate == predicate)
      return step->branch == branch ? guard : nullptr;
  return getFork(guard, predicate)->branches[branch];
}

Guard *GuardTree::conjoin(Guard *a, Guard *b) {
  if (!a || !b)
    return nullptr;
  // The first operand's path is kept, so it must be the one with the phase.
  if (std::pair(bool(a->phase), a->depth) < std::pair(bool(b->phase), b->depth))
    std::swap(a, b);
  for (Guard *step : getPath(getCommonAncestor(a, b), b))
    a = narrow(a, step->fork->predicate, step->branch);
  return a;
}

Guard *GuardTree::getCommonAncestor(Guard *a, Guard *b) {
  while (a != b) {
    Guard *&deeper = a->depth > b->depth ? a : b;
    deeper = deeper->parent;
  }
  return a;
}

bool GuardTree::cover(ArrayRef<Guard *> parts, Guard *whole) {
  SmallDenseSet<Guard *> covered;
  SmallDenseMap<Fork *, unsigned> coveredBranches;
  for (Guard *guard : parts)
    while (covered.insert(guard).second && guard != whole &&
           ++coveredBranches[guard->fork] == guard->fork->branches.size())
      guard = guard->parent;
  return covered.contains(whole);
}

SmallVector<Guard *> GuardTree::getPath(Guard *ancestor, Guard *guard) {
  SmallVector<Guard *> path(guard->depth - ancestor->depth);
  for (Guard *&step : reverse(path))
    step = std::exchange(guard, guard->parent);
  return path;
}

} // namespace firn::importer
