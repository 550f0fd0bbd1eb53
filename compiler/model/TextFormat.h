// Reads models that are written in protobuf's text format.

#ifndef FIRN_COMPILER_MODEL_TEXTFORMAT_H
#define FIRN_COMPILER_MODEL_TEXTFORMAT_H

#include "compiler/model/Containers.pb.h"

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

namespace firn {

bool looksLikeText(llvm::StringRef bytes);

/// A GraphDef or a MetaGraph is returned as a SavedModel with one graph.
llvm::Expected<proto::SavedModel> parseText(llvm::StringRef text);

} // namespace firn

#endif
