// Schedules each frame again with its writers as late as can be, which is how
// TensorFlow's races all but always end, and then fixes that order with edges.

#include "compiler/import/AccessOrder.h"

#include "dialects/tf/Resources.h"

#include "llvm/ADT/MapVector.h"

#include <set>

using namespace llvm;

namespace firn::importer {

namespace {
/// A call that is given a handle may do either.
enum class Access : uint8_t { Read, Either, Write };

/// A variable is known by the vertex that its ref or handle comes from.
using Accesses = SmallMapVector<const Vertex *, Access, 2>;
using AccessTable = DenseMap<const Vertex *, Accesses>;

/// The order among vertices that are ready. One is held while its variable has
/// readers left, and goes only if those turn out to wait for it.
enum Turn : uint8_t { Reader, Call, Writer, HeldCall, HeldWriter, Take };

class FrameOrder {
public:
  FrameOrder(Frame &frame, const AccessTable &table)
      : frame(frame), table(table) {}
  void schedule();
  void addEdges();

private:
  const Accesses &getAccesses(const Vertex *vertex) const {
    auto found = table.find(vertex);
    return found == table.end() ? none : found->second;
  }
  void enqueue(Vertex *vertex);

  Frame &frame;
  const AccessTable &table;
  const Accesses none;
  /// By turn, and then by the position so far.
  std::set<std::tuple<Turn, unsigned, Vertex *>> ready;
  /// For each variable, the readers that have yet to run, and the writers that
  /// were ready before those.
  DenseMap<const Vertex *, unsigned> readersLeft;
  DenseMap<const Vertex *, SmallVector<Vertex *>> held;
};
} // namespace

static bool passesOn(const Vertex &vertex, size_t input) {
  if (vertex.role == Role::Merge)
    return true;
  return input == 0 && (tf::isAlias(vertex.node->op()) ||
                        is_contained({Role::Switch, Role::SwitchN, Role::Enter,
                                      Role::Exit, Role::NextIteration},
                                     vertex.role));
}

/// Empty if nothing is written.
static AccessTable findAccesses(const Graph &graph, const Flow &flow) {
  DenseMap<const Vertex *, const Vertex *> sources;
  AccessTable table;
  bool hasWrites = false;
  for (const Vertex &vertex : flow.vertices) {
    if (!vertex.guard && vertex.role != Role::Feed)
      continue;
    if (vertex.role == Role::Feed || tf::isVariableNode(vertex.node->op()))
      sources[&vertex] = &vertex;
    const tf::Schema *schema = graph.getSchema(*vertex.node);
    for (auto [number, input] : enumerate(vertex.inputs)) {
      const Vertex *variable = sources.lookup(input.vertex);
      if (!variable || !schema)
        continue;
      if (passesOn(vertex, number) || (number == 0 && schema->givesRef()))
        sources.try_emplace(&vertex, variable);
      if (passesOn(vertex, number) && vertex.role != Role::Merge)
        continue;
      bool isCall = vertex.role >= Role::Function &&
                    variable->node->op() == "VarHandleOp";
      Access access = schema->writes(number) ? Access::Write
                      : isCall               ? Access::Either
                                             : Access::Read;
      hasWrites |= access != Access::Read;
      // A loop does all that its vertices do.
      for (const Vertex *user = &vertex; user; user = user->frame->loop) {
        Access &known = table[user][variable];
        known = user != &vertex && access == Access::Write
                    ? Access::Either
                    : std::max(known, access);
      }
    }
  }
  return hasWrites ? table : AccessTable();
}

void FrameOrder::enqueue(Vertex *vertex) {
  // A take waits for gradients, which may themselves wait for a write.
  bool isTake =
      StringRef(vertex->node->op()).ends_with("AccumulatorTakeGradient");
  Turn turn = isTake ? Take : Reader;
  for (auto [variable, access] : getAccesses(vertex)) {
    if (access == Access::Read)
      continue;
    bool isHeld = readersLeft.lookup(variable) > (access == Access::Either);
    if (isHeld)
      held[variable].push_back(vertex);
    turn = std::max(turn, access == Access::Either
                              ? (isHeld ? HeldCall : Call)
                              : (isHeld ? HeldWriter : Writer));
  }
  ready.emplace(turn, vertex->position, vertex);
}

void FrameOrder::schedule() {
  DenseMap<Vertex *, SmallVector<Vertex *, 2>> successors;
  DenseMap<Vertex *, unsigned> waiting;
  for (Vertex *vertex : frame.vertices) {
    waiting[vertex] = vertex->predecessors.size();
    for (Vertex *predecessor : vertex->predecessors)
      successors[predecessor].push_back(vertex);
    for (auto [variable, access] : getAccesses(vertex))
      readersLeft[variable] += access != Access::Write;
  }
  for (Vertex *vertex : std::exchange(frame.vertices, {}))
    if (vertex->predecessors.empty())
      enqueue(vertex);

  // A writer that is released is in the queue twice.
  DenseSet<Vertex *> done;
  while (!ready.empty()) {
    Vertex *vertex = std::get<Vertex *>(ready.extract(ready.begin()).value());
    if (!done.insert(vertex).second)
      continue;
    frame.vertices.push_back(vertex);
    for (auto [variable, access] : getAccesses(vertex))
      if (access != Access::Write && --readersLeft[variable] == 0)
        for (Vertex *writer : std::exchange(held[variable], {}))
          enqueue(writer);
    for (Vertex *successor : successors.lookup(vertex))
      if (--waiting[successor] == 0)
        enqueue(successor);
  }
  for (auto [position, vertex] : enumerate(frame.vertices))
    vertex->position = position;
}

/// Whether both may run in one iteration, and the loop lets `first` go first.
static bool canPrecede(const Vertex &first, const Vertex &second) {
  Guard *common = GuardTree::getCommonAncestor(first.guard, second.guard);
  auto getFork = [&](Guard *guard) {
    return GuardTree::getPath(common, guard).front()->fork;
  };
  if (common == first.guard)
    return true;
  if (getFork(first.guard) == first.frame->fork)
    return false;
  return common == second.guard ||
         getFork(first.guard) != getFork(second.guard);
}

/// Nesting moves branches past whatever no edge ties them to.
void FrameOrder::addEdges() {
  struct History {
    Vertex *writer = nullptr;
    SmallVector<Vertex *> readers;
  };
  DenseMap<const Vertex *, History> histories;
  for (Vertex *vertex : frame.vertices)
    for (auto [variable, access] : getAccesses(vertex)) {
      History &history = histories[variable];
      if (!vertex->guard)
        continue;
      if (access == Access::Read) {
        history.readers.push_back(vertex);
        continue;
      }
      if (history.writer)
        history.readers.push_back(history.writer);
      // Those of another branch have yet to precede the next writer.
      erase_if(history.readers, [&](Vertex *earlier) {
        if (!canPrecede(*earlier, *vertex))
          return false;
        vertex->predecessors.push_back(earlier);
        return true;
      });
      history.writer = vertex;
    }
}

void orderAccesses(const Graph &graph, Flow &flow) {
  AccessTable table = findAccesses(graph, flow);
  if (table.empty())
    return;
  for (Frame &frame : flow.frames) {
    FrameOrder order(frame, table);
    order.schedule();
    order.addEdges();
  }
}

} // namespace firn::importer
