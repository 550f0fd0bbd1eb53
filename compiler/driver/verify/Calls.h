// The calls that `firn verify` makes, and the tensors that it can compare.

#ifndef FIRN_COMPILER_DRIVER_VERIFY_CALLS_H
#define FIRN_COMPILER_DRIVER_VERIFY_CALLS_H

#include "compiler/driver/verify/Oracle.h"
#include "compiler/import/Entry.h"

namespace firn {

/// One for each entry, in their order.
struct VerifiedCall {
  /// The same as the user's, but it names each tensor as "node:index".
  Entry entry;
  /// The user's names for the outputs.
  std::vector<std::string> outputNames;
  /// Filled in by the first run.
  TensorFiles feeds;
};

/// A tensor of one call.
struct Probe {
  size_t call;
  std::string tensor;
  /// "node 'name' (Op)", and which of its outputs this is.
  std::string node;
  unsigned index = 0;
  /// An output is only compared. The others can be fed as well.
  bool isOutput = false;
  /// Whether it is the result of a whole branch, loop or function.
  bool isCompound = false;
  /// The probes and inputs that it is computed from.
  std::vector<std::string> operands;
};

/// Gives a seed to each random op that lacks one, so that firn and TensorFlow
/// draw the same numbers. The seeds are those that follow `first`.
void seedRandomOps(proto::GraphDef &graph, uint64_t first,
                   mlir::MLIRContext &context);

/// If `entries` change variables, a last entry that returns them is added to
/// `entries` and the graph.
llvm::Expected<std::vector<VerifiedCall>> planCalls(Model &model,
                                                    std::vector<Entry> &entries,
                                                    mlir::MLIRContext &context);

/// Inlines the model's functions. Returns the tensors of the calls in the order
/// in which they are computed.
llvm::Expected<std::vector<Probe>>
exposeTensors(Model &model, llvm::ArrayRef<VerifiedCall> calls,
              mlir::MLIRContext &context);

} // namespace firn

#endif
