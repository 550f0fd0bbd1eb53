// Writes a model's C header.

#ifndef FIRN_COMPILER_EMIT_HEADER_H
#define FIRN_COMPILER_EMIT_HEADER_H

#include "compiler/emit/Identifier.h"
#include "compiler/emit/Interface.h"

namespace firn {

/// Where the RE2 of a model comes from.
enum class RegexLibrary { None, Inside, OfSystem };

/// A header for C99 and C++ that includes only the C library's.
std::string makeHeader(const ModelInterface &model, RegexLibrary regexes);

} // namespace firn

#endif
