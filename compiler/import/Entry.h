// One call into a compiled model, as its user describes it.

#ifndef FIRN_COMPILER_IMPORT_ENTRY_H
#define FIRN_COMPILER_IMPORT_ENTRY_H

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace firn {

/// One `Session.run`: feeds the inputs, returns the outputs and runs the ops.
/// With no outputs, ops or signature, it computes the model's own results.
struct Entry {
  struct Input {
    /// A tensor, or a key of the signature.
    std::string name;
    /// -1 is a size known at run time. Without these the graph's shape holds.
    std::optional<std::vector<int64_t>> sizes;
  };

  /// Empty for the signature's key or, without a signature, "main".
  std::string name;
  /// A key of the model's signatures, or empty.
  std::string signature;
  std::vector<Input> inputs;
  std::vector<std::string> outputs;
  std::vector<std::string> ops;
};

} // namespace firn

#endif
