// Turns the names in a graph into C identifiers.

#include "compiler/emit/Identifier.h"

#include "compiler/emit/RuntimeImage.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

using namespace llvm;

namespace firn {

/// The keywords of C and C++, then what compilers and common headers define.
static constexpr StringLiteral ReservedWords =
    "alignas alignof and and_eq asm auto bitand bitor bool break case catch "
    "char class co_await co_return co_yield compl concept const const_cast "
    "consteval constexpr constinit continue contract_assert decltype default "
    "delete do double dynamic_cast else enum explicit export extern false "
    "float for friend goto if inline int long mutable namespace new noexcept "
    "not not_eq nullptr operator or or_eq private protected public register "
    "reinterpret_cast requires restrict return short signed sizeof static "
    "static_assert static_cast struct switch template this thread_local throw "
    "true try typedef typeid typename typeof typeof_unqual union unsigned "
    "using virtual void volatile while xor xor_eq "
    "EOF I INFINITY NAN NULL assert complex errno h_errno i386 imaginary linux "
    "main math_errhandling noreturn offsetof std stderr stdin stdout unix";

static bool isReserved(StringRef identifier) {
  static const StringSet<> words(from_range, split(ReservedWords, ' '));
  return words.contains(identifier) || identifier.ends_with("_t") ||
         (identifier.starts_with_insensitive("firn_") &&
          runtimeHeader().contains(identifier));
}

std::string joinWords(StringRef text) {
  SmallVector<StringRef> words;
  while (!(text = text.drop_until(isAlnum)).empty()) {
    words.push_back(text.take_while(isAlnum));
    text = text.drop_front(words.back().size());
  }
  return join(words, "_");
}

std::string makeIdentifier(StringRef text) {
  std::string words = joinWords(text);
  if (words.empty() || isDigit(words.front()))
    words.insert(0, "x");
  return IdentifierScope().claim(words);
}

std::string IdentifierScope::claim(StringRef identifier) {
  std::string name = identifier.str();
  while (isReserved(name) || !taken.try_emplace(name).second)
    name = (identifier + "_" + Twine(++taken[identifier])).str();
  return name;
}

} // namespace firn
