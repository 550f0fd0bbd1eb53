// Makes strings out of several.

#include "runtime/core/Growing.h"
#include "runtime/text/Arena.h"

namespace firn::rt {

/// Joins `part(0)` to `part(count - 1)`. Is empty if the call has failed.
[[gnu::always_inline]] static Text join(firn_instance *instance,
                                        const char *node, int64_t count,
                                        Text separator, auto part) {
  if (count <= 1)
    return count ? part(0) : Text{};
  // Saturating, so that an impossible size fails to be allocated.
  int64_t size = -separator.size;
  for (int64_t i = 0; i < count; ++i)
    size = __builtin_elementwise_add_sat(size, part(i).size + separator.size);
  char *room = allocateBytes(instance, node, size);
  if (!room)
    return {};
  char *next = copyTo(room, part(0));
  for (int64_t i = 1; i < count; ++i)
    next = copyTo(copyTo(next, separator), part(i));
  return {room, size};
}

extern "C" void firn_rt_join_rows(firn_instance *instance, const char *node,
                                  const Text *parts, int64_t rows,
                                  int64_t width, const Text *separator,
                                  Text *joined) {
  for (int64_t row = 0; row < rows; ++row)
    joined[row] = join(instance, node, width, *separator,
                       [&](int64_t i) { return parts[row * width + i]; });
}

/// Joins the rows of each segment, column by column. `members` lists the rows
/// of one segment after another, and `sizes` says how many each has.
extern "C" void firn_rt_join_segments(firn_instance *instance, const char *node,
                                      const Text *parts, int64_t width,
                                      const int64_t *members,
                                      const int64_t *sizes, int64_t segments,
                                      const Text *separator, Text *joined) {
  for (int64_t segment = 0; segment < segments; members += sizes[segment++])
    for (int64_t column = 0; column < width; ++column) {
      auto part = [&](int64_t i) { return parts[members[i] * width + column]; };
      // TensorFlow writes no separator while the result is empty.
      int64_t first = 0;
      while (first < sizes[segment] && !part(first).size)
        ++first;
      *joined++ = join(instance, node, sizes[segment] - first, *separator,
                       [&](int64_t i) { return part(first + i); });
    }
}

/// The n-grams of each row, one width after another. A `padWidth` below 0 pads
/// each to one less than its width. `strings` are the separator and the left
/// and right pads.
extern "C" void firn_rt_ngrams(firn_instance *instance, const char *node,
                               const Text *tokens, int64_t tokenCount,
                               const int64_t *splits, int64_t rows,
                               const int64_t *widths, int64_t widthCount,
                               int64_t padWidth, int64_t keepsShortRows,
                               const Text *strings, int64_t *ngramSplits,
                               SizedResult *results) {
  Growing<Text> ngrams(instance, node);
  auto addNGrams = [&](const Text *row, int64_t length, int64_t width,
                       int64_t pads) {
    int64_t count = length + 2 * pads - width + 1;
    Text *room = count > 0 ? ngrams.extend(count) : nullptr;
    for (int64_t first = 0; room && first < count; ++first)
      room[first] = join(instance, node, width, strings[0], [&](int64_t i) {
        int64_t at = first + i - pads;
        return at < 0 ? strings[1] : at < length ? row[at] : strings[2];
      });
  };

  if (!checkSplits(instance, node, splits, rows, tokenCount))
    return;
  ngramSplits[0] = 0;
  for (int64_t row = 0; row < rows; ++row) {
    const Text *first = tokens + splits[row];
    int64_t length = splits[row + 1] - splits[row];
    // No strings at all give no n-grams, not even of pads.
    for (int64_t i = 0; i < widthCount && tokenCount; ++i)
      addNGrams(first, length, widths[i],
                padWidth < 0 || padWidth >= widths[i] ? widths[i] - 1
                                                      : padWidth);
    if (keepsShortRows && length && ngrams.size() == ngramSplits[row] &&
        padWidth >= 0)
      addNGrams(first, length, length + 2 * padWidth, padWidth);
    ngramSplits[row + 1] = ngrams.size();
  }
  results[0] = ngrams.release();
}

} // namespace firn::rt
