// List scheduling from the last vertex to the first. A fork is opened only when
// nothing else is ready, and then takes all that becomes ready inside it. Going
// backwards puts each vertex into the test that needs it, even where a hundred
// conditionals share one predicate.

#include "compiler/import/Nesting.h"

#include "compiler/import/Failure.h"

#include <queue>
#include <unordered_map>

using namespace llvm;

namespace firn::importer {

namespace {
/// Gives the latest first. No two items of one queue have the same position.
template <typename T> using Queue = std::priority_queue<std::pair<unsigned, T>>;

class Nester {
public:
  explicit Nester(Flow &flow);

  /// Takes what is ready under `guard`, and what that makes ready.
  Steps take(Guard *guard);
  bool hasTaken(const Vertex &vertex) const { return taken.contains(&vertex); }

private:
  /// What is ready directly under a guard.
  struct Ready {
    Queue<Vertex *> vertices;
    Queue<Fork *> forks;
  };

  void makeReady(Vertex &vertex);
  void announce(Fork *fork, unsigned position);
  void release(const Vertex &vertex);
  Step takeVertex(Vertex &vertex);
  Step takeFork(Fork &fork, unsigned position);

  DenseMap<const Vertex *, unsigned> waitingUsers;
  DenseSet<const Vertex *> taken;
  /// References to these outlive insertions.
  std::unordered_map<const Guard *, Ready> ready;
  DenseMap<const Fork *, std::vector<Vertex *>> readyMerges;
  /// Those that are in a queue or are being taken, and those of loops.
  DenseSet<const Fork *> announced;
};
} // namespace

Nester::Nester(Flow &flow) {
  for (const Frame &frame : flow.frames)
    if (frame.fork)
      announced.insert(frame.fork);
  for (const Vertex &vertex : flow.vertices)
    if (vertex.guard)
      for (const Vertex *predecessor : vertex.predecessors)
        ++waitingUsers[predecessor];
  for (Vertex &vertex : reverse(flow.vertices))
    if (vertex.guard && !waitingUsers.contains(&vertex))
      makeReady(vertex);
}

void Nester::announce(Fork *fork, unsigned position) {
  for (; fork && announced.insert(fork).second; fork = fork->parent->fork)
    ready[fork->parent].forks.emplace(position, fork);
}

void Nester::makeReady(Vertex &vertex) {
  if (vertex.joined)
    readyMerges[vertex.joined].push_back(&vertex);
  else
    ready[vertex.guard].vertices.emplace(vertex.position, &vertex);
  announce(vertex.joined ? vertex.joined : vertex.guard->fork, vertex.position);
}

void Nester::release(const Vertex &vertex) {
  taken.insert(&vertex);
  for (Vertex *predecessor : vertex.predecessors)
    if (--waitingUsers[predecessor] == 0 && predecessor->guard)
      makeReady(*predecessor);
}

Step Nester::takeVertex(Vertex &vertex) {
  Step step{&vertex};
  if (vertex.role == Role::Loop) {
    Fork &fork = *vertex.entered->fork;
    for (Guard *guard : {fork.branches[0], fork.branches[1], fork.parent})
      step.parts.push_back(take(guard));
  }
  release(vertex);
  return step;
}

Step Nester::takeFork(Fork &fork, unsigned position) {
  Step step{.fork = &fork, .merges = std::exchange(readyMerges[&fork], {})};
  llvm::sort(step.merges,
             [](Vertex *a, Vertex *b) { return a->position < b->position; });
  for (Vertex *merge : step.merges)
    release(*merge);
  for (Guard *branch : fork.branches)
    step.parts.push_back(take(branch));

  // What became ready too late needs an earlier test of the same fork.
  announced.erase(&fork);
  if (!readyMerges[&fork].empty() || any_of(fork.branches, [&](Guard *branch) {
        return !ready[branch].vertices.empty() || !ready[branch].forks.empty();
      }))
    announce(&fork, position);
  return step;
}

Steps Nester::take(Guard *guard) {
  Steps steps;
  auto &[vertices, forks] = ready[guard];
  while (!vertices.empty() || !forks.empty()) {
    if (!vertices.empty()) {
      Vertex *vertex = vertices.top().second;
      vertices.pop();
      steps.push_back(takeVertex(*vertex));
    } else {
      auto [position, fork] = forks.top();
      forks.pop();
      steps.push_back(takeFork(*fork, position));
    }
  }
  std::ranges::reverse(steps);
  return steps;
}

Expected<Steps> nest(const Graph &graph, Flow &flow) {
  Nester nester(flow);
  Steps steps = nester.take(flow.guards.getRoot());
  for (const Vertex &vertex : reverse(flow.vertices))
    if (vertex.guard && !nester.hasTaken(vertex))
      return fail("{0}: an earlier part of its loop's iteration waits for it",
                  graph.describe(*vertex.node));
  return steps;
}

} // namespace firn::importer
