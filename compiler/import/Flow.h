// A subgraph with its edges resolved and its loops found.

#ifndef FIRN_COMPILER_IMPORT_FLOW_H
#define FIRN_COMPILER_IMPORT_FLOW_H

#include "compiler/import/Guards.h"
#include "compiler/import/Subgraph.h"

namespace firn::importer {

struct Frame;
struct Routine;

struct Vertex {
  /// For a feed, the node that it cuts off. For a loop, its first Enter.
  const Node *node;
  Role role;
  /// Where the inputs are. An Enter lies outside its loop, and an Exit inside.
  Frame *frame;
  /// The frame that an Enter or a loop starts.
  Frame *entered = nullptr;

  llvm::SmallVector<Port, 2> inputs;
  llvm::SmallVector<Vertex *, 0> controls;
  /// The vertices of the same frame that must run first. A loop waits for its
  /// Enters, and stands in for its Exits.
  llvm::SmallVector<Vertex *, 2> predecessors;
  /// Among the frame's vertices.
  unsigned position = 0;
  /// Whether something reads the second output of a Merge.
  bool isIndexRead = false;

  // The rest is set by assignGuards.

  /// When the vertex runs.
  Guard *guard = nullptr;
  /// When each output of a Switch is live. The others have one for all outputs.
  llvm::SmallVector<Guard *, 2> outputGuards;
  /// The fork of a Merge that has exactly one input from each branch.
  Fork *joined = nullptr;
  /// The tensor that the vertex only passes on, if any, traced to its start.
  Port origin;
  /// The Const that gives its value to every output, if any.
  const Node *constant = nullptr;

  /// The functions that it runs. Set by Program.
  llvm::SmallVector<Routine *, 0> callees;
};

/// A value that goes round a loop.
struct Variable {
  Vertex *merge;
  /// The positions of the Enter and the NextIteration among the Merge's inputs.
  unsigned first, next;
};

/// The nodes of one loop, or those outside every loop.
struct Frame {
  Frame *parent = nullptr;
  unsigned depth = 0;
  /// Each after its predecessors. An inner loop is a single vertex.
  std::vector<Vertex *> vertices;

  /// The vertex that stands for the frame in its parent.
  Vertex *loop = nullptr;
  Vertex *condition = nullptr;
  std::vector<Variable> variables;
  /// See GuardTree::addLoop. Null if the loop never runs.
  Fork *fork = nullptr;
};

struct Flow {
  /// The outermost comes first.
  std::deque<Frame> frames{1};
  std::deque<Vertex> vertices;
  GuardTree guards;
  /// In the order of the subgraph's.
  std::vector<Vertex *> feeds;
  std::vector<Port> fetches;
};

/// Fills an empty flow, from nothing but edges and the Enters' attributes.
llvm::Error buildFlow(const Graph &graph, const Subgraph &subgraph, Flow &flow);

/// Whether this is a Merge at the top of a loop.
bool isVariable(const Vertex &vertex);

/// The error for what nests deeper than maxNesting.
llvm::Error nestsTooDeeply(const Graph &graph, const Node &node);

} // namespace firn::importer

#endif
