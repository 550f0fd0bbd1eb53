// The part of a graph that one entry runs.

#ifndef FIRN_COMPILER_IMPORT_SUBGRAPH_H
#define FIRN_COMPILER_IMPORT_SUBGRAPH_H

#include "compiler/import/Entry.h"
#include "compiler/import/Graph.h"
#include "compiler/import/Types.h"

namespace firn::importer {

struct Feed {
  std::string name;
  TensorRef tensor;
  /// What the user says of the tensor.
  std::optional<Sizes> sizes;
  /// What the signature says, if there is one.
  const proto::TensorInfo *info = nullptr;
};

struct Fetch {
  std::string name;
  TensorRef tensor;
};

struct Subgraph {
  std::string name;
  /// The key of the signature that it goes by, if any.
  std::string signature;
  std::vector<Feed> feeds;
  std::vector<Fetch> fetches;
  std::vector<const Node *> targets;
  /// Whether firn chose the fetches, so that the user has to be told.
  bool isDefault = false;
  /// Whether it is only a part of the initialiser or of an evaluation, and so
  /// becomes a private function.
  bool isPart = false;
  /// The nodes to run, in order. None is a placeholder.
  std::vector<const Node *> nodes;
  /// The placeholders that the nodes need and that have no feed, by name.
  std::vector<const Node *> unfed;
};

/// One for each signature, or else one that leaves everything open.
std::vector<Entry> getDefaultEntries(const Model &model);

/// Looks up the entry's names, fills in what it leaves open, and prunes.
llvm::Expected<Subgraph>
resolveEntry(const Graph &graph, llvm::ArrayRef<proto::Signature> signatures,
             const Entry &entry);

/// Fills in `nodes` and `unfed` from the feeds, fetches and targets.
llvm::Error prune(const Graph &graph, Subgraph &subgraph);

llvm::Error checkPlaceholdersAreFed(const Graph &graph,
                                    const Subgraph &subgraph);

} // namespace firn::importer

#endif
