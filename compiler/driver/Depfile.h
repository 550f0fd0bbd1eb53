// Tells a build system which files an output was made from.

#ifndef FIRN_COMPILER_DRIVER_DEPFILE_H
#define FIRN_COMPILER_DRIVER_DEPFILE_H

#include "compiler/driver/Options.h"
#include "compiler/driver/Outputs.h"

#include <set>

namespace firn {

/// Refuses to overwrite an input, and adds the depfile to `outputs` if the
/// options ask for one. It has the form of a C compiler's `-MD -MP`.
llvm::Error noteInputs(const CompileOptions &options,
                       std::set<std::string> inputs, Outputs &outputs);

} // namespace firn

#endif
