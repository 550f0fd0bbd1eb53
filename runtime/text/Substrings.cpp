// Takes parts of strings, which point at the bytes of the whole.

#include "runtime/core/Growing.h"
#include "runtime/text/ByteSet.h"
#include "runtime/text/Utf8.h"

#include <inttypes.h>

namespace firn::rt {

//===----------------------------------------------------------------------===//
// Splitting
//===----------------------------------------------------------------------===//

/// `split(next, end, tokens)` adds the tokens of one string.
[[gnu::always_inline]] static void
splitAll(firn_instance *instance, const char *node, const Text *strings,
         int64_t count, int64_t *lengths, SizedResult *results, auto split) {
  Growing<Text> tokens(instance, node);
  for (int64_t i = 0; i < count; ++i) {
    int64_t before = tokens.size();
    split(strings[i].data, endOf(strings[i]), tokens);
    lengths[i] = tokens.size() - before;
  }
  results[0] = tokens.release();
}

/// StringSplit: at any byte of `delimiters`, or into bytes if there is none.
extern "C" void firn_rt_split_at_bytes(firn_instance *instance,
                                       const char *node, const Text *strings,
                                       int64_t count, const Text *delimiters,
                                       int64_t skipsEmpty, int64_t *lengths,
                                       SizedResult *results) {
  ByteSet set(*delimiters);
  splitAll(instance, node, strings, count, lengths, results,
           [&](const char *next, const char *end, Growing<Text> &tokens) {
             if (!delimiters->size || next == end) {
               for (; next < end; ++next)
                 tokens.push({next, 1});
               return;
             }
             for (const char *stop = nullptr; stop != end; next = stop + 1) {
               stop = set.find(next, end);
               if (stop > next || !skipsEmpty)
                 tokens.push(between(next, stop));
             }
           });
}

/// StringSplitV2: at `separator`, or at runs of spaces if it is empty. A
/// negative `limit` allows any number of splits.
extern "C" void firn_rt_split(firn_instance *instance, const char *node,
                              const Text *strings, int64_t count,
                              const Text *separator, int64_t limit,
                              int64_t *lengths, SizedResult *results) {
  ByteSet spaces(literal(" \t\n\v\f\r"));
  splitAll(instance, node, strings, count, lengths, results,
           [&](const char *next, const char *end, Growing<Text> &tokens) {
             for (int64_t splits = 0; splits != limit; ++splits) {
               if (separator->size) {
                 const char *stop = findText(next, end, *separator);
                 if (stop == end)
                   break;
                 tokens.push(between(next, stop));
                 next = stop + separator->size;
                 continue;
               }
               if ((next = spaces.skip(next, end)) == end)
                 return;
               const char *stop = spaces.find(next, end);
               tokens.push(between(next, stop));
               next = spaces.skip(stop, end);
             }
             tokens.push(between(next, end));
           });
}

/// The row and the column of each element, for rows of these lengths.
extern "C" void firn_rt_number_tokens(firn_instance *, const char *,
                                      const int64_t *lengths, int64_t rows,
                                      int64_t *indices) {
  for (int64_t row = 0; row < rows; ++row)
    for (int64_t column = 0, length = lengths[row]; column < length; ++column) {
      *indices++ = row;
      *indices++ = column;
    }
}

//===----------------------------------------------------------------------===//
// Slicing
//===----------------------------------------------------------------------===//

extern "C" void firn_rt_strip(firn_instance *, const char *,
                              const Text *strings, int64_t count,
                              Text *stripped) {
  for (int64_t i = 0; i < count; ++i)
    stripped[i] = stripSpaces(strings[i]);
}

extern "C" void firn_rt_count_bytes(firn_instance *, const char *,
                                    const Text *strings, int64_t count,
                                    int32_t *lengths) {
  for (int64_t i = 0; i < count; ++i)
    lengths[i] = int32_t(strings[i].size);
}

// Like TensorFlow, these take any byte but a trail byte to start a character.

extern "C" void firn_rt_count_characters(firn_instance *, const char *,
                                         const Text *strings, int64_t count,
                                         int32_t *lengths) {
  for (int64_t i = 0; i < count; ++i) {
    Text rest = strings[i];
    int64_t length = rest.size;
    for (uint64_t word; rest.size >= 8; rest = dropFront(rest, 8)) {
      memcpy(&word, rest.data, 8);
      length -= __builtin_popcountll(word & ~(word << 1) & 0x8080808080808080);
    }
    for (int64_t at = 0; at < rest.size; ++at)
      length -= isTrailByte(rest.data[at]);
    lengths[i] = int32_t(length);
  }
}

/// These move `offset` by `count` characters, and return whether they could.
static bool moveForward(Text text, int64_t count, int64_t &offset) {
  for (; count > 0 && offset < text.size; --count)
    while (++offset < text.size && isTrailByte(text.data[offset]))
      ;
  return count == 0;
}
static bool moveBack(Text text, int64_t count, int64_t &offset) {
  for (; count > 0 && offset > 0; --count)
    while (--offset > 0 && isTrailByte(text.data[offset]))
      ;
  return count == 0;
}

static bool sliceCharacters(Text text, int64_t position, int64_t length,
                            Text &slice) {
  int64_t begin = 0, end = text.size;
  if (position >= 0) {
    if (!moveForward(text, position, begin))
      return false;
    moveForward(text, length, end = begin);
  } else {
    if (position < -text.size || length < 0)
      return false;
    int64_t after = length < -position ? -position - length : 0;
    if (!moveBack(text, after, end) ||
        !moveBack(text, -position - after, begin = end))
      return false;
  }
  slice = {text.data + begin, end - begin};
  return true;
}

static bool sliceBytes(Text text, int64_t position, int64_t length,
                       Text &slice) {
  if (position < -text.size || position > text.size)
    return false;
  slice = dropFront(text, position < 0 ? text.size + position : position);
  if (length >= 0 && length < slice.size)
    slice.size = length;
  return true;
}

/// With a `stride` of 0, one position and length serve all strings.
extern "C" void firn_rt_substring(firn_instance *instance, const char *node,
                                  const Text *strings, int64_t count,
                                  const int64_t *positions,
                                  const int64_t *lengths, int64_t stride,
                                  int64_t inCharacters, Text *slices) {
  auto slice = inCharacters ? sliceCharacters : sliceBytes;
  for (int64_t i = 0; i < count; ++i)
    if (!slice(strings[i], positions[i * stride], lengths[i * stride],
               slices[i]))
      return failOnElement(instance, node, i,
                           "the position %" PRId64 " is out of range for %s",
                           positions[i * stride], Quoted(strings[i]).text);
}

} // namespace firn::rt
