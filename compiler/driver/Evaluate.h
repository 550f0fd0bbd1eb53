// Compiles an evaluation and runs it: all that `firn eval` does.

#ifndef FIRN_COMPILER_DRIVER_EVALUATE_H
#define FIRN_COMPILER_DRIVER_EVALUATE_H

#include "compiler/driver/Options.h"

#include "llvm/Support/LogicalResult.h"
#include "llvm/Support/raw_ostream.h"

namespace firn {

struct EvaluateOptions {
  struct Input {
    std::string tensor;
    /// Several are a batch each, unless the evaluation has a batch size.
    std::vector<std::string> files;
  };

  std::string model;
  LoadOptions load;
  std::vector<Input> inputs;
  std::vector<std::string> ops;
  Evaluation evaluation;
  /// 0 for all the cores that the process may use.
  int32_t threads = 0;
};

/// Prints the metrics and the global step as one JSON object, or else errors to
/// standard error.
llvm::LogicalResult evaluate(const EvaluateOptions &options,
                             llvm::raw_ostream &out);

} // namespace firn

#endif
