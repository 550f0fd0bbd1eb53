// Base64 with the web-safe alphabet.

#include "runtime/text/Arena.h"

namespace firn::rt {
namespace {

constexpr char Alphabet[] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

/// The value of each character, or -1.
struct Digits {
  constexpr Digits() {
    for (int8_t &value : values)
      value = -1;
    for (int i = 0; i < 64; ++i)
      values[int(Alphabet[i])] = int8_t(i);
  }
  int32_t operator[](char digit) const { return values[uint8_t(digit)]; }

  int8_t values[256];
};
constexpr Digits Values;

using Bytes = uint8_t __attribute__((ext_vector_type(32)));
using Words = uint32_t __attribute__((ext_vector_type(8)));

} // namespace

// The vector loops turn 24 bytes into 32 characters and back. Each touches 32
// bytes on both sides, so they leave the last ones to the scalar loops.

static char *encode(char *to, Text text, bool pads) {
  for (Bytes in; text.size >= 32; text = dropFront(text, 24), to += 32) {
    memcpy(&in, text.data, 32);
    auto group = Words(__builtin_shufflevector(
        in, in, 2, 1, 0, 0, 5, 4, 3, 3, 8, 7, 6, 6, 11, 10, 9, 9, 14, 13, 12,
        12, 17, 16, 15, 15, 20, 19, 18, 18, 23, 22, 21, 21));
    auto digits = Bytes((group >> 18 & 63) | (group >> 4 & 63 << 8) |
                        (group << 10 & 63 << 16) | (group << 24 & 63 << 24));
    Bytes out = digits < 26   ? digits + 'A'
                : digits < 52 ? digits + ('a' - 26)
                : digits < 62 ? digits - (52 - '0')
                : digits < 63 ? Bytes('-')
                              : Bytes('_');
    memcpy(to, &out, 32);
  }
  for (; text.size > 0; text = dropFront(text, text.size < 3 ? text.size : 3)) {
    uint32_t group = 0;
    for (int i = 0; i < 3; ++i)
      group = group << 8 | (i < text.size ? uint8_t(text.data[i]) : 0);
    for (int i = 0; i < 4; ++i)
      if (i <= text.size)
        *to++ = Alphabet[group >> (18 - 6 * i) & 63];
      else if (pads)
        *to++ = '=';
  }
  return to;
}

/// Stops before the first character that is no digit, and leaves `text` there.
static char *decode(char *to, Text &text) {
  for (Bytes in; text.size >= 44; text = dropFront(text, 32), to += 24) {
    memcpy(&in, text.data, 32);
    Bytes digits = in - 'A' < 26   ? in - 'A'
                   : in - 'a' < 26 ? in - ('a' - 26)
                   : in - '0' < 10 ? in + (52 - '0')
                   : in == '-'     ? Bytes(62)
                   : in == '_'     ? Bytes(63)
                                   : Bytes(0xff);
    auto words = Words(digits);
    if (__builtin_reduce_or(words) & 0x80808080)
      break;
    auto groups = Bytes((words & 63) << 18 | (words & 63 << 8) << 4 |
                        (words & 63 << 16) >> 10 | words >> 24);
    Bytes out = __builtin_shufflevector(
        groups, groups, 2, 1, 0, 6, 5, 4, 10, 9, 8, 14, 13, 12, 18, 17, 16, 22,
        21, 20, 26, 25, 24, 30, 29, 28, 0, 0, 0, 0, 0, 0, 0, 0);
    memcpy(to, &out, 32);
  }
  uint32_t bits = 0;
  for (int count = 0; text.size && Values[text.data[0]] >= 0;
       text = dropFront(text, 1)) {
    bits = bits << 6 | Values[text.data[0]];
    if ((count += 6) >= 8)
      *to++ = char(bits >> (count -= 8));
  }
  return to;
}

extern "C" void firn_rt_encode_base64(firn_instance *instance, const char *node,
                                      const Text *strings, int64_t count,
                                      int64_t pads, Text *encoded) {
  for (int64_t i = 0; i < count; ++i) {
    char *room = allocateBytes(instance, node, (strings[i].size + 2) / 3 * 4);
    if (!room)
      return;
    encoded[i] = between(room, encode(room, strings[i], pads));
  }
}

extern "C" void firn_rt_decode_base64(firn_instance *instance, const char *node,
                                      const Text *strings, int64_t count,
                                      Text *decoded) {
  for (int64_t i = 0; i < count; ++i) {
    Text rest = strings[i];
    // Padding is optional, but must be complete.
    if (rest.size && rest.size % 4 == 0 && endOf(rest)[-1] == '=')
      rest.size -= endOf(rest)[-2] == '=' ? 2 : 1;
    if (rest.size % 4 == 1)
      return failOnElement(instance, node, i,
                           "%s is not base64: its length is 1 modulo 4",
                           Quoted(strings[i]).text);
    char *room = allocateBytes(instance, node, rest.size * 3 / 4);
    if (!room)
      return;
    decoded[i] = between(room, decode(room, rest));
    if (rest.size)
      return failOnElement(
          instance, node, i,
          "%s is not base64: it has the invalid character %s at byte %td%s",
          Quoted(strings[i]).text, Quoted({rest.data, 1}).text,
          rest.data - strings[i].data,
          rest.data[0] == '+' || rest.data[0] == '/'
              ? "; the web-safe alphabet has - and _ for + and /"
              : "");
  }
}

} // namespace firn::rt
