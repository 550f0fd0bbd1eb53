// What there is to know about a model before compiling it.

#ifndef FIRN_COMPILER_IMPORT_INSPECT_SUMMARY_H
#define FIRN_COMPILER_IMPORT_INSPECT_SUMMARY_H

#include "compiler/import/load/LoadOptions.h"
#include "compiler/model/Model.h"

#include "mlir/IR/MLIRContext.h"

#include <map>

namespace firn {

struct ModelSummary {
  struct Tensor {
    std::string name;
    /// Empty if it is not known.
    std::string dtype;
    /// None if the rank is not known; -1 is a size that is not.
    std::optional<std::vector<int64_t>> shape;
    /// Under a signature, the graph's name for it.
    std::string tensor;
  };
  struct Signature {
    std::string name;
    std::vector<Tensor> inputs, outputs;
  };
  struct Variable {
    Tensor tensor;
    /// Empty if it is not saved.
    std::string key;
    bool isLocal;
    std::optional<bool> isTrainable;
    /// "dense", "sparse", or empty for none.
    std::string gradient;
  };
  struct Op {
    int64_t count = 0;
    /// A saver's own ops count as supported, since loading takes their place.
    bool isSupported = true;
    /// Whether one of the default entries runs it.
    bool isNeeded = false;
  };

  ModelKind kind;
  std::vector<std::string> tags;
  int producer;
  int64_t nodes, functions;
  std::vector<Signature> signatures;
  /// Those of the default entries.
  std::vector<Tensor> inputs, outputs;
  std::vector<Variable> variables;
  /// In the graph and in its functions.
  std::map<std::string, Op> ops;
  /// The faults that kept something from being found out.
  std::vector<std::string> problems;
};

ModelSummary summarize(const Model &model, const LoadOptions &options,
                       mlir::MLIRContext &context);

} // namespace firn

#endif
