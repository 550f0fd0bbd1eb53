// Reads models that are written in protobuf's text format.

#ifndef FIRN_COMPILER_MODEL_TEXTFORMAT_H
#define FIRN_COMPILER_MODEL_TEXTFORMAT_H

#include "compiler/model/Model.h"

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

namespace firn {

bool looksLikeText(llvm::StringRef bytes);

llvm::Expected<ModelFile> parseText(llvm::StringRef text);

} // namespace firn

#endif
