// All the variables and tables of a model, and what it says about each.

#ifndef FIRN_COMPILER_IMPORT_LOAD_INVENTORY_H
#define FIRN_COMPILER_IMPORT_LOAD_INVENTORY_H

#include "compiler/import/Types.h"
#include "compiler/import/load/Saver.h"

namespace firn::importer {

struct Resource {
  /// The name that its nodes share.
  std::string name;
  /// The first of those nodes, which may lie in a function.
  const Node *node;
  /// None if it is not saved. Without a saver, variables go by their names.
  std::optional<Restore> restore;
  /// The node that gives it its first contents, if that is known.
  const Node *initializer = nullptr;

  // The rest is for variables only.

  proto::DataType dtype = proto::DT_INVALID;
  /// None if the rank is not known.
  std::optional<Sizes> sizes;
  bool isLocal = false;
  /// None if the model does not say.
  std::optional<bool> isTrainable;
  /// What a saver with no map of names would call it.
  SavedPart ownPart;

  bool isVariable() const;
  /// Whether it is a variable of one integer.
  bool isCounter() const;
  /// The first of those that the saver passes on unchanged, or null.
  const SavedPart *getSavedPart() const {
    return restore && restore->obstacle.empty() ? restore->parts.data()
                                                : nullptr;
  }
  /// "variable 'w'"
  std::string describe() const;
  /// "float32[3,?]"
  std::string describeType() const;
};

class Inventory {
public:
  /// `checkpoint` may be null. It helps to choose among several savers.
  static llvm::Expected<Inventory> take(const Model &model, const Graph &graph,
                                        const Checkpoint *checkpoint);

  /// Sorted by name.
  llvm::ArrayRef<Resource> getResources() const { return resources; }
  auto getVariables() const {
    return llvm::make_filter_range(resources,
                                   std::mem_fn(&Resource::isVariable));
  }

  /// Each is null if there is none.
  const Resource *find(llvm::StringRef name) const;
  const Resource *find(const Node &node) const;
  /// The variable in the collection of this name or else, bar a scope, of it.
  const Resource *findCounter(llvm::StringRef name) const;

  /// Says of each variable with one of these keys whether it is trainable.
  void setTrainable(const llvm::StringMap<bool> &byKey);

  bool hasSaver() const { return isSaverFound; }
  /// Whether the model says which variables are local.
  bool hasCollections() const;

private:
  Inventory(const Model &model, const Graph &graph)
      : model(&model), graph(&graph) {}

  void addNodes();
  void addInitializers();
  void addCollections();
  Resource *findTensor(llvm::StringRef tensor);

  const Model *model;
  const Graph *graph;
  std::vector<Resource> resources;
  bool isSaverFound = false;
};

} // namespace firn::importer

#endif
