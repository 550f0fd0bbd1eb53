// Turns a pattern into Glushkov's automaton, whose states are the positions of
// its bytes, and makes that deterministic. RE2 says what each class holds.

#include "passes/lower/rules/Automata.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

#include <re2/re2.h>

#include <bitset>

using namespace firn;
using llvm::StringRef;

/// Other escapes could name characters beyond ASCII.
static const RE2 &getClassSyntax() {
  static const RE2 syntax(
      R"((\\[[:punct:]dswDSWtnrfv]|[^[:punct:][:^ascii:]]|)"
      R"([-,;:_'"!/@#%&=<>~`]|\.|\[\^?\]?(?:\[:\^?[a-z]+:\]|)"
      R"(\\[[:punct:]dswDSWtnrfv]|[^\\\][:^ascii:]])*\]))");
  return syntax;
}

std::optional<std::string> firn::getMembers(StringRef pattern) {
  RE2 regex(pattern.str(), RE2::Quiet);
  if (!RE2::FullMatch(pattern.str(), getClassSyntax()) || !regex.ok())
    return std::nullopt;
  bool hasOthers = RE2::FullMatch("\xc3\xa9", regex);
  std::string members;
  for (int byte : llvm::seq(256))
    if (byte < 0x80 ? RE2::FullMatch(std::string(1, char(byte)), regex)
                    : hasOthers)
      members += char(byte);
  return members.empty() ? std::nullopt : std::optional(members);
}

namespace {

/// Of bytes, of positions, and of states.
constexpr size_t setSize = 256;
using Set = std::bitset<setSize>;

/// Part of a pattern. As it stands, it matches the empty string.
struct Part {
  Set first, last;
  bool mayBeEmpty = true;
};

/// After it gives up, the parts that it returns mean nothing.
class Parser {
public:
  explicit Parser(StringRef pattern) : rest(pattern) {
    Part start = addPosition({});
    whole = join(start, parseAlternatives());
    hasGivenUp |= !rest.empty();
  }

  struct Position {
    Set bytes, followers;
  };
  /// The first stands before the string.
  std::vector<Position> positions;
  Part whole;
  bool hasGivenUp = false;

private:
  Part parseAlternatives();
  Part parseRepetition();
  Part parseAtom();

  Part giveUp() {
    hasGivenUp = true;
    rest = {};
    return {};
  }
  Part addPosition(const Set &bytes) {
    if (positions.size() == setSize)
      return giveUp();
    positions.push_back({bytes, {}});
    Set self = Set().set(positions.size() - 1);
    return {self, self, false};
  }
  Part join(const Part &a, const Part &b) {
    for (size_t i : llvm::seq(positions.size()))
      if (a.last[i])
        positions[i].followers |= b.first;
    return {a.mayBeEmpty ? a.first | b.first : a.first,
            b.mayBeEmpty ? a.last | b.last : b.last,
            a.mayBeEmpty && b.mayBeEmpty};
  }

  StringRef rest;
};

} // namespace

static Part either(const Part &a, const Part &b) {
  return {a.first | b.first, a.last | b.last, a.mayBeEmpty || b.mayBeEmpty};
}

static Set getRange(size_t first, size_t last) {
  return (~Set() << first) & ~(~Set() << (last + 1));
}

Part Parser::parseAlternatives() {
  Part all = {.mayBeEmpty = false};
  do {
    Part sequence;
    while (!rest.empty() && rest[0] != '|' && rest[0] != ')')
      sequence = join(sequence, parseRepetition());
    all = either(all, sequence);
  } while (rest.consume_front("|"));
  return all;
}

/// Each copy of an atom needs positions of its own, so it is parsed again.
Part Parser::parseRepetition() {
  constexpr int endless = -1;
  static const RE2 counted(R"(\{(0|[1-9]\d{0,2})(?:(,)([1-9]\d{0,2})?)?\})");
  StringRef atom = rest;
  Part copy = parseAtom(), all;
  int least = 0, most = endless;
  re2::StringPiece counts(rest.data(), rest.size());
  if (std::string comma, bound;
      RE2::Consume(&counts, counted, &least, &comma, &bound)) {
    rest = rest.take_back(counts.size());
    most = comma.empty() ? least : bound.empty() ? endless : std::stoi(bound);
  } else if (rest.consume_front("?")) {
    most = 1;
  } else if (rest.consume_front("+")) {
    least = 1;
  } else if (!rest.consume_front("*")) {
    return copy;
  }
  // Greed does not change which strings match.
  rest.consume_front("?");
  StringRef after = rest;
  for (int i : llvm::seq(most == endless ? std::max(least, 1) : most)) {
    if (i > 0 && !hasGivenUp) {
      rest = atom;
      copy = parseAtom();
    }
    all = join(all, i < least ? copy : either(copy, {}));
  }
  if (most == endless)
    join(copy, copy);
  rest = after;
  return hasGivenUp ? giveUp() : all;
}

Part Parser::parseAtom() {
  if (rest.consume_front("(?:") || rest.consume_front("(")) {
    Part inner = parseAlternatives();
    return rest.consume_front(")") ? inner : giveUp();
  }
  re2::StringPiece text(rest.data(), rest.size());
  std::string pattern;
  RE2::Consume(&text, getClassSyntax(), &pattern);
  std::optional<std::string> members = getMembers(pattern);
  if (!members)
    return giveUp();
  rest = rest.drop_front(pattern.size());
  Set bytes;
  for (char member : *members)
    bytes.set(uint8_t(member));
  Part all = addPosition(bytes & getRange(0, 0x7f));
  if (!bytes[0x80])
    return all;
  // Like RE2, this checks the length of a character and not its code.
  Set trail = getRange(0x80, 0xbf);
  Part others = {.mayBeEmpty = false};
  for (Set lead :
       {getRange(0xf0, 0xf4), getRange(0xe0, 0xef), getRange(0xc2, 0xdf)}) {
    others = either(others, addPosition(lead));
    others = join(others, addPosition(trail));
  }
  return either(all, others);
}

std::optional<Automaton> firn::buildAutomaton(StringRef pattern) {
  // This bounds the parser's recursion.
  constexpr size_t longestPattern = 1000;
  // At the ends of a whole match, the anchors say nothing.
  pattern.consume_front("^");
  if (!pattern.ends_with("\\$"))
    pattern.consume_back("$");
  if (pattern.size() > longestPattern)
    return std::nullopt;
  Parser parser(pattern);
  if (parser.hasGivenUp)
    return std::nullopt;

  Automaton automaton;
  std::vector<Set> states = {Set(), Set().set(0)};
  for (size_t state = 0; state < states.size(); ++state) {
    Set followers;
    for (size_t i : llvm::seq(parser.positions.size()))
      if (states[state][i])
        followers |= parser.positions[i].followers;
    automaton.accepts += char((states[state] & parser.whole.last).any());
    for (size_t byte : llvm::seq(setSize)) {
      Set next;
      for (size_t i : llvm::seq(parser.positions.size()))
        next[i] = followers[i] && parser.positions[i].bytes[byte];
      size_t number = llvm::find(states, next) - states.begin();
      if (number == setSize)
        return std::nullopt;
      if (number == states.size())
        states.push_back(next);
      automaton.steps += char(number);
    }
  }
  return automaton;
}
