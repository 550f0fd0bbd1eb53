// A graph's nodes, found by name.

#ifndef FIRN_COMPILER_IMPORT_GRAPH_H
#define FIRN_COMPILER_IMPORT_GRAPH_H

#include "compiler/import/Library.h"

#include "llvm/ADT/DenseMap.h"

namespace firn::importer {

using Node = proto::Node;
using Attrs = google::protobuf::RepeatedPtrField<proto::Attr>;

/// One output of a node. The index has not been checked against the op.
using TensorRef = std::pair<const Node *, unsigned>;

/// An element of a node's `input`, or a tensor's name: `x`, `x:1` or `^x`.
struct Edge {
  explicit Edge(llvm::StringRef text);

  llvm::StringRef node;
  unsigned index = 0;
  bool isControl;
};

/// Null if there is no such attribute.
const proto::AttrValue *findAttr(const Attrs &attrs, llvm::StringRef name);
inline const proto::AttrValue *findAttr(const Node &node,
                                        llvm::StringRef name) {
  return findAttr(node.attr(), name);
}

/// Whether the node has a value only when it is fed.
bool isPlaceholder(const Node &node);

/// A fault is reported only on lookup, so that the parts of a graph that no
/// entry needs may be broken.
class Graph {
public:
  /// `function` is the name of the function whose body this is, if any.
  Graph(const proto::GraphDef &def, const Library &library,
        llvm::StringRef function = {});

  const proto::GraphDef &getDef() const { return def; }
  const Library &getLibrary() const { return library; }
  mlir::MLIRContext *getContext() const { return library.getContext(); }

  /// Null unless exactly one node has this name.
  const Node *lookup(llvm::StringRef name) const { return nodes.lookup(name); }
  /// As lookup, with an error that explains.
  llvm::Expected<const Node *> find(llvm::StringRef name) const;
  llvm::Expected<TensorRef> findTensor(llvm::StringRef name) const;

  /// Null if the node's op is not supported.
  const tf::Schema *getSchema(const Node &node) const {
    return library.getSchema(node.op());
  }

  Role getRole(const Node &node) const { return library.getRole(node.op()); }

  /// "function/node" inside a function.
  std::string getFullName(const Node &node) const {
    return prefix + node.name();
  }
  mlir::Location getLocation(const Node &node) const;
  /// "node 'name' (Op)"
  std::string describe(const Node &node) const;
  llvm::Error checkOutputIndex(TensorRef tensor, size_t outputs) const;

private:
  const proto::GraphDef &def;
  const Library &library;
  std::string prefix;
  /// Null for a name that several nodes have.
  llvm::DenseMap<llvm::StringRef, const Node *> nodes;
};

/// A model's own graph, together with its library.
struct ModelGraph {
  ModelGraph(const Model &model, mlir::MLIRContext &context)
      : library(model.graph.library(),
                *context.getOrLoadDialect<tf::TFDialect>()),
        graph(model.graph, library) {}

  Library library;
  Graph graph;
};

} // namespace firn::importer

#endif
