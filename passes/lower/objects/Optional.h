// A few values, or none.

#ifndef FIRN_PASSES_LOWER_OBJECTS_OPTIONAL_H
#define FIRN_PASSES_LOWER_OBJECTS_OPTIONAL_H

#include "passes/lower/Node.h"

#include <map>
#include <set>

namespace firn {

/// The two sides of a branch hand what their gradients need to the same
/// optionals, whatever its dtype and rank. So an optional has room for each
/// kind of content that it may have, of which at most one is present.
struct Optional {
  struct Content {
    Tensor isPresent;
    Tensors values;
    /// The values of `Objects::side` where it was made.
    std::set<int64_t> sides = {};
  };

  static Optional of(llvm::ArrayRef<Tensor> values);

  Scalar hasValue() const;

  /// See `firn::widen`. Returns whether the layout has changed.
  bool widen(const Optional &other);
  void forEachPart(llvm::function_ref<void(Tensor &)> visit);

  /// By the dtypes and the ranks of the values.
  std::map<std::string, Content> contents;
};

} // namespace firn

#endif
