// Converts between strings and Unicode's code points.

#include "runtime/text/Encodings.h"

#include "runtime/core/Growing.h"
#include "runtime/text/Arena.h"
#include "runtime/text/Utf8.h"

#include <inttypes.h>
#include <unicode/utf16.h>

namespace firn::rt {

static bool isScalarValue(int64_t code) {
  return code >= 0 && code <= 0x10ffff && !U_IS_SURROGATE(code);
}

/// Takes `Size` bytes, or the fewer that are left, which are malformed.
template <int Size> static int64_t takeUnit(Text &text, bool isBigEndian) {
  if (text.size < Size) {
    text = dropFront(text, text.size);
    return Malformed;
  }
  int64_t unit = 0;
  for (int i = 0; i < Size; ++i)
    unit = unit << 8 | uint8_t(text.data[isBigEndian ? i : Size - 1 - i]);
  text = dropFront(text, Size);
  return unit;
}

static int32_t takeUtf16(Text &text, bool isBigEndian) {
  int64_t unit = takeUnit<2>(text, isBigEndian);
  if (U16_IS_LEAD(unit)) {
    Text rest = text;
    int64_t trail = takeUnit<2>(rest, isBigEndian);
    if (trail == Malformed || U16_IS_TRAIL(trail))
      text = rest;
    if (U16_IS_TRAIL(trail))
      return U16_GET_SUPPLEMENTARY(unit, trail);
  }
  return isScalarValue(unit) ? int32_t(unit) : Malformed;
}

static int32_t takeUtf32(Text &text, bool isBigEndian) {
  int64_t unit = takeUnit<4>(text, isBigEndian);
  return isScalarValue(unit) ? int32_t(unit) : Malformed;
}

static int32_t take(Text &text, Encoding encoding, const int32_t *table) {
  if (encoding == Encoding::Utf8)
    return takeUtf8(text);
  if (encoding == Encoding::SingleByte)
    return table[takeUnit<1>(text, true)];
  if (encoding <= Encoding::Utf16LittleEndian)
    return takeUtf16(text, encoding == Encoding::Utf16BigEndian);
  return takeUtf32(text, encoding == Encoding::Utf32BigEndian);
}

namespace {
/// The attributes that the decoding ops share, as the compiler lays them out.
struct Decoding {
  Encoding encoding;
  OnError onError;
  int64_t replacement, replacesControls;
};
} // namespace

/// Calls `visit(code, offset)` for each character of element `index`. False if
/// the call has failed.
[[gnu::always_inline]] static bool decode(firn_instance *instance,
                                          const char *node, int64_t index,
                                          Text text, const Decoding &options,
                                          const int32_t *table, auto visit) {
  Text rest = text;
  for (int64_t offset = 0; rest.size; offset = text.size - rest.size) {
    int32_t code = take(rest, options.encoding, table);
    if (code == Malformed && options.onError == OnError::Fail) {
      failOnElement(instance, node, index,
                    "%s has a malformed character at byte %" PRId64,
                    Quoted(text).text, offset);
      return false;
    }
    if (code >= (options.replacesControls ? ' ' : 0))
      visit(code, offset);
    else if (options.onError != OnError::Ignore)
      visit(int32_t(options.replacement), offset);
  }
  return true;
}

/// Writes up to four bytes in a big-endian encoding, and returns their end.
static char *encode(char *to, int32_t code, Encoding encoding) {
  auto write = [&](uint32_t unit, int size) {
    while (size--)
      *to++ = char(unit >> 8 * size);
  };
  if (encoding == Encoding::Utf8)
    return writeUtf8(to, code);
  if (encoding == Encoding::Utf32BigEndian) {
    write(code, 4);
  } else if (U_IS_BMP(code)) {
    write(code, 2);
  } else {
    write(U16_LEAD(code), 2);
    write(U16_TRAIL(code), 2);
  }
  return to;
}

/// Gives the code points, and their offsets if it `hasOffsets`.
extern "C" void firn_rt_decode_unicode(firn_instance *instance,
                                       const char *node, const Text *strings,
                                       int64_t count, const Decoding *options,
                                       const int32_t *table, int64_t hasOffsets,
                                       int64_t *splits, SizedResult *results) {
  Growing<int32_t> codes(instance, node);
  Growing<int64_t> offsets(instance, node);
  splits[0] = 0;
  for (int64_t i = 0; i < count; ++i) {
    int32_t *nextCode = codes.extend(strings[i].size);
    int64_t *nextOffset = offsets.extend(hasOffsets ? strings[i].size : 0);
    auto add = [&](int32_t code, int64_t offset) {
      *nextCode++ = code;
      if (hasOffsets)
        *nextOffset++ = offset;
    };
    if (!nextCode || !nextOffset ||
        !decode(instance, node, i, strings[i], *options, table, add))
      return;
    codes.truncate(splits[i + 1] = nextCode - codes.begin());
    offsets.truncate(nextOffset - offsets.begin());
  }
  results[0] = codes.release();
  if (hasOffsets)
    results[1] = offsets.release();
}

extern "C" void firn_rt_transcode(firn_instance *instance, const char *node,
                                  const Text *strings, int64_t count,
                                  const Decoding *options, const int32_t *table,
                                  Encoding target, Text *transcoded) {
  for (int64_t i = 0; i < count; ++i) {
    char *room = allocateBytes(instance, node, 4 * strings[i].size);
    char *next = room;
    auto add = [&](int32_t code, int64_t) {
      next = encode(next, code, target);
    };
    if (!room || !decode(instance, node, i, strings[i], *options, table, add))
      return;
    trimBytes(instance, next);
    transcoded[i] = between(room, next);
  }
}

extern "C" void firn_rt_encode_unicode(firn_instance *instance,
                                       const char *node, const int32_t *codes,
                                       int64_t codeCount, const int64_t *splits,
                                       int64_t count, Encoding target,
                                       OnError onError, int64_t replacement,
                                       Text *strings) {
  if (!checkSplits(instance, node, splits, count, codeCount))
    return;
  for (int64_t i = 0; i < count; ++i) {
    char *room = allocateBytes(instance, node, 4 * (splits[i + 1] - splits[i]));
    if (!room)
      return;
    char *next = room;
    for (int64_t at = splits[i]; at < splits[i + 1]; ++at)
      if (isScalarValue(codes[at]))
        next = encode(next, codes[at], target);
      else if (onError == OnError::Replace)
        next = encode(next, int32_t(replacement), target);
      else if (onError == OnError::Fail)
        return failOnElement(instance, node, at,
                             "%" PRId32 " is not a Unicode character",
                             codes[at]);
    trimBytes(instance, next);
    strings[i] = between(room, next);
  }
}

} // namespace firn::rt
