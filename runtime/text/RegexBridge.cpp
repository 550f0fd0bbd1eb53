// The only part of the runtime that is linked with the C++ library.

#include "runtime/text/RegexBridge.h"

#include <re2/re2.h>

struct firn_re2 : RE2 {
  using RE2::RE2;
};

/// RE2 takes a null pointer to mean that a group did not match.
static re2::StringPiece toPiece(firn_string text) {
  return {text.size ? text.data : "", size_t(text.size)};
}

firn_re2 *firn_re2_compile(firn_string pattern) {
  return new (std::nothrow) firn_re2(toPiece(pattern), RE2::Quiet);
}

void firn_re2_destroy(firn_re2 *regex) { delete regex; }

const char *firn_re2_error(const firn_re2 *regex) {
  return regex->ok() ? nullptr : regex->error().c_str();
}

firn_string firn_re2_pattern(const firn_re2 *regex) {
  return {regex->pattern().data(), int64_t(regex->pattern().size())};
}

int32_t firn_re2_count_groups(const firn_re2 *regex) {
  return regex->NumberOfCapturingGroups();
}

bool firn_re2_matches_whole(const firn_re2 *regex, firn_string text) {
  return regex->Match(toPiece(text), 0, text.size, RE2::ANCHOR_BOTH, nullptr,
                      0);
}

bool firn_re2_find(const firn_re2 *regex, firn_string text, int64_t start,
                   firn_string *groups, int32_t count) {
  re2::StringPiece found[MaxRegexGroups];
  if (!regex->Match(toPiece(text), start, text.size, RE2::UNANCHORED, found,
                    count))
    return false;
  for (int32_t i = 0; i < count; ++i)
    groups[i] = {found[i].data(), int64_t(found[i].size())};
  return true;
}
