// Writes a model's C header.

#ifndef FIRN_COMPILER_EMIT_HEADER_H
#define FIRN_COMPILER_EMIT_HEADER_H

#include "compiler/emit/Identifier.h"
#include "compiler/emit/Interface.h"

namespace firn {

/// A header for C99 and C++ that includes only the C library's.
std::string makeHeader(const ModelInterface &model);

} // namespace firn

#endif
