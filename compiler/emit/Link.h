// Makes a library or an executable from a model's object code.

#ifndef FIRN_COMPILER_EMIT_LINK_H
#define FIRN_COMPILER_EMIT_LINK_H

#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBufferRef.h"
#include "llvm/TargetParser/Triple.h"

namespace firn {

enum class LinkKind { Static, Shared, Executable };

/// Adds the third-party code that `object` calls, if there is any, and makes
/// its symbols local. So every kind of output needs the C library alone, and
/// never meets another copy of that code. The exception is RE2 if `object` is
/// `forSharedLibrary`: its archive has a thread-local variable of a kind that
/// only an executable can hold, so `link` refers to the system's RE2.
llvm::Error addLibraries(llvm::SmallVectorImpl<char> &object,
                         const llvm::Triple &triple, bool forSharedLibrary);

/// Whether an object that has its libraries uses RE2.
bool usesRE2(llvm::MemoryBufferRef object);

/// `object` is position-independent, and for an executable comes from a module
/// given to `addExports` with `forExecutable`. The bytes written do not depend
/// on `outputPath`. LLD resets every `llvm::cl` option of the process.
llvm::Error link(LinkKind kind, llvm::MemoryBufferRef object,
                 const llvm::Triple &triple, llvm::StringRef outputPath);

} // namespace firn

#endif
