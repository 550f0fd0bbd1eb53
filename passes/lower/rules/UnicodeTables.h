// Unicode's data, read from ICU as a model is compiled. The model carries the
// few tables that it needs, and none of ICU.

#ifndef FIRN_PASSES_LOWER_RULES_UNICODETABLES_H
#define FIRN_PASSES_LOWER_RULES_UNICODETABLES_H

#include "runtime/text/Encodings.h"

#include "llvm/ADT/StringRef.h"

#include <optional>
#include <vector>

namespace firn::unicode {

/// Rows of equal length, whose first numbers are code points that rise from 0.
using Table = std::vector<int32_t>;

/// A row is a character that changes, and the three that it becomes, or 0.
Table getCaseMappings(bool toUpper);
/// A row starts a range of characters: 2 if they are ignored in finding the end
/// of a word, or else 1 if they have a case, or else 0.
Table getCaseRanges();
/// A row starts a range of characters, and has their `UScriptCode`.
Table getScripts();

struct Charset {
  rt::Encoding encoding;
  /// For an encoding of single bytes, the character of each.
  std::vector<int32_t> characters;
};
/// Under any of its names. None if it is unknown, or cannot be decoded.
std::optional<Charset> findCharset(llvm::StringRef name);

} // namespace firn::unicode

#endif
