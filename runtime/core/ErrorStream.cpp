// What third-party code has for `stderr`; see runtime/Libraries.cmake.

#include <stdio.h>

extern "C" {
FILE *firn_rt_error_stream;
}

// Its address is known only once the C library is loaded.
#pragma clang diagnostic ignored "-Wglobal-constructors"
[[gnu::constructor]] static void findStream() { firn_rt_error_stream = stderr; }
