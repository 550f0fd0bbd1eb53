// AsString and StringToNumber.

#include "runtime/core/Parallel.h"
#include "runtime/text/Arena.h"
#include "runtime/text/Numbers.h"

namespace firn::rt {

template <typename T>
static void parseAll(firn_instance *instance, const char *node,
                     const Text *strings, int64_t count, const char *dtype,
                     T *numbers) {
  constexpr int64_t CyclesPerNumber = 40;
  bool isMalformed = false;
  parallelFor(instance, count, count * CyclesPerNumber,
              [&](int64_t begin, int64_t end) {
                for (int64_t i = begin; i < end; ++i)
                  if (!parseNumber(strings[i], numbers[i]))
                    __atomic_store_n(&isMalformed, true, __ATOMIC_RELAXED);
              });
  // The first one is named, whatever the threads.
  for (int64_t i = 0; isMalformed && i < count; ++i)
    if (!parseNumber(strings[i], numbers[i]))
      return failOnElement(instance, node, i, "could not convert %s to %s",
                           Quoted(strings[i]).text, dtype);
}

#define FIRN_DEFINE(NAME, T)                                                   \
  extern "C" void firn_rt_parse_##NAME(firn_instance *instance,                \
                                       const char *node, const Text *strings,  \
                                       int64_t count, T *numbers) {            \
    parseAll(instance, node, strings, count, #NAME, numbers);                  \
  }
FIRN_DEFINE(int32, int32_t)
FIRN_DEFINE(int64, int64_t)
FIRN_DEFINE(uint32, uint32_t)
FIRN_DEFINE(uint64, uint64_t)
FIRN_DEFINE(float32, float)
FIRN_DEFINE(float64, double)
#undef FIRN_DEFINE

/// `format(to, number)` writes at most `size` bytes, and returns their end.
[[gnu::always_inline]] static void
formatAll(firn_instance *instance, const char *node, const auto *numbers,
          int64_t count, int64_t size, Text *strings, auto format) {
  for (int64_t i = 0; i < count; ++i) {
    char *room = allocateBytes(instance, node, size);
    if (!room)
      return;
    char *end = format(room, numbers[i]);
    trimBytes(instance, end);
    strings[i] = between(room, end);
  }
}

/// Enough for any double in any format, but for the digits after the point.
constexpr int64_t MaxFloatSize = 320;

/// As "%.*f". While the number times 10^precision is below 2^63, that product
/// is exact in 128 bits, which is ten times as fast as the C library.
static char *formatFixed(char *to, double x, int precision) {
  constexpr int MaxPrecision = 18, MantissaBits = 52, Bias = 1023;
  uint64_t scale = 1;
  for (int i = 0; i < precision && i < MaxPrecision; ++i)
    scale *= 10;
  auto bits = __builtin_bit_cast(uint64_t, __builtin_fabs(x));
  int shift = Bias + MantissaBits - int(bits >> MantissaBits);
  if (precision > MaxPrecision || shift <= 0 ||
      __builtin_fabs(x) * double(scale) >= 0x1p62)
    return to +
           formatInCLocale(to, MaxFloatSize + precision, "%.*f", precision, x);

  using Wide = unsigned __int128;
  constexpr uint64_t One = uint64_t(1) << MantissaBits;
  uint64_t scaled = 0;
  if (shift < 127) {
    Wide product = Wide(bits % One + One) * scale;
    // Ties go to even.
    scaled =
        (product + (Wide(1) << (shift - 1)) - 1 + (product >> shift & 1)) >>
        shift;
  }
  if (__builtin_signbit(x))
    *to++ = '-';
  to = formatNumber(to, scaled / scale);
  if (!precision)
    return to;
  // The leading 1 keeps the zeros after the point, and makes room for it.
  char *end = formatNumber(to, scale + scaled % scale);
  *to = '.';
  return end;
}

extern "C" void firn_rt_decimal_int64(firn_instance *instance, const char *node,
                                      const int64_t *numbers, int64_t count,
                                      Text *strings) {
  formatAll(instance, node, numbers, count, MaxNumberSize, strings,
            [](char *to, int64_t x) { return formatNumber(to, x); });
}

extern "C" void firn_rt_decimal_uint64(firn_instance *instance,
                                       const char *node,
                                       const uint64_t *numbers, int64_t count,
                                       Text *strings) {
  formatAll(instance, node, numbers, count, MaxNumberSize, strings,
            [](char *to, uint64_t x) { return formatNumber(to, x); });
}

/// `conversion` is 'f', 'e' or 'g', and `keepsPoint` the flag '#', as in
/// printf.
extern "C" void firn_rt_format_floats(firn_instance *instance, const char *node,
                                      const double *numbers, int64_t count,
                                      int64_t conversion, int64_t keepsPoint,
                                      int64_t precision, Text *strings) {
  char format[] = {'%', keepsPoint ? '#' : '-', '.', '*', char(conversion), 0};
  int64_t size = MaxFloatSize + precision;
  formatAll(instance, node, numbers, count, size, strings,
            [&](char *to, double x) {
              if (conversion == 'f' && !keepsPoint)
                return formatFixed(to, x, int(precision));
              return to + formatInCLocale(to, size, format, int(precision), x);
            });
}

/// Brings strings to `width` as the printf flag `flag` says: '0', '-' or none.
/// If they `areNumbers`, the flags '+' and ' ' stand for a missing sign.
extern "C" void firn_rt_pad_strings(firn_instance *instance, const char *node,
                                    const Text *strings, int64_t count,
                                    int64_t width, int64_t flag,
                                    int64_t areNumbers, Text *padded) {
  for (int64_t i = 0; i < count; ++i) {
    Text text = strings[i];
    char sign = areNumbers && (flag == '+' || flag == ' ') ? char(flag) : 0;
    if (areNumbers && text.data[0] == '-') {
      sign = '-';
      text = dropFront(text, 1);
    }
    Text prefix = {&sign, sign != 0};
    int64_t size = __builtin_elementwise_max(width, prefix.size + text.size);
    char *room = allocateBytes(instance, node, size);
    if (!room)
      return;
    // "inf" and "nan" get spaces.
    bool hasZeros = flag == '0' && areNumbers && isDigit(text.data[0]);
    memset(room, hasZeros ? '0' : ' ', size);
    char *start = flag == '-' ? room + prefix.size : room + size - text.size;
    copyTo(hasZeros ? room : start - prefix.size, prefix);
    copyTo(start, text);
    padded[i] = {room, size};
  }
}

} // namespace firn::rt
