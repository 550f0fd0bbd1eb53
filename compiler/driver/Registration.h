// Makes firn's dialects, passes and pipelines known to a tool.

#ifndef FIRN_COMPILER_DRIVER_REGISTRATION_H
#define FIRN_COMPILER_DRIVER_REGISTRATION_H

#include "mlir/IR/DialectRegistry.h"

namespace firn {

void registerDialects(mlir::DialectRegistry &registry);
void registerPasses();

} // namespace firn

#endif
