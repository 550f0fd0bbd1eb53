// Which TensorFlow wrote a graph.

#ifndef FIRN_DIALECTS_TF_PRODUCER_H
#define FIRN_DIALECTS_TF_PRODUCER_H

#include "llvm/ADT/StringRef.h"

namespace firn::tf {

/// On a module: the graph's producer version, if it states one.
inline constexpr llvm::StringLiteral producerAttr = "firn.producer";

} // namespace firn::tf

#endif
