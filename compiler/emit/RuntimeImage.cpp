// Finds the runtime that was built for a target.

#include "compiler/emit/RuntimeImage.h"

#include "compiler/emit/Embedded.h"

#include "llvm/Config/llvm-config.h"

using namespace llvm;

namespace firn {

static StringRef contents(const FirnEmbeddedFile &file) {
  return {reinterpret_cast<const char *>(file.data), file.size};
}

Expected<RuntimeImage> findRuntimeImage(const Triple &triple) {
  // The vendor has no bearing on the ABI.
  Triple host(LLVM_HOST_TRIPLE), wanted(triple.normalize());
  if (wanted.getArch() == host.getArch() && wanted.getOS() == host.getOS() &&
      wanted.getEnvironment() == host.getEnvironment())
    return RuntimeImage{contents(FirnHostBitcode), contents(FirnHostLibraries),
                        contents(FirnHostRegexBridge), contents(FirnHostMain)};
  return createStringError("this build of firn has no runtime for target '" +
                           triple.str() + "'; it has one for " + host.str());
}

StringRef runtimeHeader() { return contents(FirnRuntimeHeader); }

} // namespace firn
