// Works back from the resources that the entries use to the steps that fill
// them.

#include "compiler/import/load/InitSteps.h"

#include "compiler/import/Failure.h"
#include "compiler/import/Program.h"
#include "compiler/import/load/Tracer.h"

#include "llvm/ADT/SetVector.h"

using namespace llvm;

namespace firn::importer {

Expected<std::vector<const Node *>> ungroup(const Graph &graph,
                                            const Node &node) {
  std::vector<const Node *> members;
  SetVector<const Node *> reached;
  reached.insert(&node);
  for (size_t i = 0; i < reached.size(); ++i) {
    const Node &next = *reached[i];
    if (next.op() != "NoOp") {
      members.push_back(&next);
      continue;
    }
    for (const std::string &text : next.input()) {
      Expected<const Node *> input = graph.find(Edge(text).node);
      if (!input)
        return about(graph.describe(next), input.takeError());
      reached.insert(*input);
    }
  }
  return members;
}

Error chooseSteps(const Graph &graph, ArrayRef<Feed> feeds,
                  ArrayRef<InitStep *> steps, StringSet<> &needed) {
  Program program(graph);
  Tracer tracer;
  auto getUsage = [&](const InitStep &step) -> Expected<Usage> {
    Subgraph subgraph{.feeds = feeds.vec(), .targets = {step.node}};
    if (Error error = prune(graph, subgraph))
      return error;
    if (Error error = program.addEntry(std::move(subgraph)))
      return error;
    Usage usage;
    tracer.addUsage(program.entries.back(), usage);
    return usage;
  };

  StringMap<SmallVector<InitStep *, 1>> writers;
  for (InitStep *step : steps) {
    if (!step->resource.empty()) {
      writers[step->resource].push_back(step);
      continue;
    }
    Expected<Usage> usage = getUsage(*step);
    if (!usage)
      return usage.takeError();
    for (StringRef name :
         (usage->hasOtherWrites ? usage->used : usage->written).keys())
      writers[name].push_back(step);
  }

  auto waiting = to_vector(needed.keys());
  while (!waiting.empty()) {
    for (InitStep *step : writers.lookup(waiting.pop_back_val())) {
      if (std::exchange(step->isChosen, true))
        continue;
      Expected<Usage> usage = getUsage(*step);
      if (!usage)
        return usage.takeError();
      for (StringRef name : usage->used.keys())
        if (auto [entry, isNew] = needed.insert(name); isNew)
          waiting.push_back(entry->getKey());
    }
  }
  return Error::success();
}

} // namespace firn::importer
