// How tensors cross the edge of a branch, a loop or a function.

#ifndef FIRN_PASSES_LOWER_CONTROL_SIGNATURE_H
#define FIRN_PASSES_LOWER_CONTROL_SIGNATURE_H

#include "passes/lower/Node.h"

namespace firn {

/// The numbers of a tensor are its elements if it is spread into scalars, and
/// else its sizes. An element is known if it is a constant integer or a size.
llvm::SmallVector<std::optional<Index>> getNumbers(const Tensor &x,
                                                   bool isSpread);

/// What holds for one tensor on every path.
struct Form {
  struct Number {
    std::optional<Index> known;
    /// Sizes that are not known are equal if they are of one group.
    unsigned group = 0;
  };

  /// Set if it is always this very tensor, which then is not passed.
  Tensor shared;
  DType type;
  /// Set if it is spread into scalars, of which only the unknown are passed.
  std::optional<Shape> spread;
  llvm::SmallVector<Number> numbers;
};

/// Gives equal keys one group.
template <typename Key> class Groups {
public:
  unsigned get(const Key &key) {
    size_t group = llvm::find(keys, key) - keys.begin();
    if (group == keys.size())
      keys.push_back(key);
    return group;
  }
  size_t size() const { return keys.size(); }

private:
  std::vector<Key> keys;
};

/// A tensor that is passed whole is followed by its run-time sizes.
struct Signature {
  llvm::SmallVector<mlir::Type> getTypes() const;
  llvm::SmallVector<mlir::Value> send(llvm::ArrayRef<Tensor> tensors) const;
  Tensors receive(mlir::ValueRange values) const;

  std::vector<Form> forms;
};

} // namespace firn

#endif
