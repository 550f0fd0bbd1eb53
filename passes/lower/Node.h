// A node of the graph, as its rule sees it.

#ifndef FIRN_PASSES_LOWER_NODE_H
#define FIRN_PASSES_LOWER_NODE_H

#include "dialects/firn/builder/Tensor.h"

#include "llvm/ADT/StringSet.h"

namespace firn {

using Integers = llvm::SmallVector<int64_t>;
using Numbers = llvm::SmallVector<double>;
using Tensors = llvm::SmallVector<Tensor, 1>;

/// The schema has checked the number and the dtypes of the inputs. Whatever
/// else is wrong is refused here, and a usable stand-in is returned.
class Node {
public:
  /// The nodes that `op` reads have been lowered.
  explicit Node(mlir::Operation *op);

  llvm::ArrayRef<Tensor> inputs() const { return operands; }
  Tensor input(unsigned number) const;
  /// Refuses another rank.
  Tensor input(unsigned number, int64_t rank) const;
  Tensor inputOfRankAtLeast(unsigned number, int64_t rank) const;

  mlir::Operation *getOperation() const { return op; }
  unsigned getNumOutputs() const { return op->getNumResults(); }
  DType getOutputType(unsigned number = 0) const;
  /// Where the outputs go: to nodes that are yet to be lowered.
  mlir::Operation::use_range getUses() const { return op->getUses(); }

  /// `T` is int64_t, double, bool, StringRef, DType, Integers, Numbers,
  /// ElementsAttr or Attribute. Without a default the attribute is required.
  template <typename T> T attr(llvm::StringRef name);
  template <typename T>
  T attr(llvm::StringRef name, std::type_identity_t<T> otherwise) {
    return op->hasAttr(name) ? attr<T>(name) : otherwise;
  }
  bool hasAttr(llvm::StringRef name) const { return op->hasAttr(name); }

  /// A string out of a fixed set. Without a default it is required.
  llvm::StringRef choice(llvm::StringRef name,
                         llvm::ArrayRef<llvm::StringRef> choices,
                         llvm::StringRef otherwise = {});

  /// For attributes that cannot change the result. Any other that the rule
  /// leaves unread is an error.
  void ignore(llvm::ArrayRef<llvm::StringRef> names) {
    read.insert_range(names);
  }
  bool hasRead(llvm::StringRef name) const { return read.contains(name); }

private:
  mlir::Operation *op;
  Tensors operands;
  llvm::StringSet<> read;
};

} // namespace firn

#endif
