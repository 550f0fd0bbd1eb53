// Matches and replaces regular expressions. The compiler recognises the
// patterns that need no library, and a model with only those does not link
// RE2.

#include "runtime/core/OwnedObjects.h"
#include "runtime/core/Parallel.h"
#include "runtime/text/Arena.h"
#include "runtime/text/ByteSet.h"
#include "runtime/text/RegexBridge.h"
#include "runtime/text/Utf8.h"

namespace firn::rt {

/// The bytes of the character that starts `text` as RE2 reads them, or 0 if it
/// is malformed. Surrogates are not. `isExact` refuses overlong forms and codes
/// beyond Unicode, which RE2's automata let pass.
static int64_t measureRune(Text text, bool isExact) {
  auto lead = uint8_t(text.data[0]);
  int64_t size = lead < 0x80   ? 1
                 : lead < 0xc2 ? 0
                 : lead < 0xe0 ? 2
                 : lead < 0xf0 ? 3
                 : lead < 0xf5 ? 4
                               : 0;
  for (int64_t i = 1; i < size; ++i)
    if (i == text.size || !isTrailByte(text.data[i]))
      return 0;
  return isExact && lead != 0xed && takeUtf8(text) == Malformed ? 0 : size;
}

namespace {

/// What replaces a match: text in which \0 to \9 stand for groups, and \\ for a
/// backslash. Like RE2, this ends it at any other backslash.
struct Rewrite {
  explicit Rewrite(Text text) : text(text) {
    for (int64_t i = 0; i < text.size; ++i) {
      if (text.data[i] != '\\')
        continue;
      isPlain = false;
      char escaped = ++i < text.size ? text.data[i] : 0;
      if (isDigit(escaped))
        groups = __builtin_elementwise_max(groups, escaped - '0' + 1);
      else if (escaped != '\\' && validSize > i)
        validSize = i - 1;
    }
  }

  void write(TextWriter &out, const Text *found) const {
    if (isPlain)
      return out.write(text);
    for (int64_t i = 0; i < text.size && i < validSize; ++i)
      if (text.data[i] == '\\' && isDigit(text.data[++i]))
        out.write(found[text.data[i] - '0']);
      else
        out.write(text.data[i]);
  }

  Text text;
  int64_t validSize = INT64_MAX;
  int32_t groups = 1;
  bool isPlain = true;
};

/// The patterns that were compiled last.
struct RegexCache {
  void clear(const firn_allocator &) {
    for (firn_re2 *regex : regexes)
      firn_re2_destroy(regex);
  }

  static constexpr int Size = 16;
  firn_re2 *regexes[Size];
  int oldest;
};

} // namespace

/// `find(text, start, groups)` finds the first match at or after `start`, in a
/// pattern of `groups` groups. A string with no match keeps its bytes.
[[gnu::always_inline]] static void
replaceAll(firn_instance *instance, const char *node, const Text *strings,
           int64_t count, const Rewrite &rewrite, bool isGlobal, int32_t groups,
           Text *replaced, auto find) {
  bool isUsable = rewrite.groups <= groups + 1 &&
                  (isGlobal || rewrite.validSize == INT64_MAX);
  TextWriter out(instance, node);
  for (int64_t i = 0; i < count; ++i) {
    Text text = strings[i].size ? strings[i] : literal("");
    Text found[MaxRegexGroups];
    const char *copied = nullptr;
    for (int64_t start = 0;
         isUsable && start <= text.size && find(text, start, found);) {
      start = endOf(found[0]) - text.data;
      // An empty match cannot follow another match at once.
      if (!found[0].size && found[0].data == copied) {
        int64_t size =
            start < text.size ? measureRune(dropFront(text, start), true) : 0;
        start += size ? size : 1;
        continue;
      }
      out.write(between(copied ? copied : text.data, found[0].data));
      rewrite.write(out, found);
      copied = endOf(found[0]);
      if (!isGlobal)
        break;
    }
    if (copied)
      out.write(between(copied, endOf(text)));
    replaced[i] = copied ? out.finish() : text;
  }
}

/// For a pattern that is plain text, and not empty.
extern "C" void firn_rt_replace_text(firn_instance *instance, const char *node,
                                     const Text *strings, int64_t count,
                                     const Text *rewrite, int64_t isGlobal,
                                     const Text *needle, Text *replaced) {
  replaceAll(instance, node, strings, count, Rewrite(*rewrite), isGlobal, 0,
             replaced, [&](Text text, int64_t start, Text *found) {
               *found = {findText(text.data + start, endOf(text), *needle),
                         needle->size};
               return found->data != endOf(text);
             });
}

/// For a pattern that is a class of characters, or one that `repeats`. The
/// class holds the ASCII `members`, and either all or none of the other
/// characters. If all, their lead bytes are members too.
extern "C" void firn_rt_replace_class(firn_instance *instance, const char *node,
                                      const Text *strings, int64_t count,
                                      const Text *rewrite, int64_t isGlobal,
                                      const Text *members, int64_t repeats,
                                      Text *replaced) {
  ByteSet set(*members);
  auto measure = [&](const char *next, const char *end) {
    return next < end && set.contains(*next)
               ? measureRune(between(next, end), false)
               : 0;
  };
  replaceAll(instance, node, strings, count, Rewrite(*rewrite), isGlobal, 0,
             replaced, [&](Text text, int64_t start, Text *found) {
               const char *end = endOf(text), *first = text.data + start;
               int64_t size;
               for (;; ++first) {
                 if ((first = set.find(first, end)) == end)
                   return false;
                 if ((size = measure(first, end)))
                   break;
               }
               for (int64_t more = repeats; more; size += more)
                 more = measure(first + size, end);
               *found = {first, size};
               return true;
             });
}

/// See passes/lower/rules/Automata.h.
extern "C" void firn_rt_match_automaton(firn_instance *instance, const char *,
                                        const Text *strings, int64_t count,
                                        const Text *steps, const Text *accepts,
                                        bool *matches) {
  constexpr int64_t CyclesPerString = 30;
  const auto *next = reinterpret_cast<const uint8_t (*)[256]>(steps->data);
  parallelFor(instance, count, count * CyclesPerString,
              [&](int64_t begin, int64_t end) {
                for (int64_t i = begin; i < end; ++i) {
                  uint8_t state = 1;
                  for (int64_t at = 0; at < strings[i].size && state; ++at)
                    state = next[state][uint8_t(strings[i].data[at])];
                  matches[i] = accepts->data[state];
                }
              });
}

/// Null if the call has failed.
static const firn_re2 *compile(firn_instance *instance, const char *node,
                               int64_t number, Text pattern) {
  auto *cache = getObject<RegexCache>(instance, node, number);
  if (!cache)
    return nullptr;
  for (firn_re2 *regex : cache->regexes)
    if (regex && areEqual(firn_re2_pattern(regex), pattern))
      return regex;
  firn_re2 *regex = firn_re2_compile(pattern);
  if (!regex) {
    failForMemory(instance, node);
    return nullptr;
  }
  if (const char *error = firn_re2_error(regex)) {
    failInNode(instance, FIRN_NODE_FAILED, node,
               "the pattern %s is invalid: %s", Quoted(pattern).text, error);
    firn_re2_destroy(regex);
    return nullptr;
  }
  firn_re2_destroy(cache->regexes[cache->oldest]);
  cache->regexes[cache->oldest] = regex;
  cache->oldest = (cache->oldest + 1) % RegexCache::Size;
  return regex;
}

/// `number` is that of a RegexCache.
extern "C" void firn_rt_replace_regex(firn_instance *instance, const char *node,
                                      const Text *strings, int64_t count,
                                      const Text *rewriteText, int64_t isGlobal,
                                      const Text *pattern, int64_t number,
                                      Text *replaced) {
  const firn_re2 *regex = compile(instance, node, number, *pattern);
  if (!regex)
    return;
  Rewrite rewrite(*rewriteText);
  replaceAll(instance, node, strings, count, rewrite, isGlobal,
             firn_re2_count_groups(regex), replaced,
             [&](Text text, int64_t start, Text *found) {
               return firn_re2_find(regex, text, start, found, rewrite.groups);
             });
}

extern "C" void firn_rt_match_regex(firn_instance *instance, const char *node,
                                    const Text *strings, int64_t count,
                                    const Text *pattern, int64_t number,
                                    bool *matches) {
  const firn_re2 *regex = compile(instance, node, number, *pattern);
  for (int64_t i = 0; regex && i < count; ++i)
    matches[i] = firn_re2_matches_whole(regex, strings[i]);
}

} // namespace firn::rt
