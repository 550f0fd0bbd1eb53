// Moves a result whose size depends on data into its tensor.

#include "runtime/core/Growing.h"

extern "C" void firn_rt_take_result(firn_instance *instance, const char *,
                                    const firn::rt::SizedResult *results,
                                    int64_t number, int64_t elementBytes,
                                    void *tensor) {
  auto [data, count] = results[number];
  if (count)
    memcpy(tensor, data, count * elementBytes);
  firn_rt_free(instance, data);
}
