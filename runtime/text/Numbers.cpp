// Converts between numbers and text. fast_float is all templates, so the C++
// library's headers are needed here but the library is not.

#include "runtime/text/Numbers.h"

#include <fast_float/fast_float.h>

#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

namespace firn::rt {
namespace {

/// While one lives, this thread ignores the locale that the program has set.
class CLocale {
public:
  // This locale is a static object of the C library, and is not allocated.
  CLocale() : own(newlocale(LC_ALL_MASK, "C", {})), saved(uselocale(own)) {}
  ~CLocale() {
    uselocale(saved);
    freelocale(own);
  }

private:
  locale_t own, saved;
};

} // namespace

template <typename T> static bool parseInteger(Text text, T &value) {
  text = stripSpaces(text);
  bool isNegative = std::is_signed_v<T> && startsWith(text, literal("-"));
  text = dropFront(text, isNegative || startsWith(text, literal("+")));
  uint64_t magnitude = 0;
  for (int64_t i = 0; i < text.size; ++i)
    if (!isDigit(text.data[i]) ||
        __builtin_mul_overflow(magnitude, 10, &magnitude) ||
        __builtin_add_overflow(magnitude, text.data[i] - '0', &magnitude))
      return false;
  value = T(isNegative ? -magnitude : magnitude);
  return text.size &&
         magnitude <= uint64_t(std::numeric_limits<T>::max()) + isNegative;
}

template <typename T>
[[gnu::cold, gnu::noinline]] static bool parseHexadecimal(Text text, T &value) {
  char terminated[512], *end;
  Text digits = dropFront(text, text.data[0] == '-');
  if (text.size >= int64_t{sizeof terminated} ||
      !(startsWith(digits, literal("0x")) || startsWith(digits, literal("0X"))))
    return false;
  *copyTo(terminated, text) = 0;
  CLocale locale;
  if constexpr (sizeof(T) == sizeof(float))
    value = strtof(terminated, &end);
  else
    value = strtod(terminated, &end);
  return end == terminated + text.size;
}

/// Reads a decimal of 4 to 8 bytes after its sign as one word, so that nothing
/// branches on its size. Its digits and its power of ten are both exact, and so
/// their quotient is rounded correctly. False for any other text.
template <typename T> static bool parseShortDecimal(Text text, T &value) {
  constexpr uint64_t Ones = 0x0101010101010101;
  static constexpr T Divisors[2][8] = {
      {1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7},
      {-1e0, -1e1, -1e2, -1e3, -1e4, -1e5, -1e6, -1e7}};
  bool isNegative = text.size && text.data[0] == '-';
  text = dropFront(text, isNegative);
  if (text.size < 4 || text.size > 8)
    return false;
  uint32_t front, back;
  memcpy(&front, text.data, sizeof front);
  memcpy(&back, endOf(text) - sizeof back, sizeof back);
  // Each digit becomes its value, and zeros pad the front.
  int64_t padding = 8 * (8 - text.size);
  uint64_t word = (uint64_t{front} << padding | uint64_t{back} << 32) ^
                  ('0' * Ones << padding);
  int decimals = 0;
  if (uint64_t others = ((word + (0x80 - 10) * Ones) | word) & 0x80 * Ones) {
    int point = __builtin_ctzll(others) - 7;
    if (others & (others - 1) || uint8_t(word >> point) != ('.' ^ '0'))
      return false;
    uint64_t before = (uint64_t{1} << point) - 1;
    word = (word & before) << 8 | (word & ~before << 8);
    decimals = 7 - point / 8;
  }
  word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
  word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
  value =
      T(int32_t(word * 10000 + (word >> 32))) / Divisors[isNegative][decimals];
  return true;
}

template <typename T> static bool parseFloat(Text text, T &value) {
  if (parseShortDecimal(text, value))
    return true;
  text = stripSpaces(text);
  if (startsWith(text, literal("+")) && !startsWith(text, literal("+-")))
    text = dropFront(text, 1);
  return text.size &&
         (fast_float::from_chars(text.data, endOf(text), value).ptr ==
              endOf(text) ||
          parseHexadecimal(text, value));
}

bool parseNumber(Text text, int32_t &x) { return parseInteger(text, x); }
bool parseNumber(Text text, int64_t &x) { return parseInteger(text, x); }
bool parseNumber(Text text, uint32_t &x) { return parseInteger(text, x); }
bool parseNumber(Text text, uint64_t &x) { return parseInteger(text, x); }
bool parseNumber(Text text, float &x) { return parseFloat(text, x); }
bool parseNumber(Text text, double &x) { return parseFloat(text, x); }

int formatInCLocale(char *to, size_t size, const char *format, ...) {
  CLocale locale;
  va_list arguments;
  va_start(arguments, format);
  int length = vsnprintf(to, size, format, arguments);
  va_end(arguments);
  return length;
}

char *formatNumber(char *to, uint64_t value) {
  char digits[20], *end = digits + sizeof digits, *first = end;
  do
    *--first = char('0' + value % 10);
  while (value /= 10);
  return copyTo(to, between(first, end));
}

char *formatNumber(char *to, int64_t value) {
  if (value < 0)
    *to++ = '-';
  return formatNumber(to, value < 0 ? -uint64_t(value) : uint64_t(value));
}

template <typename T> static char *formatFloat(char *to, T value) {
  if (__builtin_isnan(value))
    return copyTo(to, literal("nan"));
  auto format = [&](int digits) {
    return Text{
        to, formatInCLocale(to, MaxNumberSize, "%.*g", digits, double(value))};
  };
  Text text = format(std::numeric_limits<T>::digits10);
  if (T read; !parseNumber(text, read) || read != value)
    text = format(std::numeric_limits<T>::max_digits10);
  return to + text.size;
}

char *formatNumber(char *to, float value) { return formatFloat(to, value); }
char *formatNumber(char *to, double value) { return formatFloat(to, value); }

} // namespace firn::rt
