// Prints tensors for people.

#ifndef FIRN_RUNTIME_MAIN_PRINT_H
#define FIRN_RUNTIME_MAIN_PRINT_H

#include "firn/runtime.h"

#include <stdio.h>

namespace firn::rt {

/// Prints the line "<lead>x: float32[?,3]".
void printDeclaration(FILE *file, const char *lead,
                      const firn_tensor_info &info);

/// Prints the name, type and shape, and then the elements in nested brackets.
/// Of a large tensor, only the ends of each axis are shown.
void printTensor(FILE *file, const firn_tensor_info &info,
                 const firn_tensor &tensor);

} // namespace firn::rt

#endif
