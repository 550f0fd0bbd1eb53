// The options that choose a processor's instructions and their precision.

#ifndef FIRN_TOOLS_FIRN_CODEOPTIONS_H
#define FIRN_TOOLS_FIRN_CODEOPTIONS_H

#include "compiler/driver/Options.h"

#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Error.h"

namespace firn {

class CodeOptions {
public:
  CodeOptions(llvm::cl::sub sub, llvm::cl::cat cat);

  /// Fails for what is not supported. Further lines of an error are advice.
  llvm::Error applyTo(CompileOptions &options) const;

private:
  enum class Precision : uint8_t { F32, TF32, BF16 };

  llvm::cl::opt<std::string> cpu;
  llvm::cl::opt<Precision> precision;
};

} // namespace firn

#endif
