// Chooses the nodes that a stripped model keeps.

#ifndef FIRN_COMPILER_IMPORT_STRIP_SELECTION_H
#define FIRN_COMPILER_IMPORT_STRIP_SELECTION_H

#include "compiler/import/Subgraph.h"
#include "compiler/import/load/Inventory.h"
#include "compiler/import/load/Tracer.h"
#include "compiler/import/strip/NodeWriter.h"

namespace firn::importer {

/// All that some entries run, and all that it takes to load and initialise it.
class Selection {
public:
  /// With `freezes`, the variables that are saved need no initialiser.
  Selection(const Model &model, const Graph &graph, const Inventory &inventory,
            bool freezes)
      : model(model), graph(graph), inventory(inventory), freezes(freezes) {}

  llvm::Error select(llvm::ArrayRef<Subgraph> entries);

  /// What the kept nodes do.
  const Usage &getUsage() const { return usage; }
  bool isFrozen(const Resource &resource) const {
    return freezes && resource.isVariable() && resource.restore;
  }
  /// Whether an input has taken the place of a node.
  bool hasCuts() const { return !cuts.empty(); }
  /// Of a node or a tensor.
  bool isKept(llvm::StringRef name) const;
  /// Whether it is kept, and still a variable.
  bool isState(llvm::StringRef name) const;

  /// Copies the kept nodes, in their order.
  llvm::Error copyTo(Nodes &nodes) const;

private:
  struct Cut {
    const Subgraph *entry;
    Feed feed;
  };

  llvm::Error keep(const Node &root);
  llvm::Error findUsage();
  llvm::Error keepInitializers();
  llvm::Error addPlaceholders(Node &node, llvm::ArrayRef<Cut> outputs,
                              NodeWriter &writer) const;

  const Model &model;
  const Graph &graph;
  const Inventory &inventory;
  bool freezes;
  llvm::DenseSet<const Node *> kept;
  /// The nodes that are only fed, with the feeds of their outputs.
  llvm::DenseMap<const Node *, std::vector<Cut>> cuts;
  /// The nodes that only group initialisers, with those that are kept.
  llvm::DenseMap<const Node *, std::vector<const Node *>> groups;
  Usage usage;
};

} // namespace firn::importer

#endif
