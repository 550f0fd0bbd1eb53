// Makes and compares strings.

#include "runtime/core/Text.h"

/// String `i` is bytes [offsets[i], offsets[i + 1]), which outlive the call.
extern "C" void firn_rt_string_constant(firn_instance *, const char *,
                                        const char *bytes,
                                        const int64_t *offsets, int64_t count,
                                        firn_string *strings) {
  for (int64_t i = 0; i < count; ++i)
    strings[i] = {bytes + offsets[i], offsets[i + 1] - offsets[i]};
}

/// The strings of such a constant that have these numbers.
extern "C" void firn_rt_pick_strings(firn_instance *, const char *,
                                     const char *bytes, const int64_t *offsets,
                                     const int64_t *numbers, int64_t count,
                                     firn_string *strings) {
  for (int64_t i = 0; i < count; ++i)
    firn_rt_string_constant(nullptr, nullptr, bytes, offsets + numbers[i], 1,
                            strings + i);
}

extern "C" void firn_rt_string_equal(firn_instance *, const char *,
                                     const firn_string *a, const firn_string *b,
                                     int64_t count, bool *equal) {
  for (int64_t i = 0; i < count; ++i)
    equal[i] = firn::rt::areEqual(a[i], b[i]);
}
