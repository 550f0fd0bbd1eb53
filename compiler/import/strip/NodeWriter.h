// Adds nodes to a graph or a function, and sets their attributes.

#ifndef FIRN_COMPILER_IMPORT_STRIP_NODEWRITER_H
#define FIRN_COMPILER_IMPORT_STRIP_NODEWRITER_H

#include "compiler/checkpoint/Checkpoint.h"
#include "compiler/import/Graph.h"
#include "compiler/import/Types.h"

#include "llvm/ADT/StringSet.h"

namespace firn::importer {

using Nodes = google::protobuf::RepeatedPtrField<Node>;

/// The attribute's value, which is added if need be.
proto::AttrValue &editAttr(Attrs &attrs, llvm::StringRef name);
inline proto::AttrValue &editAttr(Node &node, llvm::StringRef name) {
  return editAttr(*node.mutable_attr(), name);
}

/// Erases the items of a repeated field, keeping the order of the rest.
template <typename Items, typename Predicate>
void eraseItems(Items &items, Predicate isErased) {
  items.erase(std::remove_if(items.begin(), items.end(), isErased),
              items.end());
}

/// Without sizes, the rank is unknown.
void setShape(proto::Shape &shape, const std::optional<Sizes> &sizes);

/// Gives the node another op and no attributes.
void replaceOp(Node &node, llvm::StringRef op);
/// Makes it a Const. It keeps its inputs, as control edges.
proto::Tensor &makeConst(Node &node, proto::DataType dtype, Sizes sizes);
void makeConst(Node &node, const SavedValue &value);

class NodeWriter {
public:
  explicit NodeWriter(Nodes &nodes);

  /// `name`, with a number appended if a node or a scope has it.
  std::string getFreeName(const llvm::Twine &name) const;

  /// The node's name is a free one.
  Node &add(const llvm::Twine &name, llvm::StringRef op,
            llvm::ArrayRef<std::string> inputs = {});

private:
  void claim(llvm::StringRef name);

  Nodes &nodes;
  llvm::StringSet<> taken;
};

} // namespace firn::importer

#endif
