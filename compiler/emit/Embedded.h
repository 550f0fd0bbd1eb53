// The files of the runtime that the compiler carries inside itself.

#ifndef FIRN_COMPILER_EMIT_EMBEDDED_H
#define FIRN_COMPILER_EMIT_EMBEDDED_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

struct FirnEmbeddedFile {
  const unsigned char *data;
  size_t size;
};

extern const struct FirnEmbeddedFile FirnRuntimeHeader, FirnHostBitcode,
    FirnHostLibraries, FirnHostRegexBridge, FirnHostMain;

#ifdef __cplusplus
}
#endif

#endif
