// The files of the runtime that the compiler carries inside itself. This is C
// because C23 has #embed.

#include "compiler/emit/Embedded.h"

static const unsigned char Header[] = {
#embed "../../runtime/include/firn/runtime.h"
};
const struct FirnEmbeddedFile FirnRuntimeHeader = {Header, sizeof Header};

alignas(8) static const unsigned char Bitcode[] = {
#embed "runtime.bc"
};
const struct FirnEmbeddedFile FirnHostBitcode = {Bitcode, sizeof Bitcode};

alignas(8) static const unsigned char Libraries[] = {
#embed "libraries.a"
};
const struct FirnEmbeddedFile FirnHostLibraries = {Libraries, sizeof Libraries};

alignas(8) static const unsigned char Bridge[] = {
#embed "bridge.o"
};
const struct FirnEmbeddedFile FirnHostRegexBridge = {Bridge, sizeof Bridge};

static const unsigned char Main[] = {
#embed "main.o"
};
const struct FirnEmbeddedFile FirnHostMain = {Main, sizeof Main};
