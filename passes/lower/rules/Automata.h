// What the compiler understands of a pattern in RE2's syntax by itself.

#ifndef FIRN_PASSES_LOWER_RULES_AUTOMATA_H
#define FIRN_PASSES_LOWER_RULES_AUTOMATA_H

#include "llvm/ADT/StringRef.h"

#include <optional>
#include <string>

namespace firn {

/// If `pattern` is one character out of a class that treats all beyond ASCII
/// alike: the bytes that those characters can start with.
std::optional<std::string> getMembers(llvm::StringRef pattern);

/// Tells whether a whole string matches. State 0 is dead, and 1 is the first.
struct Automaton {
  /// For each state, the next one after each of the 256 bytes.
  std::string steps;
  /// For each state, whether a string may end in it.
  std::string accepts;
};

/// For a valid pattern of such classes, groups, alternatives and repetitions,
/// if it needs at most 256 states.
std::optional<Automaton> buildAutomaton(llvm::StringRef pattern);

} // namespace firn

#endif
