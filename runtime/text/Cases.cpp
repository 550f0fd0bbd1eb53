// Changes the case of letters.

#include "runtime/core/Vector.h"
#include "runtime/text/Arena.h"
#include "runtime/text/Utf8.h"

namespace firn::rt {

/// Copies all strings to one block, and then changes that a vector at a time.
extern "C" void firn_rt_change_ascii_case(firn_instance *instance,
                                          const char *node, const Text *strings,
                                          int64_t count, int64_t toUpper,
                                          Text *changed) {
  constexpr int64_t Step = 32;
  int64_t size = Step;
  for (int64_t i = 0; i < count; ++i)
    size = __builtin_elementwise_add_sat(size, strings[i].size);
  char *block = allocateBytes(instance, node, size), *end = block;
  if (!block)
    return;
  for (int64_t i = 0; i < count; ++i) {
    changed[i] = {end, strings[i].size};
    end = copyTo(end, strings[i]);
  }
  trimBytes(instance, end);
  uint8_t first = toUpper ? 'a' : 'A';
  for (Vector<uint8_t, Step> bytes; block < end; block += Step) {
    loadVector(bytes, block);
    bytes = bytes - first < 26 ? bytes ^ 0x20 : bytes;
    storeVector(bytes, block);
  }
}

namespace {
/// The compiler makes these tables; see passes/lower/rules/UnicodeTables.h.
struct Mapping {
  int32_t code;
  /// Ends early at a 0.
  int32_t changed[3];
};
struct Range {
  enum Kind : int32_t { Other, Cased, Ignorable };
  int32_t code;
  Kind kind;
};

template <typename Row> struct Table {
  /// The last row whose code is not above `code`. The first row's is 0.
  const Row &find(int32_t code) const {
    const Row *row = rows;
    for (int64_t left = count; left > 1; left -= left / 2)
      row += row[left / 2].code <= code ? left / 2 : 0;
    return *row;
  }

  const Row *rows;
  int64_t count;
};
} // namespace

/// Whether a letter with a case comes next, but for accents and the like.
static bool startsWithCased(Text text, Table<Range> ranges) {
  Range::Kind kind = Range::Ignorable;
  while (text.size && kind == Range::Ignorable)
    kind = ranges.find(takeUtf8(text)).kind;
  return kind == Range::Cased;
}

static bool endsWithCased(Text text, Table<Range> ranges) {
  Range::Kind kind = Range::Ignorable;
  while (text.size && kind == Range::Ignorable) {
    int64_t start = text.size - 1;
    while (start > 0 && isTrailByte(text.data[start]))
      --start;
    Text last = dropFront(text, start);
    int32_t code = takeUtf8(last);
    kind = last.size ? Range::Other : ranges.find(code).kind;
    text.size = start;
  }
  return kind == Range::Cased;
}

/// Unicode's full mappings for no particular language. As in TensorFlow, a
/// string ends at its first zero byte, and malformed bytes are replaced.
extern "C" void firn_rt_change_case(firn_instance *instance, const char *node,
                                    const Text *strings, int64_t count,
                                    int64_t toUpper, const Mapping *mappingRows,
                                    int64_t mappingCount,
                                    const Range *rangeRows, int64_t rangeCount,
                                    Text *changed) {
  constexpr int32_t Sigma = 0x3a3, FinalSigma = 0x3c2, MaxGrowth = 3;
  Table<Mapping> mappings = {mappingRows, mappingCount};
  Table<Range> ranges = {rangeRows, rangeCount};
  uint8_t first = toUpper ? 'a' : 'A';
  for (int64_t i = 0; i < count; ++i) {
    char *room = allocateBytes(instance, node, MaxGrowth * strings[i].size);
    if (!room)
      return;
    char *next = room;
    for (Text rest = strings[i]; rest.size && rest.data[0];) {
      Text before = between(strings[i].data, rest.data);
      int32_t code = takeUtf8(rest);
      if (code == Malformed) {
        next = writeUtf8(next, ReplacementCharacter);
      } else if (code < 0x80) {
        *next++ = char(uint8_t(code - first) < 26 ? code ^ 0x20 : code);
      } else if (code == Sigma && !toUpper && endsWithCased(before, ranges) &&
                 !startsWithCased(rest, ranges)) {
        next = writeUtf8(next, FinalSigma);
      } else if (const Mapping &row = mappings.find(code); row.code == code) {
        for (int32_t part : row.changed)
          next = part ? writeUtf8(next, part) : next;
      } else {
        next = writeUtf8(next, code);
      }
    }
    trimBytes(instance, next);
    changed[i] = between(room, next);
  }
}

} // namespace firn::rt
