// Reads and writes numbers as TensorFlow does, whatever the locale.

#ifndef FIRN_RUNTIME_TEXT_NUMBERS_H
#define FIRN_RUNTIME_TEXT_NUMBERS_H

#include "runtime/text/Text.h"

namespace firn::rt {

/// False unless all of `text`, but for spaces around it, is a number. An
/// integer is decimal and must fit. A float may be hexadecimal, "inf" or "nan",
/// and rounds to infinity or zero.
bool parseNumber(Text text, int32_t &value);
bool parseNumber(Text text, int64_t &value);
bool parseNumber(Text text, uint32_t &value);
bool parseNumber(Text text, uint64_t &value);
bool parseNumber(Text text, float &value);
bool parseNumber(Text text, double &value);

/// The longest that `formatNumber` writes.
inline constexpr int64_t MaxNumberSize = 32;

/// Returns the end of what it wrote. A float has 6 digits, and a double 15,
/// unless it takes 9 or 17 to read the same number back.
char *formatNumber(char *to, int64_t value);
char *formatNumber(char *to, uint64_t value);
char *formatNumber(char *to, float value);
char *formatNumber(char *to, double value);

/// As `snprintf` in the "C" locale.
[[gnu::format(printf, 3, 4)]] int formatInCLocale(char *to, size_t size,
                                                  const char *format, ...);

} // namespace firn::rt

#endif
