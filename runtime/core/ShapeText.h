// Spells a shape for people.

#ifndef FIRN_RUNTIME_CORE_SHAPETEXT_H
#define FIRN_RUNTIME_CORE_SHAPETEXT_H

#include "firn/runtime.h"

#include <inttypes.h>
#include <stdio.h>

namespace firn::rt {

/// "[?,128]". The rank is at most FIRN_MAX_RANK.
struct ShapeText {
  explicit ShapeText(const firn_tensor_info &declared)
      : ShapeText(declared.rank, declared.shape, /*mayBeUnknown=*/true) {}
  explicit ShapeText(const firn_tensor &tensor)
      : ShapeText(tensor.rank, tensor.shape, /*mayBeUnknown=*/false) {}

  char text[sizeof "[]" + FIRN_MAX_RANK * sizeof "-9223372036854775808"];

private:
  ShapeText(int64_t rank, const int64_t *shape, bool mayBeUnknown) {
    char *end = text;
    *end++ = '[';
    for (int64_t axis = 0; axis < rank; ++axis) {
      if (axis)
        *end++ = ',';
      if (mayBeUnknown && shape[axis] < 0)
        *end++ = '?';
      else
        end += snprintf(end, text + sizeof text - end, "%" PRId64, shape[axis]);
    }
    *end++ = ']';
    *end = 0;
  }
};

} // namespace firn::rt

#endif
