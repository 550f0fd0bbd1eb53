// RE2 behind a C interface, since the rest of the runtime has no C++ library.

#ifndef FIRN_RUNTIME_TEXT_REGEXBRIDGE_H
#define FIRN_RUNTIME_TEXT_REGEXBRIDGE_H

#include "firn/runtime.h"

extern "C" {

struct firn_re2;

/// Returns null if there is no memory.
firn_re2 *firn_re2_compile(firn_string pattern);
void firn_re2_destroy(firn_re2 *regex);

/// Null if the pattern is valid.
const char *firn_re2_error(const firn_re2 *regex);
firn_string firn_re2_pattern(const firn_re2 *regex);
int32_t firn_re2_count_groups(const firn_re2 *regex);

bool firn_re2_matches_whole(const firn_re2 *regex, firn_string text);

/// The whole match, and the groups that a rewrite can name.
inline constexpr int32_t MaxRegexGroups = 10;

/// Finds the first match at or after `start`, and sets `count` of its groups.
bool firn_re2_find(const firn_re2 *regex, firn_string text, int64_t start,
                   firn_string *groups, int32_t count);
}

#endif
