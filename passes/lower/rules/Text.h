// What several families of rules do with strings.

#ifndef FIRN_PASSES_LOWER_RULES_TEXT_H
#define FIRN_PASSES_LOWER_RULES_TEXT_H

#include "passes/lower/Strings.h"

namespace firn {

using Arguments = llvm::SmallVector<std::variant<Tensor, Scalar>>;

/// Calls a runtime function that takes the elements of `x`, their count and
/// `more`, and gives one element of `type` for each.
Tensor mapInRuntime(const llvm::Twine &function, const Tensor &x, DType type,
                    const Arguments &more = {});

/// These give uint64.
Tensor fingerprint(const Tensor &strings);
Tensor sipHash(const Tensor &strings, const Scalar &key0, const Scalar &key1);

/// In decimal.
Tensor formatIntegers(const Tensor &x);

/// Element by element, with broadcasting.
Tensor joinStrings(llvm::ArrayRef<Tensor> parts, llvm::StringRef separator);
/// Joins along the last axis. `separator` is a scalar.
Tensor joinRows(const Tensor &x, const Tensor &separator);

/// A check's message takes {} for a value, so the graph's own text cannot.
std::string escapeMessage(llvm::StringRef text);

/// Which of its two forms a tensor is printed in.
enum class Summary : uint8_t {
  /// Of Print: the first elements.
  First,
  /// Of StringFormat: the elements at both ends of each axis.
  BothEnds
};
/// A scalar string that shows `limit` elements, or all if that is negative.
Tensor summarize(const Tensor &x, Summary form, int64_t limit);

} // namespace firn

#endif
