// Writes a model's C header.

#ifndef FIRN_COMPILER_EMIT_HEADER_H
#define FIRN_COMPILER_EMIT_HEADER_H

#include "compiler/emit/Interface.h"

#include "llvm/ADT/StringRef.h"

namespace firn {

/// A header for C99 and C++ that includes only the C library's.
std::string makeHeader(const ModelInterface &model);

/// An identifier that resembles `text` and is free to use in C and C++.
std::string makeIdentifier(llvm::StringRef text);

} // namespace firn

#endif
