// Reads and writes NumPy's .npy format.

#ifndef FIRN_RUNTIME_MAIN_NPY_H
#define FIRN_RUNTIME_MAIN_NPY_H

#include "firn/runtime.h"

#include <stdio.h>

namespace firn::rt {

/// Reads an array into row-major order and this machine's byte order. Returns
/// null, and then `tensor.data` is the caller's to `free`, or what went wrong.
/// That one block holds the bytes of strings too.
const char *readNpy(FILE *file, firn_dtype &dtype, firn_tensor &tensor);

/// Failures are left in the stream's error flag.
void writeNpy(FILE *file, firn_dtype dtype, const firn_tensor &tensor);

} // namespace firn::rt

#endif
