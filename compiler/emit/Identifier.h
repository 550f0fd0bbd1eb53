// Turns the names in a graph into C identifiers.

#ifndef FIRN_COMPILER_EMIT_IDENTIFIER_H
#define FIRN_COMPILER_EMIT_IDENTIFIER_H

#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringRef.h"

#include <string>

namespace firn {

/// An identifier that resembles `text` and is free to use in C and C++.
std::string makeIdentifier(llvm::StringRef text);

/// The runs of letters and digits in `text`, joined by underscores.
std::string joinWords(llvm::StringRef text);

/// Hands out distinct identifiers.
class IdentifierScope {
public:
  /// Returns `identifier`, with a number appended if it is taken or reserved.
  std::string claim(llvm::StringRef identifier);

private:
  /// Each taken identifier, and the last number appended to it.
  llvm::StringMap<unsigned> taken;
};

} // namespace firn

#endif
