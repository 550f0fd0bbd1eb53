// What the fused recurrent cells share with their gradients.

#ifndef FIRN_PASSES_LOWER_RULES_RECURRENT_H
#define FIRN_PASSES_LOWER_RULES_RECURRENT_H

#include "passes/lower/Node.h"

namespace firn {

/// The places of an LSTM's gates among the columns of its weights.
struct GateOrder {
  int64_t input = 0, candidate = 1, forget = 2, output = 3;
};
/// That of BlockLSTMV2.
inline constexpr GateOrder secondGateOrder = {.candidate = 2, .forget = 1};

/// The input, with the sizes that it must have.
Tensor getInput(Node &node, unsigned number, Indices shape,
                llvm::StringRef name);

/// The first input, `seq_len_max`, of an op on sequences of this length.
Index getStepCount(Node &node, const Index &length);

} // namespace firn

#endif
